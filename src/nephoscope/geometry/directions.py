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
    around, up = np.radians(azimuth), np.radians(elevation)
    level, vectors = np.cos(up), np.empty((*np.broadcast(around, up).shape, 3))
    vectors[..., 0], vectors[..., 1] = np.sin(around) * level, np.cos(around) * level
    vectors[..., 2] = np.sin(up)
    return vectors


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
    elevation = np.arcsin(np.clip(vectors[..., 2], -1, 1))
    low = np.maximum(np.degrees(elevation), -1)  # the formula fails lower, where nothing is seen
    lift = np.maximum(1.02 / 60 / np.tan(np.radians(low + 10.3 / (low + 5.11))), 0)
    seen = elevation + np.radians(lift)
    level = np.maximum(np.hypot(vectors[..., 0], vectors[..., 1]), 1e-12)
    result: Vectors = vectors * (np.cos(seen) / level)[..., None]
    result[..., 2] = np.sin(seen)
    return result
