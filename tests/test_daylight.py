"""Day or night, by the surest evidence that a frame has."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.site import Site
from nephoscope.pictures.starry import render_night
from nephoscope.products.daylight import is_daylight
from nephoscope.products.starry import points_in_clear_sky
from nephoscope.products.weather import describe_weather
from nephoscope.sky.cover import CLEAR, CLOUD

FLAGSTAFF, GREENWICH = Site(latitude=35, longitude=-111), Site(latitude=51, longitude=0)


def looking(scene, odds, time=None, **frame):
    logits = scene.logits | {"daylight": np.float32([odds])}
    return replace(scene, logits=logits, time=time, frame=replace(scene.frame, **frame))


@pytest.fixture(scope="module")
def scene(analyzer, sky):
    return analyzer.look(sky.image)[1]


@pytest.mark.parametrize(
    ("odds", "exposure", "expected"),
    [
        (9, 30, False),
        (-9, 1 / 4000, True),
        (0, 1 / 100, True),
        (-9, 1 / 100, False),
        (0, 1 / 25, None),
        (9, None, True),
        (-9, None, False),
        (0.5, None, None),
    ],
)
def test_the_exposure_comes_before_the_looks(scene, odds, exposure, expected):
    assert is_daylight(looking(scene, odds, exposure=exposure)) is expected


@pytest.mark.parametrize(
    ("hour", "exposure", "expected"), [(7, 0.001, False), (19, 1, True), (19, 60, None)]
)
def test_the_sun_comes_first_unless_it_is_impossible(scene, hour, exposure, expected):
    time = datetime(2024, 3, 20, hour, tzinfo=UTC)
    assert is_daylight(looking(scene, 0, time, site=FLAGSTAFF, exposure=exposure)) is expected


@pytest.mark.parametrize(
    ("site", "hour", "expected"),
    [(GREENWICH, 1, False), (GREENWICH, 13, True), (FLAGSTAFF, 20, None)],
)
def test_a_clock_of_unknown_zone_counts_where_the_zone_cant_matter(scene, site, hour, expected):
    stamp = datetime(2024, 3, 20, hour)
    assert is_daylight(looking(scene, 0, site=site, stamp=stamp)) is expected


def test_stars_make_it_night_however_it_looks(analyzer):
    lens, time = CameraModel(x=400, y=400, focal_length=240), datetime(2024, 1, 9, 7, tzinfo=UTC)
    starry = analyzer.look(render_night(lens, time, FLAGSTAFF, (800, 800)))[1]
    assert is_daylight(looking(starry, 3)) is False


def test_a_sky_that_may_be_night_gets_no_type_and_says_so(scene):
    found = describe_weather(looking(scene, 0))
    assert "sky_type" not in found and "night" in found["detail"]
    assert found["cloud_cover"] == pytest.approx(0.4, abs=0.1)


def test_specks_in_cloud_start_no_search_for_stars(scene):
    specks = np.full_like(scene.pixels, 60)
    specks[20::20, 20::20] = 255
    clear, cloudy = (
        replace(scene, pixels=specks, mask=np.full_like(scene.mask, each))
        for each in (CLEAR, CLOUD)
    )
    assert points_in_clear_sky(clear) == 81
    assert points_in_clear_sky(cloudy) == 0
