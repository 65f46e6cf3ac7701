"""Picture files that hold several frames: GIF, animated PNG and WebP, and TIFF."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from PIL import Image

from nephoscope.frames import png, raw, tiff
from nephoscope.frames.decode import why_undecodable
from nephoscope.frames.depth import as_rgb
from nephoscope.frames.entry import Entry, Wanted, broken, held, read_capped
from nephoscope.frames.frame import Frame, check_size
from nephoscope.frames.truncation import ZERO_TAIL

PAGED_SUFFIXES = (".gif", ".png", ".apng", ".webp", ".tif", ".tiff")
_WEBP_ANIMATION_FLAG = 2


def has_pages(file: IO[bytes]) -> bool:
    """Whether it holds more than one frame. It reads as little as will tell."""
    with suppress(Exception):  # a damaged file gets its cause when it is decoded
        file.seek(0)
        head = file.read(32)
        if head.startswith(png.SIGNATURE):
            return png.is_animated_png(file)
        if head.startswith(b"RIFF") and head[8:16] == b"WEBPVP8X":
            return bool(head[20] & _WEBP_ANIMATION_FLAG)
        if head.startswith(b"GIF8"):
            file.seek(0)
            with Image.open(file, formats=["GIF"]) as gif:
                return bool(getattr(gif, "is_animated", False))
        if head.startswith(tiff.SIGNATURES) and not raw.SIGNATURE.match(head):
            with tiff.opened_tiff(file) as opened:
                return opened.has_more_pages and not opened.is_camera_raw
    return False


def page_entries(path: str, file: IO[bytes], wanted: Wanted) -> Iterator[Entry]:
    """Each frame of a file that `has_pages`."""
    file.seek(0)
    pages = _tiff_pages if file.read(4).startswith(tiff.SIGNATURES) else _animation_pages
    index = 0
    try:
        for decode in pages(file):
            if wanted(path, index):
                try:
                    entry = held(path, decode(), index, moving=True)
                except Exception as error:  # the next page may be whole
                    entry = broken(path, why_undecodable(error), index, moving=True)
                yield entry
            index += 1
    except Exception as error:  # decoders raise all kinds on damaged bytes
        if wanted(path, index):
            yield broken(path, why_undecodable(error), index, moving=True)


def _tiff_pages(file: IO[bytes]) -> Iterator[Callable[[], Frame]]:
    with tiff.opened_tiff(file) as opened:
        for page in opened.pages():
            yield partial(opened.frame, page)


def _animation_pages(file: IO[bytes]) -> Iterator[Callable[[], Frame]]:
    file.seek(0)
    data = read_capped(file)
    # Zeros in place of the end would be decoded as picture.
    data = data.rstrip(b"\0") if data.endswith(ZERO_TAIL) else data
    with Image.open(io.BytesIO(data), formats=["GIF", "PNG", "WEBP"]) as animation:
        check_size(*animation.size)
        # An animated PNG may open with a poster, which is no frame.
        for index in range(
            bool(animation.info.get("default_image")), getattr(animation, "n_frames", 1)
        ):
            animation.seek(index)
            check_size(*animation.size)
            animation.load()  # each is drawn over the one before, so none can follow a broken one
            yield lambda: Frame(as_rgb(animation.copy()), animation.size)
