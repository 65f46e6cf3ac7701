"""Predictors weighed into one forecast, by fixed weights and by how each has just been doing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nephoscope.geometry.directions import Numbers
from nephoscope.products.forecast.recent import Recent

#: Seconds for which a forecast that has come true, or hasn't, still bends the weights.
HINDSIGHT = 3600
#: Seconds. Weights are given for these two leads, and go with the lead's logarithm between them.
SHORT, LONG = 120, 900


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


def logistic(logits: Numbers) -> Numbers:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


class Blend:
    """Regression for several subjects at each of `leads`, in seconds.

    It is logistic if `is_chance`, else linear in the change from now. The weights start from
    `weights` at every frame, and move towards what would have been best in the last hour, as far
    as `stubbornness` lets them: the precision of a Gaussian prior, in minutes of evidence.
    """

    def __init__(
        self, leads: Numbers, weights: Weights, stubbornness: float, is_chance: bool
    ) -> None:
        self._leads, self._is_chance = leads, is_chance
        self._prior = weights.at(leads)[:, None, :, None]
        # The errors of a longer lead run on for longer, so a minute of them says less.
        self._precision = (stubbornness * np.sqrt(leads / SHORT))[:, None, None, None]
        #: (time, leads, subjects, predictors + 1). The last column is what was so at the time.
        self.made = Recent(1.25 * leads.max() + 60)
        # The same, but that the last column is what came of them.
        self._lessons, self._minutes = Recent(HINDSIGHT), Recent(HINDSIGHT)

    def forecast(self, seconds: float, predictors: Numbers, now: Numbers) -> Numbers:
        """(leads, subjects), from `predictors`, (leads, subjects, K), and `now`, (subjects,)."""
        if len(self.made.times):
            self._learn(seconds, now)
        present = np.broadcast_to(now[:, None], (*predictors.shape[:2], 1))
        self.made.add(seconds, np.concatenate([predictors, present], -1))
        total = (predictors * self._weights()[..., 0]).sum(-1)
        return logistic(total) if self._is_chance else now + total

    def _learn(self, seconds: float, now: Numbers) -> None:
        """Set the forecasts that were made for this moment beside what it shows."""
        times = self.made.times
        misses = np.abs(seconds - self._leads[:, None] - times)
        lesson = self.made.values[misses.argmin(1), np.arange(len(self._leads))]
        lesson[..., -1] = now if self._is_chance else now - lesson[..., -1]
        usable = np.isfinite(lesson).all(-1) & (misses.min(1) <= self._leads / 4)[:, None]
        self._lessons.add(seconds, np.where(usable[..., None], lesson, 0))
        self._minutes.add(seconds, min(seconds - times[-1], SHORT) / 60)

    def _weights(self) -> Numbers:
        if not len(self._lessons.times):
            return self._prior
        lessons, minutes = np.moveaxis(self._lessons.values, 0, -2), self._minutes.values[:, None]
        predictors, outcomes = lessons[..., :-1], lessons[..., -1:]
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
