"""Directions as angles in degrees, and as unit vectors of (east, north, up)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]
Indices = NDArray[np.intp]
#: Shaped (..., 3).
Vectors = NDArray[np.float64]

ZENITH: Vectors = np.array([0.0, 0.0, 1.0])


def unit_vectors(azimuth: ArrayLike, elevation: ArrayLike) -> Vectors:
    """`azimuth` runs from north through east, and `elevation` up from the horizon, in degrees."""
    around, up = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    return np.stack([np.sin(around) * np.cos(up), np.cos(around) * np.cos(up), np.sin(up)], -1)


def angles(vectors: Vectors) -> tuple[Numbers, Numbers]:
    """Azimuth, from 0 to 360, and elevation, in degrees."""
    east, north, up = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    azimuth = np.degrees(np.arctan2(east, north)) % 360
    return azimuth % 360, np.degrees(np.arctan2(up, np.hypot(east, north)))


def separation(one: Vectors, other: Vectors) -> Numbers:
    """The angle between unit vectors, in degrees."""
    chord = np.linalg.norm(one - other, axis=-1)
    return np.asarray(np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1))))


def rotation(axis: int, degrees: float) -> Numbers:
    """The matrix that turns vectors anticlockwise about the axis 0, 1 or 2."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = cos
    matrix[second, first], matrix[first, second] = sin, -sin
    return matrix


def refracted(vectors: Vectors) -> Vectors:
    """Where the air makes things appear: Saemundsson's formula (1986), for sea level and 10 C."""
    azimuth, elevation = angles(vectors)
    low = np.maximum(elevation, -1)  # the formula fails further down, where nothing is seen
    lift = 1.02 / 60 / np.tan(np.radians(low + 10.3 / (low + 5.11)))
    return unit_vectors(azimuth, elevation + np.maximum(lift, 0))
