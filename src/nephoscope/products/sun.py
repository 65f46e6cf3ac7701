"""Where the sun is, and whether it shines."""

from math import cos, radians

import numpy as np

from nephoscope.geometry.directions import Vectors, angles, refracted
from nephoscope.geometry.sun import sun_direction
from nephoscope.products.discs import BURNT, CONTRAST, whiteness
from nephoscope.products.once import once_a_scene
from nephoscope.products.scene import Findings, Scene
from nephoscope.sky.cover import CLEAR, CLOUD, Pixels

#: Degrees from the sun. Shining, even through thin cloud, it burns out most of the core, which is
#: also wide enough for a profile's error. The aureole is the sky around it.
CORE, AUREOLE, FAR = 2.5, 12, 30
#: With less of the core in view than this, it is behind the horizon mask. Neither the mask's edge
#: nor the sun's place is sure to a degree.
_IN_VIEW = 0.15
#: No sensor clips under this grey level. The lowest that we have seen is 160.
DIMMEST_CLIP = 100


@once_a_scene
def sky_whiteness(scene: Scene) -> tuple[Pixels, int]:
    """The `whiteness` of the network's picture, 0 outside the camera's view, and its peak."""
    assert scene.camera is not None
    grey = whiteness(scene.pixels) * scene.camera.view((len(scene.pixels),) * 2)
    return grey, int(grey.max())


@once_a_scene
def apparent_sun(scene: Scene) -> Vectors | None:
    """As (east, north, up), if the site and the time are known."""
    return (
        refracted(sun_direction(scene.time, site)) if (site := scene.site) and scene.time else None
    )


def locate_sun(scene: Scene) -> Findings:
    """Its zenith angle and azimuth, without refraction."""
    if not ((site := scene.site) and scene.time):
        return {}
    azimuth, elevation = map(float, angles(sun_direction(scene.time, site)))
    return {
        "solar_zenith_angle": round(90 - elevation, 2),
        "solar_azimuth_angle": round(azimuth, 2),
    }


def place_sun(scene: Scene) -> Findings:
    """Its pixel in an oriented camera's frame while it is up, and whether it shines."""
    sun = apparent_sun(scene)
    if sun is None or sun[2] < 0 or scene.camera is None:
        return {}
    x, y = scene.camera.model(scene.frame.size).project(sun).tolist()
    if not np.isfinite(x):
        return {}
    return {"sun_x": round(x, 1), "sun_y": round(y, 1), "sun_visible": sun_shines(scene, sun)}


def sun_shines(scene: Scene, sun: Vectors) -> bool | None:
    """From the burnt-out pixels at its place, which a cloud mask can't tell: thin cloud is cloud.

    None if that place is hidden or outside the frame, and where the frame can't tell.
    """
    assert scene.camera is not None
    side = len(scene.pixels)
    x, y = scene.camera.model((side, side)).project(sun)
    view = scene.camera.view((side, side))
    if not (0 <= x < side and 0 <= y < side):
        return None
    nearness = scene.camera.rays((side, side)).reshape(-1, 3) @ sun.astype(np.float32)
    near = np.flatnonzero(nearness >= cos(radians(FAR)))
    nearness, seen = nearness[near], view.ravel()[near]
    core, aureole = (
        nearness >= min(cos(radians(each)), nearness.max(initial=0)) for each in (CORE, AUREOLE)
    )
    if not core.any() or seen[core].mean() < _IN_VIEW:
        return None
    whole, peak = sky_whiteness(scene)
    grey, core = whole.ravel()[near[seen]], core[seen]
    burnt = (grey >= BURNT * peak) & (peak >= DIMMEST_CLIP)
    around = scene.mask.ravel()[near[aureole]] if scene.mask is not None else np.zeros(0)
    clear_around = np.count_nonzero(around == CLEAR) > 4 * np.count_nonzero(around == CLOUD)
    if burnt[core].mean() < 0.5:
        # In clear sky it must shine: so a short exposure keeps it small, or something shades it.
        return (True if burnt[core].any() else None) if clear_around else False
    if clear_around or np.mean(grey <= peak / CONTRAST) >= 0.15:
        return True
    # As bright all around: an even overcast, or a frame too overexposed to tell.
    return False if peak < BURNT * 255 else None
