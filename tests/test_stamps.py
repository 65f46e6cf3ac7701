"""A frame's own time, against the station's clock."""

import time
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from live import cloudless, picture
from stepped import NOON, safe_from, stamped

from nephoscope import Analyzer
from nephoscope.station import clocks

pytest_plugins = ["stepped"]

HOUR = 3600
CHINA, VIENNA = timezone(timedelta(hours=8)), ZoneInfo("Europe/Vienna")
CLOCKS_GO_BACK = datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()


def clear(_=None):
    return cloudless(clocks.wall())


@pytest.fixture(autouse=True)
def computers_zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    set_zone("UTC")
    yield set_zone
    monkeypatch.undo()
    time.tzset()


@pytest.fixture(params=[("+08:00", CHINA), (None, CHINA), (None, UTC)], ids=["zone", "none", "utc"])
def camera(request, stepped, analyzer):
    """A station, and the name of a frame of any time."""
    told, zone = request.param
    return stepped(Analyzer(analyzer.model, timezone=told)), lambda wall: stamped(wall, zone)


def test_timely_frames_are_safe_once_settled_and_charted_when_they_were_taken(camera):
    station, name = camera
    assert safe_from(station.run(clear, 360, 60, lambda wall: name(wall - 40))) == 300
    assert station.history.extent() == (NOON - 40, NOON + 320)


@pytest.mark.parametrize("speed", [1, 10])
@pytest.mark.parametrize("restart", [False, True])
def test_old_clear_frames_after_an_overcast_one_are_never_safe(camera, speed, restart):
    station, name = camera
    station.send(picture(1), name(NOON))
    if restart:
        station.start()
    reasons = station.run(clear, 480, 60, lambda w: name(NOON - 6 * HOUR + speed * (w - NOON)))
    assert safe_from(reasons) is None
    assert "before the newest" in reasons[480]
    assert station.station.status().latest.sky.cloud_cover > 0.9
    assert len(station.rows()) == 10
    assert safe_from(station.run(clear, 360, 60, name)) <= 360


@pytest.mark.parametrize("speed", [0, 0.3, 1.5, 10])
def test_stamps_that_do_not_keep_pace_are_never_safe(camera, speed):
    station, name = camera

    def name_at(wall):
        return f"{wall:.0f}/{name(NOON - 6 * HOUR + speed * (wall - NOON))}"

    reasons = station.run(clear, 900, 60, name_at)
    assert safe_from(reasons) is None
    assert any("--timezone" in reason for reason in reasons.values())


@pytest.mark.parametrize(("off", "words"), [(-HOUR, "1 h ago"), (2 * HOUR, "2 h ahead")])
def test_a_wrong_zone_is_unsafe_and_named(stepped, analyzer, off, words):
    station = stepped(Analyzer(analyzer.model, timezone="UTC"), settle=0)
    reasons = station.run(clear, 120, 60, lambda wall: stamped(wall + off))
    assert all(words in each and "check --timezone" in each for each in reasons.values())
    assert station.station.status().current is None


def test_a_late_frame_is_as_old_as_its_stamp(stepped, analyzer):
    station = stepped(Analyzer(analyzer.model, timezone="UTC"), settle=0)
    assert station.send(clear(), stamped(NOON - 150)) is None
    station.wait(31)
    assert station.look() == "no new picture for 181 s"


@pytest.mark.parametrize("first", [False, True])
def test_one_stamp_from_years_ahead_does_not_block_the_rest(camera, first):
    station, name = camera
    if not first:
        station.run(clear, 60, 60, name)
    assert station.send(clear(), name(NOON + 1e8)) is not None
    station.wait(60)
    assert safe_from(station.run(clear, 480, 60, name)) <= 420


def test_stamps_ahead_of_every_zone_are_never_safe_though_they_keep_pace(camera):
    station, name = camera
    reasons = station.run(clear, 420, 60, lambda wall: name(wall + 24 * HOUR))
    assert all("ahead" in reason for reason in reasons.values())


def test_an_old_cloudy_day_copied_in_leaves_the_verdict_alone(camera):
    station, name = camera
    assert safe_from(station.run(clear, 300, 60, name))
    for hour in range(12):
        station.write(picture(1), name(NOON - (24 + hour) * HOUR))
    assert station.look() is None
    assert len(station.history.means(0, station.wall, HOUR)) == 13


def test_a_cloudy_frame_just_out_of_turn_starts_the_settling_again(camera):
    station, name = camera
    assert safe_from(station.run(clear, 300, 60, name))
    assert "settling" in station.send(picture(1), name(NOON + 290))


@pytest.mark.parametrize(
    ("told", "own", "back_after"),
    [("Europe/Vienna", "UTC", 0), (None, "Europe/Vienna", 0), (None, "UTC", HOUR + 420)],
)
def test_it_is_safe_through_or_after_the_end_of_summer_time(
    stepped, analyzer, computers_zone, told, own, back_after
):
    computers_zone(own)
    station = stepped(Analyzer(analyzer.model, timezone=told), wall=CLOCKS_GO_BACK - 480)
    assert safe_from(station.run(clear, 360, 120, lambda wall: stamped(wall, VIENNA)))
    reasons = station.run(clear, back_after + 240, 120, lambda wall: stamped(wall, VIENNA))
    assert all(reason is None for passed, reason in reasons.items() if passed >= back_after)
    assert back_after == 0 or "clock was set" in reasons[600]


def test_a_clock_that_is_put_forward_is_believed_once_it_keeps_pace(stepped):
    station = stepped()
    assert safe_from(station.run(clear, 300, 60, stamped))
    reasons = station.run(clear, 480, 60, lambda wall: stamped(wall + HOUR))
    assert "ahead of the clock" in reasons[0]
    assert safe_from(reasons) == 420
