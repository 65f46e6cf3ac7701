"""Noticing, under any cover, that the sun shines away from its place.

Among clouds one frame is too little to call a camera turned, but enough not to call the sun hidden.
The thresholds were set on the day cameras of `benchmarks/orientation.py`.
"""

from math import cos, radians, sin

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from nephoscope.geometry.circle import Region
from nephoscope.geometry.directions import Vectors, separation
from nephoscope.products.discs import BURNT
from nephoscope.products.scene import Scene
from nephoscope.products.sun import CORE, DIMMEST_CLIP, FAR, apparent_sun, sky_whiteness

#: Degrees: well beyond the error of any profile that `camera` writes.
MISPLACED = 8
#: The sun's glare has a radius within these degrees. The moon and glints are smaller.
_NARROWEST, _WIDEST = 1.5, 15
#: Lamps, and the bright gap under a deck of cloud, are fewer degrees up than this.
_LOWEST = 12
#: The usual sky has at most this share of the sun's level: if that is white, and if it is not, when
#: it may be only the brightest part of an overcast.
_UNDER_WHITE, _UNDER_GREY = 0.65, 0.4
#: A disc is burnt out in this share of its area.
_FILLED = 0.85
#: The sun holds this share of all that is burnt, within so many of its radii. Around a hidden sun,
#: the widest lit cloud holds less.
_MOST, _FRINGE = 0.85, 1.7
#: Under less cover than this, sunlit clouds burn out within FAR of the sun, hidden or not.
_BROKEN = 0.85

_Rays = NDArray[np.float32]


def stray_sun_words(degrees: float) -> str:
    """For a detail."""
    return (
        f"the sun seems to shine {degrees:.0f} degrees from its place: "
        "the camera has been turned, or its clock is wrong"
    )


def stray_sun(scene: Scene, cover: float) -> float | None:
    """By how many degrees a disc like the sun's misses the sun's place, if that is dim."""
    sun, camera = apparent_sun(scene), scene.camera
    if sun is None or sun[2] < 0 or camera is None:
        return None
    grey, peak = sky_whiteness(scene)
    size = len(grey), len(grey)
    view, burnt = camera.view(size), grey >= BURNT * peak
    usual = peak * (_UNDER_WHITE if peak >= BURNT * 255 else _UNDER_GREY)
    if peak < DIMMEST_CLIP or np.mean(grey[view] <= usual) < 0.5:
        return None
    rays = camera.rays(size)
    lit = rays[burnt]
    if _within(lit, sun, CORE).any():
        return None
    middle = _densest(burnt, rays, blur=camera.model(size).focal_length * radians(CORE))
    if middle[2] < sin(radians(_LOWEST)) or (apart := float(separation(middle, sun))) < MISPLACED:
        return None
    rays = rays.reshape(-1, 3)
    # Beside a tree or a roof that hides the sun, its glare is all that shows.
    if not view.ravel()[_within(rays, sun, CORE)].any():
        return None
    near = _within(rays, middle, _WIDEST)
    if not (radius := _radius(rays[near], burnt.ravel()[near], middle)):
        return None
    among_lit_clouds = cover < _BROKEN and radius >= CORE and not _within(lit, sun, FAR).any()
    reach = FAR if among_lit_clouds else _FRINGE * radius
    return apart if _within(lit, middle, reach).mean() >= _MOST else None


def _within(rays: _Rays, middle: Vectors, degrees: float) -> Region:
    return np.asarray(rays @ middle.astype(np.float32) > cos(radians(degrees)))


def _densest(burnt: Region, rays: _Rays, blur: float) -> Vectors:
    """The middle of the widest burnt patch. `find_discs` is too slow for every cloudy frame."""
    share = np.asarray(Image.fromarray(burnt).convert("L").filter(ImageFilter.GaussianBlur(blur)))
    top = rays[share >= 0.9 * share.max()]
    first = rays[np.unravel_index(share.argmax(), share.shape)]
    middle = top[_within(top, first, _WIDEST)].sum(0)
    return np.asarray(middle / (np.linalg.norm(middle) or 1))


def _radius(rays: _Rays, burnt: Region, middle: Vectors) -> float | None:
    """In degrees, of the widest burnt-out disc around `middle`, if it is wide enough."""
    order = np.argsort(-(rays @ middle))
    filled = np.flatnonzero(np.cumsum(burnt[order]) >= _FILLED * np.arange(1, len(order) + 1))
    radius = float(separation(rays[order[filled[-1]]], middle)) if len(filled) else 0
    return radius if radius >= _NARROWEST and filled[-1] < len(order) - 1 else None
