"""Sizes of frames, and places in them."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

#: Width and height.
Size = tuple[int, int]


def within(size: Size, side: int) -> Size:
    """`size`, shrunk if need be so that its long side is `side`."""
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def pixel_at(point: tuple[float, float], shape: Sequence[int]) -> tuple[int, int]:
    """The row and column of `point`, which is in shares of the width and height."""
    (x, y), (height, width) = point, shape
    return min(int(y * height), height - 1), min(int(x * width), width - 1)


def middle_of(pixels: NDArray[Any]) -> NDArray[Any]:
    """The middle three fifths each way, which a black surround and burnt-in text leave alone."""
    down, across = (side // 5 for side in pixels.shape[:2])
    return pixels[down : len(pixels) - down, across : pixels.shape[1] - across]
