"""Noticing that a camera no longer points as its profile says."""

import numpy as np
from PIL import Image

from nephoscope.geometry.directions import separation
from nephoscope.products.discs import BURNT, find_discs
from nephoscope.products.scene import Scene
from nephoscope.products.stars import leeway, pointing_now, too_few_stars
from nephoscope.products.stray_sun import MISPLACED
from nephoscope.products.sun import AUREOLE, apparent_sun, sky_whiteness
from nephoscope.sky.cover import CLEAR

#: The sun only proves a turn under less cover than this.
_FAIR = 0.3
#: And only if it is this many degrees up, where haze can't dim it, and its place is this clear.
_HIGH, _CLEAR_AROUND = 15, 0.95


def turned_words(degrees: float) -> str:
    """For a reason, a fault or a detail."""
    return f"the camera has been turned by {degrees:.1f} degrees, or its clock is wrong"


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
    if sun is None or sun[2] < np.sin(np.radians(_HIGH)) or camera is None or mask is None:
        return None
    size = mask.shape[1], mask.shape[0]
    rays, view = camera.rays(size).reshape(-1, 3), camera.view(size)
    near = np.flatnonzero(rays @ sun.astype(np.float32) > np.cos(np.radians(MISPLACED)))
    if not len(near) or np.mean(mask.ravel()[near] == CLEAR) < _CLEAR_AROUND:
        return None
    grey, peak = sky_whiteness(scene)
    if (burnt := grey.ravel() >= BURNT * peak)[near].any():
        return None
    discs = find_discs(Image.fromarray(scene.pixels), view)
    if not len(discs):
        return None
    disc = camera.model(size).unproject(*discs[0])
    nearness = rays @ disc.astype(np.float32)
    core, glare = (nearness > np.cos(np.radians(each)) for each in (1.5, AUREOLE))
    if not core.any() or burnt[core].mean() < 0.8 or burnt[glare].sum() < 0.9 * burnt.sum():
        return None
    return round(float(separation(disc, sun)), 1)
