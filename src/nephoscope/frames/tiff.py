"""TIFF in any layout, depth and compression, page by page."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.depth import picture_of, to_8_bits
from nephoscope.frames.frame import MAX_PIXELS, Frame, check_size
from nephoscope.frames.metadata import upright
from nephoscope.frames.truncation import ZERO_TAIL, ZEROED, refuse_zeroed_rows

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
#: Colour filter array, and linear raw.
_RAW_PHOTOMETRICS = (32803, 34892)
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _YCBCR = 0, 1, 2, 6
_OTHER_COLOURS = {5: "CMYK", _YCBCR: "YCbCr", 8: "LAB"}
_JPEG = 7
_MOST_SAMPLES = 8


class Tiff:
    def __init__(self, opened: Any, file: IO[bytes]) -> None:
        self._opened, self._file = opened, file

    @property
    def is_camera_raw(self) -> bool:
        """Most raw formats are a TIFF whose first page is only a preview."""
        first = self._opened.pages.first
        pages = [first, *(first.pages or ())]
        return first.is_dng or any(each.photometric in _RAW_PHOTOMETRICS for each in pages)

    @property
    def has_more_pages(self) -> bool:
        """Whether there is a second frame, or was before the file was cut."""
        pages = self.pages()
        try:
            return next(pages) is not None and next(pages, None) is not None
        except ValueError:
            return True

    @property
    def _channels(self) -> int:
        """ImageJ saves deep colour as three pages of grey."""
        described = self._opened.imagej_metadata or {}
        is_grey = self._opened.pages.first.samplesperpixel == 1
        return 3 if is_grey and described.get("channels") == 3 else 1

    def pages(self) -> Iterator[Any]:
        """Those that are frames: no previews, pyramid levels or masks."""
        found = False
        for page in islice(self._opened.pages, 0, None, self._channels):
            if not (page.is_reduced or page.is_mask):
                found = True
                yield page
        # tifffile takes a link that leads nowhere for the last page's.
        self._file.seek(self._opened.pages.next_page_offset)
        if self._file.read(4) != bytes(4):
            raise ValueError("a page is missing")
        if not found:
            yield self._opened.pages.first

    def frame(self, page: Any, limit: int = MAX_PIXELS) -> Frame:
        check_size(page.imagewidth, page.imagelength, limit)
        if page.imagedepth > 1 or page.samplesperpixel > _MOST_SAMPLES:
            raise UnreadableFrame(f"a TIFF page shaped {page.shape} is not one frame")
        if self._channels == 1:
            picture = self._picture(page)
        else:
            planes = (self._opened.pages[page.index + each] for each in range(self._channels))
            picture = picture_of(np.stack([self._samples(each)[..., 0] for each in planes], 2))
        return upright(picture, picture.size, _exif(page))

    def _samples(self, page: Any) -> NDArray[Any]:
        """Rows, columns and samples."""
        ends_in_zeros = self._ends_in_zeros(page)
        if ends_in_zeros and page.compression != 1:
            raise UnreadableFrame(ZEROED)
        stored = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, rows, columns, samples
        if ends_in_zeros:
            refuse_zeroed_rows(stored.reshape(-1, *stored.shape[2:]) != 0)
        return np.asarray(stored[0] if len(stored) == 1 else np.moveaxis(stored[..., 0], 0, 2))

    def _picture(self, page: Any) -> Image.Image:
        samples = self._samples(page)
        if page.colormap is not None:
            return picture_of(page.colormap.T[samples[..., 0].astype(np.uint16)])
        if page.bitspersample in (1, 2, 4):
            samples = samples.astype(np.uint8) * (255 // (2**page.bitspersample - 1))
        has_alpha = any(page.extrasamples[:1])
        if page.photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO):
            # Array libraries write colour as three samples of grey.
            picture = picture_of(samples[..., : 3 if samples.shape[2] == 3 else 1 + has_alpha])
            return (
                picture.point(lambda v: 255 - v) if page.photometric == _WHITE_IS_ZERO else picture
            )
        if page.photometric == _RGB or (page.photometric, page.compression) == (_YCBCR, _JPEG):
            return picture_of(samples[..., : 3 + has_alpha])
        if mode := _OTHER_COLOURS.get(page.photometric):
            bands = to_8_bits(samples[..., : Image.getmodebands(mode)])
            return Image.frombytes(mode, bands.shape[1::-1], bands.tobytes()).convert("RGB")
        raise UnreadableFrame(f"TIFF's colour space {page.photometric} is not supported")

    def _ends_in_zeros(self, page: Any) -> bool:
        spans = zip(page.dataoffsets, page.databytecounts, strict=True)
        end = max(start + length for start, length in spans)
        if end > self._file.seek(0, io.SEEK_END) or not min(page.dataoffsets):
            raise ValueError("some of its rows are missing")
        self._file.seek(max(end - len(ZERO_TAIL), 0))
        return self._file.read(len(ZERO_TAIL)).rstrip(b"\xff\xd9").startswith(ZERO_TAIL[2:])


def _exif(page: Any) -> Image.Exif:
    exif, taken = Image.Exif(), page.tags.valueof("ExifTag", {})
    for name in ("Orientation", "DateTimeOriginal", "OffsetTimeOriginal", "ExposureTime"):
        tag = ExifTags.Base[name]
        if value := taken.get(name) or page.tags.valueof(int(tag)):
            exif[tag] = IFDRational(*value[:2]) if isinstance(value, tuple) else value
    return exif


@contextmanager
def opened_tiff(file: IO[bytes]) -> Iterator[Tiff]:
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="frame.tif") as opened:
        yield Tiff(opened, file)
