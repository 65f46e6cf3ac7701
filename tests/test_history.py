"""Exactly one row for each frame, with its verdict, in a file that outlives versions and kills."""

import io
import json
import os
import shutil
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from live import cloudless, picture, station
from PIL import Image
from stepped import NOON, stamped
from support import eventually

from nephoscope import Analyzer, Observation
from nephoscope.errors import NephoscopeError
from nephoscope.pictures.overlay import encoded
from nephoscope.station.history import History, Record

pytest_plugins = ["stepped"]

RELEASED = Path(__file__).parent / "released/station"
#: The command line, on a clock that is read from the file in NOW.
ON_A_STEPPED_CLOCK = """
import os, pathlib
from nephoscope.cli.main import main
from nephoscope.station import clocks
clocks.wall = clocks.steady = lambda: float(pathlib.Path(os.environ["NOW"]).read_text())
main()
"""


def names(rows):
    return [Path(row["path"]).name for row in rows]


def test_two_days_with_a_clock_change_a_kill_and_an_outage_leave_one_row_a_frame(tmp_path):
    start, step = datetime(2026, 10, 24, 6, tzinfo=UTC).timestamp(), 600
    vienna = ZoneInfo("Europe/Vienna")
    (folder := tmp_path / "frames").mkdir()
    written = []

    def set_clock(now):
        (tmp_path / "next").write_text(str(now))
        (tmp_path / "next").replace(tmp_path / "now")

    def shoot(hours, live=None):
        """In the hour that comes twice, the camera writes over its files."""
        for now in (start + step * len(written) for _ in range(hours * 3600 // step)):
            set_clock(now)
            path = folder / f"{datetime.fromtimestamp(now, vienna):%Y%m%d}" / stamped(now, vienna)
            path.parent.mkdir(exist_ok=True)
            (tmp_path / "draft").write_bytes(cloudless(now))
            os.utime(tmp_path / "draft", (now, now))
            (tmp_path / "draft").replace(path)
            written.append(path.name)
            if live:
                eventually(lambda: len(rows(live)) == len(written))

    def rows(live):
        return live.http.get("/api/history?hours=100").json()

    def running(*arguments):
        program = [sys.executable, "-c", ON_A_STEPPED_CLOCK]
        clock = os.environ | {"NOW": str(tmp_path / "now"), "TZ": "Europe/Vienna"}
        return station(tmp_path, "--max-age", 1800, *arguments, program=program, env=clock)

    set_clock(start)
    with running() as live:
        shoot(2, live)
        shoot(8)  # killed with these in its queue
    shoot(7)
    with running("--timezone", "Europe/Vienna") as live:
        eventually(lambda: len(rows(live)) == len(written))
        assert live.latest()["safe"] is False
        shoot(4, live)
        assert all(row["safe"] for row in rows(live)[-24:])
        shoot(12)
    shoot(15)
    with running("--timezone", "Europe/Vienna") as live:
        eventually(lambda: len(rows(live)) >= len(written))
        assert len(written) == 48 * 6 and max(Counter(written).values()) == 2
        assert names(rows(live)) == written
        kinds = [each["kind"] for each in live.http.get("/api/verdicts?hours=100").json()]
        assert kinds.count("stopped") == 2


def test_it_catches_up_newest_first_behind_a_live_frame_and_none_of_that_is_safe(stepped):
    station = stepped(settle=0)
    for _ in range(6):
        station.write(picture(), stamped(station.wall))
        station.wait(20)
    station.start()
    station.watcher.work()
    assert names(station.rows()) == [stamped(NOON + 80), stamped(NOON + 100)]
    assert station.station.status().reason == "no new frame has arrived yet"
    station.write(picture(1), stamped(station.wall))
    station.watcher.folder.scan()
    station.watcher.work()
    assert len(station.rows()) == 3 and "cloud cover" in station.station.status().reason
    assert "cloud cover" in station.look()
    assert [row["safe"] for row in station.rows()] == [None] * 6 + [False]


def test_a_restart_with_a_zone_or_in_a_moved_folder_adds_no_row(stepped, analyzer):
    station = stepped()
    station.run(lambda _: picture(), 40, 20, stamped)
    station.send(picture(), "plain.jpg")
    station.wait(60)
    station.start(Analyzer(analyzer.model, timezone="UTC"))
    station.look()
    (station.folder / "old").mkdir()
    shutil.copy(station.folder / stamped(NOON), station.folder / "old")
    (station.folder / "plain.jpg").touch()
    assert station.look().startswith("no new frame has arrived yet")
    assert len(station.rows()) == 4


@pytest.mark.parametrize("delay", [-8, -1, 0, 1, 8])
def test_the_latest_copy_of_a_frame_gets_no_row_whichever_comes_first(stepped, delay):
    station = stepped()
    for _ in range(3):
        frame, both = picture(), [f"day/{stamped(station.wall)}", "latest.jpg"]
        for name in both if delay >= 0 else reversed(both):
            station.send(frame, name)
            station.wait(abs(delay))
            station.look()
        station.wait(20)
    station.start()
    station.look()
    assert [name[:6] for name in names(station.rows())] == ["image-"] * 3


def test_a_resized_latest_copy_of_an_old_frame_is_not_taken_for_a_new_one(stepped, analyzer):
    station = stepped(Analyzer(analyzer.model, timezone="UTC"), settle=0)
    station.write(frame := picture(), stamped(NOON - 6 * 3600))
    station.send(encoded(Image.open(io.BytesIO(frame)).resize((300, 300)), "JPEG"), "latest.jpg")
    station.wait(3)
    assert "6 h ago" in station.look()


def test_indi_allskys_byproducts_are_no_frames(stepped):
    station, hour = stepped(), "20260628/day/28_12/ccd1_20260628_120000"
    station.send(picture(), f"ccd_ab12/exposures/{hour}.jpg")
    for name in ("mask_base.png", "circular_display.jpg", f"ccd_ab12/fits/{hour}.jpg"):
        station.send(picture(1), name)
    station.send(picture(1), f"export/{hour}.tif")
    assert len(station.rows()) == 1


def test_an_upload_that_stalls_and_then_ends_has_one_row(stepped):
    station, frame = stepped(settle=0), picture()
    station.send(frame[:3000], stamped(NOON))
    station.wait(11)
    assert "can't be read" in station.look()
    assert station.send(frame, stamped(NOON)) is None
    assert [row["status"] for row in station.rows()] == ["ok"]


def test_frames_written_while_a_share_was_away_are_recorded_and_old(stepped):
    station = stepped(settle=0)
    assert station.send(picture()) is None
    station.wait(10)
    station.write(picture())
    station.folder.rename(away := station.home / "away")
    station.wait(3600)
    with pytest.raises(FileNotFoundError):
        station.look()
    away.rename(station.folder)
    assert station.look().startswith("no new picture")
    assert names(station.rows()) == ["1.jpg", "2.jpg"]


def test_a_full_disk_is_a_fault_that_neither_blinds_it_nor_loses_frames(stepped):
    station = stepped(settle=0)
    station.history._db.execute("PRAGMA max_page_count = 1")  # no more than it has
    assert set(station.run(lambda _: picture(), 300).values()) == {None}
    assert "disk is full" in station.station.faults.texts()[0]
    station.history._db.execute("PRAGMA max_page_count = 100000")
    station.wait(20)
    station.look()
    assert len(station.rows()) == 16 and not station.station.faults.texts()


def test_the_history_tells_why_the_roof_closed(stepped):
    station = stepped(settle=40)
    station.run(lambda _: picture(), 40)
    station.send(picture(1))
    station.wait(200)
    station.look()
    station.wait(100)
    station.start()
    station.look()
    assert [row["safe"] for row in station.rows()] == [False, False, True, False]
    assert "cloud cover" in station.rows()[-1]["reason"]
    changes = [(time - NOON, kind) for time, kind, _ in station.history.changes(0, 2e9, 99)]
    assert changes == [
        *((0, "settling"), (40, "safe"), (60, "cover")),
        *((260, "stale"), (260, "stopped"), (360, "waiting")),
    ]


def test_a_released_history_opens_whole_and_its_frames_are_not_recorded_again(tmp_path):
    (tmp_path / "state").mkdir()
    shutil.copy(RELEASED / "history.sqlite", tmp_path / "state")
    rows = [json.loads(line) for line in (RELEASED / "history.jsonl").read_text().splitlines()]
    with closing(sqlite3.connect(tmp_path / "state/history.sqlite")) as old:
        assert old.execute("PRAGMA user_version").fetchone() == (1,)
        (station_id,) = old.execute("SELECT id FROM station").fetchone()
    (tmp_path / "frames").mkdir()
    for name in (*names(rows)[:3], "image-20240628110000.jpg"):
        (tmp_path / "frames" / name).write_bytes(picture())
    with station(tmp_path) as live:

        def exported():
            return list(map(json.loads, live.http.get("/api/history.jsonl").text.splitlines()))

        eventually(lambda: len(exported()) > len(rows))
        now = {row["path"]: row for row in exported()}
        assert len(now) == len(rows) + 1 == 7
        assert all(row.items() <= now[row["path"]].items() for row in rows)
        assert live.send("new.jpg", picture())["safe"]
    with closing(History(tmp_path / "state", (), 99)) as history:
        assert history.station_id == station_id


def test_a_migration_that_fails_and_a_newer_version_leave_the_file_as_it_was(tmp_path):
    path = shutil.copy(RELEASED / "history.sqlite", tmp_path)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("CREATE TABLE turns (in_the_way)")
        before = list(db.iterdump())
        with pytest.raises(NephoscopeError, match="left as it is"):
            History(tmp_path, (), 99)
        db.execute("PRAGMA user_version = 3")
        with pytest.raises(NephoscopeError, match="Upgrade"):
            History(tmp_path, (), 99)
        assert list(db.iterdump()) == before


def test_history_is_bounded_and_keeps_the_newest_with_every_models_columns(tmp_path):
    for classes, times in ((("a",), range(3000)), (("b",), (5, 3000))):
        with closing(History(tmp_path, classes, keep=50)) as history:
            for time in times:
                row = Observation(frame=time, probabilities=dict.fromkeys(classes, 1.0)).row()
                history.add(Record(row=row, received=0, taken=time))
            rows = [row for page in history.every_row(history.columns) for row in page]
    assert [(row["p_a"], row["p_b"]) for row in rows] == [(1, None)] * 49 + [(None, 1)]
    assert rows[0]["frame"] == 2951
    assert (tmp_path / "history.sqlite").stat().st_size < 150_000


def test_unstamped_files_copied_in_with_their_times_are_charted_by_them_and_not_safe(stepped):
    station = stepped(settle=0)
    station.send(picture(1))
    for hour in (5, 4, 3):
        station.write(picture(), "old.jpg")
        os.utime(station.folder / "old.jpg", (NOON - 3600 * hour,) * 2)
        assert "cloud cover" in station.look()
    assert station.history.extent() == (NOON - 5 * 3600, NOON)


def test_an_old_file_written_again_is_no_new_row_and_not_safe(stepped):
    station, frame = stepped(settle=0), picture()
    for content, name in ((frame, "a.jpg"), (picture(), "b.jpg"), (frame, "a.jpg")):
        station.wait(20)
        reason = station.send(content, name)
    assert "repeats an old picture" in reason
    assert len(station.rows()) == 2
