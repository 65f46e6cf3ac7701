"""`camera` on rendered skies whose true model is known, and on real ones."""

import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image
from support import REPO, rows_in, run

from nephoscope import Analyzer, Camera, NephoscopeError
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.directions import refracted, separation, unit_vectors
from nephoscope.geometry.moon import moon_direction
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.pictures.rendered import render_sky
from nephoscope.pictures.starry import render_day, render_night
from nephoscope.profiles.editing import changed_profile, orientation_table
from nephoscope.profiles.profile import Target

SITE, SIZE = Site(latitude=48.2, longitude=16.4), (640, 480)
AT_SITE = "--latitude", 48.2, "--longitude", 16.4
TRUE = CameraModel(
    x=330, y=236, focal_length=150, roll=203, tilt=2, tilt_azimuth=70, distortion=(-0.02,)
)
NIGHT, MORNING = datetime(2024, 1, 11, 21, tzinfo=UTC), datetime(2024, 6, 20, 7, tzinfo=UTC)
SKY = unit_vectors(np.arange(0, 360, 30), np.array([[25], [50], [75]])).reshape(-1, 3)


def changed(**settings):
    return TRUE.model_copy(update=settings)


def save(folder, render, time, model=TRUE):
    folder.mkdir(exist_ok=True)
    path = folder / f"sky_{time:%Y%m%d_%H%M%S}.jpg"
    render(model, time, SITE, SIZE, time.hour).save(path, quality=92)
    return path


def orient(source, folder, *arguments, status=0):
    arguments = arguments or (*AT_SITE, "--timezone", "UTC")
    return run("camera", source, "-o", folder / "camera.toml", *arguments, status=status).err


def error(folder, true=TRUE):
    places = true.project(SKY)
    seen = ((places > 0) & (places < SIZE)).all(1)
    found = Camera.load(str(folder / "camera.toml")).direction(*places[seen].T)
    return separation(unit_vectors(*found), SKY[seen]).max()


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    return save(tmp_path_factory.mktemp("night"), render_night, NIGHT)


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    for hour in range(6):
        save(folder, render_day, MORNING + timedelta(hours=1.5 * hour), changed(tilt=0))
    return folder


@pytest.fixture(scope="module")
def profile(night, tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    orient(night, folder)
    with (folder / "camera.toml").open("a") as file:
        file.write("\n[regions.west]\nazimuth = 270\nelevation = 45\nradius = 15\n")
        file.write("[regions.m42]  # my target\nra = 83.8\ndec = -5.4\nradius = 8\n")
    return folder / "camera.toml"


@pytest.mark.parametrize(
    "settings",
    [{}, {"mirror": True, "roll": 17}, {"focal_length": 290, "x": 300}, {"stretch": 0.92}],
    ids=["plain", "mirrored", "cropped", "oblong pixels"],
)
def test_one_clear_night_frame_is_enough(tmp_path, settings):
    said = orient(save(tmp_path / "frames", render_night, NIGHT, changed(**settings)), tmp_path)
    assert "stars in 1 frame" in said and "degrees" in said
    assert error(tmp_path, changed(**settings)) < 0.15


def test_the_circle_is_the_horizon_and_the_preview_shows_the_stars(profile):
    circle = Camera.load(profile).profile.circle
    assert circle.radius == pytest.approx(150 * np.pi / 2 * (1 - 0.02 * (np.pi / 2) ** 2), abs=3)
    red, green, _ = np.asarray(Image.open(profile.with_name("camera-preview.overlay.jpg")), int).T
    assert (green > red + 60).sum() > 1000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*AT_SITE, "--timezone", "+01:00"), "1.2 h behind the sky"),
        ((*AT_SITE, "--timezone", "Europe/Helsinki"), "--timezone +00:00 would fit"),
        (("--latitude", 16.4, "--longitude", 48.2, "--timezone", "UTC"), "are swapped"),
        (("--latitude", -97.5, "--longitude", 36.6), "longitude swapped?"),
        ((*AT_SITE, "--timezone", "-07:00"), "--timezone"),
        (AT_SITE, "suggests a clock at UTC+00:00"),
        (("--latitude", -48.2, "--longitude", 16.4, "--timezone", "UTC"), "latitude 49"),
        (("--latitude", 38.2, "--longitude", 16.4, "--timezone", "UTC"), "wrong site"),
        (("--latitude", 48.2, "--longitude", -16.4, "--timezone", "UTC"), "longitude's sign"),
        (("--latitude", 48.2, "--timezone", "UTC"), "both --latitude and --longitude"),
    ],
)
def test_the_stars_show_up_a_wrong_clock_or_site(night, tmp_path, arguments, cause):
    said = orient(night, tmp_path, *arguments, status=2)
    assert cause in said and "different hours" not in said
    assert not list(tmp_path.iterdir())


