"""The stars in a frame: which they are, and how many of those expected are there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np
from PIL import Image

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.celestial import horizon_matrix
from nephoscope.geometry.circle import Region, fit_circle
from nephoscope.geometry.directions import ZENITH, Indices, Numbers, Vectors, separation
from nephoscope.geometry.moon import moon_direction
from nephoscope.geometry.plate_solving import Solution, solve_plate
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.products.once import once_a_scene
from nephoscope.products.points import (
    STAR_SIDE,
    TILE,
    Points,
    Values,
    find_points,
    peaks_in_tiles,
    star_picture,
)
from nephoscope.products.scene import DIGITS, Scene
from nephoscope.sky.cover import CLEAR, NO_SKY, Pixels, cloud_cover

#: These thresholds were set on the night cameras of `benchmarks/orientation.py`.
#: So many stars are expected, about those to magnitude 3.3: cameras show them even by moonlight.
#: Under MIN_ELEVATION degrees, haze dims them on clear nights too.
BRIGHT_STARS, MIN_ELEVATION, MIN_EXPECTED = 60, 20, 10
#: In degrees: the sun's highest elevation for stars, how far from its place a star may be, and
#: how far around a full moon none is expected.
DARK_SUN, IN_PLACE, MOON_GLARE = -9, 0.4, 20
#: Enough of the catalogue to leave BRIGHT_STARS in a view of a seventh of the sky.
_CANDIDATES = 900
#: With a catalogue to judge by, a peak of this many deviations of the noise may be a star.
SIGNIFICANT = 3.5
#: The least significance and height of a star in clear sky, and in cloud: one that barely shows
#: through cloud is no use to an observer.
IN_CLEAR, IN_CLOUD = (SIGNIFICANT, 1.5), (2 * SIGNIFICANT, 7)
#: The rows or columns of a tile that a star may be in, and those 7 pixels to either side.
_BEFORE, _MIDDLE, _AFTER = (slice(TILE // 2 + by - 4, TILE // 2 + by + 4) for by in (-7, 0, 7))
#: Parts of a tile that tell how often a peak is there by chance.
_ASIDE = (_BEFORE, _MIDDLE), (_AFTER, _MIDDLE), (_MIDDLE, _BEFORE), (_MIDDLE, _AFTER)
#: Of 255. Over a ground this bright, a star has no room left to stand out.
_WHITE = 225
#: A point with less `spread` than this may be a hot pixel, and one with more, dust.
_HOT, _DUST = 0.25, 0.7
#: Solving pairs the 600 brightest, and some orders drop over half.
_KEPT_POINTS = 1500
#: Stars are sought afresh when under this share of those that the gaps should show are in place,
#: under less cover than this.
_FEW_STARS, _SOME_GAPS = 0.6, 0.6
#: In place of those, for a profile too rough to put each star in its place. Either way, no more
#: than a tenth of the stars are then lost to it.
_MOST_STARS, _ANY_GAPS = 0.9, 0.9
#: The accuracy in degrees of a profile that states none: about what a sun's track gives.
_ROUGH = 1


@dataclass(frozen=True)
class StarField:
    """A frame's points of light, in a picture of `size`."""

    size: tuple[int, int]
    points: Points
    #: Whether the model sees sky at each.
    in_sky: Region
    #: The model's sky, at a quarter of `size`.
    sky: Region
    #: A fisheye that would put the model's sky where it is.
    guess: CameraModel

    def _attempts(self, lens: CameraModel | None) -> Iterator[tuple[Numbers, CameraModel]]:
        points, wide = self.points, self.points.spread > _HOT
        sky, sharp = points[self.in_sky], points[self.in_sky & (points.spread < _DUST)]
        # Whatever else is in the frame, one of these orders puts the stars first.
        orders = (
            sky[np.argsort(-sky.height * sky.flux.clip(0))],
            sharp[np.argsort(-sharp.significance)],
            points[self.in_sky & wide],
            points[wide],
        )
        for guess in [lens] if lens else self._guesses():
            for each in orders:
                yield each.places, guess

    def _guesses(self) -> Iterator[CameraModel]:
        yield self.guess
        # In a frame cropped to one side, only the rim's curve tells where the centre is.
        if rim := fit_circle(self.sky):
            x, y, radius = (4 * each for each in rim)
            yield CameraModel(x=x, y=y, focal_length=radius / np.radians(85))
        yield from map(self._cropped, (1.25, 2.4))

    def _cropped(self, zoom: float) -> CameraModel:
        width, height = self.size
        return CameraModel(x=width / 2, y=height / 2, focal_length=zoom * max(self.size) / np.pi)

    def solve(
        self, lens: CameraModel | None = None, thorough: bool = True
    ) -> tuple[Solution, Numbers] | None:
        """The solution and the places that it indexes. `lens`, if known, is at this size."""
        for places, guess in islice(self._attempts(lens), None if thorough else 2):
            if solution := solve_plate(places, guess, thorough):
                return solution, places
        return None


