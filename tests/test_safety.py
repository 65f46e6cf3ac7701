"""What makes a station safe, and what never does, at default limits on a stepped clock."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from live import picture
from nights import SKY_RATE, dark_sky, noisy, points_of_light, turned
from PIL import ExifTags, Image, ImageChops, ImageDraw
from stepped import NOON, safe_from, stamped

from nephoscope import Analyzer, Observation
from nephoscope.frames.decode import load_frame
from nephoscope.pictures.overlay import encoded
from nephoscope.pictures.rendered import render_sky
from nephoscope.sky import cover
from nephoscope.station.limits import Limits
from nephoscope.station.safety.daylight import doubt_of_day
from nephoscope.station.safety.frozen import FROZEN_SECONDS
from nephoscope.station.safety.judge import Judge
from nephoscope.station.safety.star_motion import find_motion
from nephoscope.station.safety.usual_view import UsualView
from nephoscope.station.safety.verdict import Judgement, Objection, Verdict

pytest_plugins = ["stepped"]

STARS, HOT_PIXELS = points_of_light(1), points_of_light(2, 1500)
SETTLED = Limits.settle
LATEST = Limits.settle + 120


@cache
def real(path):
    return load_frame(path).image


def starry(seconds):
    return noisy(dark_sky(turned(STARS, seconds), HOT_PIXELS), seconds)


@pytest.mark.parametrize("interval", [20, 120])
def test_stars_moving_among_hot_pixels_are_safe_as_soon_as_settled(stepped, interval):
    assert SETTLED <= safe_from(stepped().run(starry, 400, interval)) < SETTLED + interval


def test_frames_every_few_seconds_need_no_longer(stepped):
    assert safe_from(stepped(settle=30).run(starry, 100, 4)) <= 80


def shaken(seconds):
    return ImageChops.offset(STARS, seconds // 60 % 2 * 2, 0)


def shifted(image, right, down, degrees=0):
    return image.rotate(degrees, Image.Resampling.BICUBIC, translate=(right, down))


def in_one_gap(seconds):
    gap = Image.new("RGB", STARS.size)
    gap.paste(turned(STARS, seconds).crop((110, 310, 400, 500)), (110, 310))
    return gap


@pytest.mark.parametrize(
    "lights",
    [
        lambda seconds: HOT_PIXELS,
        lambda seconds: points_of_light(seconds, 1500),
        lambda seconds: turned(STARS, seconds, 3 * SKY_RATE),
        shaken,
        lambda seconds: shifted(HOT_PIXELS, seconds / 60, 0),
        lambda seconds: shifted(HOT_PIXELS, seconds / 41, -seconds / 77),
        in_one_gap,
    ],
    ids=["still", "random", "too fast", "shaken", "drifting", "drifting finely", "in one gap"],
)
def test_points_that_do_not_move_with_the_whole_sky_are_never_safe(stepped, lights):
    reasons = stepped().run(lambda seconds: noisy(dark_sky(lights(seconds)), seconds), 480, 60)
    assert safe_from(reasons) is None


@pytest.mark.parametrize("interval", [20, 120])
def test_hot_pixels_that_software_steadies_and_turns_at_random_are_never_safe(stepped, interval):
    way = np.random.default_rng(0).normal(0, (1.5, 1.5, interval / 600), (20, 3)).cumsum(0)

    def frame_at(seconds):
        return noisy(dark_sky(shifted(HOT_PIXELS, *way[seconds // interval])), seconds)

    assert safe_from(stepped().run(frame_at, 19 * interval, interval)) is None


@pytest.mark.parametrize("name", ["covered-lens.jpg", "overcast-night-hot-clusters.jpg"])
def test_real_hot_pixels_that_drift_are_never_safe(stepped, data, name):
    image = real(data / "../faults/frames" / name)
    reasons = stepped(settle=0).run(lambda s: noisy(shifted(image, s / 37, s / 90), s), 240, 60)
    assert safe_from(reasons) is None


@given(st.integers(0, 10_000), st.floats(0, 90), st.floats(0, 360))
@example(0, 0, 0)
def test_the_narrowest_view_shows_the_sky_turn_at_any_declination(seed, declination, roll):
    rng, focal, (dec, roll) = np.random.default_rng(seed), 2100, np.radians([declination, roll])
    pole = np.array([np.cos(dec) * np.sin(roll), np.cos(dec) * np.cos(roll), np.sin(dec)])
    stars = np.c_[rng.uniform(-480, 480, (150, 2)), np.full(150, focal)]
    moved = stars + np.cross(pole, stars) * np.radians(SKY_RATE * 120)
    before, after = (
        500 + focal * each[:, :2] / each[:, 2:] + rng.normal(0, 0.1, (150, 2))
        for each in (stars, moved)
    )
    assert find_motion(before, after, 120, (1000, 1000))
    same_step = before + (after - before).mean(0) + rng.normal(0, 0.1, (150, 2))
    assert find_motion(before, same_step, 120, (1000, 1000)) is None


def test_a_night_that_freezes_or_loses_its_stars_is_unsafe_and_must_settle_again(stepped):
    station = stepped(settle=100)
    assert safe_from(station.run(starry, 140)) is not None
    frozen = dark_sky(turned(STARS, 140), HOT_PIXELS)
    reasons = station.run(lambda seconds: noisy(frozen, seconds + 1), 140)
    assert all("no stars" in reason for passed, reason in reasons.items() if passed >= 60)
    assert safe_from(station.run(lambda seconds: starry(seconds + 320), 180)) >= 100
    assert "no stars" in station.send(noisy(dark_sky(HOT_PIXELS), 0))
    station.wait(20)
    assert "settling" in station.send(starry(540))


@given(st.integers(0, 10_000), st.sampled_from([60, 120, 300]), st.sampled_from([300, 3000]))
@example(12, 120, 3000)
@example(3432, 120, 3000)
def test_the_flow_of_a_fisheye_is_found_and_jitter_is_not(seed, seconds, fixed):
    rng = np.random.default_rng(seed)
    stars, pole = rng.normal(size=(400, 3)), rng.normal(size=3)
    stars = stars[stars[:, 2] > 0.3 * np.linalg.norm(stars, axis=1)]
    moved = stars + np.cross(pole / np.linalg.norm(pole), stars) * np.radians(SKY_RATE * seconds)
    hot = rng.uniform(0, 1000, (fixed, 2))

    def frame(*vectors):
        places = [hot + rng.normal(0, 0.15, hot.shape)]
        for x, y, z in (each.T for each in vectors):
            reach = 310 * np.arctan2(np.hypot(x, y), z) / np.hypot(x, y)
            places.insert(0, 500 + np.c_[x * reach, y * reach] + rng.normal(0, 0.1, (len(x), 2)))
        return np.concatenate(places)

    motion = find_motion(frame(stars), frame(moved), seconds, (1000, 1000))
    assert len(motion.after) > 0.6 * len(stars)
    assert find_motion(frame(stars), frame(stars), seconds, (1000, 1000)) is None


@pytest.mark.parametrize(
    "name",
    [
        "../faults/frames/covered-lens.jpg",
        "../faults/frames/overcast-night-hot-clusters.jpg",
        "../faults/frames/overcast-night-hot-photosites.jpg",
        "../faults/frames/overcast-night-sky-as-dark-frame.jpg",
        "strangers/umd-masn/AllSkEyeLatest.jpg",  # twilight overcast under dew
        "strangers/raw-colour/sky_image.png",  # overcast with no white balance
        "nights/lowell/004.fits.bz2",  # frozen, and as bright as day
        "wild/indi-allsky/test_no_clouds.jpg",  # frozen
    ],
)
def test_a_real_frame_that_proves_nothing_is_never_safe(stepped, data, name):
    reasons = stepped(settle=0).run(lambda seconds: noisy(real(data / name), seconds), 400, 80)
    assert safe_from(reasons) is None


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("sequences/wolf/frames/Wolf_20160530_094400_UTCp1.jpg", 0),
        ("wild/arm-tsi/day/sgptsiskyimageC1.a1.20180418.130000.jpg.20180418130000.jpg", 0),
        ("nights/lowell/005.fits.bz2", SKY_RATE),
        ("nights/lowell/004.fits.bz2", SKY_RATE),  # moonlit
        ("nights/magic/20180816_2101.fits.bz2", SKY_RATE),  # moonlit
        ("wild/indi-allsky/test_no_clouds.jpg", SKY_RATE),
    ],
)
def test_a_real_clear_day_or_night_becomes_safe(stepped, data, name, rate):
    reasons = stepped().run(lambda s: noisy(turned(real(data / name), s, rate), s), 360, 60)
    assert SETTLED <= safe_from(reasons) <= LATEST


def disguised(image, seconds):
    """With fresh noise, a new time printed on the sky, and a little shaking and flicker."""
    count = seconds // 120
    image = shifted(image, count % 3 / 2, 0).point(lambda level: level * (1 - count % 2 / 50))
    place = image.width / 3, image.height / 3
    ImageDraw.Draw(image).text(place, str(seconds), font_size=image.width // 40)
    return noisy(image, seconds)


@pytest.mark.parametrize("pictures", [1, 3], ids=["one picture", "a loop"])
def test_a_frozen_day_is_unsafe_however_it_is_disguised_until_it_thaws(stepped, pictures):
    station, skies = stepped(), [render_sky(0.1, seed, 320).image for seed in range(pictures)]
    reasons = station.run(lambda s: disguised(skies[s // 120 % pictures], s), 2400, 120, stamped)
    late = [reason for passed, reason in reasons.items() if passed >= FROZEN_SECONDS + 360]
    assert all(reason and "seems frozen" in reason for reason in late)
    assert station.station.status().current is None
    assert safe_from(station.run(lambda _: picture(), 360, 60, stamped)) == SETTLED


def test_a_real_cloudless_morning_stays_safe_and_one_frame_of_it_does_not(stepped, data):
    files = sorted((data / "sequences/wolf/frames").iterdir())[:5]
    minutes = [0, 6, 12, 17, 22]  # as their names say

    def frame_at(seconds):
        return noisy(real(files[np.searchsorted(minutes, seconds / 60, "right") - 1]), seconds)

    station = stepped()
    assert SETTLED <= safe_from(station.run(frame_at, 1440, 120)) <= LATEST
    reasons = station.run(lambda seconds: disguised(real(files[-1]), seconds), 1080, 120)
    assert all(reason for passed, reason in reasons.items() if passed >= 720)
    assert "seems frozen" in reasons[1080]


def exposed(seconds):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ExposureTime] = seconds
    return encoded(Image.open(io.BytesIO(picture())), "JPEG", quality=92, exif=exif)


@pytest.fixture
def at_greenwich(tmp_path, analyzer):
    (tmp_path / "camera.toml").write_text("[site]\nlatitude = 51.5\nlongitude = 0\n")
    return Analyzer(analyzer.model, tmp_path / "camera.toml")


def test_a_blue_sky_needs_stars_if_the_exposure_or_the_sun_denies_the_day(stepped, at_greenwich):
    station = stepped(settle=0)
    assert station.send(exposed(0.001)) is None
    assert "no stars" in station.send(exposed(20))
    station = stepped(at_greenwich, settle=0)
    assert station.send(picture()) is None
    station.wait(8.4 * 3600)
    assert "the sun is down" in station.send(picture())


def test_a_dark_frame_needs_stars_though_the_sun_is_up(stepped, at_greenwich):
    station = stepped(at_greenwich, settle=0)
    assert safe_from(station.run(lambda seconds: noisy(dark_sky(STARS), seconds), 120, 60)) is None


def test_the_suns_limit_holds_the_roof_until_dusk(stepped, at_greenwich):
    station = stepped(at_greenwich, wall=NOON + 10.1 * 3600, max_sun_elevation=-12, settle=0)
    reasons = station.run(starry, 1080, 120)
    assert "must be below -12°" in reasons[240]
    assert safe_from(reasons) > 240
    assert "needs the site" in stepped(max_sun_elevation=-12, settle=0).send(picture())


@pytest.mark.parametrize("restart", [False, True])
def test_a_covered_lens_at_first_start_does_not_become_the_usual_view(stepped, restart):
    station = stepped()
    covered = ImageChops.add(Image.new("RGB", HOT_PIXELS.size, (4, 3, 4)), HOT_PIXELS)
    assert safe_from(station.run(lambda seconds: noisy(covered, seconds), 200)) is None
    if restart:
        station.start()
    assert safe_from(station.run(starry, 360, 60)) == SETTLED


def test_a_blocked_view_never_becomes_usual_even_after_a_restart(stepped):
    def blocked(seconds):
        image = render_sky(0, seconds, 320).image
        image.paste("black", (0, 0, 320, 150))
        return encoded(image, "JPEG", quality=92)

    station = stepped(settle=0)
    assert safe_from(station.run(lambda _: picture(), 60)) == 0
    assert safe_from(station.run(blocked, 200)) is None
    station.start()
    assert station.send(blocked(999)) is not None
    assert station.send(picture()) is None


def test_one_odd_first_view_is_outvoted():
    usual = UsualView()
    for fraction in (1, 0.5, 0.5):
        usual.learn(fraction, night=False)
    assert usual.objection(0.5, night=False) is None


def test_a_repeated_picture_is_called_so_and_ages(stepped):
    station, first = stepped(), picture()
    reasons = station.run(lambda _: first, 400)
    assert reasons[400] == "no new picture for 400 s: the camera repeats the same one"
    assert safe_from(reasons) is None
    loop = [picture() for _ in range(5)]
    assert safe_from(station.run(lambda seconds: loop[seconds // 20 % 5], 600)) is None


CLEAR = Observation(cloud_cover=0.0, sky_fraction=0.7)


@pytest.mark.parametrize(
    ("sky", "reason"),
    [
        (replace(CLEAR, cloud_cover=0.302), "cloud cover is 30%, at the limit of 30%"),
        (replace(CLEAR, cloud_cover=0.5), "cloud cover is 50%, over the limit of 30%"),
        (replace(CLEAR, lens_obscured=True), "on the lens hide the sky"),
        (Observation(status="no_sky", detail="it is blank"), "frame shows no sky: it is blank"),
        (Observation(status="unreadable", detail="it is empty"), "can't be read: it is empty"),
    ],
)
def test_reasons_are_plain(sky, reason):
    assert Judge(Limits()).objection(sky).text.endswith(reason)


@given(st.lists(st.tuples(st.sampled_from([10, 50, 70]), st.integers(0, 7)), min_size=1))
def test_safe_means_an_unbroken_good_run_as_long_as_the_settling_time(frames):
    verdict, now, clear_since = Verdict(Limits(max_age=60, settle=100)), 0, None
    bad = Objection("bad", "bad")
    for pause, kind in frames:
        now += pause
        clear_since = None if kind > 5 else now if pause > 60 or not clear_since else clear_since
        verdict.take(Judgement(now, bad if kind == 6 else None, bad if kind == 7 else None), now)
        for later in (0, 59, 60):
            expected = bool(clear_since) and now + later - clear_since >= 100 and later < 60
            assert (verdict.objection(now + later) is None) == expected


def test_a_moonlit_night_in_blue_that_is_frozen_is_never_safe(stepped, data):
    for name in ("lowell/004.fits.bz2", "umd/IMG01320.FIT.bz2"):
        grey = np.asarray(real(data / "nights" / name).convert("L"))[..., None]
        blue = (grey * 130.0 / np.median(grey) * (0.55, 0.8, 1.2)).clip(0, 255).astype(np.uint8)
        assert stepped(settle=0).send(noisy(Image.fromarray(blue), 0)) is not None


def test_a_grey_day_with_no_sun_is_unsafe_whatever_its_mask_says(stepped):
    station = stepped(settle=0)
    for seed in range(12):
        assert station.send(encoded(render_sky(1, seed, 320).image, "JPEG", quality=92))


def test_a_small_grey_gap_is_no_proof_for_a_region(at_greenwich):
    scene = at_greenwich.look(load_frame(render_sky(1, 3, 320).image), "grey.jpg")[1]
    mask = np.full_like(scene.mask, cover.CLOUD)
    mask[100:120, 100:120] = cover.CLEAR
    scene = replace(scene, mask=mask, pixels=np.full_like(scene.pixels, 150))
    assert "not blue" in doubt_of_day(scene, True, NOON, gap=True)


def test_the_reason_says_that_stars_take_time_to_move(stepped):
    reasons = stepped().run(lambda seconds: noisy(dark_sky(STARS), seconds), 120, 60)
    assert "a minute or two" in reasons[0]
    assert reasons[120] == "no stars are seen to move with the sky"
