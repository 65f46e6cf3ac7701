"""Values of the last minutes."""

import numpy as np
from numpy.typing import ArrayLike

from nephoscope.geometry.directions import Numbers

#: Seconds: "recent" is the last half hour.
RECENT = 1800


class Recent:
    """Arrays of one shape, each kept for `span` seconds. NaN is a value that isn't known."""

    def __init__(self, span: float = RECENT) -> None:
        self.span = span
        self.times, self.values = np.zeros(0), np.zeros(0)

    def add(self, seconds: float, values: ArrayLike) -> None:
        kept, new = self.times > seconds - self.span, np.asarray(values, float)[None]
        self.values = np.concatenate([self.values[kept], new]) if kept.any() else new
        self.times = np.append(self.times[kept], seconds)

    def mean(self, span: float = np.inf) -> Numbers:
        """Over the last `span` seconds, or all that is kept. NaN where nothing is known."""
        values = self.values[self.times > self.times[-1] - span]
        known = np.isfinite(values)
        counts = known.sum(0)
        return np.asarray(np.where(known, values, 0).sum(0) / np.where(counts, counts, np.nan))
