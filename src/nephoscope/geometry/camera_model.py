"""From directions in the sky to pixels, and back."""

from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat

from nephoscope.geometry.directions import ZENITH, Numbers, Vectors, angles, rotation
from nephoscope.geometry.lens import CURVES, Projection
from nephoscope.settings import Settings

#: Between so many angles, a straight line follows any lens to 0.0001 degrees.
_TABLE_STEPS = 4096


class CameraModel(Settings):
    """Pixels count from the top left corner of the upright frame; angles are in degrees.

    A ray at the angle t from the lens's axis, in radians, lands
    `focal_length * projection(t) * (1 + k1 t^2 + k2 t^4 + ...)` pixels from (`x`, `y`).
    """

    #: Where the lens's axis meets the frame.
    x: float
    y: float
    #: In pixels: near the axis, the pixels that a radian spans.
    focal_length: PositiveFloat
    projection: Projection = "equidistant"
    #: k1, k2 and so on.
    distortion: Annotated[tuple[float, ...], Field(max_length=4)] = ()
    #: Where north lies in the frame, clockwise from the top.
    roll: float = 0
    #: How far the axis leans from the zenith, and towards which azimuth.
    tilt: Annotated[float, Field(ge=0, le=180)] = 0
    tilt_azimuth: float = 0
    #: Looking up with north at the top, east is on the left. Seen in a mirror, it is on the right.
    mirror: bool = False
    #: The vertical scale over the horizontal, where pixels are not square.
    stretch: PositiveFloat = 1
    #: About how many degrees its directions may be off, if that was measured.
    accuracy: PositiveFloat | None = None

    def attitude(self) -> Numbers:
        """Turns (east, north, up) into (right, down, along the axis), as `vectors @ matrix.T`."""
        return _attitude(self.roll, self.tilt, self.tilt_azimuth, self.mirror)

    def pointed(self, attitude: Numbers) -> Self:
        """The same lens, with the roll, tilt and mirror of an `attitude` matrix."""
        azimuth, elevation = map(float, angles(attitude[2]))
        pointing = {"tilt": 90 - elevation, "tilt_azimuth": azimuth, "roll": 0}
        unrolled = self.model_copy(update=pointing | {"mirror": bool(np.linalg.det(attitude) < 0)})
        turn = attitude @ unrolled.attitude().T
        roll = float(np.degrees(np.arctan2(turn[1, 0], turn[0, 0]))) % 360
        return unrolled.model_copy(update={"roll": roll})

    def resized(self, across: float, down: float) -> Self:
        """For the frame with its width and height multiplied by these."""
        centre = {"x": self.x * across, "y": self.y * down}
        scales = {
            "focal_length": self.focal_length * across,
            "stretch": self.stretch * down / across,
        }
        return self.model_copy(update=centre | scales)

    def radius_at(self, angle: Numbers) -> Numbers:
        """Pixels from the centre, along a row, for radians from the axis."""
        bend = 1 + sum(k * angle ** (2 * n) for n, k in enumerate(self.distortion, 1))
        return self.focal_length * CURVES[self.projection].radius_at(angle) * bend

    @lru_cache(16)  # noqa: B019  # asked for with every frame
    def _curve(self) -> tuple[Numbers, Numbers]:
        """Angles and their radii, as far out as the radius keeps growing."""
        steps = np.linspace(0, np.radians(CURVES[self.projection].reach), _TABLE_STEPS)
        radii = self.radius_at(steps)
        rising = 1 + np.logical_and.accumulate(np.diff(radii) > 0).sum()
        return steps[:rising], radii[:rising]

    def project(self, vectors: Vectors, bounded: bool = True) -> Numbers:
        """(..., 2): x and y. If `bounded`, NaN where the lens has no place for the direction."""
        right, down, along = np.moveaxis(vectors @ self.attitude().T, -1, 0)
        aside = np.hypot(right, down)
        angle = np.arctan2(aside, along)
        scale = self.radius_at(angle) / np.maximum(aside, 1e-300)
        if bounded:
            scale = np.where(angle <= self._curve()[0][-1], scale, np.nan)
        return np.stack([self.x + scale * right, self.y + self.stretch * scale * down], -1)

    def unproject(self, x: ArrayLike, y: ArrayLike) -> Vectors:
        """Unit vectors of (east, north, up); NaN beyond the lens's reach."""
        right, down = np.broadcast_arrays(
            np.subtract(x, self.x), np.subtract(y, self.y) / self.stretch
        )
        radius, (steps, radii) = np.hypot(right, down), self._curve()
        angle = np.interp(radius, radii, steps, right=np.nan)
        scale = np.sin(angle) / np.maximum(radius, 1e-300)
        rays: Vectors = np.stack([scale * right, scale * down, np.cos(angle)], -1)
        return rays @ self.attitude()

    def solid_angles(self, vectors: Vectors) -> Numbers:
        """The steradians that one pixel sees in each direction; 0 below the horizon."""
        steps, radii = self._curve()
        # Each ring's patch of the sphere over its area in the image.
        density = -2 * np.diff(np.cos(steps)) / np.diff(radii**2) / self.stretch
        angle = np.arccos((vectors @ self.attitude()[2]).clip(-1, 1))
        above = vectors @ ZENITH >= 0
        return np.where(above, np.interp(angle, (steps[1:] + steps[:-1]) / 2, density), 0)


@lru_cache(16)
def _attitude(roll: float, tilt: float, tilt_azimuth: float, mirror: bool) -> Numbers:
    facing, north_up = rotation(2, tilt_azimuth), np.diag([1.0 if mirror else -1.0, -1.0, 1.0])
    matrix = rotation(2, roll) @ north_up @ facing.T @ rotation(0, tilt) @ facing
    matrix.flags.writeable = False
    return matrix
