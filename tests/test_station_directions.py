"""A station whose profile says where the camera looks."""

from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient
from nights import noisy
from PIL import ImageDraw, ImageFilter
from stepped import NOON, safe_from, stamped

from nephoscope import Analyzer
from nephoscope.pictures.overlay import encoded
from nephoscope.pictures.rendered import render_sky
from nephoscope.pictures.starry import render_day, render_night
from nephoscope.station.protocols.entities import entities, published_columns, state_of
from nephoscope.station.web.app import build_app

pytest_plugins = ["stepped"]

MIDNIGHT, SIZE = NOON + 12 * 3600, (512, 512)
PROFILE = """format = 2
timezone = "UTC"
frame_size = [512, 512]
site = { latitude = 30, longitude = 0 }
orientation = { x = 256, y = 256, focal_length = 155 }
regions.east = { azimuth = 90, elevation = 40, radius = 15 }
regions.west = { azimuth = 270, elevation = 40, radius = 15 }
regions.crux = { ra = 187, dec = -75 }
"""


@pytest.fixture
def oriented(tmp_path, analyzer):
    (tmp_path / "camera.toml").write_text(PROFILE)
    return Analyzer(analyzer.model, tmp_path / "camera.toml")


def sky_at(camera, wall, render=render_night):
    time = datetime.fromtimestamp(wall, UTC)
    return render(camera.model(), time, camera.profile.site, SIZE, int(wall))


def shoot(station, image):
    reason = station.send(encoded(image, "JPEG", quality=92), stamped(station.wall))
    station.wait(20)
    return reason


def api(station):
    return TestClient(build_app(station.analyzer, station.station, loopback=False))


def test_stars_in_their_places_prove_the_first_frame_but_not_a_frozen_one(stepped, oriented):
    station = stepped(oriented, wall=MIDNIGHT, settle=0)
    assert shoot(station, sky_at(oriented.camera, MIDNIGHT)) is None
    station, frozen = stepped(oriented, wall=MIDNIGHT), sky_at(oriented.camera, MIDNIGHT)
    assert safe_from(station.run(lambda s: noisy(frozen, s), 480, 60, stamped)) is None


def cloudy_in_the_west(camera, wall):
    image, cloud = sky_at(camera, wall, render_day), render_sky(1, 3, 512).image
    west = image.convert("L").point(lambda _: 0)
    x = camera.pixel(270, 40)[0]
    ImageDraw.Draw(west).ellipse((x - 110, 100, x + 110, 412), 255)
    image.paste(cloud, mask=west)
    return image


@pytest.mark.parametrize(
    ("region", "words"), [("east", None), ("west", "cover in west is"), ("crux", "out of view")]
)
def test_safety_can_be_judged_on_a_region(stepped, oriented, region, words):
    station = stepped(oriented, settle=0, max_cover=0.15, region=region)
    reason = shoot(station, cloudy_in_the_west(oriented.camera, NOON))
    assert station.rows()[-1]["cloud_cover"] > 0.15
    assert reason is None if words is None else words in reason


def starless_in_the_west(camera, wall):
    """As under unlit cloud, which the mask takes for clear sky."""
    image = sky_at(camera, wall)
    west, (x, y) = image.convert("L").point(lambda _: 0), camera.pixel(270, 40)
    ImageDraw.Draw(west).ellipse((x - 85, y - 95, x + 85, y + 95), 255)
    image.paste(image.filter(ImageFilter.MedianFilter(7)), mask=west)
    return image


@pytest.mark.parametrize("name_at", [stamped, lambda wall: None], ids=["stamped", "untimed"])
@pytest.mark.parametrize("region", ["east", "west"])
def test_at_night_the_stars_must_show_in_the_region(stepped, oriented, region, name_at):
    station = stepped(oriented, wall=MIDNIGHT, settle=0, region=region)
    reasons = station.run(
        lambda _: noisy(starless_in_the_west(oriented.camera, station.wall), 0), 180, 60, name_at
    )
    assert (safe_from(reasons) is None) == (region == "west")
    assert reasons[180] == ("too few stars are seen in west" if region == "west" else None)


def test_a_region_settles_again_once_its_stars_are_back(stepped, oriented):
    station = stepped(oriented, wall=MIDNIGHT, settle=100, region="west")

    def frame_at(passed):
        sky = sky_at if passed >= 180 else starless_in_the_west
        return noisy(sky(oriented.camera, station.wall), passed)

    assert safe_from(station.run(frame_at, 300, 60, stamped)) == 299.5


def test_the_api_and_mqtt_give_directions(stepped, oriented):
    station = stepped(oriented)
    http = api(station)
    assert "no new frame" in http.get("/api/target?ra=100&dec=20").json()["detail"]
    shoot(station, cloudy_in_the_west(oriented.camera, NOON))
    latest = http.get("/api/latest").json()
    west = http.get("/api/target?azimuth=270&elevation=40&radius=15").json()
    assert west["cloud_cover"] == latest["cover_west"] > 0.8
    assert http.get("/api/target?ra=187&dec=-75").json()["detail"] == "it is below the horizon"
    assert http.get("/api/target?ra=150&dec=20").json()["cloud_cover"] < 0.2
    for query in ("ra=10", "azimuth=0&elevation=91", "azimuth=nan&elevation=9", ""):
        assert http.get(f"/api/target?{query}").status_code == 422
    assert http.get("/api/latest/tint.png").status_code == 200
    assert "cover_west" in http.get("/api/history.csv").text.splitlines()[0]

    columns = published_columns(oriented)
    state, announced = state_of(station.station.status(), columns), entities(columns)
    assert set(state) == {key for _, key in announced}
    assert state["cover_west"] == pytest.approx(100 * latest["cover_west"], abs=0.1)
    assert announced["sensor", "stars_seen"]["unit_of_measurement"] == "%"
    assert ("binary_sensor", "sun_visible") in announced


def test_a_turn_is_remembered_through_cloud_and_a_restart_until_it_is_undone(stepped, oriented):
    station = stepped(oriented, wall=MIDNIGHT, settle=0, region="east")
    assert "has been turned by" in shoot(station, sky_at(oriented.camera, station.wall).rotate(20))
    station.start()
    assert "has been turned by" in shoot(station, render_sky(1, 1, 512, night=True).image)
    http = api(station)
    assert "turned" in http.get("/api/health").json()["faults"][0]
    assert http.get("/api/latest").json()["cover_east"] is None
    assert "turned" in http.get("/api/target?azimuth=0&elevation=60").json()["detail"]
    assert shoot(station, sky_at(oriented.camera, station.wall)) is None
    assert http.get("/api/health").json()["faults"] == []
