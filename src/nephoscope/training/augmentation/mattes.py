"""Clouds lifted off their sky, or drawn, ready to be lit anew."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from nephoscope.pictures.noise import Field, fractal
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY
from nephoscope.training.augmentation.paint import Canvas, grid


@dataclass(frozen=True)
class Matte:
    #: From 0 to 1.
    opacity: Field
    #: Light and shade, about 1.
    relief: Field
    #: Where the ground or the lens's surround stays in front.
    hidden: NDArray[np.bool_]


def _spread(values: Field, known: Field) -> Field:
    """Smoothly, from where `known` is 1 over everything."""

    def smoothed(field: Field) -> Field:
        coarse = cv2.resize(field[::4, ::4], (16, 16), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(coarse, (0, 0), 2.5), np.float32)

    total, weight = smoothed(values * known), smoothed(known)
    mean = total.sum() / (weight.sum() + 1e-6)
    return np.asarray(cv2.resize((total + 0.02 * mean) / (weight + 0.02), values.shape), np.float32)


def lifted(canvas: Canvas) -> Matte:
    """Opacity is how much whiter a pixel is than the clear sky around it."""
    red, _, blue = cv2.split(canvas.pixels.astype(np.float32))
    hidden = (canvas.mask == NO_SKY) & (red < 200)
    cloud = (canvas.mask == CLOUD) | ((canvas.mask == NO_SKY) & ~hidden)  # the sun's disc too
    whiteness = cv2.blur(np.minimum((red + 2) / (blue + 2), 1.15), (3, 3))
    excess = whiteness - _spread(np.asarray(whiteness), (canvas.mask == CLEAR).astype(np.float32))
    some = cloud[::4, ::4] if cloud[::4, ::4].any() else slice(None)
    thick = max(float(np.percentile(excess[::4, ::4][some], 85)), 0.1)
    # Glare and haze are white too, so away from labelled cloud the whiteness counts for less.
    near = cv2.blur(cloud.astype(np.float32), (canvas.side // 32,) * 2)
    opacity = (excess / thick).clip(0, 1) * (0.4 + 0.45 * near) + 0.15 * near
    relief = (red / (float(red[::4, ::4][some].mean()) + 1)).clip(0.3, 1.6)
    return Matte(opacity.astype(np.float32), relief.astype(np.float32), hidden)


def drawn(canvas: Canvas) -> Matte:
    """Sheets, flakes or streaks of fractal cloud, seen in perspective."""
    rng, side = canvas.rng, canvas.side // 2
    grain = fractal(
        rng, side, int(canvas.between(2, 14)), rng.uniform(0.45, 0.75), int(canvas.between(1, 3))
    )
    columns, rows = (each - side / 2 for each in grid(side))
    depth = 1 - rng.uniform(-0.3, 0.5) * (columns**2 + rows**2) / (side**2 / 2)
    angle, swirl = rng.uniform(0, np.pi), side * canvas.between(0.004, 0.04)
    maps = (
        (columns * np.cos(turn) + rows * np.sin(turn)) * depth + swirl * fractal(rng, side, 4)
        for turn in (angle, angle + np.pi / 2)
    )
    across, down = ((each + side / 2).astype(np.float32) for each in maps)
    density = cv2.remap(grain, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    sheet = fractal(rng, side, int(rng.integers(2, 4)), rng.uniform(0.25, 0.5))
    density = density * canvas.between(0.1, 1.3) + sheet + rng.normal(0.1, 0.75)
    opacity = 1 / (1 + np.exp(1.2 - density * canvas.between(1.2, 4)))
    relief = 1 + rng.uniform(-0.06, 0.12) * density + canvas.between(0.005, 0.08) * grain
    opacity, relief = (cv2.resize(each, canvas.mask.shape) for each in (opacity, relief))
    nothing = np.zeros(opacity.shape, np.bool_)
    return Matte(opacity.astype(np.float32), relief.clip(0.5, 1.5).astype(np.float32), nothing)