def star_field(grey: Image.Image, draw_mask: Callable[[tuple[int, int]], Pixels]) -> StarField:
    """`grey` is as `star_picture` gives it."""
    sky = draw_mask(grey.size) != NO_SKY
    if sky.mean() < 0.05:  # a model can take a very dark sky for none
        sky = np.ones_like(sky)
    points = find_points(grey, significance=SIGNIFICANT)[:_KEPT_POINTS]
    columns, rows = points.places.astype(int).T
    y, x = (4 * float(each.mean()) for each in np.nonzero(sky[::4, ::4]))
    # Trees and the rim leave about 80 degrees of sky around the zenith.
    guess = CameraModel(x=x, y=y, focal_length=np.sqrt(sky.sum() / np.pi) / np.radians(80))
    return StarField(grey.size, points, sky[rows, columns], sky[::4, ::4].copy(), guess)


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
    # Twigs and wires reach past any mask's edge.
    margin = max(1, len(view) // 100)
    down, across = 2 * margin * np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[..., None]
    padded = np.zeros(np.add(view.shape, 2 * margin), bool)
    padded[margin:-margin, margin:-margin] = view
    open_sky = padded[rows + down, columns + across]
    return np.asarray(high[inside][open_sky.all(0)][:BRIGHT_STARS])


def is_dark(time: datetime, site: Site) -> bool:
    """Whether the sun is low enough for the bright stars to show."""
    return bool(sun_direction(time, site)[2] < np.sin(np.radians(DARK_SUN)))


def leeway(model: CameraModel) -> float:
    """By how many degrees the sky may be out of place, though the camera was never turned."""
    return max(IN_PLACE, 3 * (model.accuracy or _ROUGH))


def too_few_stars(share: float, cover: float) -> bool:
    """Whether the gaps in `cover` should show far more than this `share` of the stars."""
    return cover < _SOME_GAPS and share < _FEW_STARS * (1 - cover)


@once_a_scene
def pointing_now(scene: Scene) -> tuple[CameraModel, float] | None:
    """The model that the frame's own stars give, and its degrees from the profile's.

    It is at the profile's frame size. Within a pixel and a half, the degrees are 0.
    """
    camera, site, time, draw_mask = scene.camera, scene.site, scene.midtime, scene.draw_mask
    if not (camera and site and time and draw_mask):
        return None
    field = star_field(star_picture(scene.picture(STAR_SIDE)), draw_mask)
    stated = camera.model(field.size)
    if not (found := field.solve(stated, thorough=False)):
        return None
    solution, places = found
    stars = catalogue().seen_from(time, site)[solution.pairs.stars]
    off = float(np.nanmedian(separation(stated.unproject(*places[solution.pairs.points].T), stars)))
    model = solution.model.pointed(solution.model.attitude() @ horizon_matrix(time, site).T)
    across, down = np.divide(camera.profile.frame_size or field.size, field.size).tolist()
    return model.resized(across, down), off if off > np.degrees(1.5 / model.focal_length) else 0


def stars_seen(scene: Scene) -> float | None:
    """Of the bright stars that an oriented camera should show now, the share in their places.

    None by day, and where too few can be expected. Hot pixels and noise are allowed for.
    """
    camera, site, time = scene.camera, scene.site, scene.midtime
    if not (camera and camera.oriented and site and time and is_dark(time, site)):
        return None
    share, allowed = _share_seen(scene, camera.model()), leeway(camera.model())
    if share is None or allowed <= IN_PLACE or scene.mask is None:
        return share
    # A rough profile misses some stars or all, so the frame's own stars mend it.
    cover = cloud_cover(scene.mask) or 0
    misses_some = cover < _ANY_GAPS and share < _MOST_STARS * (1 - cover)
    found = pointing_now(scene) if misses_some else None
    if found and found[1] <= allowed:
        return max(share, _share_seen(scene, found[0]) or 0)
    return share


def _share_seen(scene: Scene, model: CameraModel) -> float | None:
    """`model` is at the profile's frame size."""
    camera, site, time = scene.camera, scene.site, scene.midtime
    assert camera and site and time
    image = scene.picture(STAR_SIDE)
    shrink = max(1, min(image.size) // STAR_SIDE)
    model, stars = camera.resized(model, image.size), catalogue().seen_from(time, site, _CANDIDATES)
    moon, lit = moon_direction(time, site)
    if moon[2] > 0:
        stars[stars @ moon > np.cos(np.radians(MOON_GLARE * lit))] = -ZENITH
    view = camera.view((scene.card.size,) * 2)
    expected = bright_stars(stars, model, ZENITH, view, image.size)
    places = model.project(stars[expected])
    tiles, centres = _tiles_at(image, places, shrink)
    # Nothing shows in a burnt-out Milky Way, or in a lit cloud: the mask tells which it is.
    clear = _in_clear_sky(scene, places / image.size)
    judged = ((tiles[:, _MIDDLE, _MIDDLE] < _WHITE).mean((1, 2)) > 0.5) | ~clear
    if judged.sum() < MIN_EXPECTED:
        return None
    standing = peaks_in_tiles(tiles[judged], *np.where(clear[judged, None], IN_CLEAR, IN_CLOUD).T)
    tolerance = np.clip(np.radians(IN_PLACE) * model.focal_length / shrink, 1.5, 3.5)
    steps, (x, y) = np.arange(TILE)[_MIDDLE] + 0.5, centres[judged].T[..., None, None]
    near = (steps - x) ** 2 + (steps[:, None] - y) ** 2 <= tolerance**2
    found, *aside = (
        float((standing[:, down, across] & near).any((1, 2)).mean())
        for down, across in ((_MIDDLE, _MIDDLE), *_ASIDE)
    )
    chance = min(sum(aside) / len(aside), 0.99)
    return round(max((found - chance) / (1 - chance), 0), DIGITS)


def _in_clear_sky(scene: Scene, shares: Numbers) -> Region:
    """`shares` are places as fractions of the frame's width and height."""
    if scene.mask is None:
        return np.ones(len(shares), bool)
    columns, rows = (shares * len(scene.mask)).astype(int).T
    return np.asarray(scene.mask[rows, columns] == CLEAR)


def _tiles_at(image: Image.Image, places: Numbers, shrink: int) -> tuple[Values, Numbers]:
    """A grey tile around each place, reduced by `shrink`, and where in it the place is."""
    side = shrink * TILE
    corners = np.rint(places - side / 2).astype(int)
    strip = Image.new(image.mode, (side, side * max(len(places), 1)))
    image.load()
    # Through Pillow's core: for so small a tile, its checks take five times as long as the copy.
    crop, paste = image.im.crop, strip.im.paste
    for index, (left, top) in enumerate(corners.tolist()):
        paste(
            crop((left, top, left + side, top + side)), (0, index * side, side, (index + 1) * side)
        )
    tiles = np.asarray(strip.convert("L").reduce(shrink), np.float32).reshape(-1, TILE, TILE)
    return tiles[: len(places)], (places - corners) / shrink
