import tomllib

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import run

from nephoscope import Analyzer, NephoscopeError
from nephoscope.calibration.gather import Frames
from nephoscope.calibration.view import find_view
from nephoscope.pictures.rendered import render_sky


def wide_frame(cover, seed):
    """A circle of radius 170 at (330, 200), with a cloud-coloured sign standing in it."""
    frame = Image.new("RGB", (640, 400))
    frame.paste(render_sky(cover, seed, 360).image, (150, 20))
    ImageDraw.Draw(frame).rectangle((300, 250, 360, 330), (225, 225, 230))
    return frame


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    for seed, cover in enumerate([0, 0.2, 0.4, 0.5, 0.6, 0.8, 1]):
        wide_frame(cover, seed).save(folder / f"{seed}.jpg", quality=92)
    site = "--latitude", 48.2, "--longitude", 16.4, "--timezone", "Europe/Vienna"
    run("camera", folder, "-o", folder / "roof.toml", "--lens", "equidistant", *site)
    return folder / "roof.toml"


def test_the_circle_is_found(profile):
    circle = tomllib.loads(profile.read_text())["circle"]
    assert circle == pytest.approx({"x": 330, "y": 200, "radius": 170}, abs=6)
    assert len(run("analyze", profile.parent).rows) == 7  # its pictures are no frames


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_what_never_moves_is_hidden_at_any_size(profile, scale):
    frame = wide_frame(0, 50).resize((int(640 * scale), int(400 * scale)))
    found = Analyzer(camera=profile).analyze(frame)
    mask = np.asarray(Image.fromarray(found.mask).resize((640, 400), Image.Resampling.NEAREST))
    assert not mask[255:325, 305:355].any()
    assert (mask[100:230, 260:400] == 1).mean() > 0.97
    assert (found.cover_basis, found.camera[:5]) == ("solid_angle", "roof@")


@pytest.mark.parametrize(("once", "is_sky"), [(0, False), (2, True)])
def test_what_is_never_clear_is_hidden_if_it_was_ever_no_sky(once, is_sky):
    skies = [render_sky(0.15, seed, 256) for seed in range(8)]
    masks = np.stack([each.mask for each in skies])
    masks[:, 60:100, 100:160] = 2
    masks[0, 60:100, 100:160] = once
    frames = Frames((256, 256), np.stack([np.asarray(each.image) for each in skies]), masks, None)
    assert (find_view(frames).sky[65:95, 105:155].mean() > 0.5) == is_sky


def test_the_site_and_zone_give_the_sun(profile):
    found = Analyzer(camera=profile).analyze(wide_frame(0.5, 9), "20240621_125600.jpg")
    assert found.solar_zenith_angle == pytest.approx(48.2 - 23.44, abs=0.1)
    at_night = Analyzer(camera=profile).analyze(wide_frame(0.5, 9), "20240621_010000.jpg")
    assert (at_night.daylight, at_night.sky_type, at_night.p_cumulus) == (False, None, None)
    assert at_night.cloud_cover == found.cloud_cover


def test_a_frame_of_another_shape_is_refused(profile, sky):
    assert "shape" in Analyzer(camera=profile).analyze(sky.image).detail


def test_frames_too_alike_are_refused(sky, tmp_path):
    for step in range(5):
        sky.image.point(lambda grey, step=step: grey * (1 - step / 20)).save(
            tmp_path / f"{step}.jpg"
        )
    assert "too alike" in run("camera", tmp_path, "-o", tmp_path / "a.toml", status=2).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 3", "Upgrade"),
        ("timezon = 'UTC'", "timezon: there is no such setting"),
        ("[lens]\nprojection='x'", "lens"),
    ],
)
def test_a_wrong_profile_names_its_fault(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(NephoscopeError, match=cause):
        Analyzer(camera=tmp_path / "a.toml")
