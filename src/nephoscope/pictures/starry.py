"""Clear skies drawn through a camera model, with the real stars or sun. For demos and tests."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.directions import Vectors, refracted, separation
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.pictures.rendered import render_sky
from nephoscope.sky.cover import NO_SKY

_STAR_WIDTH = 0.8
_SPOT = np.mgrid[-3:4, -3:4].reshape(2, -1)


def _rays(model: CameraModel, size: tuple[int, int]) -> Vectors:
    rays = model.unproject(np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5)
    return np.where(np.isnan(rays), (0, 0, -1), rays)


def _finished(pixels: NDArray[np.float64], rays: Vectors, seed: int) -> Image.Image:
    lit = pixels * (rays[..., 2:] > 0) + np.random.default_rng(seed).normal(3, 1.5, pixels.shape)
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


def render_night(
    model: CameraModel, time: datetime, site: Site, size: tuple[int, int], seed: int = 0
) -> Image.Image:
    """The catalogue's stars as `model` sees them in a frame of `size`. `seed` sets the noise."""
    rays, stars = _rays(model, size), catalogue().seen_from(time, site)
    places = model.project(stars)
    shown = (stars[:, 2] > 0) & ((places > 4) & (places < np.subtract(size, 4))).all(1)
    x, y = places[shown].T[..., None]
    rows, columns = y.astype(int) + _SPOT[0], x.astype(int) + _SPOT[1]
    spots = np.exp(-((rows + 0.5 - y) ** 2 + (columns + 0.5 - x) ** 2) / (2 * _STAR_WIDTH**2))
    light = np.zeros(size[::-1])
    np.add.at(
        light, (rows, columns), spots * 420 * 10 ** (-0.25 * catalogue().magnitudes[shown, None])
    )
    glow = np.array([22, 26, 34]) + (1 - rays[..., 2:]) ** 3 * [16, 12, 6]
    return _finished(glow + light[..., None], rays, seed)


def render_day(
    model: CameraModel, time: datetime, site: Site, size: tuple[int, int], seed: int = 0
) -> Image.Image:
    """A blue sky with the sun and its glare, as `render_night` draws the stars."""
    rays = _rays(model, size)
    blue = np.array([58, 104, 178]) + (1 - rays[..., 2:]) ** 3 * [62, 62, 40]
    glare = (4 / (0.1 + separation(rays, refracted(sun_direction(time, site))))) ** 2
    return _finished(blue + (260 - blue) * np.minimum(glare, 1)[..., None], rays, seed)


def write_night(folder: Path) -> None:
    """One clear winter night over Vienna, behind a line of trees."""
    time, site = datetime(2024, 1, 11, 21, tzinfo=UTC), Site(latitude=48.2, longitude=16.4)
    lens = CameraModel(x=384, y=384, focal_length=232, roll=25, tilt=1, distortion=(-0.01,))
    ground = render_sky(0, 5, 768, night=True)
    stars = render_night(lens, time, site, ground.image.size)
    folder.mkdir(parents=True, exist_ok=True)
    picture = Image.composite(stars, ground.image, Image.fromarray(ground.mask != NO_SKY))
    picture.save(folder / f"{time:%Y%m%d_%H%M%S}.png")
