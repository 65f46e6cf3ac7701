"""JPEG, decoded strictly and no larger than needed.

libjpeg only warns of a picture that is cut short, as it does of harmless quirks, and a strict
decoder stops at the first warning. So the quirks are mended, and the rest is still held strictly.
"""

import re

import numpy as np
import simplejpeg
from PIL import Image

from nephoscope.frames.frame import halvings
from nephoscope.sky.cover import Pixels

_END, _RESTARTS = b"\xff\xd9", b"\xff\xdd\0\4"
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")
_SCAN, _PROGRESSIVE, _JFIF, _ADOBE = 0xDA, 0xC2, 0xE0, 0xEE
# Many webcams leave a few spare bytes before a marker. More is a sign of damage.
_SPARE_BYTES = re.compile(r"\b\d\d? extraneous bytes before marker 0x(\w\w)")
#: A run of padding is cut to this, as its first bytes may be the picture's last.
_PADDING_KEPT = 8


def decoded_size(size: tuple[int, int], at_least: int | None) -> tuple[int, int]:
    # Halves, quarters and eighths are the scales that libjpeg-turbo has fast code for.
    shrink = min(halvings(size, at_least), 8) if at_least else 1
    return -(-size[0] // shrink), -(-size[1] // shrink)


def decode_jpeg(data: bytes, size: tuple[int, int], at_least: int | None) -> Image.Image:
    """Raises ValueError if it is cut short or damaged."""
    size = decoded_size(size, at_least)
    try:
        return Image.fromarray(_decoded(data, size, strict=True))
    except ValueError as error:
        spare = _SPARE_BYTES.search(str(error))
        # Without restart markers, a decoder looks for the end only once it has every pixel.
        if spare and spare[1] == "d9" and _RESTARTS not in data and bytes(128) not in data[-256:]:
            return Image.fromarray(_decoded(data, size, strict=False))
        return Image.fromarray(_decoded_despite_quirks(_mended(data), size))


def _decoded(data: bytes, size: tuple[int, int], strict: bool) -> Pixels:
    pixels: Pixels = simplejpeg.decode_jpeg(
        data, min_width=size[0], min_height=size[1], strict=strict
    )
    return pixels


def _decoded_despite_quirks(body: bytes, size: tuple[int, int]) -> Pixels:
    try:
        return _decoded(body + _END, size, strict=True)
    except ValueError as error:
        if not _SPARE_BYTES.search(str(error)):
            raise
    # That warning hides any later one. But a whole picture is the same whatever follows it.
    one, other = (
        _decoded(
            body + b"".join(fill * 64 + bytes([0xFF, 0xD0 + n]) for n in range(8)) + _END,
            size,
            strict=False,
        )
        for fill in (b"\0", b"\xa5")
    )
    if not np.array_equal(one, other):
        raise ValueError("its data ends early")
    return one


def _mended(data: bytes) -> bytes:
    """With a header as the standard wants it, and without padding or end marker."""
    parts, position, progressive = [data[:2]], 2, False
    while found := _MARKER.search(data, position):  # passes over stray bytes between segments
        code, start = found[1][0], found.start()
        position = start + 2 + max(int.from_bytes(data[start + 2 : start + 4]), 2)
        segment = data[start:position]
        progressive |= code == _PROGRESSIVE
        if code == _SCAN:
            # A sequential scan always holds every coefficient, whatever it says.
            parts.append(segment if progressive else segment[:-3] + b"\0\x3f\0")
            break
        if code == _JFIF and segment[4:9] == b"JFIF\0":
            parts.append(segment[:9] + b"\x01" + segment[10:])  # the only major version
        elif code < _JFIF or (code == _ADOBE and segment[-1] <= 2):  # the colour transforms
            parts.append(segment)
    scans, end, _ = data[position:].partition(_END)
    if progressive and not end:
        raise ValueError("its last scans are missing")
    scans = scans.rstrip(b"\xff")
    return b"".join([*parts, scans[: len(scans.rstrip(scans[-1:])) + _PADDING_KEPT]])
