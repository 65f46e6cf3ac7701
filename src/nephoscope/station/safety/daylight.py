"""The day's proof of clear sky. Only a sunlit sky lets the mask be trusted without stars."""

from datetime import UTC, datetime

import numpy as np

from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import solar_zenith_angle
from nephoscope.products.discs import BURNT, whiteness
from nephoscope.products.scene import Scene
from nephoscope.sky.cover import CLEAR

#: Degrees. With the sun lower, overcast is as blue as clear sky.
LOWEST_SUN = 3
#: Seconds. All-sky cameras take under the first in sunshine, and over the second only after sunset.
DAY_EXPOSURE, DUSK_EXPOSURE = 0.005, 0.1
#: The model's log odds of day, either way, that count as sure. No night of LenghuSky-8 with the
#: sun 3 degrees down reaches it, moonlit and blue or not.
SURE = 2
#: Grey levels under which a sky's colour says nothing: a few levels of noise then span `BLUE`.
DARK = 45
#: Blue over red. Grey overcast stays under it on the cameras tried.
BLUE = 1.15
#: Under this share of the sky, the clear part is too small to judge by its colour.
_SOME = 0.05


def sun_elevation(site: Site, wall: float) -> float:
    """Degrees, at `wall` seconds since 1970."""
    return 90 - solar_zenith_angle(datetime.fromtimestamp(wall, UTC), site.latitude, site.longitude)


def doubt_of_day(scene: Scene, daylight: bool | None, wall: float, gap: bool = False) -> str | None:
    """Why a frame taken at `wall` may not show a sunlit sky; None if it surely does.

    `daylight` is its row's. Any one witness against the day is enough, and the picture itself
    must bear it out. With `gap`, the smallest clear part may open the roof, and so must be proven.
    """
    assert scene.mask is not None
    exposure = scene.frame.exposure
    sun = sun_elevation(scene.site, wall) if scene.site else None
    odds = float(scene.logits["daylight"][0]) if "daylight" in scene.logits else 0
    if sun is not None and sun < LOWEST_SUN:
        return "the sun is down" if sun < 0 else "the sun is too low to light the sky"
    if exposure and exposure > DUSK_EXPOSURE:
        return f"an exposure of {exposure:.3g} s is too long for daylight"
    sky, clear = scene.pixels[scene.mask > 0], scene.pixels[scene.mask == CLEAR]
    cloudy = len(clear) < (1 if gap else _SOME * len(sky))
    red, green, blue = np.median(sky if cloudy else clear, 0)
    if max(green, blue) < DARK:
        return "the frame is too dark for daylight"
    if daylight is False or odds < -SURE:
        return "the picture looks like a night's"
    witnessed = sun is not None or (exposure or 1) <= DAY_EXPOSURE
    # In grey, nothing tells the sun from the moon.
    # JPEG alone leaves a level or two between the channels.
    coloured = np.ptp(sky, axis=1).mean() > 2
    if not (witnessed or (daylight and coloured and odds > SURE)):
        return "the picture alone doesn't prove that it is day (a profile with the site would)"
    if cloudy or blue > max(BLUE * red, green) or _shows_sun(scene):
        return None
    return "the sky is not blue, and the sun doesn't show"


def _shows_sun(scene: Scene) -> bool:
    """A small spot that is burnt out, in a sky that is not."""
    assert scene.mask is not None
    from scipy import ndimage

    grey = whiteness(scene.pixels)
    top = int(grey.max())
    # Models leave the disc itself out of the sky.
    burnt = (grey >= BURNT * top) & ndimage.binary_fill_holes(scene.mask > 0)
    spots = np.bincount(ndimage.label(burnt)[0].ravel())[1:]
    share = spots.max(initial=0) / np.count_nonzero(scene.mask)
    # Some cameras clip far below white. So does the brightest part of an overcast.
    contrast = 1.3 if top >= BURNT * 255 else 2
    # On a fisheye, a spot of these shares of the sky is from 3 to 57 degrees across.
    return bool(top > contrast * np.median(grey[scene.mask > 0]) and 0.0003 < share < 0.1)
