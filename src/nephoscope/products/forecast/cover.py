"""Cloud cover to come, over the whole sky and in each region.

It is the cover now, plus the change that moving the mask makes. So a sky that doesn't move keeps
its cover. What can't be seen coming, as in a region below the map, tends to the region's own mean.
"""

from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import cos, degrees, radians, tanh

import numpy as np
from numpy.typing import NDArray

from nephoscope.geometry.directions import Numbers, Vectors, angles, unit_vectors
from nephoscope.products.forecast.blend import Blend, Weights
from nephoscope.products.forecast.extrapolation import Box, overlap
from nephoscope.products.forecast.layer import CELL, CELLS, SOLID_ANGLES, Field, nearness, place_of
from nephoscope.products.forecast.motion import Verdict
from nephoscope.products.forecast.recent import RECENT, Recent
from nephoscope.products.forecast.snapshot import PARTS, Snapshot
from nephoscope.profiles.camera import Camera
from nephoscope.profiles.profile import Target

#: Minutes of evidence. On the benchmark's runs, 20 chased noise and 200 did no better.
_STUBBORNNESS = 60
#: Glare, dirt and the sides of distant clouds stay where they are. This share of each cell's
#: recent mean is taken for such things, and is not moved. Chosen on the benchmark's runs.
_STAYS = 0.5
#: Degrees of elevation. Lower down, clouds close ranks and banks stand for hours, so the whole
#: sky's cover says nothing of a region at the first, and counts in full from the second.
_LIKE_THE_SKY = 10, 30
#: Beyond about this steadiness, a moved mask deserves no more trust. Without that bound, weights
#: fitted on thin cloud overshot on cumulus.
_STEADY = 1 / 3
_WHOLE_SKY = Target(azimuth=0, elevation=90, radius=90)


@dataclass(frozen=True)
class _Disc:
    """A region on the map."""

    box: Box
    #: Of each cell in `box`: its solid angle, or 0 outside the region.
    weights: Field
    #: How much of the region lies on the map, from 0 to 1.
    mapped: float


def _sky_share(radius: float) -> float:
    """A disc's solid angle over a hemisphere's, at most 1. `radius` is in degrees."""
    return 1 - cos(radians(min(radius, 90)))


def _disc(centre: Vectors, radius: float) -> _Disc | None:
    """None if it lies off the map."""
    radius = max(radius, degrees(CELL))  # no smaller than a cell overhead, so that it holds one
    inside = nearness(centre) >= cos(radians(radius))
    rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
    if not len(rows):
        return None
    box = slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
    weights = inside[box] * SOLID_ANGLES[box]
    mapped = float(weights.sum()) * CELL**2 / (2 * np.pi * _sky_share(radius))
    return _Disc(box, weights, min(mapped, 1))


def _moved(disc: _Disc | None, shifts: Numbers, sky: Field, movable: Field) -> Numbers:
    """(2, leads): the change in cover, and the share of the region that isn't yet in view.

    `shifts`, (leads, 2), are east and north in cloud heights.
    """
    if disc is None or not (total := float((weights := disc.weights * sky[disc.box]).sum())):
        return np.array([[0.0], [1.0]]).repeat(len(shifts), 1)
    moved, (top, left) = [], (each.start for each in disc.box)
    for east, north in np.rint(shifts / CELL).astype(int).tolist():
        (rows, columns), upwind = overlap(disc.box, -north, east, sky.shape)
        own = weights[
            rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
        ]
        both = own * sky[upwind]
        change = np.einsum("ij,ij", both, movable[upwind] - movable[rows, columns])
        moved.append((disc.mapped * change / total, 1 - np.einsum("ij->", both) / total))
    return np.array(moved, float).T


class CoverOutlook:
    """Follows snapshots in time order. `leads` are in seconds."""

    def __init__(self, camera: Camera, leads: Numbers, weights: Weights) -> None:
        self._site, self._leads = camera.profile.site, leads
        self._targets = [_WHOLE_SKY, *camera.regions.values()]
        self._fixed = {
            each: self._placed(unit_vectors(each.azimuth, each.elevation), each.radius)
            for each in self._targets
            if each.azimuth is not None and each.elevation is not None
        }
        # The larger a region, the more its cover wanders, and the less it returns to its mean.
        self._returns = np.array([1 - _sky_share(each.radius) for each in self._targets])
        self.blend = Blend(leads, weights, _STUBBORNNESS, is_chance=False)
        self._covers = Recent()
        self._parts: deque[tuple[float, NDArray[np.uint8]]] = deque()
        self._sums = np.zeros((2, CELLS, CELLS), np.float32)  # whole numbers, so exact

    def add(self, snapshot: Snapshot, verdict: Verdict) -> tuple[Numbers, Numbers]:
        """Cover, (leads, 1 + regions), the whole sky first; and each one's in the long run.

        It is NaN for a region that isn't seen now, or that will have set.
        """
        seconds = snapshot.time.timestamp()
        now = np.array([snapshot.cover, *snapshot.regions.values()], float)
        self._covers.add(seconds, now)
        sky, movable = self._maps(snapshot)
        shifts = self._leads[:, None] * (verdict.motion.east, verdict.motion.north)
        # Each of these is (leads, subjects).
        change, unseen, like_the_sky = np.stack(
            [self._coming(each, snapshot.time, shifts, sky, movable) for each in self._targets], -1
        )
        means, steady = self._covers.mean(), tanh(verdict.steadiness / _STEADY)
        columns = (
            steady * change,
            steady * unseen * like_the_sky * (snapshot.cover - now),
            unseen * self._returns * (means - now),
        )
        covers = self.blend.forecast(seconds, np.stack(columns, -1), now).clip(0, 1)
        # From 20 to 60 minutes, the whole sky's mean alone did up to 23% worse than persistence.
        return covers, now + (means - now) * (1 + self._returns) / 2

    def _maps(self, snapshot: Snapshot) -> tuple[Field, Field]:
        """How much of each cell is sky, and the cloud in it that can move."""
        seconds = snapshot.time.timestamp()
        self._parts.append((seconds, snapshot.parts))
        self._sums += snapshot.parts
        while self._parts[0][0] <= seconds - RECENT:
            self._sums -= self._parts.popleft()[1]
        (cloud, sky), sums = snapshot.parts.astype(np.float32), self._sums
        return sky / PARTS, cloud / (sky + 1e-6) - _STAYS * sums[0] / (sums[1] + 1e-6)

    @staticmethod
    def _placed(centre: Vectors, radius: float) -> tuple[_Disc | None, float]:
        """A region's disc, and how far the whole sky's cover speaks for it, from 0 to 1."""
        elevation = float(angles(centre)[1])
        return _disc(centre, radius), float(np.interp(elevation, _LIKE_THE_SKY, (0, 1)))

    def _coming(
        self, target: Target, time: datetime, shifts: Numbers, sky: Field, movable: Field
    ) -> Numbers:
        """(3, leads): what `_moved` gives, and how far the whole sky speaks for the region."""
        coming = np.zeros((3, len(shifts)))
        if placed := self._fixed.get(target):
            disc, coming[2] = placed
        else:  # it moves too, with the stars
            times = (time + timedelta(seconds=lead) for lead in (0, *self._leads.tolist()))
            centres = np.array([target.centre(each, self._site) for each in times])
            disc, coming[2] = self._placed(centres[0], target.radius)
            places = place_of(centres)
            shifts = shifts - (places[1:] - places[0])
            coming[:, centres[1:, 2] < 0] = np.nan
        coming[:2] += _moved(disc, shifts, sky, movable)
        return coming
