import bz2
import gzip
import io
import struct
import sys
import tracemalloc
import zlib
from contextlib import nullcontext

import av
import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from nephoscope.errors import UnreadableFrame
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


def as_tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **{"photometric": "rgb"} | options)
    return file.getvalue()


def as_ppm(samples, white=65535):
    header = f"P6 {samples.shape[1]} {samples.shape[0]} {white}\n".encode()
    return header + samples.astype(">u2").tobytes()


def deep(image, step=257):
    return np.asarray(image).astype(np.uint16) * step


def rgba(samples, opaque):
    return np.dstack([samples, np.full_like(samples[..., 0], opaque)])


LOSSLESS = {
    "planar 16-bit TIFF": lambda i: as_tiff(deep(planes(i)), planarconfig="separate"),
    "planar LZW TIFF": lambda i: as_tiff(
        deep(planes(i)), planarconfig="separate", compression="lzw"
    ),
    "big-endian BigTIFF": lambda i: as_tiff(deep(i), byteorder=">", bigtiff=True),
    "tiled TIFF": lambda i: as_tiff(deep(i), tile=(64, 64), compression="zlib", predictor=True),
    "float TIFF": lambda i: as_tiff(np.asarray(i, np.float32) / 255),
    "float TIFF to 255": lambda i: as_tiff(np.asarray(i, np.float64)),
    "TIFF with alpha": lambda i: as_tiff(rgba(deep(i), 65535), extrasamples=["unassalpha"]),
    "turned TIFF": lambda i: as_tiff(np.rot90(np.asarray(i)), extratags=[(274, "H", 1, 6)]),
    "CMYK TIFF": lambda i: encoded(i.convert("CMYK"), "TIFF"),
    "16-bit PPM": lambda i: as_ppm(deep(i)),
    "10-bit PPM": lambda i: as_ppm(deep(i, 4), 1020),
    "PNG": lambda i: encoded(i, "PNG"),
    "16-bit PNG with alpha": lambda i: imagecodecs.png_encode(rgba(deep(i), 65535)),
    "PNG with alpha": lambda i: encoded(i.convert("RGBA"), "PNG"),
    "TGA": lambda i: encoded(i, "TGA"),
    "run-length TGA": lambda i: encoded(i, "TGA", rle=True),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_a_lossless_form_gives_the_very_pixels_unless_it_is_cut(sky, form):
    image = sky.image.resize((256, 240))
    whole = LOSSLESS[form](image)
    assert np.array_equal(load_frame(whole).image, image)
    for length in (0, len(whole)):
        with pytest.raises(UnreadableFrame):
            load_frame(whole[: len(whole) * 6 // 10].ljust(length, b"\0"))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "YCbCr"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw", "packbits"])
def test_a_tiff_is_read_as_pillow_reads_it(sky, mode, compression):
    image = sky.image.resize((64, 48)).convert(mode)
    found = load_frame(encoded(image, "TIFF", compression=compression)).image
    assert np.abs(np.asarray(found, int) - image.convert("RGB")).max() <= 1


@pytest.mark.parametrize("writer", ["Pillow", "tifffile"])
def test_a_jpeg_inside_a_tiff(sky, writer):
    whole = as_tiff(np.asarray(sky.image), compression="jpeg")
    whole = encoded(sky.image, "TIFF", compression="jpeg") if writer == "Pillow" else whole
    assert np.abs(np.asarray(load_frame(whole).image, int) - sky.image).mean() < 3


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_exif_counts_in_any_format(sky, kind):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x829A] = 0.25
    exif[274], exif.get_ifd(0x8769)[0x9003] = 6, "2024:06:28 15:30:00"
    frame = load_frame(encoded(sky.image.resize((60, 40)), kind, exif=exif.tobytes()))
    assert (frame.size, frame.stamp.hour, frame.exposure) == ((40, 60), 15, 0.25)


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("save", [as_ppm, as_tiff])
def test_a_picture_that_ends_in_a_black_bar_is_whole(sky, save, cropped):
    samples = deep(sky.image.crop((100, 100, 340, 340)) if cropped else sky.image)
    samples[-40 if cropped else -16 :] = 0
    assert np.array_equal(load_frame(save(samples)).image, samples // 257)


@pytest.mark.parametrize(("side", "spare"), [(8, 9), (8, -9), (3000, 9), (3000, -9001)])
def test_a_png_may_hold_too_many_bytes_but_not_too_few(side, spare):
    whole = encoded(Image.new("RGB", (side, side)), "PNG")
    chunk = b"IDAT" + zlib.compress(bytes(side * (1 + 3 * side) + spare))
    file = whole[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    with nullcontext() if spare > 0 else pytest.raises(UnreadableFrame):
        assert load_frame(file + whole[-12:]).size == (side, side)


def test_a_large_png_is_decoded_with_no_copy_of_its_samples(sky):
    image = sky.image.resize((3000, 3000), Image.Resampling.NEAREST)
    file = encoded(image, "PNG", compress_level=1)
    tracemalloc.start()  # sees bytes and arrays, but not Pillow's own picture
    try:
        frame, peak = load_frame(file), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert frame.image.tobytes() == image.tobytes()
    assert peak < 3000 * 3000 * 3


def test_floats_may_overshoot_one(sky):
    samples = np.asarray(sky.image, np.float32) / 255
    samples[:3, :3] = 40
    assert np.array_equal(np.asarray(load_frame(samples).image)[3:], np.asarray(sky.image)[3:])


def with_bad_scan_header(jpeg):
    end = jpeg.index(b"\xff\xda") + 14
    return jpeg[: end - 2] + b"\0" + jpeg[end - 1 :]


QUIRKS = {
    "scan header": with_bad_scan_header,
    "bytes before the scan": lambda jpeg: jpeg.replace(b"\xff\xda", b"\0\0\xff\xda", 1),
    "bytes before a table": lambda jpeg: jpeg.replace(b"\xff\xdb", b"\0ab\xff\xdb", 1),
    "JFIF 2": lambda jpeg: jpeg.replace(b"JFIF\0\x01", b"JFIF\0\x02"),
    "bytes before restarts": lambda jpeg: jpeg.replace(b"\xff\xd2", b"\1\2\3\4\5\6\7\1\2\xff\xd2"),
    "zeros before the end": lambda jpeg: jpeg[:-2] + bytes(3000) + jpeg[-2:],
    "no end marker": lambda jpeg: jpeg[:-2],
}


@pytest.mark.parametrize("restarts", [0, 1])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_harmless_quirk_is_forgiven_and_hides_no_cut(sky, quirk, restarts):
    clean = encoded(sky.image, "JPEG", quality=90, restart_marker_rows=restarts)
    quirky = QUIRKS[quirk](clean)
    assert np.array_equal(load_frame(quirky, 192).image, load_frame(clean, 192).image)
    cuts = [len(clean) * tenths // 10 for tenths in (3, 6, 9)]
    for cut in cuts + [quirky.rfind(b"\xff\xd5")] * restarts:
        zeros = bytes(len(clean) - cut)
        for tail in (b"", b"\xff\xd9", zeros, zeros + b"\xff\xd9"):
            with pytest.raises(UnreadableFrame, match="cut short"):
                load_frame(quirky[:cut] + tail, 192)


def as_dng(image):
    """As a Raspberry Pi lays one out: a small preview first, and the mosaic below it."""
    red, mosaic, blue = (planes(image) / 255) ** 2.2 * 65535
    mosaic[::2, ::2], mosaic[1::2, 1::2] = red[::2, ::2], blue[1::2, 1::2]
    main = [(50706, "B", 4, (1, 4, 0, 0)), (36867, "s", 0, "2024:06:28 15:30:00")]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as tiff:
        tiff.write(np.asarray(image.reduce(16)), subfiletype=1, subifds=1, extratags=main)
        tiff.write(mosaic.astype(np.uint16), photometric="cfa", extratags=pattern)
    return file.getvalue()


def test_a_dng_is_developed_and_never_scored_from_its_preview(analyzer, sky, monkeypatch):
    whole = as_dng(sky.image)
    found, expected = analyzer.analyze(whole), analyzer.analyze(sky.image)
    assert (found.size, found.local_time.hour) == (sky.image.size, 15)
    assert np.mean(found.mask == expected.mask) > 0.95
    for length in (0, len(whole)):
        assert (
            analyzer.analyze(whole[: len(whole) // 2].ljust(length, b"\0")).status == "unreadable"
        )
    monkeypatch.setitem(sys.modules, "rawpy", None)
    assert 'pip install ".[raw]"' in analyzer.analyze(whole).detail


def test_a_raw_frame_with_no_surround_loses_its_black_level(sky):
    image = sky.image.crop((100, 100, 340, 340))
    image.paste((8, 8, 8), (100, 200, 130, 240))  # a mast
    samples = linear(planes(image)) // 20
    found, expected = (np.asarray(load_frame(as_fits(samples + n)).image, int) for n in (2240, 0))
    assert np.abs(found - expected).max() <= 2
    assert found[220, 115].max() < 30


@pytest.mark.parametrize("count", [1, 2])
def test_imagej_channels_are_one_picture(analyzer, sky, tmp_path, count):
    colour = np.moveaxis(np.asarray(sky.image), 2, 0).astype(np.uint16) * 257
    axes = {"axes": "TCYX"}
    tifffile.imwrite(tmp_path / "a.tif", np.stack([colour] * count), imagej=True, metadata=axes)
    covers = [each.cloud_cover for each in analyzer.analyze_many([tmp_path / "a.tif"])]
    assert covers == [analyzer.analyze(sky.image).cloud_cover] * count


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.mjpeg", "mjpeg")])
def test_a_bare_video_stream_gives_every_frame(analyzer, sky, tmp_path, name, codec):
    with av.open(tmp_path / name, "w") as video:
        stream = video.add_stream(codec, 1, width=128, height=128, pix_fmt="yuvj420p")
        for _ in range(3):
            video.mux(stream.encode(av.VideoFrame.from_image(sky.image.resize((128, 128)))))
        video.mux(stream.encode())
    found = [(each.frame, each.status) for each in analyzer.analyze_many([tmp_path])]
    assert found == [(0, "ok"), (1, "ok"), (2, "ok")]
