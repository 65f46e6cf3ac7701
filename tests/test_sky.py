from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nephoscope import Camera
from nephoscope.geometry.circle import Circle, fit_circle
from nephoscope.geometry.sun import solar_zenith_angle
from nephoscope.profiles.profile import Profile
from nephoscope.sky.cover import CLEAR, CLOUD, cloud_cover, oktas


@pytest.mark.parametrize(
    ("cover", "expected"),
    [(0, 0), (0.01, 0), (0.02, 1), (0.187, 1), (0.188, 2), (0.5, 4), (0.812, 6), (0.813, 7)],
)
def test_oktas_follow_the_wmo_table(cover, expected):
    assert oktas(cover) == expected
    assert oktas(1 - cover) == 8 - expected


def test_cover_is_of_the_visible_sky():
    assert cloud_cover(np.array([[0, 0, 0, 0], [1, 1, 1, 2]], np.uint8)) == 0.25
    assert cloud_cover(np.zeros((2, 2), np.uint8)) is None


# Where 60 degrees from the zenith falls, in radii. That cap is half of the hemisphere.
@pytest.mark.parametrize(
    ("projection", "field", "edge"),
    [
        ("equidistant", 180, 2 / 3),
        ("equidistant", 240, 1 / 2),
        ("equisolid", 180, 0.70711),
        ("stereographic", 180, 0.57735),
        ("orthographic", 180, 0.86603),
    ],
)
def test_solid_angle_cover_matches_an_analytic_sky(projection, field, edge):
    distances = Circle(300, 300, 300).distances((600, 600))
    mask = np.where(distances < edge, CLOUD, CLEAR).astype(np.uint8)
    circle, lens = (
        {"x": 300, "y": 300, "radius": 300},
        {"projection": projection, "field_of_view": field},
    )
    camera = Camera(Profile(frame_size=(600, 600), circle=circle, lens=lens), "made")
    weights = camera.weights((600, 600))
    assert cloud_cover(mask, weights) == pytest.approx(0.5, abs=0.004)


@given(st.floats(80, 120), st.floats(60, 90), st.floats(40, 80))
def test_a_circle_is_found_past_a_building_and_the_frames_edge(x, y, radius):
    region = Circle(x, y, radius).distances((150, 200)) < 1
    region[: int(y - radius / 2), : int(x)] = False
    assert fit_circle(region) == pytest.approx((x, y, radius), abs=1)


def test_the_sun_stands_where_nrels_worked_example_has_it():
    time = datetime(2003, 10, 17, 19, 30, 30, tzinfo=UTC)
    assert solar_zenith_angle(time, 39.742476, -105.1786) == pytest.approx(50.11, abs=0.1)
