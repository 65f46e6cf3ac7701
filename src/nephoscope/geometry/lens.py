"""How a lens spreads the sky over its image."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from nephoscope.geometry.directions import Numbers

Projection = Literal["equidistant", "equisolid", "stereographic", "orthographic", "rectilinear"]


class Curve(NamedTuple):
    #: Distance from the image's centre, in focal lengths, by angle from the axis in radians.
    radius_at: Callable[[Numbers], Numbers]
    #: No lens of the kind sees further from its axis, in degrees.
    reach: float


CURVES: dict[Projection, Curve] = {
    "equidistant": Curve(lambda angle: angle, 140),
    "equisolid": Curve(lambda angle: 2 * np.sin(angle / 2), 140),
    "stereographic": Curve(lambda angle: 2 * np.tan(angle / 2), 140),
    "orthographic": Curve(np.sin, 90),
    "rectilinear": Curve(np.tan, 80),
}
