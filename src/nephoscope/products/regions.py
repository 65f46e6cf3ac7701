"""Cloud cover in a part of the sky."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache, partial

import numpy as np

from nephoscope.geometry.directions import Indices
from nephoscope.geometry.site import Site
from nephoscope.products.scene import DIGITS, Scene
from nephoscope.profiles.camera import Camera
from nephoscope.profiles.profile import MAX_REGIONS, Target
from nephoscope.sky.cover import NO_SKY, Pixels, cloud_cover

#: With less of a region's sky in view than this, the rest could hold any cover.
MIN_IN_VIEW = 1 / 3


@lru_cache(4)
def _pixel_angle(camera: Camera, size: tuple[int, int]) -> float:
    """In radians, the usual one."""
    weights = camera.weights(size)
    assert weights is not None
    return float(np.sqrt(np.median(weights[weights > 0])))


def _pixels_within(
    camera: Camera, size: tuple[int, int], centre: tuple[float, ...], radius: float
) -> Indices:
    return np.flatnonzero(
        camera.rays(size).reshape(-1, 3) @ np.array(centre, np.float32)
        >= np.float32(np.cos(radius))
    )


# A fixed region's are the same in every frame. One that moves would only push them out.
_fixed_pixels_within = lru_cache(MAX_REGIONS)(_pixels_within)


def cover_in(
    mask: Pixels, camera: Camera, time: datetime | None, site: Site | None, target: Target
) -> float | None:
    """Cover from 0 to 1, by solid angle. `mask` may have any size.

    None if the target's centre is below the horizon, or too little of it is seen.
    """
    size = mask.shape[1], mask.shape[0]
    centre, weights = target.centre(time, site), camera.weights(size)
    if centre is None or centre[2] < -1e-9 or weights is None:
        return None
    pixel = 1.2 * _pixel_angle(camera, size)  # no smaller, so that it holds one
    radius = max(np.radians(target.radius), pixel)
    within = _fixed_pixels_within if target.ra is None else _pixels_within
    inside = within(camera, size, tuple(centre), radius)
    values, angles = mask.ravel()[inside], weights.ravel()[inside]
    # Of what the frame holds above the horizon, or of a disc that is half set, whichever is more.
    whole = max(angles.sum(), np.pi * (1 - np.cos(radius)))
    if angles[values != NO_SKY].sum() < MIN_IN_VIEW * whole:
        return None
    cover = cloud_cover(values, angles)
    return None if cover is None else round(cover, DIGITS)


def cover_measure(scene: Scene) -> Callable[[Target], float | None] | None:
    """`cover_in` for this scene. It holds on to no picture."""
    if scene.mask is None or scene.camera is None:
        return None
    return partial(cover_in, scene.mask, scene.camera, scene.midtime, scene.site)


def region_covers(scene: Scene) -> dict[str, float | None]:
    """Cover in each of the profile's regions, by name."""
    measure, regions = cover_measure(scene), scene.camera.regions if scene.camera else {}
    return {name: measure(target) if measure else None for name, target in regions.items()}