def test_a_camera_that_leans_must_say_so(tmp_path):
    leaning = changed(tilt=30, tilt_azimuth=180)
    frame = save(tmp_path / "frames", render_night, NIGHT, leaning)
    assert "--tilted" in orient(frame, tmp_path, status=2)
    orient(frame, tmp_path, *AT_SITE, "--timezone", "UTC", "--tilted")
    assert error(tmp_path, leaning) < 0.15


@pytest.mark.parametrize("cover", [0, 1])
def test_made_up_stars_and_cloud_orient_nothing(tmp_path, cover):
    render_sky(cover, 1, night=True).image.save(tmp_path / "20240111_210000.jpg")
    assert "Can't orient" in orient(tmp_path, tmp_path, status=2)


def test_the_newest_pointing_is_taken(tmp_path):
    for hour, roll in enumerate((190, 190, 203)):
        save(tmp_path / "frames", render_night, NIGHT + timedelta(hours=hour), changed(roll=roll))
    assert "Left out 2, the camera has been turned" in orient(tmp_path / "frames", tmp_path)
    assert error(tmp_path) < 0.15


def test_six_sunny_frames_are_enough(day, tmp_path):
    assert "sun's track in 6 frame" in orient(day, tmp_path)
    assert error(tmp_path, changed(tilt=0)) < 1
    for row in run("analyze", day, "--camera", tmp_path / "camera.toml").rows:
        sun = refracted(sun_direction(datetime.fromisoformat(row["time"]), SITE))
        place = float(row["sun_x"]), float(row["sun_y"])
        assert place == pytest.approx(changed(tilt=0).project(sun), abs=2)
        assert (row["sun_visible"], row["stars_seen"]) == ("true", "")


def test_the_newest_pointing_is_taken_from_a_track_too(tmp_path):
    for day, roll, count in ((0, 170, 9), (1, 203, 6)):
        for hours in np.linspace(0, 7.5, count):
            time = MORNING + timedelta(days=day, hours=hours)
            save(tmp_path / "frames", render_day, time, changed(tilt=0, roll=roll))
    assert "Left out 9, the camera has been turned" in orient(tmp_path / "frames", tmp_path)
    assert error(tmp_path, changed(tilt=0)) < 1


@pytest.fixture(scope="module")
def weathers(tmp_path_factory):
    """Sunny frames, and cloudy ones without the sun: enough for a horizon."""
    folder = tmp_path_factory.mktemp("weathers")
    for hour in range(6):
        save(folder, render_day, MORNING + timedelta(hours=1.5 * hour), changed(tilt=0))
    for seed in range(4):
        picture = Image.fromarray(veiled((unit_vectors(0, -90), 1), 150 + 30 * seed, seed))
        picture.save(folder / f"cloud_2024062{seed + 1}_120000.jpg")
    return folder


