"""Drawn cloud that drifts at a known rate over the real sun or stars. For demos and tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from PIL import Image

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.directions import Numbers, Vectors, refracted, separation, unit_vectors
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.pictures.noise import Field, fractal
from nephoscope.pictures.starry import render_day, render_night

#: A deck is a square of noise this many cloud heights across, mirrored at its edges.
_DECK_HEIGHTS, _DECK_CELLS = 32, 1024


@dataclass(frozen=True)
class Deck:
    """A flat layer of cloud that keeps its shape."""

    #: Degrees from north through east, as wind is given.
    from_direction: float
    #: Speed over height, per second.
    rate: float
    cover: float = 0.45
    seed: int = 0
    #: The largest clouds' width, in cloud heights.
    width: float = 1.0

    @cached_property
    def _thickness(self) -> Field:
        rng = np.random.default_rng(self.seed)
        noise = fractal(rng, _DECK_CELLS, round(_DECK_HEIGHTS / self.width), 0.5)
        thickness = noise - np.quantile(noise, max(1 - self.cover, 0.1))
        return np.asarray(np.maximum(thickness, 0.2) if self.cover == 1 else thickness, np.float32)

    def thickness(self, rays: Vectors, seconds: float) -> Numbers:
        """Along each line of sight; above 0 is cloud."""
        from scipy.ndimage import map_coordinates

        upwind = unit_vectors(self.from_direction, 0)[:2] * self.rate * seconds
        places = rays[..., :2] / np.maximum(rays[..., 2:], 0.05) + upwind
        cells = np.moveaxis(places / _DECK_HEIGHTS + 0.5, -1, 0) * _DECK_CELLS
        return np.asarray(map_coordinates(self._thickness, cells, order=1, mode="mirror"), float)


@dataclass(frozen=True)
class DriftingSky:
    """What the camera `model` sees in frames of `size`. `decks` are listed from the top down."""

    model: CameraModel
    site: Site
    size: tuple[int, int]
    start: datetime
    decks: Sequence[Deck]

    @cached_property
    def _rays(self) -> Vectors:
        x, y = np.arange(self.size[0]) + 0.5, np.arange(self.size[1])[:, None] + 0.5
        return np.nan_to_num(self.model.unproject(x, y), nan=-1)

    def shines(self, time: datetime) -> bool:
        sun, seconds = (
            refracted(sun_direction(time, self.site)),
            (time - self.start).total_seconds(),
        )
        return sun[2] > 0 and all(deck.thickness(sun[None], seconds) <= 0 for deck in self.decks)

    def frame(self, time: datetime) -> Image.Image:
        seconds, rays = (time - self.start).total_seconds(), self._rays
        sun = refracted(sun_direction(time, self.site))
        day = sun[2] > 0
        clear = (render_day if day else render_night)(
            self.model, time, self.site, self.size, seed=round(abs(seconds))
        )
        pixels = np.asarray(clear, float)
        colour = np.array([214, 214, 222] if day else [104, 88, 72])
        glare = (2 * np.exp(-((separation(rays, sun) / 5) ** 2))).clip(0, 1) * day
        haze = np.interp(rays[..., 2], (0.08, 0.3), (1, 0))
        for deck in self.decks:
            thickness = deck.thickness(rays, seconds)
            opacity = (0.5 + 3 * thickness).clip(0, 1)
            opacity += (deck.cover**2 - opacity) * haze
            # The glare comes and goes as a whole, with the cloud before the sun itself.
            opacity += ((deck.thickness(sun[None], seconds) > 0) - opacity) * glare
            cloud = colour * (1 - 0.35 * np.tanh(0.6 * thickness.clip(0) * (1 - haze)))[..., None]
            pixels += (cloud - pixels) * (0.97 * opacity * (rays[..., 2] > 0))[..., None]
        return Image.fromarray(pixels.astype(np.uint8))
