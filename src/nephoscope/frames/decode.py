"""Bytes, files, Pillow images and arrays to upright 8-bit RGB. Content decides, never the name."""

import bz2
import gzip
import io
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from nephoscope.errors import MissingExtra, UnreadableFrame, needs_extra
from nephoscope.frames.depth import WIDE_GREY_MODES, has_wide_colour, to_8_bits, wide_colour_samples
from nephoscope.frames.entry import check_length, read_capped
from nephoscope.frames.fits import decode_fits
from nephoscope.frames.folders import starts_like_image
from nephoscope.frames.frame import MAX_PIXELS, Frame, check_size
from nephoscope.frames.jpeg import decode_jpeg, decoded_size
from nephoscope.frames.metadata import exif_exposure, exif_stamp
from nephoscope.frames.truncation import refuse_zeroed_end

Source = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.generic] | Frame

# Pillow can open more, but some of the others run outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000")
_PACKINGS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def load_frame(source: Source, at_least: int | None = None, limit: int = MAX_PIXELS) -> Frame:
    """Decode `source`, perhaps shrunk, but to no side under `at_least` pixels."""
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray | Frame):
        raise TypeError(f"Expected a path, bytes, a Pillow image or an array, not {type(source)}.")
    try:
        if isinstance(source, Frame):
            if not source.jpeg or source.image.size == decoded_size(source.size, at_least):
                return source
            source = source.jpeg
        if isinstance(source, np.ndarray):
            source = _from_array(source)
        if isinstance(source, Image.Image):
            check_size(*source.size, limit)
            return _upright(source, _rgb(source), source.size)
        data = source if isinstance(source, bytes) else read_file(Path(source))
        return _decode(data, at_least, limit)
    except UnreadableFrame:
        raise
    except UnidentifiedImageError:
        raise UnreadableFrame("not a picture in a known format") from None
    except Image.DecompressionBombError:
        raise UnreadableFrame(f"over the limit of {limit / 1e6:g} megapixels") from None
    except MissingExtra as error:
        raise UnreadableFrame(str(error)) from None
    except Exception as error:  # decoders raise all kinds on damaged bytes
        raise UnreadableFrame(f"the picture is cut short or damaged ({error})") from error


def read_file(path: Path) -> bytes:
    try:
        check_length(path.stat().st_size)
        if not path.is_file():
            raise UnreadableFrame("not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableFrame(f"can't read the file: {error.strerror}") from None


def _decode(data: bytes, at_least: int | None, limit: int) -> Frame:
    if not data:
        raise UnreadableFrame("the file is empty")
    if unpack := _PACKINGS.get(data[:3]):
        data = read_capped(unpack(io.BytesIO(data)), most=limit * 4)
    if data.startswith(b"SIMPLE  ="):
        return decode_fits(data, limit)
    stored = _open(data)
    check_size(*stored.size, limit)
    if stored.format in ("JPEG", "MPO"):
        frame = _upright(stored, decode_jpeg(data, stored.size, at_least), stored.size)
        return replace(frame, jpeg=data)
    if stored.format == "PNG":
        # Loading alone accepts a file whose end was replaced by zeros.
        Image.open(io.BytesIO(data)).verify()
    else:
        refuse_zeroed_end(stored, data)
    if has_wide_colour(stored):
        picture = Image.fromarray(to_8_bits(wide_colour_samples(data)))
        stored.load()
    else:
        picture = _rgb(stored)
    return _upright(stored, picture, picture.size)


def _open(data: bytes) -> ImageFile.ImageFile:
    if data[4:8] != b"ftyp" or not starts_like_image(data):
        return Image.open(io.BytesIO(data), formats=FORMATS)
    with needs_extra("heic"):
        from pillow_heif import HeifImageFile

    return HeifImageFile(io.BytesIO(data))


def _from_array(array: NDArray[np.generic]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise UnreadableFrame(f"an array must be shaped (height, width, 3), not {array.shape}")
    return Image.fromarray(array if array.dtype == np.uint8 else to_8_bits(array))


def _rgb(image: Image.Image) -> Image.Image:
    image.load()
    if image.mode in WIDE_GREY_MODES:
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        # What is see-through is no part of the picture, whatever colour lies under it.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _upright(stored: Image.Image, picture: Image.Image, size: tuple[int, int]) -> Frame:
    exif = stored.getexif()
    orientation = exif.get(ExifTags.Base.Orientation, 1)
    if (turn := _TURNS.get(orientation)) is not None:
        picture = picture.transpose(turn)
        size = (size[1], size[0]) if orientation >= 5 else size
    return Frame(picture, size, exif_stamp(exif), turn, exif_exposure(exif))
