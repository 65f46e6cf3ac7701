"""Plain augmentation: flips, rotation, zoom and colour jitter."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nephoscope.sky.cover import UNLABELLED, Pixels
from nephoscope.training.recipe import AugmentSettings

#: A training mask value beyond those of mask files: sky, but clear or cloud is not known.
ANY_SKY = 3
UNKNOWN = -1
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Opinion:
    """A teacher's probability for each class, and its summary of the picture."""

    votes: NDArray[np.float32]
    summary: NDArray[np.float32]


@dataclass(frozen=True)
class Example:
    """A square picture and whatever is known of it."""

    pixels: Pixels
    mask: Pixels | None = None
    label: int = UNKNOWN
    daylight: int = UNKNOWN
    opinion: Opinion | None = None
    #: The label's weight against the opinion.
    trust: float = 1
    lens_obscured: int = 0
    #: In the network's order, NaN where missing.
    weather: tuple[float, ...] = ()


def augment(example: Example, settings: AugmentSettings, side: int, rng: Generator) -> Example:
    moved = warp(example, _placement(settings, rng), side, UNLABELLED)
    return replace(moved, pixels=_jitter(moved.pixels, settings, rng))


def placement(
    angle: float, zoom: tuple[float, float], shift: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Rotate by degrees, scale x and y, then shift; the frame runs from -1 to 1."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return np.column_stack([np.diag(zoom) @ [[cos, -sin], [sin, cos]], shift])


def warp(
    example: Example, place: NDArray[np.float64], side: int, outside: int, extend: bool = False
) -> Example:
    """Move picture and mask together, onto a square of `side`; the mask gets `outside` around.

    Around the picture is black, or with `extend` its own edge.
    """
    source = len(example.pixels)
    linear = place[:, :2] * side / source
    offset = (place[:, 2] + 1) * side / 2 - 0.5 - linear.sum(1) * (source - 1) / 2
    matrix = np.column_stack([linear, offset])

    def moved(picture: Pixels, flags: int, mode: int, border: int) -> Pixels:
        return np.asarray(cv2.warpAffine(picture, matrix, (side, side), None, flags, mode, border))

    plain, mask = cv2.BORDER_CONSTANT, example.mask
    pixels = moved(example.pixels, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE if extend else plain, 0)
    mask = None if mask is None else moved(mask, cv2.INTER_NEAREST, plain, outside)
    return replace(example, pixels=pixels, mask=mask)


def _placement(settings: AugmentSettings, rng: Generator) -> NDArray[np.float64]:
    zoom = rng.uniform(min(settings.zoom), max(settings.zoom))
    flips = rng.random(2) < 0.5 * np.array([settings.flip_horizontal, settings.flip_vertical])
    x, y = np.where(flips, -zoom, zoom)
    shift = rng.uniform(-1, 1, 2) * abs(zoom - 1)
    return placement(rng.uniform(-1, 1) * settings.rotate, (x, y), shift)


def _jitter(pixels: Pixels, settings: AugmentSettings, rng: Generator) -> Pixels:
    brightness, contrast, saturation = 1 + rng.uniform(-1, 1, 3) * [
        settings.brightness,
        settings.contrast,
        settings.saturation,
    ]
    if rng.random() < settings.greyscale:
        saturation = 0
    # Hue is a rotation about the grey axis, in turns.
    hue = cv2.Rodrigues(np.full(3, rng.uniform(-1, 1) * settings.hue * 2 * np.pi / 3**0.5))[0]
    mix = (saturation * hue + (1 - saturation) * LUMA) * contrast
    grey = (1 - contrast) * float(np.dot(cv2.mean(pixels)[:3], LUMA))
    return np.asarray(cv2.transform(pixels, np.column_stack([mix, [grey] * 3]) * brightness))
