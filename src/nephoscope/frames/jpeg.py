"""JPEG, decoded strictly and no larger than needed."""

import re

import simplejpeg
from PIL import Image

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.frame import halvings

# Many webcams leave a few spare bytes before the end marker of a whole picture.
_HARMLESS_PADDING = re.compile(r"\b\d\d? extraneous bytes before marker 0xd9")


def decoded_size(size: tuple[int, int], at_least: int | None) -> tuple[int, int]:
    # Halves, quarters and eighths are the scales that libjpeg-turbo has fast code for.
    shrink = min(halvings(size, at_least), 8) if at_least else 1
    return -(-size[0] // shrink), -(-size[1] // shrink)


def decode_jpeg(data: bytes, size: tuple[int, int], at_least: int | None) -> Image.Image:
    width, height = decoded_size(size, at_least)

    def decoded(strict: bool) -> Image.Image:
        pixels = simplejpeg.decode_jpeg(data, min_width=width, min_height=height, strict=strict)
        return Image.fromarray(pixels)

    try:
        return decoded(strict=True)
    except ValueError as error:
        if _HARMLESS_PADDING.search(str(error)) and bytes(128) not in data[-256:]:
            return decoded(strict=False)
        raise UnreadableFrame(f"the JPEG is cut short or damaged ({error})") from None
