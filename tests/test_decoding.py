import bz2
import gzip
import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from nephoscope.frames.decode import load_frame
from nephoscope.pictures.overlay import encoded


def as_fits(samples, unit=fits.PrimaryHDU, **header):
    image, file = unit(samples), io.BytesIO()
    image.header.update(header)
    fits.HDUList([image] if unit is fits.PrimaryHDU else [fits.PrimaryHDU(), image]).writeto(file)
    return file.getvalue()


def planes(image):
    return np.moveaxis(np.asarray(image), 2, 0)


def linear(samples):
    return ((samples / 255) ** 2.2 * 60000).astype(np.uint16)


def bayer(image):
    red, green, blue = linear(planes(image))
    green[::2, ::2], green[1::2, 1::2] = red[::2, ::2], blue[1::2, 1::2]
    return as_fits(green, BAYERPAT="RGGB")


def wide(image, ending, step):
    samples = np.asarray(image)[..., ::-1].astype(np.uint16) * step
    return cv2.imencode(ending, samples)[1].tobytes()


def heic(image):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=90)
    return file.getvalue()


def turned(image):
    exif = Image.Exif()
    exif[274] = 6
    return encoded(image.rotate(90, expand=True), "JPEG", quality=95, exif=exif)


FORMS = {
    **{kind: lambda i, kind=kind: encoded(i, kind) for kind in ("PNG", "TIFF", "BMP", "JPEG2000")},
    "JPEG": lambda image: encoded(image, "JPEG", quality=95),
    "progressive": lambda image: encoded(image, "JPEG", quality=95, progressive=True),
    "WEBP": lambda image: encoded(image, "WEBP", quality=95),
    "LZW": lambda image: encoded(image, "TIFF", compression="tiff_lzw"),
    "palette": lambda image: encoded(image.quantize(256), "PNG"),
    "alpha": lambda image: encoded(image.convert("RGBA"), "PNG"),
    "CMYK": lambda image: encoded(image.convert("CMYK"), "JPEG", quality=95),
    "16-bit PNG": lambda image: wide(image, ".png", 257),
    "12-bit PNG": lambda image: wide(image, ".png", 16),
    "16-bit TIFF": lambda image: wide(image, ".tiff", 257),
    "12-bit TIFF": lambda image: wide(image, ".tiff", 16),
    "turned": turned,
    "HEIC": heic,
    "FITS": lambda image: as_fits(planes(image)),
    "16-bit FITS": lambda image: as_fits(planes(image).astype(np.uint16) * 257),
    "tiled FITS": lambda image: as_fits(planes(image), fits.CompImageHDU),
    "gzip FITS": lambda image: gzip.compress(as_fits(planes(image))),
    "bzip2 FITS": lambda image: bz2.compress(as_fits(planes(image))),
    "linear FITS": lambda image: as_fits(linear(planes(image))),
    "Bayer FITS": bayer,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_same_cover(analyzer, sky, form):
    expected, found = analyzer.analyze(sky.image), analyzer.analyze(FORMS[form](sky.image))
    assert found.status == "ok", found.detail
    assert found.cloud_cover == pytest.approx(expected.cloud_cover, abs=0.02)
    assert np.mean(found.mask == expected.mask) > 0.95


@pytest.mark.parametrize("ending", ["nothing", "marker", "zeros"])
@pytest.mark.parametrize("form", FORMS)
def test_a_frame_cut_short_is_unreadable(analyzer, sky, form, ending):
    whole = FORMS[form](sky.image)
    half = whole[: len(whole) * 6 // 10]
    tail = {"nothing": b"", "marker": b"\xff\xd9", "zeros": bytes(len(whole) - len(half))}[ending]
    found = analyzer.analyze(half + tail)
    assert (found.status, found.cloud_cover) == ("unreadable", None)


def test_16_bit_grey_keeps_its_tones(sky):
    grey = np.asarray(sky.image.convert("L"))
    frame = load_frame(encoded(Image.fromarray(grey.astype(np.uint16) * 257), "PNG"))
    assert (np.asarray(frame.image)[..., 1] == grey).all()


def test_a_mask_has_the_upright_size(analyzer, sky):
    assert analyzer.analyze(turned(sky.image.resize((600, 400)))).mask.shape == (400, 600)


def test_a_huge_picture_is_refused_from_its_header(analyzer, sky):
    file = bytearray(encoded(sky.image, "PNG"))
    file[16:24] = struct.pack(">II", 12000, 12000)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    with pytest.warns(Image.DecompressionBombWarning):
        assert "120 megapixels" in analyzer.analyze(bytes(file)).detail


@given(st.sampled_from([b"", b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"SIMPLE  ="]), st.binary())
def test_junk_is_unreadable_with_a_cause(analyzer, start, rest):
    found = analyzer.analyze(start + rest)
    assert found.status == "unreadable" and found.detail


def test_fits_time_has_no_zone_unless_it_says(analyzer, sky):
    header = {"DATE-OBS": "2024-06-28T15:30:00"}
    row = analyzer.analyze(as_fits(planes(sky.image), **header)).row()
    assert (row["time"], row["local_time"]) == (None, "2024-06-28T15:30:00")
    row = analyzer.analyze(as_fits(planes(sky.image), TIMESYS="UTC", **header)).row()
    assert row["time"] == "2024-06-28T15:30:00+00:00"
