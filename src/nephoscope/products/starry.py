"""Whether a frame shows the real stars, which no profile or clock is needed to tell."""

from nephoscope.products.points import STAR_SIDE, find_points, star_picture
from nephoscope.products.scene import Scene
from nephoscope.products.stars import star_field

#: Naming stars takes tens of milliseconds, so the network's small picture must show this many
#: points first. Most clear nights do, and few days.
FEWEST_POINTS = 7


def shows_stars(scene: Scene) -> bool:
    """True only if the catalogue's stars are recognised: hot pixels and dust don't count."""
    if scene.draw_mask is None or len(find_points(scene.pixels[..., 1])) < FEWEST_POINTS:
        return False
    field = star_field(star_picture(scene.picture(STAR_SIDE)), scene.draw_mask)
    return field.solve(thorough=False) is not None