@pytest.mark.parametrize(
    ("latitude", "longitude", "zone", "causes"),
    [
        (48.2, 16.4, "+02:00", ["2.0 h behind", "--timezone +00:00 would fit"]),
        (48.2, 16.4, "America/Chicago", ["5.0 h ahead", "--timezone +00:00 would fit"]),
        (16.4, 48.2, "UTC", ["swapped: --latitude 48.2 --longitude 16.4"]),
        (-48.2, 16.4, "UTC", ["latitude's sign", "--latitude 48.2"]),
        (48.2, -16.4, "UTC", ["longitude's sign"]),
    ],
)
def test_the_sun_shows_up_a_wrong_clock_or_site(
    weathers, tmp_path, latitude, longitude, zone, causes
):
    stated = "--latitude", latitude, "--longitude", longitude, "--timezone", zone
    said = orient(weathers, tmp_path, *stated, status=2)
    assert all(cause in said for cause in causes) and "Left out" not in said
    assert not list(tmp_path.iterdir())


def test_frames_that_state_their_zone_need_a_clock_offset(night, tmp_path):
    frame = shutil.copy(night, tmp_path / "20240111T230000Z.jpg")
    assert "--clock-offset -7200 would fit" in orient(frame, tmp_path, status=2)
    orient(frame, tmp_path, *AT_SITE, "--clock-offset", -7200)


@pytest.mark.parametrize(
    ("source", "zone", "doubt"),
    [("frames", ("--timezone", "UTC"), "too few show the sun"), ("weathers", (), "Add --timezone")],
)
def test_too_little_evidence_still_gives_a_profile(request, tmp_path, source, zone, doubt):
    said = orient(request.getfixturevalue(source), tmp_path, *AT_SITE, *zone)
    assert doubt in said and "--overwrite" in said and "Left out" not in said
    assert not Camera.load(tmp_path / "camera.toml").oriented


@pytest.mark.parametrize(
    "clocks",
    [
        "155530 160100 160800 164030 172130 173300 180530 184230",
        "152400 164030 165830 173500 175200 180530 182000 183230",
    ],
)
def test_lit_cumulus_is_no_track_of_the_sun(data, tmp_path, clocks):
    frames = [next(data.glob(f"sequences/tsi/frames/*{each}.jpg")) for each in clocks.split()]
    site = "--latitude", 36.605, "--longitude", -97.485, "--timezone", "UTC"
    run("camera", *frames, "-o", tmp_path / "a.toml", *site)
    assert not Camera.load(tmp_path / "a.toml").oriented


def test_glare_is_sky_and_a_mast_head_is_not(data, tmp_path):
    frames = sorted((data / "sequences/fehmarn/frames").iterdir())
    run("camera", *frames, "-o", tmp_path / "a.toml")
    sky = np.asarray(Image.open(tmp_path / "a-horizon.mask.png").resize((100, 100)))
    assert sky[50:65, 15:30].min() == 255 and sky[47:50, 95:98].min() < 128


def test_the_moon_orients_a_camera_that_sees_no_stars(tmp_path):
    level, rng = changed(tilt=0), np.random.default_rng(0)
    rays = np.nan_to_num(level.unproject(np.arange(640) + 0.5, np.arange(480)[:, None] + 0.5))
    for hour in range(8):
        time = datetime(2024, 1, 24, 19, tzinfo=UTC) + timedelta(hours=hour)
        glare = (
            255 * (2.5 / (0.1 + separation(rays, refracted(moon_direction(time, SITE)[0])))) ** 2
        )
        grey = (45 + glare) * (rays[..., 2] > 0) + rng.normal(3, 1, glare.shape)
        Image.fromarray(grey.clip(0, 255).astype("u1")).save(tmp_path / f"{time:%Y%m%d_%H%M%S}.png")
    assert "moon's track" in orient(tmp_path, tmp_path)
    assert error(tmp_path, level) < 1


def test_orienting_again_keeps_comments_regions_site_and_zone(night, profile, tmp_path):
    mine = "# Cleaned in May.\nname = 'roof'\n" + profile.read_text().replace("roll = ", "roll = 1")
    (tmp_path / "camera.toml").write_text(mine)
    orient(night, tmp_path, "--overwrite")
    text = (tmp_path / "camera.toml").read_text()
    assert "# Cleaned in May.\nname = 'roof'" in text and "[regions.m42]  # my target" in text
    assert error(tmp_path) < 0.15


