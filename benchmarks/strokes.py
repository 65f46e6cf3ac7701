"""Strokes as a person might paint them, cut from a whole mask."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from nephoscope.sky.cover import UNLABELLED, Pixels

#: Of the frame's shorter side.
LENGTH, WIDTH = 0.25, 0.03


def simulated_strokes(mask: Pixels, rng: Generator, count: int = 6) -> Pixels:
    """Straight strokes from random places, each of the mask's classes in turn.

    A stroke marks only the class that it began on. It knows nothing of any model's mistakes.
    """
    painted, side = np.full_like(mask, UNLABELLED), min(mask.shape)
    classes = rng.permutation([value for value in np.unique(mask) if value != UNLABELLED])
    for value in np.resize(classes, count):
        start = rng.choice(np.argwhere(mask == value))[::-1]
        angle = rng.uniform(0, 2 * np.pi)
        end = start + LENGTH * side * np.array([np.cos(angle), np.sin(angle)])
        line = Image.new("1", mask.shape[::-1])
        ImageDraw.Draw(line).line([*start, *end], 1, round(WIDTH * side))
        painted[np.asarray(line) & (mask == value)] = value
    return painted
