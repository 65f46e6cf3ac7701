"""A picture and its mask being painted together, and the brushes."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nephoscope.geometry.circle import Circle
from nephoscope.pictures.noise import Field, fractal
from nephoscope.sky.cover import NO_SKY, Pixels

Colour = NDArray[np.float64]


@dataclass
class Canvas:
    pixels: Pixels
    mask: Pixels
    rng: Generator
    #: The lens's circle, where the picture has one.
    circle: Circle | None = None
    night: bool = False

    @property
    def side(self) -> int:
        return len(self.mask)

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: float, high: float) -> float:
        """Spread evenly over the orders of magnitude."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def tinted(self, grey: float, spread: float) -> Colour:
        return (grey * np.exp(self.rng.normal(0, spread, 3))).clip(0, 255)

    def noise(self, cells: int, roughness: float = 0.55, stretch: int = 1) -> Field:
        small = fractal(self.rng, self.side // 2, cells, roughness, stretch)
        return np.asarray(cv2.resize(small, (self.side, self.side)), np.float32)

    def distances(self, x: float, y: float) -> Field:
        """From a point, in pixels."""
        columns, rows = grid(self.side)
        return np.asarray(cv2.magnitude(columns - float(x), rows - float(y)), np.float32)

    def outwards(self) -> Field:
        """From the middle of the view: 1 at the lens's rim, or at the frame's corners."""
        x, y, radius = self.circle or (self.side / 2, self.side / 2, self.side * 0.7)
        return self.distances(x, y) / np.float32(radius)

    def sky_level(self) -> float:
        """About how bright the sky is."""
        sky = self.pixels[::8, ::8][self.mask[::8, ::8] != NO_SKY]
        return float(sky.mean()) if sky.size else 128

    def flat(self, colour: Colour) -> Pixels:
        picture = np.empty_like(self.pixels)
        cv2.rectangle(picture, (0, 0), (self.side, self.side), colour.tolist(), -1)
        return picture

    def blend(self, picture: Pixels, opacity: Field) -> None:
        opacity = opacity.astype(np.float32, copy=False)
        self.pixels = np.asarray(cv2.blendLinear(picture, self.pixels, opacity, 1 - opacity))

    def hide(self, picture: Pixels, shape: NDArray[Any], blur: float = 0.7) -> None:
        """Put `picture` in front of the sky wherever `shape` is set."""
        covered = shape > 0
        self.blend(picture, np.asarray(cv2.GaussianBlur(covered.astype(np.float32), (0, 0), blur)))
        self.mask[covered] = NO_SKY


@cache
def grid(side: int) -> tuple[Field, Field]:
    """Each pixel's column and row."""
    steps = np.arange(side, dtype=np.float32)
    columns, rows = np.meshgrid(steps, steps)
    return columns, rows


def shaded(picture: Pixels, gain: Field) -> Pixels:
    gains = cv2.cvtColor(gain.astype(np.float32, copy=False), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.multiply(picture, gains, dtype=cv2.CV_8U))


def with_light(picture: Pixels, light: Field, colour: Colour) -> Pixels:
    """Adds `colour` times `light`."""
    layers = cv2.merge([cv2.convertScaleAbs(light, alpha=float(each)) for each in colour])
    return np.asarray(cv2.add(picture, layers))


def logistic(values: NDArray[np.floating[Any]]) -> Field:
    return np.asarray(1 / (1 + cv2.exp(-values.clip(-30, 30))), np.float32)


def points(values: Any) -> NDArray[np.int32]:
    return np.asarray(np.rint(values), np.int32)