def test_a_failure_leaves_an_oriented_profile_alone(profile, frames, tmp_path):
    shutil.copy(profile, tmp_path)
    assert "Can't orient" in orient(frames, tmp_path, "--overwrite", status=2)
    assert (tmp_path / "camera.toml").read_text() == profile.read_text()


def clouded(picture, azimuth, elevation, radius):
    """A lit cloud over that part of the sky."""
    rays = TRUE.unproject(np.arange(640) + 0.5, np.arange(480)[:, None] + 0.5)
    inside = (separation(rays, unit_vectors(azimuth, elevation)) < radius) & (rays[..., 2] > 0)
    cloud = render_sky(1, 3, 640, night=True).image.resize((1280, 960)).crop((320, 240, 960, 720))
    return Image.composite(cloud, picture, Image.fromarray(inside))


def test_rows_tell_stars_and_regions(profile):
    analyzer, time = Analyzer(camera=profile), NIGHT + timedelta(hours=1)
    picture = render_night(TRUE, time, SITE, SIZE)
    clear = analyzer.analyze(picture, time=time)
    assert clear.stars_seen > 0.95 and clear.cover_west < 0.1 and clear.sun_visible is None
    part = analyzer.analyze(clouded(picture, 270, 45, 25), time=time)
    assert 0.6 < part.stars_seen < 0.95 and part.row()["cover_west"] > 0.8 and part.cover_m42 < 0.1
    assert part.cover_toward(270, 45, 15) == part.cover_west
    assert part.cover_toward(ra=83.8, dec=-5.4, radius=8) == part.cover_m42
    assert part.cover_toward(90, 45, 0.1) == 0
    assert part.cover_toward(ra=0, dec=-80) is None
    assert analyzer.analyze(clouded(picture, 0, 90, 90), time=time).stars_seen < 0.05
    undated = analyzer.analyze(picture)
    assert (undated.stars_seen, undated.cover_m42) == (None, None) and undated.cover_west < 0.1
    with pytest.raises(NephoscopeError, match="azimuth and elevation"):
        part.cover_toward(azimuth=3, dec=4)


def test_hot_pixels_are_no_stars(profile):
    rng = np.random.default_rng(0)
    pixels = np.array(clouded(render_night(TRUE, NIGHT, SITE, SIZE), 0, 90, 90))
    pixels[rng.random(pixels.shape[:2]) < 0.015] = 255
    assert (Analyzer(camera=profile).analyze(pixels, time=NIGHT).stars_seen or 0) <= 0.15


@pytest.mark.parametrize(("render", "time"), [(render_night, NIGHT), (render_day, MORNING)])
def test_a_turned_camera_gives_no_directions(profile, render, time):
    sky = Analyzer(camera=profile).analyze(render(changed(roll=243), time, SITE, SIZE), time=time)
    assert "has been turned" in sky.detail and 20 < sky.turned_by < 40
    assert (sky.stars_seen, sky.sun_x, sky.sun_visible, sky.cover_west) == (None,) * 4
    assert sky.cloud_cover < 0.1


def veiled(light, level=255, seed=3):
    """A grey overcast with a light that clips at `level`: its direction and its radius."""
    rays = np.nan_to_num(TRUE.unproject(np.arange(640) + 0.5, np.arange(480)[:, None] + 0.5))
    glare = np.minimum((light[1] / (0.1 + separation(rays, light[0]))) ** 2, 1)[..., None]
    cloud = render_sky(1, seed, 640).image.resize((1280, 960)).crop((320, 240, 960, 720))
    cloud = np.asarray(cloud) * (0.3 * level / np.median(cloud))
    pixels = (cloud + (level - cloud) * glare) * (rays[..., 2:] > 0)
    return pixels.clip(0, level).astype("u1")


