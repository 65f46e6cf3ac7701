"""The stars in a frame: which they are, and how many of those expected are there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np
from PIL import Image

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.circle import Region
from nephoscope.geometry.directions import ZENITH, Indices, Numbers, Vectors, separation
from nephoscope.geometry.moon import moon_direction
from nephoscope.geometry.plate_solving import Solution, solve_plate
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.products.points import STAR_SIDE, TILE, Points, find_points
from nephoscope.products.scene import DIGITS, Scene
from nephoscope.sky.cover import NO_SKY, Pixels

#: So many stars are expected, about those to magnitude 3.3: cameras show them even by moonlight.
#: Under MIN_ELEVATION degrees, haze dims them on clear nights too.
BRIGHT_STARS, MIN_ELEVATION, MIN_EXPECTED = 60, 20, 10
#: In degrees: the sun's highest elevation for stars, how far from its place a star may be, and
#: how far around a full moon none is expected.
DARK_SUN, IN_PLACE, MOON_GLARE = -9, 0.4, 20
_CANDIDATES = 900
#: Pixels from a star's place, within its tile.
_RING = 4, 7
#: A point with less `spread` than this may be a hot pixel.
_HOT = 0.25
_KEPT_POINTS = 1500


@dataclass(frozen=True)
class StarField:
    """A frame's points of light, in a picture of `size`."""

    size: tuple[int, int]
    points: Points
    #: Whether the model sees sky at each.
    in_sky: Region
    #: A fisheye that would put the model's sky where it is.
    guess: CameraModel

    def _attempts(self, lens: CameraModel | None) -> Iterator[tuple[Numbers, CameraModel]]:
        wide = self.points.spread > _HOT
        choices = self.in_sky, self.in_sky & wide, wide
        guesses = [lens] if lens else [self.guess, self._cropped(1.25), self._cropped(2.4)]
        for guess in guesses:
            for number, kept in enumerate(choices):
                if not (number and np.array_equal(kept[:200], choices[number - 1][:200])):
                    yield self.points.places[kept], guess

    def _cropped(self, zoom: float) -> CameraModel:
        width, height = self.size
        return CameraModel(x=width / 2, y=height / 2, focal_length=zoom * max(self.size) / np.pi)

    def solve(
        self, lens: CameraModel | None = None, thorough: bool = True
    ) -> tuple[Solution, Numbers] | None:
        """The solution and the places that it indexes. `lens`, if known, is at this size."""
        for places, guess in islice(self._attempts(lens), None if thorough else 1):
            if solution := solve_plate(places, guess):
                return solution, places
        return None


def star_field(grey: Image.Image, draw_mask: Callable[[tuple[int, int]], Pixels]) -> StarField:
    """`grey` is as `star_picture` gives it."""
    sky = draw_mask(grey.size) != NO_SKY
    if sky.mean() < 0.05:  # a model can take a very dark sky for none
        sky = np.ones_like(sky)
    points = find_points(grey)[:_KEPT_POINTS]
    columns, rows = points.places.astype(int).T
    y, x = (4 * float(each.mean()) for each in np.nonzero(sky[::4, ::4]))
    # Trees and the rim leave about 80 degrees of sky around the zenith.
    guess = CameraModel(x=x, y=y, focal_length=np.sqrt(sky.sum() / np.pi) / np.radians(80))
    return StarField(grey.size, points, sky[rows, columns], guess)


def bright_stars(
    stars: Vectors, model: CameraModel, up: Vectors, view: Region, size: tuple[int, int]
) -> Indices:
    """The brightest of `stars` that are well above the horizon of `up`, and within `view`.

    `model` is for a frame of `size`; `view` may have any size.
    """
    high = np.flatnonzero(stars @ up > np.sin(np.radians(MIN_ELEVATION)))
    places = model.project(stars[high]) / size
    inside = ((places > 0.01) & (places < 0.99)).all(1)
    columns, rows = (places[inside] * view.shape[::-1]).astype(int).T
    return high[inside][view[rows, columns]][:BRIGHT_STARS]


def is_dark(time: datetime, site: Site) -> bool:
    """Whether the sun is low enough for the bright stars to show."""
    return bool(sun_direction(time, site)[2] < np.sin(np.radians(DARK_SUN)))


def stars_seen(scene: Scene) -> float | None:
    """Of the bright stars that an oriented camera should show now, the share in their places.

    None by day, and where too few can be expected. Hot pixels and noise are allowed for.
    """
    camera, site, time = scene.camera, scene.site, scene.midtime
    if not (camera and camera.oriented and site and time and is_dark(time, site)):
        return None
    image = scene.picture(STAR_SIDE)
    shrink = max(1, min(image.size) // STAR_SIDE)
    model, stars = camera.model(image.size), catalogue().seen_from(time, site, _CANDIDATES)
    moon, lit = moon_direction(time, site)
    if moon[2] > 0:
        stars = stars[separation(stars, moon) > MOON_GLARE * lit]
    expected = bright_stars(stars, model, ZENITH, camera.view((scene.card.size,) * 2), image.size)
    if len(expected) < MIN_EXPECTED:
        return None
    places = model.project(stars[expected])
    tolerance = max(np.radians(IN_PLACE) * model.focal_length / shrink, 1.5)
    found = _distances_to_points(image, places, shrink)
    hits = (found < tolerance).any(1).mean()
    # The points in a ring around each place tell how often one is there by chance.
    ring = ((found >= _RING[0]) & (found < _RING[1])).sum(1).mean()
    chance = 1 - np.exp(-ring * tolerance**2 / (_RING[1] ** 2 - _RING[0] ** 2))
    return round(float(np.clip((hits - chance) / (1 - chance), 0, 1)), DIGITS)


def _distances_to_points(image: Image.Image, places: Numbers, shrink: int) -> Numbers:
    """(places, points): in pixels of `image` reduced by `shrink`. Only a tile at each is read."""
    corners = np.rint(places - shrink * TILE / 2).astype(int)
    side = shrink * TILE
    tiles = Image.new(image.mode, (side, side * len(places)))
    for index, (left, top) in enumerate(corners.tolist()):
        tiles.paste(image.crop((left, top, left + side, top + side)), (0, index * side))
    points = find_points(tiles.convert("L").reduce(shrink))
    centres = (places - corners) / shrink + np.arange(len(places))[:, None] * (0, TILE)
    return np.asarray(np.linalg.norm(centres[:, None] - points.places, axis=2))
