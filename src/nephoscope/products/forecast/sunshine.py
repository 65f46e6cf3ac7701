"""The chance that the sun shines.

A mask is not sunshine: the sun shines through much that is rightly called cloud. So the chance
starts from the last half hour's share of sunshine, and moves with how the cloud that is heading
for the sun differs from the cloud that did so in that half hour.
"""

from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from nephoscope.geometry.directions import Numbers, refracted
from nephoscope.geometry.sun import sun_direction
from nephoscope.products.forecast.blend import Blend, Weights
from nephoscope.products.forecast.layer import (
    CELL,
    CELLS,
    Field,
    cell_places,
    place_of,
    rays_through,
)
from nephoscope.products.forecast.motion import Verdict
from nephoscope.products.forecast.recent import RECENT, Recent
from nephoscope.products.forecast.snapshot import Snapshot
from nephoscope.profiles.camera import Camera

#: Fitted by `benchmarks/forecast.py --fit`, for the predictors in `SunOutlook._predictors`.
SUN_WEIGHTS = Weights(
    short=(2.6, 0.47, 0.26, -0.34, -1.51, 1.11, 0.34),
    long=(1.18, 0.35, 0.02, -0.74, -0.23, 0.8, 0.46),
)
#: Of 4 and 12, this did as well as fixed weights on the real runs, and far better once their
#: exposure was made to vary.
_STUBBORNNESS = 12
#: The cloud that is heading for the sun is read in a narrow spot and its brightness in a wide
#: one. Each has a width in cloud heights, and grows by a share of the way that it has to go.
_WIDTHS, _GROWTHS = np.array([[0.06], [0.2]]), np.array([[0.15], [0.25]])
#: Heights a second. Even cloud that stands still changes as though it moved this fast.
_CHURN = 0.001
#: The whole sky stands in for a spot of which less than about this share is seen.
_BARELY_SEEN = 0.05
#: At the start of a run, the cover counts for this many minutes of sunshine seen.
_FIRST_MINUTES = 5
_PLACES = cell_places(CELLS // 2, 2 * CELL)
_EAST, _NORTH = _PLACES[0, :, :1], _PLACES[:, 0, 1:]
_SOLID_ANGLES = (rays_through(_PLACES)[..., 2] ** 3).astype(np.float32)
_VIEW = 192, 192


class SunOutlook:
    """Follows snapshots in time order. `leads` are in seconds."""

    def __init__(self, camera: Camera, leads: Numbers, weights: Weights) -> None:
        self._camera, self._leads = camera, leads
        self.blend = Blend(leads, weights, _STUBBORNNESS, is_chance=True)
        self._shining, self._upwind = Recent(), Recent()

    def add(self, snapshot: Snapshot, verdict: Verdict) -> tuple[Numbers, float]:
        """The chance at each lead, NaN where the sun won't be in view; and its recent share."""
        site, seconds = self._camera.profile.site, snapshot.time.timestamp()
        if snapshot.looks is None or site is None:
            return self._leads * np.nan, np.nan
        later = (snapshot.time + timedelta(seconds=lead) for lead in self._leads.tolist())
        suns = refracted(np.array([sun_direction(time, site) for time in later]))
        now = np.nan if snapshot.sun_visible is None else float(snapshot.sun_visible)
        self._shining.add(seconds, now)
        upwind = self._heading_for(place_of(suns), snapshot.looks, verdict)
        self._upwind.add(seconds, upwind)
        share = float(np.nan_to_num(self._shining.mean(), nan=1 - snapshot.cover))
        # A run's first minutes say little of its share, so the clear part of the sky has a say.
        minutes = (seconds - self._shining.times[0]) / 60 + 1
        doubt = _FIRST_MINUTES * max(1 - 60 * minutes / RECENT, 0)
        likely = (share * minutes + (1 - snapshot.cover) * doubt) / (minutes + doubt)
        predictors = self._predictors(likely, now, upwind)
        chances = self.blend.forecast(seconds, predictors[:, None], np.array([now]))[:, 0]
        # The runs that the weights come from were never cloudless. Without cloud, it shines on.
        cloudless = share * (0.99 - 3 * np.maximum(snapshot.cover, upwind[:, 0])) * (now != 0)
        chances = np.maximum(chances, cloudless).clip(0.01, 0.99)
        return np.where(self._in_view(suns), chances, np.nan), share

    def _predictors(self, share: float, now: float, upwind: Numbers) -> Numbers:
        """(leads, 7), each divided by its usual spread so that one prior suits all."""
        cloud, white, brightness = (upwind - self._upwind.mean()).T
        lately = np.nan_to_num([now - share, self._shining.mean(180) - share])
        # Dark cloud is thick. Clear sky also darkens, at sunset, and an exposure can jump.
        thin = np.tanh(brightness / 0.25) * np.minimum(3 * upwind[:, 0], 1)
        odds = np.log((share + 0.02) / (1.02 - share))
        columns = odds / 2, *lately / 0.35, cloud / 0.2, white / 0.2, thin / 0.32, 1
        return np.stack(np.broadcast_arrays(*columns), -1)

    def _heading_for(self, suns: Numbers, looks: Field, verdict: Verdict) -> Numbers:
        """(leads, 3): cloud, white cloud and brightness in what will be before the sun."""
        motion = verdict.motion
        east, north = np.tile(suns - np.outer(self._leads, (motion.east, motion.north)), (2, 1)).T
        widths = (_WIDTHS + _GROWTHS * max(motion.rate, _CHURN) * self._leads).ravel()
        across, down = (
            np.exp(-0.5 * np.minimum(((steps - middle) / widths) ** 2, 60))
            for steps, middle in ((_EAST, east), (_NORTH, north))
        )
        sums = ((looks @ across.astype(np.float32)) * down).sum(1)
        sums /= 2 * np.pi * (widths / (2 * CELL)) ** 2
        whole = (looks * _SOLID_ANGLES).sum((1, 2))[:, None]
        sums += _BARELY_SEEN * whole / (whole[-1] + 1e-6)
        narrow, wide = np.split(sums[:-1] / (sums[-1] + 1e-6), 2, axis=1)
        return np.stack([narrow[0], narrow[1], wide[2]], -1)

    def _in_view(self, suns: Numbers) -> NDArray[np.bool_]:
        places = np.nan_to_num(self._camera.model(_VIEW).project(suns), nan=-1)
        inside = ((places >= 0) & (places < _VIEW)).all(1) & (suns[:, 2] > 0)
        x, y = (places * inside[:, None]).astype(int).T
        return np.asarray(inside & self._camera.view(_VIEW)[y, x])
