"""The sky as a map of one flat cloud layer, where a steady wind is a plain shift.

Distances are in cloud heights, so that the height itself need not be known. A map has north at
the top, east on the right and the camera under its middle.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nephoscope.geometry.circle import Region
from nephoscope.geometry.directions import Indices, Numbers, Vectors
from nephoscope.profiles.camera import Camera

Field = NDArray[np.float32]

#: A map reaches four heights to each side, which is 14 degrees above the horizon. Further out,
#: clouds are seen from the side and hide each other.
CELLS, CELL = 128, 1 / 16


def cell_places(cells: int = CELLS, cell: float = CELL) -> Numbers:
    """(cells, cells, 2): the middle of each cell, east and north of the camera."""
    steps = (np.arange(cells) - (cells - 1) / 2) * cell
    return np.stack(np.meshgrid(steps, -steps), -1)


def rays_through(places: Numbers) -> Vectors:
    """The directions in which places on the layer, shaped (..., 2), are seen."""
    rays = np.concatenate([places, np.ones_like(places[..., :1])], -1)
    return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True))


def place_of(direction: Vectors) -> Numbers:
    """Where a line of sight meets the layer. One at the horizon meets it far off the map."""
    return np.asarray(direction[..., :2] / np.maximum(direction[..., 2:], 0.01))


RAYS = rays_through(cell_places()).astype(np.float32)
#: Each cell's solid angle, relative to the one overhead.
SOLID_ANGLES = RAYS[..., 2] ** 3
_EAST, _NORTH, _UP = np.moveaxis(RAYS, -1, 0).copy()


def nearness(direction: Vectors) -> Field:
    """The cosine of each cell's angle from `direction`."""
    east, north, up = direction.tolist()
    return np.asarray(_EAST * east + _NORTH * north + _UP * up)


@lru_cache(4)
def _projection(camera: Camera, size: tuple[int, int]) -> tuple[Any, Indices, Region]:
    """A matrix that averages pixels, each cell's row in it, and the cells not wholly in view."""
    from scipy.sparse import csr_array

    # Sixteen samples a cell: overhead, a cell spans several pixels.
    fine = rays_through(cell_places(4 * CELLS, CELL / 4))
    x, y = np.nan_to_num(camera.model(size).project(fine), nan=-1).reshape(-1, 2).T
    columns, rows = x.clip(0, size[0] - 1).astype(int), y.clip(0, size[1] - 1).astype(int)
    shown = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1]) & camera.view(size)[rows, columns]
    cells = np.arange(CELLS**2).reshape(CELLS, CELLS).repeat(4, 0).repeat(4, 1).ravel()
    whole = shown.reshape(CELLS, 4, CELLS, 4).all((1, 3))
    places = np.array([cells, rows * size[0] + columns], np.int32)[:, whole.ravel()[cells]]
    shares = np.full(places.shape[1], 1 / 16, np.float32)
    matrix = csr_array((shares, tuple(places)), (CELLS**2, size[0] * size[1]))
    # With rows of one length together, a processor foresees their ends and is twice as fast.
    order = np.diff(matrix.indptr).argsort(kind="stable")
    return matrix[order], order.argsort().reshape(CELLS, CELLS), ~whole


def to_layer(values: ArrayLike, camera: Camera, unseen: float = np.nan) -> Field:
    """Map a frame, or one of its channels or masks, on to the cloud layer.

    Args:
        values: (height, width) or (height, width, channels), of the camera's shape at any size.
        camera: It must be oriented.
        unseen: What the map holds where the camera sees no sky.

    Returns:
        (128, 128), or that by channels: the mean of `values` in each cell. A cell's side is 1/16
        of the cloud's height. North is at the top and east on the right.

    Examples:
        >>> field = to_layer(sky.mask == 2, camera)
    """
    pixels = np.asarray(values, np.float32)
    camera.check_fits((pixels.shape[1], pixels.shape[0]))
    return stretched_to_layer(pixels, camera, unseen)


def stretched_to_layer(values: ArrayLike, camera: Camera, unseen: float = np.nan) -> Field:
    """As `to_layer`, for a frame stretched to any shape, as a network takes it."""
    pixels = np.asarray(values, np.float32)
    height, width = pixels.shape[:2]
    matrix, rows, hidden = _projection(camera, (width, height))
    field: Field = (matrix @ pixels.reshape(height * width, *pixels.shape[2:])).take(rows, 0)
    if unseen:  # the matrix leaves them 0
        field[hidden] = unseen
    return field
