from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pvlib
import pytest
from astropy import coordinates, units
from astropy.time import Time
from astropy.utils import iers
from hypothesis import given
from hypothesis import strategies as st

from nephoscope import Camera, NephoscopeError
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.celestial import celestial_vectors, horizon_matrix
from nephoscope.geometry.directions import angles, refracted, separation, unit_vectors
from nephoscope.geometry.moon import moon_direction
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.profiles.profile import Profile

iers.conf.auto_download = False
iers.conf.auto_max_age = None

PLACES = [(48.2, 16.4), (-33.9, -70.7), (78.2, 15.6), (1.3, 103.8)]
TIMES = [datetime(2003, 10, 17, 19, 30, tzinfo=UTC) + timedelta(hours=17123 * n) for n in range(11)]

models = st.builds(
    CameraModel,
    x=st.floats(-100, 700),
    y=st.floats(100, 400),
    focal_length=st.floats(100, 900),
    projection=st.sampled_from(["equidistant", "equisolid", "stereographic"]),
    distortion=st.tuples(st.floats(-0.02, 0.03), st.floats(-0.002, 0.002)),
    roll=st.floats(0, 360),
    tilt=st.floats(0, 15),
    tilt_azimuth=st.floats(0, 360),
    mirror=st.booleans(),
    stretch=st.floats(0.9, 1.1),
)


def camera_of(model):
    return Camera(Profile(frame_size=(640, 480), orientation=model), "made")


def astropy_vectors(place, body):
    location = coordinates.EarthLocation(lat=place[0] * units.deg, lon=place[1] * units.deg)
    times = Time(TIMES)
    found = body(times, location).transform_to(coordinates.AltAz(obstime=times, location=location))
    return unit_vectors(found.az.deg, found.alt.deg)


@pytest.mark.parametrize("place", PLACES)
def test_the_sun_is_where_pvlib_has_it(place):
    site = Site(latitude=place[0], longitude=place[1])
    theirs = pvlib.solarposition.spa_python(pd.DatetimeIndex(TIMES), *place, temperature=10)
    ours = np.array([sun_direction(time, site) for time in TIMES])
    assert separation(ours, unit_vectors(theirs.azimuth, theirs.elevation)).max() < 0.02
    seen = separation(refracted(ours), unit_vectors(theirs.azimuth, theirs.apparent_elevation))
    assert seen[theirs.elevation > 0].max() < 0.02


@pytest.mark.parametrize("place", PLACES[:2])
def test_the_moon_and_a_star_are_where_astropy_has_them(place):
    site = Site(latitude=place[0], longitude=place[1])
    moon = astropy_vectors(place, lambda *at: coordinates.get_body("moon", *at))
    assert separation(np.array([moon_direction(t, site)[0] for t in TIMES]), moon).max() < 0.02
    vega = astropy_vectors(place, lambda *_: coordinates.SkyCoord(279.2346, 38.7836, unit="deg"))
    ours = [horizon_matrix(time, site) @ celestial_vectors(279.2346, 38.7836) for time in TIMES]
    assert separation(np.array(ours), vega).max() < 0.02


def test_the_catalogue_begins_with_sirius():
    assert separation(catalogue().vectors[0], celestial_vectors(101.287, -16.716)) < 0.001


@given(models, st.integers(0, 99))
def test_pixel_and_direction_invert_each_other(model, seed):
    camera, rng = camera_of(model), np.random.default_rng(seed)
    azimuth, elevation = rng.uniform(0, 360, (4, 5)), rng.uniform(0, 90, (4, 5))
    x, y = camera.pixel(azimuth, elevation)
    back = camera.direction(x, y)
    assert separation(unit_vectors(*back), unit_vectors(azimuth, elevation)).max() < 1e-4
    assert np.allclose(camera.pixel(*back), (x, y), atol=1e-3)


@given(models)
def test_an_attitude_gives_its_model_back(model):
    again = model.model_copy(update={"roll": 0, "tilt": 0, "mirror": False}).pointed(
        model.attitude()
    )
    assert np.allclose(again.attitude(), model.attitude(), atol=1e-7)


@pytest.mark.parametrize(
    ("settings", "direction", "pixel"),
    [
        ({}, (0, 90), (320, 240)),
        ({}, (0, 45), (320, 140)),
        ({}, (90, 45), (220, 240)),
        ({"mirror": True}, (90, 45), (420, 240)),
        ({"roll": 90}, (0, 0), (520, 240)),
        ({"roll": 90, "mirror": True}, (0, 0), (520, 240)),
        ({"tilt": 45, "tilt_azimuth": 120}, (120, 45), (320, 240)),
        ({"tilt": 45, "tilt_azimuth": 180}, (0, 90), (320, 140)),
    ],
)
def test_settings_mean_what_the_manual_says(settings, direction, pixel):
    camera = camera_of(CameraModel(x=320, y=240, focal_length=400 / np.pi, **settings))
    x, y = camera.pixel(*direction)
    assert (x, y) == pytest.approx(pixel) and isinstance(x, float)


def test_what_the_lens_cannot_see_has_no_place():
    camera = camera_of(CameraModel(x=320, y=240, focal_length=400, projection="rectilinear"))
    assert np.isnan(camera.pixel(0, -5)).all()
    assert np.isnan(camera.direction(9000, 0)).all()
    with pytest.raises(NephoscopeError, match="nephoscope camera"):
        Camera(Profile(), "plain").pixel(0, 90)


@given(models)
def test_a_whole_sky_has_two_pi_steradians(model):
    whole = model.model_copy(update={"x": 320, "y": 240, "focal_length": 70})
    assert camera_of(whole).weights((320, 240)).sum() == pytest.approx(2 * np.pi, rel=0.01)


def test_azimuth_stays_under_360():
    assert angles(np.array([-1e-18, 1, 0]))[0] == 0
