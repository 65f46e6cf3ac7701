"""Masks as files, and laid over their frames."""

import io
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nephoscope.sky.cover import PALETTE, Pixels

OVERLAY_SIDE = 960
#: RGBA for no sky, clear and cloud. Clear sky is left as it is.
TINTS = bytes([70, 0, 90, 150, 0, 0, 0, 0, 255, 170, 0, 105])


def encoded(image: Image.Image, kind: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def mask_png(mask: Pixels) -> bytes:
    image = Image.fromarray(mask)
    image.putpalette(PALETTE)
    return encoded(image, "PNG", compress_level=1, compress_type=3)  # run lengths suit masks


def tint(mask: Pixels) -> Image.Image:
    """RGBA, to lay over the frame. Unlabelled pixels stay clear of any tint."""
    image = Image.fromarray(mask)
    image.putpalette(TINTS + bytes(4 * 253), "RGBA")
    return image.convert("RGBA")


def tint_png(mask: Pixels) -> bytes:
    return encoded(tint(mask), "PNG", compress_level=1)


def shrunk(image: Image.Image, side: int) -> Image.Image:
    """A copy whose longer side is at most `side`."""
    scale = min(1, side / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.BILINEAR, None, 2.0)


def resized_mask(mask: Pixels) -> Callable[[tuple[int, int]], Pixels]:
    return lambda size: np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))


font = lru_cache(8)(ImageFont.load_default)


def overlay(
    image: Image.Image,
    draw_mask: Callable[[tuple[int, int]], Pixels] | None,
    caption: str = "",
    side: int = OVERLAY_SIDE,
) -> Image.Image:
    picture = shrunk(image, side)
    if draw_mask:
        layer = tint(draw_mask(picture.size))
        picture.paste(layer, mask=layer)
    if caption and picture.width >= 128:
        draw = ImageDraw.Draw(picture)
        letters = font(max(10, picture.width // 32))
        corner = 4, picture.height - 4
        left, top, right, bottom = draw.textbbox(corner, caption, letters, "ld")
        draw.rectangle((left - 4, top - 4, right + 4, bottom + 6), "black")
        draw.text(corner, caption, "white", letters, "ld")
    return picture
