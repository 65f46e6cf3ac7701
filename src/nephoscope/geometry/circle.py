"""The image circle of a fisheye lens."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Region = NDArray[np.bool_]


class Circle(NamedTuple):
    """In pixels, from the top left corner of the frame."""

    x: float
    y: float
    radius: float

    def distances(
        self, shape: tuple[int, ...], pitch: tuple[float, float] = (1, 1)
    ) -> NDArray[np.float32]:
        """From the circle's centre to each pixel's, in radii, on a grid spaced by `pitch`."""
        rows, columns = (np.arange(count, dtype=np.float32) + 0.5 for count in shape[:2])
        distance: NDArray[np.float32] = np.hypot(
            columns * pitch[0] - self.x, rows[:, None] * pitch[1] - self.y
        )
        return distance / np.float32(self.radius)


def _outline(region: Region) -> NDArray[np.float64]:
    """The first and last point of each row and column, but for those that the frame cuts."""
    points = []
    for lines, order in ((region, 1), (region.T, -1)):
        used = np.flatnonzero(lines.any(1))
        length = lines.shape[1]
        for along in (lines[used].argmax(1), length - lines[used, ::-1].argmax(1)):
            inside = (along > 0) & (along < length)
            points.append(np.stack([along[inside], used[inside] + 0.5][::order], 1))
    return np.concatenate(points)


def fit_circle(region: Region) -> Circle | None:
    """The circle that most of the region's outline follows, or None if it follows none.

    Random triples of points vote, so that buildings and text on the rim don't pull it.
    """
    points = _outline(region)
    if len(points) < 24:
        return None
    design = np.column_stack([2 * points, np.ones(len(points))])
    target = (points**2).sum(1)
    triples = np.random.default_rng(0).integers(len(points), size=(100, 3))
    triples = triples[np.abs(np.linalg.det(design[triples])) > 1]
    if not len(triples):
        return None
    fits = np.linalg.solve(design[triples], target[triples, None])[..., 0]
    radii = np.sqrt(fits[:, 2] + (fits[:, :2] ** 2).sum(1))
    misses = np.abs(np.linalg.norm(points - fits[:, None, :2], axis=2) - radii[:, None])
    on_circle = (misses < max(1.5, 0.012 * min(region.shape))) & (radii < max(region.shape))[
        :, None
    ]
    best = on_circle[on_circle.sum(1).argmax()]
    if best.mean() < 0.5:
        return None
    x, y, rest = np.linalg.lstsq(design[best], target[best], rcond=None)[0]
    return Circle(float(x), float(y), float(np.sqrt(rest + x * x + y * y)))
