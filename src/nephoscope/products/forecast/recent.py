"""Values of the last minutes."""

from bisect import bisect_right

import numpy as np
from numpy.typing import ArrayLike

from nephoscope.geometry.directions import Numbers

#: Seconds: "recent" is the last half hour, as in the baseline that forecasts are scored against.
RECENT = 1800


class Recent:
    """Arrays of one shape, each kept for `span` seconds. NaN is a value that isn't known."""

    def __init__(self, span: float = RECENT) -> None:
        self._span = span
        self.times: list[float] = []
        self.values = np.zeros(0)

    def add(self, seconds: float, values: ArrayLike) -> None:
        gone, new = bisect_right(self.times, seconds - self._span), np.asarray(values, float)[None]
        self.values = np.concatenate([self.values[gone:], new]) if self.times else new
        self.times = [*self.times[gone:], seconds]

    def mean(self, span: float = np.inf) -> Numbers:
        """Over the last `span` seconds, or all that is kept. NaN where nothing is known."""
        values = self.values[bisect_right(self.times, self.times[-1] - span) :]
        known = np.isfinite(values)
        counts = known.sum(0)
        return np.asarray(values.sum(0, where=known) / np.where(counts, counts, np.nan))
