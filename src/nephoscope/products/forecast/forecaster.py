"""Snapshots in time order to motion and forecasts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from math import isnan
from typing import Any

import numpy as np

from nephoscope.errors import NephoscopeError
from nephoscope.products.forecast import motion
from nephoscope.products.forecast.blend import LONG, REFIT, Weights, reach
from nephoscope.products.forecast.cover import CoverOutlook
from nephoscope.products.forecast.motion import Motion, MotionTracker, Verdict
from nephoscope.products.forecast.recent import RECENT
from nephoscope.products.forecast.snapshot import Snapshot
from nephoscope.products.forecast.sunshine import SunOutlook
from nephoscope.products.forecast.weights import COVER_WEIGHTS, SUN_WEIGHTS
from nephoscope.products.scene import DIGITS
from nephoscope.profiles.camera import Camera

#: Minutes. Well before it, a forecast has faded to the recent average.
MAX_LEAD = 60
#: Seconds without a usable frame after which all is forgotten: motion has nothing left to match.
LONG_GAP = motion.BACKGROUND
#: Seconds. Frames in the same such slot of the clock, such as the exposures of one instant, share
#: the first one's forecast. That also bounds the memory that a fast camera takes.
SLOT = 10
#: A forecast fades to the recent average between these leads in seconds, as none longer than the
#: first was fitted. A chance also fades between these distances in cloud heights that the cloud
#: has to come, as the map ends at four. Cover's blend allows for that by itself.
FADING_LEADS, FADING_DISTANCES = (LONG, 2700), (5, 10)
_STILL = Verdict(Motion(0, 0), 0, sure=False)


@dataclass(frozen=True)
class Outlook:
    """What is forecast for one lead. Whatever there is no ground for is None.

    Attributes:
        sun_chance: That the sun shines, from 0.01 to 0.99.
        cloud_cover: Of the whole sky, from 0 to 1.
        regions: Cover in each of the profile's regions, by name.

    Examples:
        >>> sky.outlooks[5].regions["zenith"]
    """

    sun_chance: float | None = None
    cloud_cover: float | None = None
    regions: Mapping[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Forecast:
    motion: Motion | None = None
    #: By lead, in minutes.
    outlooks: Mapping[int, Outlook] = field(default_factory=dict)


def parse_leads(leads: str | float | Iterable[float]) -> tuple[int, ...]:
    """Whole minutes in rising order, from numbers or from text such as "2,5,10,15"."""
    words: Any = leads.replace(",", " ").split() if isinstance(leads, str) else leads
    try:
        minutes = {float(each) for each in (words if isinstance(words, Iterable) else [words])}
    except (TypeError, ValueError):
        minutes = set()
    if not minutes or not minutes <= set(range(1, MAX_LEAD + 1)):
        raise NephoscopeError(
            f"Can't forecast for '{leads}'. Give whole minutes from 1 to {MAX_LEAD}, as 2,5,10,15."
        )
    return tuple(sorted(map(int, minutes)))


def memory(leads: tuple[int, ...]) -> float:
    """Seconds. No frame that is older than this has any effect on a forecast."""
    return REFIT + reach(60 * max(leads)) + RECENT + motion.MEMORY + LONG_GAP + SLOT


class Forecaster:
    """Follows one camera, which must be oriented. `leads` are in minutes."""

    def __init__(
        self,
        camera: Camera,
        leads: tuple[int, ...],
        sun_weights: Weights = SUN_WEIGHTS,
        cover_weights: Weights = COVER_WEIGHTS,
    ) -> None:
        self._camera, self._leads, self._seconds = camera, leads, 60.0 * np.array(leads)
        self._faded = np.interp(self._seconds, FADING_LEADS, (0, 1))
        self._weights = sun_weights, cover_weights
        self._time: datetime | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._tracker, self._latest = MotionTracker(), Forecast()
        self.sun = SunOutlook(self._camera, self._seconds, self._weights[0])
        self.cover = CoverOutlook(self._camera, self._seconds, self._weights[1])

    def add(self, snapshot: Snapshot) -> Forecast:
        """The forecast made at `snapshot`. It is empty for a first frame, and for a late one."""
        seconds = snapshot.time.timestamp()
        before = self._time.timestamp() if self._time else -np.inf
        if self._time and seconds // SLOT == before // SLOT and seconds >= before:
            return self._latest
        if before - LONG_GAP <= seconds < before:
            return Forecast()
        self._time = snapshot.time
        if is_first := abs(seconds - before) > LONG_GAP:
            self._start_afresh()
        verdict = self._tracker.add(snapshot.texture, seconds) or _STILL
        outlooks = self._outlooks(snapshot, verdict)
        if not is_first:
            is_sure = verdict.sure and snapshot.shows_cloud
            self._latest = Forecast(verdict.motion if is_sure else None, outlooks)
        return self._latest

    def _outlooks(self, snapshot: Snapshot, verdict: Verdict) -> dict[int, Outlook]:
        chances, usual = self.sun.add(snapshot, verdict)
        covers, settled = self.cover.add(snapshot, verdict)
        distances = verdict.motion.rate * self._seconds * verdict.sure
        faded = np.maximum(self._faded, np.interp(distances, FADING_DISTANCES, (0, 1)))
        chances += faded * (usual - chances)
        covers += self._faded[:, None] * (settled - covers)
        values = np.concatenate([chances[:, None], covers], 1)
        outlooks = {}
        for lead, row in zip(self._leads, values.round(DIGITS).tolist(), strict=True):
            chance, cover, *regions = (None if isnan(each) else abs(each) for each in row)
            outlooks[lead] = Outlook(
                chance, cover, dict(zip(snapshot.regions, regions, strict=True))
            )
        return outlooks
