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
from PIL import Image, ImageFile, UnidentifiedImageError

from nephoscope.errors import MissingExtra, UnreadableFrame, needs_extra
from nephoscope.frames import raw, tiff
from nephoscope.frames.depth import as_rgb, picture_of, to_8_bits, used_up
from nephoscope.frames.entry import OUT_OF_MEMORY, check_length, is_out_of_memory, read_capped
from nephoscope.frames.fits import decode_fits
from nephoscope.frames.folders import starts_like_image
from nephoscope.frames.frame import MAX_PIXELS, Frame, check_size
from nephoscope.frames.jpeg import decode_jpeg, decoded_size
from nephoscope.frames.metadata import upright
from nephoscope.frames.png import Png
from nephoscope.frames.truncation import ZERO_TAIL, refuse_zeroed_end, refuse_zeroed_rows

Source = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.generic] | Frame

# Pillow can open more, but some of the others run outside programs. TGA has no signature, so it
# comes last.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "TGA")
_PACKINGS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}


def load_frame(source: Source, at_least: int | None = None, limit: int = MAX_PIXELS) -> Frame:
    """Decode `source`, perhaps shrunk, but to no side under `at_least` pixels.

    Of a file with several frames, this is the first.
    """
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
            return upright(as_rgb(source), source.size, source.getexif())
        data = source if isinstance(source, bytes) else read_file(Path(source))
        return _decode(data, at_least, limit)
    except UnidentifiedImageError:
        raise UnreadableFrame("not a picture in a known format") from None
    except Image.DecompressionBombError:
        raise UnreadableFrame(f"over the limit of {limit / 1e6:g} megapixels") from None
    except Exception as error:  # decoders raise all kinds on damaged bytes
        raise UnreadableFrame(why_undecodable(error)) from error


def why_undecodable(error: Exception, kind: str = "picture") -> str:
    """What a decoder's failure means to the user."""
    if isinstance(error, MissingExtra | UnreadableFrame):
        return str(error)
    return (
        OUT_OF_MEMORY
        if is_out_of_memory(error)
        else f"the {kind} is cut short or damaged ({error})"
    )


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
    if raw.SIGNATURE.match(data):
        return raw.decode_raw(data, at_least, limit)
    if data.startswith(tiff.SIGNATURES):
        with tiff.opened_tiff(io.BytesIO(data)) as file:
            if file.is_camera_raw:
                return raw.decode_raw(data, at_least, limit)
            return file.frame(next(file.pages()), limit)
    stored = _open(data)
    check_size(*stored.size, limit)
    if stored.format in ("JPEG", "MPO"):
        frame = upright(decode_jpeg(data, stored.size, at_least), stored.size, stored.getexif())
        return replace(frame, jpeg=data)
    if stored.format == "PNG":
        return _png(stored, Png(data))
    if stored.format == "PPM" and stored.tile[0].codec_name == "ppm":
        picture = _wide_ppm(stored, data)
    else:
        refuse_zeroed_end(stored, data)
        picture = as_rgb(stored)
    return upright(picture, picture.size, stored.getexif())


def _open(data: bytes) -> ImageFile.ImageFile:
    if data[4:8] != b"ftyp" or not starts_like_image(data):
        return Image.open(io.BytesIO(data), formats=FORMATS)
    with needs_extra("heic"):
        from pillow_heif import HeifImageFile

    return HeifImageFile(io.BytesIO(data))


def _png(stored: ImageFile.ImageFile, png: Png) -> Frame:
    samples = png.samples()
    picture = as_rgb(stored) if samples is None else used_up(samples)
    stored.info |= {"exif": png.exif} if png.exif else {}
    # A PNG's own `getexif` would decode it again, to look behind the pixels.
    return upright(picture, picture.size, Image.Image.getexif(stored))


def _wide_ppm(stored: ImageFile.ImageFile, data: bytes) -> Image.Image:
    """One whose white is not 255. Pillow would take seconds, a sample at a time."""
    tile: Any = stored.tile[0]
    white, shape = tile.args[-1], (stored.height, stored.width, len(stored.getbands()))
    samples = np.ndarray(shape, ">u2" if white > 255 else "u1", data, tile.offset)
    if data.endswith(ZERO_TAIL):
        refuse_zeroed_rows(samples != 0)
    return picture_of(to_8_bits(samples, None if white == 65535 else white))


def _from_array(array: NDArray[np.generic]) -> Image.Image:
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise UnreadableFrame(f"an array must be shaped (height, width, 3), not {array.shape}")
    return picture_of(array)
