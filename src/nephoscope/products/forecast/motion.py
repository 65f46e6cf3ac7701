"""The motion of one cloud layer.

Each map votes for the shift that matches it best with an earlier one, and for a second layer's if
it shows one. The votes of the last five minutes must agree.
"""

from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import atan2, degrees, hypot

import numpy as np
from numpy.typing import ArrayLike

from nephoscope.errors import NephoscopeError
from nephoscope.geometry.directions import Numbers
from nephoscope.products.forecast.layer import CELL, Field
from nephoscope.products.forecast.matching import Match, match_with, texture_of

#: Seconds: how far back a map's background and the votes reach. Chosen on the benchmark's runs.
BACKGROUND, VOTING = 720, 300
#: Seconds that a verdict can depend on: a voter's age, its partner's, and that one's background.
MEMORY = 3 * BACKGROUND
#: Cells. A shift is good to about a tenth of one, so under this nothing is sure.
LEAST_SHIFT = 3
#: Heights a second: four times the turning of the sky, which the sun, moon and stars follow.
SLOWEST = 3e-4
#: Unrelated skies correlate by up to about this much at their best shift.
CHANCE_MATCH = 0.17
#: Votes agree within this share of their speed, or 11 degrees: several times one vote's error.
AGREEMENT = 0.2
#: Another layer counts if it matches this well, and has this share of the winner's support. A day
#: of cumulus, with all its changes of shape, stayed under both.
RIVAL_MATCH, RIVAL_SHARE = 0.09, 0.25
#: Of the logarithm of a broken sky's brightness, which `FAINT` is set for.
_USUAL_SPREAD = 0.4
_TIMES = datetime, timedelta, np.datetime64, np.timedelta64


@dataclass(frozen=True)
class Motion:
    """Where a layer goes.

    Attributes:
        east: Towards the east, in cloud heights a second; or in m/s, if cells were in metres.
        north: Towards the north, likewise.

    Examples:
        >>> Motion(east=0.005, north=0).from_direction  # 270
    """

    east: float
    north: float

    @property
    def from_direction(self) -> float:
        """Where it comes from, in degrees from north through east, as wind is given."""
        return degrees(atan2(-self.east, -self.north)) % 360

    @property
    def rate(self) -> float:
        """Its speed over its height, per second."""
        return hypot(self.east, self.north)


@dataclass(frozen=True)
class Verdict:
    """The best supported motion. Unless it is `sure`, it is only a hint for the forecast."""

    motion: Motion
    #: The correlation that it gives, from 0 to 1: how well the sky keeps its shape.
    steadiness: float
    sure: bool


class MotionTracker:
    """Follows the textures of maps, which must come in time order."""

    def __init__(self) -> None:
        self._matches: deque[Match] = deque()
        self._total: Field = np.zeros((1, 1), np.float32)

    def add(self, texture: Field, seconds: float) -> Verdict | None:
        """The motion up to this map. None if nothing in it matches an earlier one."""
        while self._matches and self._matches[0].seconds < seconds - BACKGROUND:
            self._total -= self._matches.popleft().texture
        self._matches.append(match_with(self._matches, self._total, texture, seconds))
        self._total = self._total + texture
        # Three vote at least, however seldom the camera takes a frame.
        recent = sum(each.seconds >= seconds - VOTING for each in self._matches)
        return _verdict([each.votes for each in self._matches][-max(recent, 3) :])


def _verdict(ballots: list[Numbers]) -> Verdict | None:
    votes, voters = np.concatenate(ballots), sum(len(each) > 0 for each in ballots)
    if not voters:
        return None
    velocities, strengths, shifts = votes[:, 0] + 1j * votes[:, 1], votes[:, 2], votes[:, 3]
    rates = np.abs(velocities)
    apart = np.abs(velocities[:, None] - velocities) / (rates[:, None] + SLOWEST)
    support = (apart < AGREEMENT) @ strengths / voters
    best = support.argmax()
    if support[best] < CHANCE_MATCH / 2:
        return None
    agreeing = apart[best] < AGREEMENT
    weights = ((strengths * shifts) ** 2 + 1e-12) * agreeing
    mean = (velocities * weights).sum() / weights.sum()
    motion = Motion(float(mean.real), float(mean.imag))
    rival = support[(apart[best] > 2 * AGREEMENT) & (rates > SLOWEST)].max(initial=0)
    # The last map must agree too, or the motion would outlast its cloud.
    is_current = agreeing[len(votes) - len(ballots[-1]) :].any()
    sure = (
        is_current
        and agreeing.sum() >= 2
        and shifts[agreeing].max() > LEAST_SHIFT
        and support[best] > CHANCE_MATCH
        and rival < max(RIVAL_MATCH, RIVAL_SHARE * support[best])
        and motion.rate > SLOWEST
    )
    return Verdict(motion, min(float(support[best]), 1), bool(sure))


def _as_seconds(times: ArrayLike) -> Numbers:
    """NumPy would turn its own times into a count of their unit, such as nanoseconds."""
    values = np.asarray(times)
    if not (values.size and isinstance(values.flat[0], _TIMES)):
        return values.astype(float)
    since = values.ravel() - values.ravel()[:1]
    return np.asarray(since.astype("m8[us]") / np.timedelta64(1, "s"))


def estimate_motion(fields: ArrayLike, seconds: ArrayLike, cell: float = CELL) -> Motion | None:
    """The motion of the cloud at the last of four or more maps.

    Args:
        fields: (time, rows, columns), as `to_layer` makes them: north at the top, east on the
            right, and NaN where nothing is seen. Any quantity in which cloud shows will do.
        seconds: When each was taken, rising, as seconds or as datetimes. Intervals may be uneven.
        cell: The side of a cell in cloud heights. Given in metres, the motion is in m/s.

    Returns:
        None if the maps are featureless or still, or if layers disagree.

    Examples:
        >>> motion = estimate_motion(fields, seconds=[0, 60, 120, 180])
    """
    maps, times = np.asarray(fields, np.float32), _as_seconds(seconds)
    if maps.ndim != 3 or min(maps.shape[1:]) < 16 or times.shape != maps.shape[:1]:
        raise NephoscopeError(
            "Give fields shaped (time, rows, columns), 16 cells or more to a side, and a time "
            f"for each. These are shaped {maps.shape}, with {times.size} times."
        )
    if not (np.diff(times) > 0).all():
        raise NephoscopeError("The fields' times must rise.")
    seen = maps[np.isfinite(maps)]
    if not seen.size or not (spread := seen.std()):
        return None
    tracker, verdict = MotionTracker(), None
    for field, time in zip(maps, times.tolist(), strict=True):
        verdict = tracker.add(
            texture_of(field * (_USUAL_SPREAD / spread), np.isfinite(field)), time
        )
    if verdict is None or not verdict.sure:
        return None
    return Motion(verdict.motion.east * cell / CELL, verdict.motion.north * cell / CELL)