@pytest.mark.parametrize("level", [255, 160])
def test_a_sun_that_shines_elsewhere_through_cloud_is_not_hidden(profile, level):
    picture = veiled((refracted(sun_direction(MORNING, SITE)), 5), level)
    right, wrong = (
        Analyzer(camera=profile).analyze(picture, time=MORNING + timedelta(hours=hours))
        for hours in (0, 1)
    )
    assert right.cloud_cover > 0.5 and right.sun_visible and not right.detail
    assert wrong.sun_visible is None and wrong.turned_by is None
    assert "14 degrees from its place" in wrong.detail and "or its clock is wrong" in wrong.detail


@pytest.mark.parametrize(
    "light", [(unit_vectors(250, 50), 0.8), (unit_vectors(250, 5), 5)], ids=["glint", "lamp"]
)
def test_other_lights_leave_the_sun_hidden(profile, light):
    sky = Analyzer(camera=profile).analyze(veiled(light), time=MORNING)
    assert sky.sun_visible is False and not sky.detail


def stated(folder, model):
    settings = {
        "timezone": "UTC",
        "frame_size": list(SIZE),
        "site": SITE.model_dump(),
        "orientation": orientation_table(model),
    }
    (folder / "a.toml").write_text(changed_profile(folder / "a.toml", settings))
    return Analyzer(camera=folder / "a.toml")


@pytest.mark.parametrize(
    ("accuracy", "roll", "turned"),
    [(None, 205, False), (0.8, 204, False), (None, 210, True), (0.1, 205, True)],
)
def test_a_rough_profile_is_not_taken_for_a_turned_camera(night, tmp_path, accuracy, roll, turned):
    sky = stated(tmp_path, changed(roll=roll, accuracy=accuracy)).analyze(night)
    assert bool(sky.turned_by) == turned
    assert turned or (sky.stars_seen > 0.9 and sky.cover_toward(180, 45) < 0.1)


@pytest.mark.parametrize("radius", [76, 84])
def test_a_rough_profile_counts_the_stars_in_a_gap(tmp_path, radius):
    picture = clouded(render_night(TRUE, NIGHT, SITE, SIZE), 0, 55, radius)
    exact, rough = (
        stated(tmp_path, model).analyze(picture, time=NIGHT)
        for model in (changed(accuracy=0.1), changed(roll=205))
    )
    assert exact.cloud_cover > 0.6 and exact.stars_seen > 0.08
    assert rough.stars_seen == pytest.approx(exact.stars_seen, abs=0.05)


def test_a_profile_keeps_the_accuracy_that_was_measured(profile):
    assert 0 < Camera.load(profile).model().accuracy < 0.13


@pytest.mark.parametrize("content", [b"[regions.a]\nra = 10,5\n", "# 10°\n".encode("cp1252")])
def test_a_profile_that_cannot_be_read_is_not_replaced(night, tmp_path, content):
    (tmp_path / "camera.toml").write_bytes(content)
    assert "mend or delete" in orient(night, tmp_path, *AT_SITE, "--overwrite", status=2)
    assert (tmp_path / "camera.toml").read_bytes() == content


@pytest.mark.parametrize(
    ("ra", "dec"),
    [
        ("05:35:24", "-00:22:30"),
        ("05 35 24.0", "\u221200 22 30"),
        ("5h 35.4m", "-0° 22' 30\""),
        ("83d51m", "-0d22m30s"),
        ("83.85", -0.375),
    ],
)
def test_a_target_may_be_written_as_catalogues_do(ra, dec):
    target = Target(ra=ra, dec=dec)
    assert (target.ra, target.dec) == pytest.approx((83.85, -0.375))


def test_the_sun_behind_the_horizon_mask_is_unknown(profile, tmp_path):
    shutil.copy(profile, tmp_path)
    Image.fromarray(np.uint8(np.arange(640) < 330)[None].repeat(480, 0) * 255).save(
        tmp_path / "camera-horizon.mask.png"
    )
    sky = Analyzer(camera=tmp_path / "camera.toml").analyze(
        render_day(TRUE, MORNING, SITE, SIZE), time=MORNING
    )
    assert sky.sun_x > 330 and sky.sun_visible is None


