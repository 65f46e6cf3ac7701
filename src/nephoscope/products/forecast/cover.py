"""Cloud cover to come, over the whole sky and in each region.

It is the cover now, plus the change that moving the mask makes. So a sky that doesn't move keeps
its cover, and the sky beyond the map's edge counts as it is.
"""

from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nephoscope.geometry.directions import Numbers
from nephoscope.products.forecast.blend import Blend, Weights
from nephoscope.products.forecast.extrapolation import Box, overlap
from nephoscope.products.forecast.layer import CELL, CELLS, RAYS, SOLID_ANGLES, Field, place_of
from nephoscope.products.forecast.motion import Verdict
from nephoscope.products.forecast.recent import RECENT, Recent
from nephoscope.products.forecast.snapshot import PARTS, Snapshot
from nephoscope.profiles.camera import Camera
from nephoscope.profiles.profile import MAX_REGIONS, Target

#: Fitted by `benchmarks/forecast.py --fit`, for the predictors in `CoverOutlook.add`.
COVER_WEIGHTS = Weights(short=(1.22, 1.14, -0.34, 0.25), long=(0.78, 1.71, -0.29, 0.68))
_STUBBORNNESS = 60
#: Glare, dirt and the sides of distant clouds stay where they are. This share of each cell's
#: recent mean is taken for such things, and is not moved.
_STAYS = 0.5
_WHOLE_SKY = Target(azimuth=0, elevation=90, radius=90)


@dataclass(frozen=True)
class _Disc:
    box: Box
    #: Of each cell of the map: its solid angle, or 0 outside the disc.
    weights: Field


@lru_cache(2 * MAX_REGIONS)
def _disc(centre: tuple[float, ...], radius: float) -> _Disc | None:
    """None if it lies off the map."""
    # No smaller than a cell overhead, so that it holds one.
    inside = RAYS @ np.array(centre, np.float32) >= np.cos(max(np.radians(radius), CELL))
    rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
    if not len(rows):
        return None
    box = slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
    return _Disc(box, inside * SOLID_ANGLES)


class CoverOutlook:
    """Follows snapshots in time order. `leads` are in seconds."""

    def __init__(self, camera: Camera, leads: Numbers, weights: Weights) -> None:
        self._site, self._leads = camera.profile.site, leads
        self._targets = [_WHOLE_SKY, *camera.regions.values()]
        self.blend = Blend(leads, weights, _STUBBORNNESS, is_chance=False)
        self._covers = Recent()
        self._parts: deque[tuple[float, NDArray[np.uint8]]] = deque()
        self._sums = np.zeros((2, CELLS, CELLS), np.int32)

    def add(self, snapshot: Snapshot, verdict: Verdict) -> tuple[Numbers, Numbers]:
        """Cover, (leads, 1 + regions), the whole sky first; and the recent mean of each.

        It is NaN for a region that isn't seen now, or that will have set.
        """
        seconds = snapshot.time.timestamp()
        now = np.array([snapshot.cover, *snapshot.regions.values()], float)
        self._covers.add(seconds, now)
        sky, movable = self._maps(snapshot)
        change, unseen = np.stack(
            [self._moved(each, snapshot.time, verdict, sky, movable) for each in self._targets], -1
        )
        # Where the sky keeps its shape a trend goes on; where it doesn't, the mask was flickering.
        steady, lately = verdict.steadiness, self._covers.mean(180) - now
        incoming = unseen * (snapshot.cover - now)
        columns = steady * change, steady * incoming, steady * lately, (1 - steady) * lately
        predictors = np.stack(np.broadcast_arrays(*columns), -1)
        return self.blend.forecast(seconds, predictors, now).clip(0, 1), self._covers.mean()

    def _maps(self, snapshot: Snapshot) -> tuple[Field, Field]:
        """How much of each cell is sky, and the cloud in it that can move."""
        seconds = snapshot.time.timestamp()
        self._parts.append((seconds, snapshot.parts))
        self._sums += snapshot.parts
        while self._parts[0][0] <= seconds - RECENT:
            self._sums -= self._parts.popleft()[1]
        now, sums = snapshot.parts.astype(np.float32), self._sums.astype(np.float32)
        return now[1] / PARTS, now[0] / (now[1] + 1e-6) - _STAYS * sums[0] / (sums[1] + 1e-6)

    def _moved(
        self, target: Target, time: datetime, verdict: Verdict, sky: Field, movable: Field
    ) -> Numbers:
        """(2, leads): the change in cover, and the share of the region that isn't yet in view."""
        moved = np.array([0.0, 1.0])[:, None].repeat(len(self._leads), 1)
        centre = target.centre(time, self._site)
        assert centre is not None
        shifts = np.outer(self._leads, (verdict.motion.east, verdict.motion.north))
        if target.ra is not None:  # it moves too, with the stars
            times = (time + timedelta(seconds=lead) for lead in self._leads.tolist())
            later = np.array([target.centre(each, self._site) for each in times])
            shifts -= place_of(later) - place_of(centre)
            moved[:, later[:, 2] < 0] = np.nan
        disc = _disc(tuple(centre.tolist()), target.radius)
        if disc is None or not (total := (weights := disc.weights * sky)[disc.box].sum()):
            return moved
        for index, (east, north) in enumerate(np.rint(shifts / CELL).astype(int).tolist()):
            here, upwind = overlap(disc.box, -north, east, sky.shape)
            both = weights[here] * sky[upwind]
            moved[0, index] += (both * (movable[upwind] - movable[here])).sum() / total
            moved[1, index] -= both.sum() / total
        return moved
