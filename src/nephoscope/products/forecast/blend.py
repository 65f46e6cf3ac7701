"""Predictors weighed into one forecast, by fixed weights and by how each has just been doing."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nephoscope.geometry.directions import Numbers

#: Seconds for which a forecast that has come true, or hasn't, still bends the weights: four times
#: the `LONG` lead, so that it holds several independent outcomes.
HINDSIGHT = 3600
#: Seconds. The weights are bent at the first frame in each such slot of the clock. Doing it at
#: every frame scored no better on the benchmark's runs.
REFIT = 180
#: Seconds: the shortest and longest lead that the benchmark fits. Weights are given for these two,
#: and go with the lead's logarithm between them.
SHORT, LONG = 120, 900
#: An outcome may miss its moment by this share of the lead: at 2 minutes, half of a usual interval.
LEEWAY = 0.25


@dataclass(frozen=True)
class Weights:
    """One weight for each predictor at the `SHORT` lead, and one at the `LONG`."""

    short: Sequence[float]
    long: Sequence[float]

    def at(self, leads: Numbers) -> Numbers:
        """(leads, predictors)."""
        way = long_share(leads)[:, None]
        return np.asarray((1 - way) * self.short + way * self.long)


def long_share(leads: Numbers) -> Numbers:
    return np.asarray(np.log(np.minimum(leads, LONG) / SHORT) / np.log(LONG / SHORT))


def reach(lead: float) -> float:
    """Seconds for which a blend keeps what it made. `lead` is its longest, in seconds."""
    return HINDSIGHT + (1 + LEEWAY) * lead + SHORT


def logistic(logits: NDArray[np.floating]) -> Numbers:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


class Blend:
    """Regression for several subjects at each of `leads`, in seconds.

    It is logistic if `is_chance`, else linear in the change from now. The weights start from
    `weights` at every refit, and move towards what would have been best in the last hour, as far
    as `stubbornness` lets them: the precision of a Gaussian prior, in minutes of evidence.
    """

    def __init__(
        self, leads: Numbers, weights: Weights, stubbornness: float, is_chance: bool
    ) -> None:
        self._leads, self._is_chance = leads, is_chance
        self._prior = weights.at(leads)[:, None, :, None]
        # The errors of a longer lead run on for longer, so a minute of them says less.
        self._precision = (stubbornness * np.sqrt(leads / SHORT))[:, None, None, None]
        self._weights, self._reach = self._prior, reach(float(leads.max()))
        #: The seconds, `predictors` and `now` of each forecast within reach.
        self.made: deque[tuple[float, Numbers, Numbers]] = deque()

    def forecast(self, seconds: float, predictors: Numbers, now: Numbers) -> Numbers:
        """(leads, subjects), from `predictors`, (leads, subjects, K), and `now`, (subjects,)."""
        is_due = self.made and self.made[-1][0] // REFIT < seconds // REFIT
        self.made.append((seconds, predictors, now))
        while self.made[0][0] <= seconds - self._reach:
            self.made.popleft()
        if is_due:
            self._weights = self._refitted(*self._lessons())
        total = (predictors * self._weights[..., 0]).sum(-1)
        return logistic(total) if self._is_chance else now + total

    def _lessons(self) -> tuple[Numbers, Numbers, Numbers]:
        """The forecasts that were made for each frame of the last hour, beside what it showed.

        Their predictors, (leads, subjects, frames, K); their outcomes, with 1 for K; and the
        minutes that each frame stands for, (frames, 1). What can't be paired is 0.
        """
        times, predictors, observed = map(np.array, zip(*self.made, strict=True))
        recent = times > times[-1] - HINDSIGHT
        wanted = times[recent, None] - self._leads
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, wanted)
        before = np.zeros_like(observed) if self._is_chance else observed
        outcomes = observed[recent, None] - before[nearest]
        pairs = predictors[nearest, np.arange(len(self._leads))], outcomes[..., None]
        lessons = np.concatenate(pairs, -1)
        lessons[np.abs(times[nearest] - wanted) > LEEWAY * self._leads] = 0
        lessons[~np.isfinite(lessons.sum(-1))] = 0
        lessons = np.moveaxis(lessons, 0, -2)
        minutes = np.minimum(np.diff(times, prepend=-np.inf), SHORT)[recent, None] / 60
        return lessons[..., :-1], lessons[..., -1:], minutes

    def _refitted(self, predictors: Numbers, outcomes: Numbers, minutes: Numbers) -> Numbers:
        across, weights, precision = predictors.swapaxes(-1, -2), self._prior, self._precision
        if not self._is_chance:
            # In units of the changes' own variance, but of no less than 1% of cover, squared.
            variance = (minutes * outcomes**2).sum(-2, keepdims=True) / (HINDSIGHT / 60)
            precision = precision * (variance + 1e-4)
        for _ in range(2 if self._is_chance else 1):  # Newton's steps
            fitted, slopes = predictors @ weights, minutes
            if self._is_chance:
                fitted = logistic(fitted)
                slopes = minutes * fitted * (1 - fitted)
            curvature = across @ (slopes * predictors) + precision * np.eye(predictors.shape[-1])
            pull = across @ (minutes * (outcomes - fitted)) - precision * (weights - self._prior)
            weights = weights + np.linalg.solve(curvature, pull)
        return weights
