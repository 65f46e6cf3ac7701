import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

from nephoscope import Observation
from nephoscope.station.evidence import shows_clear_sky
from nephoscope.station.history import History
from nephoscope.station.limits import Limits
from nephoscope.station.safety import LONG_AGO, Safety

LIMITS = Limits(max_cover=0.3, max_age=60, settle=100)


def seen(cover=0.0, fraction=0.7, **more):
    return Observation(cloud_cover=cover, sky_fraction=fraction, **more)


@pytest.fixture
def settled():
    safety = Safety(LIMITS)
    for time in range(0, 121, 30):
        safety.take(seen(), time, True)
    assert safety.objection(121) is None
    return safety


def test_it_is_unsafe_at_start_and_on_old_frames():
    safety = Safety(Limits(settle=0))
    assert safety.objection(0)
    safety.take(seen(), LONG_AGO, True)
    assert safety.objection(0)


@pytest.mark.parametrize(
    ("sky", "proven", "reason"),
    [
        (seen(0.3), True, "cover is 30%"),
        (seen(fraction=0.4), True, "less sky"),
        (seen(), False, "no stars"),
        (Observation(status="no_sky"), False, "no_sky"),
        (Observation(status="unreadable"), False, "unreadable"),
    ],
)
def test_one_bad_frame_is_unsafe_and_settling_starts_again(settled, sky, proven, reason):
    settled.take(sky, 150, proven)
    assert reason in settled.objection(150)
    for time in (160, 210, 250):
        settled.take(seen(), time, True)
    assert "settling" in settled.objection(259)
    assert settled.objection(260) is None


def test_a_blocked_view_never_becomes_usual(settled):
    for time in range(150, 90000, 30):
        settled.take(seen(fraction=0.3), time, True)
    assert "less sky" in settled.objection(time)


@given(
    st.lists(st.tuples(st.sampled_from([10, 50, 70]), st.sampled_from([0, 0, 0, 0.9])), min_size=1)
)
def test_safe_means_an_unbroken_clear_run_as_long_as_the_settling_time(frames):
    safety, now, clear_since = Safety(LIMITS), 0, None
    for pause, cover in frames:
        now += pause
        clear_since = None if cover else now if pause > 60 or not clear_since else clear_since
        safety.take(seen(cover), now, True)
        for later in (0, 59, 60):
            expected = bool(clear_since) and now + later - clear_since >= 100 and later < 60
            assert (safety.objection(now + later) is None) == expected


@pytest.mark.parametrize(("lights", "expected"), [("stars", True), ("hot", False), ("no", False)])
def test_a_dark_frame_needs_stars(lights, expected):
    rng = np.random.default_rng(0)
    points = Image.fromarray(np.uint8(rng.random((700, 700)) < 0.0005 * (lights != "no")) * 230)
    points = points.filter(ImageFilter.GaussianBlur(0.9 * (lights == "stars")))
    image = Image.fromarray((np.asarray(points) + rng.normal(14, 2, (700, 700))).astype(np.uint8))
    all_clear = seen(daylight=False, draw_mask=lambda size: np.ones(size[::-1], np.uint8))
    assert shows_clear_sky(image.convert("RGB"), all_clear) == expected


def test_history_is_bounded_and_keeps_every_models_columns(tmp_path):
    for classes in (("a",), ("b",)):
        history = History(tmp_path, classes, keep=50)
        for frame in range(3000 if "a" in classes else 1):
            history.add(
                seen(frame=frame, probabilities=dict.fromkeys(classes, 1.0)).row(), frame, True
            )
        rows = [row for page in history.every_row() for row in page]
        history.close()
    assert [(row["p_a"], row["p_b"]) for row in rows] == [(1, None)] * 49 + [(None, 1)]
    assert (tmp_path / "history.sqlite").stat().st_size < 100_000
