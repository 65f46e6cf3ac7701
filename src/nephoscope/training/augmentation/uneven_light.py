"""Skies of one kind throughout, lit so unevenly that a part looks like the other kind."""

import cv2
import numpy as np

from nephoscope.sky.cover import NO_SKY
from nephoscope.training.augmentation import hard_cases, nights, skies
from nephoscope.training.augmentation.mattes import Matte
from nephoscope.training.augmentation.paint import Canvas, grid, logistic
from nephoscope.training.augmentation.plain import LUMA

#: The bluest that an overcast's grey is drawn.
_COOL = np.array([0.95, 0.96, 1.05])


def to_blue_shadowed_overcast(canvas: Canvas, cloud: float) -> None:
    """Thick cloud is darker and bluer than thin, just as a gap would be.

    `cloud` is the share of the sky that is known to be cloud. Under 0.9, an overcast is drawn.
    """
    if cloud < 0.9:
        even = canvas.chance(0.3)
        (hard_cases.to_even_overcast if even else hard_cases.to_lumpy_overcast)(canvas)
        canvas.pixels = np.asarray(
            cv2.transform(canvas.pixels, np.diag(_COOL ** canvas.rng.random()))
        )
    light = np.exp(canvas.between(0.03, 0.25) * canvas.noise(2, 0.3))
    grey = np.asarray(cv2.transform(canvas.pixels, LUMA[None]), np.float32) * light
    sky = canvas.mask != NO_SKY
    own = grey[::4, ::4][sky[::4, ::4]]
    brighter = np.tanh((grey - own.mean()) / (1.5 * own.std() + 2)) * sky
    warmth = np.float32(canvas.between(0.03, 0.2)) * brighter
    gains = cv2.merge([(light * (1 + k * warmth)).astype(np.float32) for k in (1, 0.2, -0.7)])
    canvas.pixels = np.asarray(cv2.multiply(canvas.pixels, gains, dtype=cv2.CV_8U))


def to_groundless_night(canvas: Canvas, matte: Matte) -> None:
    """A flat view that is sky to its foot. In photos, what is dark and low is the ground."""
    rows = grid(canvas.side)[1] / canvas.side + 0.08 * canvas.noise(3)
    rising = logistic(np.float32(canvas.between(12, 80)) * (canvas.rng.uniform(0.45, 1.1) - rows))
    sky_only = np.zeros_like(matte.hidden)
    skies.to_night(canvas, Matte(matte.opacity * rising * ~matte.hidden, matte.relief, sky_only))


def to_glowing_clear_night(canvas: Canvas, cloud: float) -> None:
    """Stars above a town's glow or a bright horizon, which is no cloud."""
    if cloud > 0.02 or canvas.chance(0.5):
        skies.to_clear_night(canvas)
    glow = canvas.sky_level() * canvas.between(0.2, 0.8) * nights.night_tint(canvas)
    lit = nights.with_town_glow(canvas, canvas.pixels, glow)
    canvas.blend(lit, (canvas.mask != NO_SKY).astype(np.float32))
