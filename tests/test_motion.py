"""Cloud motion on rendered runs, and as plain functions on arrays."""

import numpy as np
import pandas as pd
import pytest
from drift import DAY, MOONLIT, NIGHT, SITE, after, drifting, write_camera
from hypothesis import given
from hypothesis import strategies as st

from nephoscope import Analyzer, Camera, NephoscopeError
from nephoscope.forecast import CELL, Motion, estimate_motion, extrapolate, to_layer
from nephoscope.geometry.moon import moon_direction
from nephoscope.pictures.drifting import Deck
from nephoscope.pictures.noise import fractal

MINUTES = range(0, 480, 60)


@pytest.fixture
def follow(tmp_path, analyzer):
    def rows(sky, seconds=MINUTES, spoil=lambda pixels, time: pixels):
        camera = write_camera(sky, tmp_path)
        run = Analyzer(analyzer.model, camera, forecast=5, cloud_base=2000).follow()
        frames = ((np.array(sky.frame(time)), time) for time in after(sky, seconds))
        return [run.analyze(spoil(pixels, time), time) for pixels, time in frames]

    return rows


def assert_moves_as(deck, rows):
    assert rows[-1].motion_rate
    for row in (each for each in rows if each.motion_rate):
        assert abs((row.motion_from - deck.from_direction + 180) % 360 - 180) < 3
        assert row.motion_rate == pytest.approx(deck.rate, rel=0.05)
        assert row.motion_speed == pytest.approx(2000 * deck.rate, rel=0.05)


@pytest.mark.parametrize("start", [DAY, NIGHT], ids=["day", "night"])
@pytest.mark.parametrize(
    ("deck", "lens"),
    [
        (Deck(250, 0.004), {}),
        (Deck(359, 0.002, seed=1), {"mirror": True, "roll": 130}),
        (Deck(80, 0.012, seed=2), {"roll": 275, "tilt": 8, "projection": "equisolid"}),
    ],
)
def test_motion_is_within_3_degrees_and_5_percent(follow, start, deck, lens):
    rows = follow(drifting(deck, start=start, **lens))
    assert [row.motion_rate for row in rows[:3]] == [None] * 3
    assert_moves_as(deck, rows)


def test_uneven_intervals_give_the_same_motion(follow):
    deck = Deck(140, 0.004, seed=3)
    assert_moves_as(deck, follow(drifting(deck), np.cumsum([20, 90, 30, 150, 45, 20, 60, 120])))


@pytest.mark.parametrize("start", [DAY, MOONLIT], ids=["sun", "moon"])
def test_dirt_a_mast_the_lights_and_the_exposure_dont_pull_it(follow, start):
    deck, rng = Deck(300, 0.003, cover=0.3, seed=4), np.random.default_rng(0)
    sky, specks = drifting(deck, start=start), rng.integers(50, 206, (40, 2))

    def spoil(pixels, time):
        if start == MOONLIT:
            x, y = sky.model.project(moon_direction(time, SITE)[0])
            rows, columns = np.indices(pixels.shape[:2])
            pixels = pixels + 2000 / (1 + (rows - y) ** 2 + (columns - x) ** 2)[..., None]
        for x, y in specks:
            pixels[y : y + 2, x : x + 2] //= 2
        pixels[:110, 100:104] = 12
        return (pixels * rng.uniform(0.85, 1.1)).clip(0, 255).astype(np.uint8)

    assert_moves_as(deck, follow(sky, spoil=spoil))


@pytest.mark.parametrize("start", [DAY, NIGHT], ids=["day", "night"])
@pytest.mark.parametrize(
    "decks",
    [
        (),
        (Deck(0, 0),),
        (Deck(270, 0.003, 0.5, 1, width=0.5), Deck(170, 0.005, 0.3, 2, width=0.5)),
    ],
    ids=["clear", "still", "two layers"],
)
def test_there_is_no_guess(follow, start, decks):
    rows = follow(drifting(*decks, start=start))
    assert {(row.motion_from, row.motion_rate, row.motion_speed) for row in rows} == {(None,) * 3}
    assert rows[-1].cloud_cover_5min is not None


