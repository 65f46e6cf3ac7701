"""Noticing that a camera no longer points as its profile says."""

import numpy as np
from PIL import Image

from nephoscope.geometry.directions import separation
from nephoscope.products.discs import BURNT, find_discs, whiteness
from nephoscope.products.scene import Scene
from nephoscope.products.stars import leeway, pointing_now, too_few_stars
from nephoscope.products.sun import AUREOLE, apparent_sun
from nephoscope.sky.cover import CLEAR

#: The sun is only believed elsewhere under less cover than this, and so many degrees away.
_FAIR, _FAR = 0.3, 8


def turned_by(scene: Scene, stars_seen: float | None, cover: float | None) -> float | None:
    """By how many degrees the sky is out of place; None if it isn't, or nothing shows it.

    A clock that has gone wrong looks the same.
    """
    if cover is None:
        return None
    if stars_seen is not None:
        return _by_stars(scene) if too_few_stars(stars_seen, cover) else None
    return _by_sun(scene) if cover < _FAIR else None


def _by_stars(scene: Scene) -> float | None:
    assert scene.camera
    found = pointing_now(scene)
    return round(found[1], 1) if found and found[1] > leeway(scene.camera.model()) else None


def _by_sun(scene: Scene) -> float | None:
    """Its place is in clear sky and dim, and all that is burnt out is one disc elsewhere."""
    sun, camera, mask = apparent_sun(scene), scene.camera, scene.mask
    if sun is None or sun[2] < np.sin(np.radians(15)) or camera is None or mask is None:
        return None
    size = mask.shape[1], mask.shape[0]
    near, view = (
        camera.rays(size) @ sun.astype(np.float32) > np.cos(np.radians(_FAR)),
        camera.view(size),
    )
    grey = whiteness(scene.pixels)
    burnt = view & (grey >= BURNT * grey[view].max())
    if not near.any() or burnt[near].any() or np.mean(mask[near] == CLEAR) < 0.95:
        return None
    discs = find_discs(Image.fromarray(scene.pixels), view)
    if not len(discs):
        return None
    disc = camera.model(size).unproject(*discs[0])
    nearness = camera.rays(size) @ disc.astype(np.float32)
    core, glare = (nearness > np.cos(np.radians(each)) for each in (1.5, AUREOLE))
    if not core.any() or burnt[core].mean() < 0.8 or burnt[glare].sum() < 0.9 * burnt.sum():
        return None
    return round(float(separation(disc, sun)), 1)
