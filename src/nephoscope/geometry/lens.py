"""How much sky each pixel of a fisheye sees."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Projection = Literal["equidistant", "equisolid", "stereographic", "orthographic"]
Curve = Callable[[NDArray[np.float64]], NDArray[np.float64]]

#: Distance from the image's centre, in focal lengths, by angle from the axis in radians.
RADIUS_AT: dict[Projection, Curve] = {
    "equidistant": lambda angle: angle,
    "equisolid": lambda angle: 2 * np.sin(angle / 2),
    "stereographic": lambda angle: 2 * np.tan(angle / 2),
    "orthographic": np.sin,
}
_RINGS = 256


def solid_angles(
    distances: NDArray[np.float32], projection: Projection, field_of_view: float
) -> NDArray[np.float32]:
    """Relative solid angle at `distances` from the centre, in radii of the image circle.

    The lens points straight up and spans `field_of_view` degrees. Below the horizon it is 0.
    """
    half = np.radians(np.float64(field_of_view) / 2)
    curve = RADIUS_AT[projection]
    horizon = curve(np.minimum(half, np.pi / 2)) / curve(half)
    fine = np.linspace(0, min(half, np.pi / 2), 16 * _RINGS)
    edges = np.linspace(0, horizon, _RINGS + 1)
    angles = np.interp(edges, curve(fine) / curve(half), fine)
    # Each ring's patch of the sphere over its area in the image.
    density = -np.diff(np.cos(angles)) / np.diff(edges**2)
    weights = np.interp(distances, (edges[1:] + edges[:-1]) / 2, density)
    return np.where(distances <= horizon, weights, 0).astype(np.float32)
