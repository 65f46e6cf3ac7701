"""Spoilt frames get no cover, and say why."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from nephoscope.pictures.rendered import render_sky


def as_jpeg(pixels):
    saved = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(saved, "JPEG", quality=90)
    return saved.getvalue()


def cause(analyzer, pixels):
    found = analyzer.analyze(as_jpeg(pixels))
    assert (found.status, found.cloud_cover) == ("no_sky", None)
    return found.detail


@given(
    st.sampled_from([(128, 128, 128), (0, 135, 0), (255, 255, 255), (0, 0, 0)]),
    st.floats(0.35, 0.7),
    st.integers(0, 3),
)
def test_a_frame_that_is_partly_blank(analyzer, sky, colour, share, turns):
    pixels = np.array(sky.image)
    pixels[-int(share * len(pixels)) :] = colour
    assert cause(analyzer, np.rot90(pixels, turns)) == "part of the frame is blank"


def test_a_frame_whose_last_row_was_repeated(analyzer, sky):
    pixels = np.array(sky.image)
    pixels[256:] = pixels[256]
    assert cause(analyzer, pixels) == "part of the frame is blank"


@pytest.mark.parametrize("bars", [(0, 50), (150, 150), (0, 300)])
@pytest.mark.parametrize("grey", [0, 128])
def test_bars_beside_the_circle_are_no_fault(analyzer, sky, bars, grey):
    pixels = np.pad(np.asarray(sky.image), (bars, (0, 0), (0, 0)), constant_values=grey)
    assert analyzer.analyze(as_jpeg(pixels)).status == "ok"


@given(st.integers(3, 40), st.sampled_from([1, -1]))
def test_a_frame_read_with_the_wrong_width(analyzer, sky, slip, way):
    pixels = np.asarray(sky.image)
    sheared = np.resize(pixels, (len(pixels), len(pixels) + way * slip, 3))
    assert "sheared" in cause(analyzer, sheared)


@pytest.mark.parametrize("margin", [0, 300])
def test_a_circle_that_is_burnt_out(analyzer, sky, margin):
    pixels = np.where(sky.mask[..., None] > 0, np.uint8(255), np.asarray(sky.image))
    assert "saturated" in cause(analyzer, np.pad(pixels, ((0, 0), (margin, margin), (0, 0))))


def test_a_covered_lens_with_hot_pixels(analyzer):
    rng = np.random.default_rng(0)
    pixels = rng.poisson(3, (480, 640, 3)).astype(np.uint8)
    pixels[rng.random(pixels.shape) < 0.0005] = 255
    assert "covered" in cause(analyzer, pixels)


def test_hot_pixels_never_make_a_dim_overcast_clear(analyzer):
    rng = np.random.default_rng(0)
    pixels = (render_sky(1, 1).mask > 0)[..., None] * np.uint8([10, 17, 30])
    pixels[rng.random(pixels.shape[:2]) < 0.001] = 200
    found = analyzer.analyze(pixels)
    assert found.cloud_cover > 0.5 if found.status == "ok" else "hot pixels" in found.detail


@pytest.mark.parametrize("night", [False, True])
@pytest.mark.parametrize("cover", [0, 0.5, 1])
def test_a_sound_frame_passes(analyzer, cover, night):
    found = analyzer.analyze(render_sky(cover, 3, 384, night=night).image)
    assert found.status == "ok" and not found.lens_obscured