def test_overlays_mark_north_and_the_regions(night, profile, tmp_path):
    run("analyze", night, "--camera", profile, "--overlays", tmp_path)
    red, green, _ = np.moveaxis(np.asarray(Image.open(next(tmp_path.iterdir())), int), 2, 0)
    x, y = TRUE.project(unit_vectors(270, 60)).astype(int)
    assert (green - red)[y - 2 : y + 3, x - 2 : x + 3].max() > 40
    x, y = TRUE.project(unit_vectors(0, 4)).astype(int)
    assert (red[y - 8 : y + 8, x - 8 : x + 8] > 200).sum() > 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[regions.basis]\nra = 1\ndec = 2", "can't name a column"),
        ("[regions.a_5min]\nra = 1\ndec = 2", "can't name a column"),
        ("[regions.a]\nra = 1\nelevation = 2", "or else ra and dec"),
        ("[regions.a]\nazimuth = 1\nelevation = 2", r"need \[orientation\]"),
        ("[orientation]\nx = 1\ny = 2\nfocal_length = 3", "need frame_size"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(NephoscopeError, match=cause):
        Camera.load(tmp_path / "a.toml")


def test_a_released_profile_keeps_its_name_and_hash(sky):
    analyzer = Analyzer(camera=REPO / "tests/released/profile/roof.toml")
    found = analyzer.analyze(sky.image)
    assert (found.camera, found.cover_basis) == ("roof@21b0fe6d1af1", "solid_angle")


def test_real_nights(data, tmp_path):
    folder, site = data / "nights/lowell", ("--latitude", 34.744, "--longitude", -111.422)
    for overcast in ("007", "011", "014"):
        orient(folder / f"{overcast}.fits.bz2", tmp_path, *site, status=2)
    orient(folder / "005.fits.bz2", tmp_path, *site)
    rows = run("analyze", folder, "--camera", tmp_path / "camera.toml").rows
    seen = {row["path"][-12:-9]: float(row["stars_seen"]) for row in rows}
    assert min(seen[each] for each in ("004", "013", "016")) >= 0.8
    assert max(seen[each] for each in ("007", "014")) <= 0.25


@pytest.mark.parametrize("box", [(0, 0, 420, 520), (340, 0, 696, 520), (0, 240, 696, 520)])
def test_a_real_night_cropped_to_one_side_does_not_lean(data, tmp_path, box):
    linear = fits.getdata(data / "nights/lowell/005.fits.bz2").astype(float)
    black, white = np.percentile(linear, [1, 99.7])
    grey = 255 * np.sqrt(((linear - black) / (white - black) / 1.5).clip(0, 1))
    Image.fromarray(grey.astype("u1")).crop(box).save(tmp_path / "20180806T051704Z.jpg", quality=92)
    orient(tmp_path, tmp_path, "--latitude", 34.744, "--longitude", -111.422)
    model = Camera.load(tmp_path / "camera.toml").model()
    assert (model.x + box[0], model.y + box[1]) == pytest.approx((355, 245), abs=2)


def test_a_real_mirror_sees_the_sun_shine(data, tmp_path):
    frames = sorted((data / "sequences/tsi/frames").iterdir())
    site = "--latitude", 36.605, "--longitude", -97.485, "--timezone", "UTC"
    assert "mirrored" in run("camera", *frames[::32], "-o", tmp_path / "a.toml", *site).err
    truth = {row["time"]: row["sun_visible"] for row in rows_in(data / "sequences/tsi/sun.csv")}
    rows = run("analyze", *frames[5::16], "--camera", tmp_path / "a.toml").rows
    assert np.mean([truth[row["time"]] in ("", row["sun_visible"]) for row in rows]) >= 0.95
    assert not any("clock is wrong" in row["detail"] for row in rows)
