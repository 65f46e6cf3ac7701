"""Forecasts set beside what came of them, and beside two that need no sky camera."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nephoscope.geometry.directions import Numbers
from nephoscope.products.forecast.blend import LEEWAY
from nephoscope.products.forecast.forecaster import SLOT
from nephoscope.products.forecast.recent import RECENT

#: With fewer cases than this, the usual rule of thumb for a mean, a score says nothing.
FEWEST_CASES = 30
TOO_FEW = "too few cases to tell"
#: Less skill than this is within what one cloud can change.
LEAST_SKILL = 0.02


@dataclass(frozen=True)
class Cases:
    """Arrays side by side, with an entry for each forecast that can be checked.

    The baselines are `persistence`, what was so when the forecast was made, and `average`, the
    mean of the half hour up to then.
    """

    forecast: Numbers
    persistence: Numbers
    average: Numbers
    outcome: Numbers

    @classmethod
    def of(cls, seconds: ArrayLike, observed: ArrayLike, forecast: ArrayLike, lead: float) -> Self:
        """Pair each forecast with the observation nearest to `lead` seconds after it.

        The three arrays run side by side in any order, with NaN for what isn't known. The outcome
        may miss its moment by a quarter of the lead. Of the rows that share a forecast, such as
        the exposures of one instant, the first counts.
        """
        columns = np.array([seconds, observed, forecast], float).reshape(3, -1)
        columns = columns[:, np.isfinite(columns[:2]).all(0)]
        columns = columns[:, columns[0].argsort(kind="stable")]
        times, seen, made = columns[:, np.unique(columns[0] // SLOT, return_index=True)[1]]
        after = np.searchsorted(times, times + lead).clip(max=len(times) - 1)
        misses = np.abs(times[[after - 1, after]] - times - lead)
        later = after - 1 + misses.argmin(0)
        first, last = np.searchsorted(times, times - RECENT, "right"), np.arange(len(times)) + 1
        sums = np.append(0, seen.cumsum())
        average = (sums[last] - sums[first]) / (last - first)
        kept = np.isfinite(made) & (misses.min(0) <= LEEWAY * lead)
        return cls(made[kept], seen[kept], average[kept], seen[later][kept])

    def __len__(self) -> int:
        return len(self.outcome)

    def brier(self) -> Numbers:
        """The mean squared error of the forecast, of persistence and of the average."""
        errors = np.array([self.forecast, self.persistence, self.average]) - self.outcome
        return np.asarray((errors**2).mean(1)) if len(self) else np.full(3, np.nan)

    def rmse(self) -> Numbers:
        """In the order of `brier`."""
        return np.sqrt(self.brier())

    def reliability(self, given: Numbers, bins: int = 10) -> tuple[Numbers, Numbers, Numbers]:
        """For each equal range of the chances `given`: its mean, the mean outcome, its cases."""
        places = np.minimum(given * bins, bins - 1).clip(0).astype(int)
        counts, chances, outcomes = (
            np.bincount(places, each, bins) for each in (None, given, self.outcome)
        )
        used = counts > 0
        return (
            chances[used] / counts[used],
            outcomes[used] / counts[used],
            counts[used].astype(float),
        )


def skill(errors: Numbers) -> float:
    """1 less the forecast's error over the better baseline's; NaN if that one has no error."""
    best = errors[1:].min()
    return float(1 - errors[0] / best) if best > 1e-9 else np.nan


def verdict(errors: Numbers, cases: int) -> str:
    """In plain words. With enough cases, `errors` must have a `skill`."""
    if cases < FEWEST_CASES:
        return TOO_FEW
    baseline = "persistence" if errors[1] <= errors[2] else "the half hour's average"
    if skill(errors) < LEAST_SKILL:
        return f"no skill: {baseline} does {'better' if skill(errors) < 0 else 'as well'}"
    return f"{skill(errors):.0%} better than {baseline}"