def test_motion_ends_when_fog_hides_the_cloud(follow):
    sky, rng = drifting(Deck(250, 0.004)), np.random.default_rng(0)

    def fog(pixels, time):
        grey = rng.normal(170, 2, pixels.shape) * (pixels.max(2, keepdims=True) > 20)
        return grey.astype(np.uint8) if time >= after(sky, [300])[0] else pixels

    rates = [row.motion_rate for row in follow(sky, range(0, 720, 60), fog)]
    assert rates[4] and rates[5:] == [None] * 7


@given(st.integers(-6, 6), st.integers(3, 6), st.sampled_from([1e-3, 1, 255]))
def test_arrays_give_their_shift_in_any_unit(east, south, scale):
    deck = fractal(np.random.default_rng(1), 200, 16) * scale
    fields = [np.roll(deck, (south * k, east * k), (0, 1))[:81, :95] for k in range(5)]
    motion = estimate_motion(fields, 60 * np.arange(5), cell=120)
    assert (motion.east, motion.north) == pytest.approx((2 * east, -2 * south), abs=0.25)


def test_times_of_any_kind_are_as_good_as_seconds():
    deck, seconds = fractal(np.random.default_rng(1), 200, 16), np.array([0, 60, 120, 240, 300])
    fields = [np.roll(deck, each // 15, 0)[:96, :96] for each in seconds]
    motion, since = estimate_motion(fields, seconds), pd.to_timedelta(seconds, "s")
    assert motion.rate == pytest.approx(CELL / 15, rel=0.02)
    zoned, naive = since + pd.Timestamp(DAY), (since + pd.Timestamp("2024-06-06")).to_numpy()
    for times in (
        since,
        pd.Series(zoned),
        list(zoned.to_pydatetime()),
        naive,
        naive.astype("M8[m]"),
    ):
        assert estimate_motion(fields, times) == motion
    assert estimate_motion(fields, seconds.astype(object)) == motion


def test_a_cropped_frame_has_no_map(tmp_path):
    camera = Camera.load(write_camera(drifting(), tmp_path))
    assert np.nanmean(to_layer(np.ones((100, 100, 3)), camera)) == 1
    with pytest.raises(NephoscopeError, match="256x160, not the shape"):
        to_layer(np.ones((160, 256)), camera)


def test_arrays_without_motion_give_none_and_bad_ones_an_error():
    noise = np.random.default_rng(0).normal(size=(8, 96, 96))
    for fields in (noise, noise[[0] * 8], noise * 0, noise * np.nan):
        assert estimate_motion(fields, 60 * np.arange(8)) is None
    with pytest.raises(NephoscopeError, match="must rise"):
        estimate_motion(noise, np.zeros(8))
    with pytest.raises(NephoscopeError, match="shaped"):
        estimate_motion(noise[0], [0])


def test_extrapolation_moves_a_map_and_knows_nothing_from_beyond_it():
    field = np.arange(20.0).reshape(4, 5)
    moved = extrapolate(field, Motion(east=CELL / 40, north=CELL / 60), 60)
    assert np.isnan(moved[-1]).all() and np.isnan(moved[:, :2]).all()
    assert moved[0, 2:].tolist() == [5.5, 6.5, 7.5]
    assert np.isnan(extrapolate(field, Motion(1, 0), 60)).all()
    assert np.isnan(extrapolate(field, None, 60)).all()
    assert np.array_equal(extrapolate(field, Motion(0, 0), 60), field)


def test_frames_to_maps_to_a_later_map(tmp_path):
    sky = drifting(Deck(250, 0.004), start=NIGHT, mirror=True, roll=40)
    camera, seconds = Camera.load(write_camera(sky, tmp_path)), [0, 60, 120, 180, 240, 540]
    *fields, later = (
        to_layer(np.asarray(sky.frame(t))[..., 0], camera) for t in after(sky, seconds)
    )
    moved = extrapolate(fields[-1], estimate_motion(fields, seconds[:-1]), 300)
    errors = [np.nanmean(abs(each - later)[32:96, 32:96]) for each in (moved, fields[-1])]
    assert errors[0] < errors[1] / 4
