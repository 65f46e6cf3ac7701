"""Stars elsewhere prove nothing of a region: unlit cloud may lie just there."""

import numpy as np

from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.directions import ZENITH, separation
from nephoscope.geometry.moon import moon_direction
from nephoscope.products.scene import Scene
from nephoscope.products.stars import IN_PLACE, MOON_GLARE, bright_stars
from nephoscope.station.safety.star_motion import Places
from nephoscope.station.safety.stars import STARRY_SHARE, Starfield

#: A region is widened until it holds this many bright stars, which takes about this many degrees.
#: With fewer, one that is missed would close the roof.
FEWEST_STARS, USUAL_REACH = 6, 20
#: Of the whole sky, to magnitude 3.3. Under a full moon, Lowell's camera misses many fainter ones.
_CANDIDATES = 250
#: Steps in pixels from a star's place to others, which tell how often a point is there by chance.
_ASIDE = np.array([(9, 0), (-9, 0), (0, 9), (0, -9)])


def shows_stars(scene: Scene, region: str, field: Starfield, moving: Places) -> bool:
    """Whether half of the region's bright stars are in place, or as many of `moving` are in it.

    The second way serves a profile too rough to put each star in its place.
    """
    from scipy.spatial import KDTree

    camera, site, time = scene.camera, scene.site, scene.midtime
    assert camera
    target, model = camera.regions[region], camera.model(field.size)
    if (centre := target.centre(time, site)) is None or not len(field.places):
        return False
    reach, needed = max(target.radius, USUAL_REACH), STARRY_SHARE * FEWEST_STARS
    if time and site:
        stars, (moon, lit) = (
            catalogue().seen_from(time, site, _CANDIDATES),
            moon_direction(time, site),
        )
        if moon[2] > 0:
            stars = stars[separation(stars, moon) >= MOON_GLARE * lit]
        # The brightest within it come first, and then the nearest.
        stars = stars[np.argsort(separation(stars, centre).clip(target.radius), kind="stable")]
        view = camera.view((scene.card.size,) * 2)
        stars = stars[bright_stars(stars, model, ZENITH, view, field.size)]
        if len(stars) >= FEWEST_STARS:
            away = separation(stars, centre)
            reach = max(target.radius, np.sort(away)[FEWEST_STARS - 1])
            places, points = model.project(stars[away <= reach]), KDTree(field.places)
            tolerance = np.clip(np.radians(IN_PLACE) * model.focal_length, 1.5, 3.5)
            found, chance = (
                (points.query(each)[0] <= tolerance).mean()
                for each in (places, places + _ASIDE[:, None])
            )
            if found - chance >= STARRY_SHARE * (1 - chance) > 0:
                return True
            needed = STARRY_SHARE * len(places)
    return bool((separation(model.unproject(*moving.T), centre) <= reach).sum() >= needed)
