"""Fractal noise, the stuff of drawn clouds and trees."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.float32]


def fractal(
    rng: Generator, side: int, cells: int, roughness: float = 0.55, stretch: int = 1
) -> Field:
    """(side, side) with mean 0 and deviation 1. The largest features fit `cells` times across."""
    rows, strength = cells * stretch, 1.0
    field = rng.standard_normal((rows, cells), np.float32)
    while 2 * rows <= side:
        rows, cells, strength = 2 * rows, 2 * cells, strength * roughness
        finer = Image.fromarray(field).resize((cells, rows), Image.Resampling.BICUBIC)
        field = np.asarray(finer) + strength * rng.standard_normal((rows, cells), np.float32)
    field = np.asarray(Image.fromarray(field).resize((side, side), Image.Resampling.BICUBIC))
    return np.asarray((field - field.mean()) / (field.std() + 1e-6), np.float32)
