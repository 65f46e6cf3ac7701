"""Whether a frame shows the real stars, which no profile or clock is needed to tell."""

import numpy as np

from nephoscope.products.points import STAR_SIDE, find_points, star_picture
from nephoscope.products.scene import Scene
from nephoscope.products.stars import star_field
from nephoscope.sky.cover import CLEAR, NO_SKY

#: Naming stars takes tens of milliseconds, so the network's small picture must show this many
#: points first. Most of `lenghusky8`'s clear nights do.
FEWEST_POINTS = 7
#: Of 255. In a brighter sky, the network has more than points of light to judge by.
DIM = 32


def shows_stars(scene: Scene, thorough: bool = False) -> bool:
    """True only if the catalogue's stars are recognised: hot pixels and dust don't count."""
    if scene.draw_mask is None or len(find_points(scene.pixels[..., 1])) < FEWEST_POINTS:
        return False
    field = star_field(star_picture(scene.picture(STAR_SIDE)), scene.draw_mask)
    return field.solve(thorough=thorough) is not None


def points_in_clear_sky(scene: Scene) -> int:
    """In the network's small picture. Cloudlets and lamps make points too, but not there."""
    if scene.mask is None or not (clear := scene.mask == CLEAR).any():
        return 0
    return len(find_points(scene.pixels[..., 1], clear))


def has_false_stars(scene: Scene) -> bool:
    """Whether a dim sky reads as clear for its hot pixels, which lie around it and in it alike."""
    middle = slice(len(scene.pixels) // 4, -len(scene.pixels) // 4, 8)
    if scene.mask is None or scene.pixels[middle, middle, 1].mean() > DIM:
        return False
    sky = scene.mask != NO_SKY
    if np.count_nonzero(scene.mask == CLEAR) < 0.5 * np.count_nonzero(sky):
        return False
    columns, rows = find_points(scene.pixels[..., 1]).places.astype(int).T
    inside = np.count_nonzero(sky[rows, columns])
    outside = len(rows) - inside
    # Lamps and captions put far more points outside, and stars far more inside.
    even = 2 * FEWEST_POINTS <= outside <= 2 * inside <= 8 * outside
    return bool(even) and not shows_stars(scene, thorough=True)
