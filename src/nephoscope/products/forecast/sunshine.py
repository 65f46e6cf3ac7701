"""The chance that the sun shines.

A mask is not sunshine: the sun shines through much that is rightly called cloud. So the chance
starts from the last half hour's share of sunshine, and moves with how the cloud that is heading
for the sun differs from the cloud that did so in that half hour.
"""

from datetime import UTC, datetime
from functools import lru_cache
from math import isnan, log

import numpy as np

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
from nephoscope.products.forecast.recent import Recent
from nephoscope.products.forecast.snapshot import Snapshot
from nephoscope.profiles.camera import Camera

#: Of 4 and 12, this did as well as fixed weights on the real runs, and far better once their
#: exposure was made to vary.
_STUBBORNNESS = 12
#: The cloud that is heading for the sun is read in a narrow spot and its brightness in a wide
#: one. Each has a width in cloud heights, and grows by a share of the way that it has to go.
#: These, and the next two, were chosen on the benchmark's runs.
_WIDTHS, _GROWTHS = np.array([[0.06], [0.2]]), np.array([[0.15], [0.25]])
#: Heights a second. Even cloud that stands still changes as though it moved this fast.
_CHURN = 0.001
#: The whole sky stands in for a spot of which less than about this share is seen.
_BARELY_SEEN = 0.05
#: Until the sun has been watched for the second so many minutes, a guess from the cover counts
#: too: at first, for the first so many. It takes the sun to shine through this share of cloud.
#: Both did best when three real runs were started afresh every few minutes.
_GUESS_MINUTES, _ENOUGH_MINUTES, _SHINES_THROUGH = 3, 25, 0.2
#: No chance is nearer than this to 0 or 1: a thousand cases can't show less.
_LEAST_CHANCE = 0.01
#: Seconds: "lately" is a few frames.
_LATELY = 180
_PLACES = cell_places(CELLS // 2, 2 * CELL)
#: (2, cells, 1, 1): how far east each column lies, and how far north each row.
_STEPS = np.array([_PLACES[0, :, 0], _PLACES[:, 0, 1]])[..., None, None]
_SOLID_ANGLES = (rays_through(_PLACES)[..., 2] ** 3).astype(np.float32).ravel()
_VIEW = 192, 192


@lru_cache(4)
def _sun_path(camera: Camera, hour: int) -> Numbers:
    """(121, 3): east and north on the layer, and 1 in view or else NaN, for each minute of the two
    hours from `hour`, which counts from 1970."""
    assert camera.profile.site
    times = (datetime.fromtimestamp(3600 * hour + 60 * minute, UTC) for minute in range(121))
    suns = refracted(np.array([sun_direction(time, camera.profile.site) for time in times]))
    places = np.nan_to_num(camera.model(_VIEW).project(suns), nan=-1)
    inside = ((places >= 0) & (places < _VIEW)).all(1) & (suns[:, 2] > 0)
    x, y = (places * inside[:, None]).astype(int).T
    return np.column_stack([place_of(suns), np.where(inside & camera.view(_VIEW)[y, x], 1, np.nan)])


class SunOutlook:
    """Follows snapshots in time order. `leads` are in seconds."""

    def __init__(self, camera: Camera, leads: Numbers, weights: Weights) -> None:
        self._camera, self._leads = camera, leads
        self.blend = Blend(leads, weights, _STUBBORNNESS, is_chance=True)
        # Whether the sun shone, and then what `_heading_for` gave.
        self._recent = Recent()

    def add(self, snapshot: Snapshot, verdict: Verdict) -> tuple[Numbers, float]:
        """The chance at each lead, NaN where the sun won't be in view; and its usual chance."""
        if snapshot.looks is None or self._camera.profile.site is None:
            return self._leads * np.nan, np.nan
        hour, past = divmod(seconds := snapshot.time.timestamp(), 3600)
        path = _sun_path(self._camera, int(hour))[np.rint((past + self._leads) / 60).astype(int)]
        now = np.nan if snapshot.sun_visible is None else float(snapshot.sun_visible)
        upwind = self._heading_for(path[:, :2], snapshot.looks, verdict)
        self._recent.add(seconds, np.append(now, upwind))
        means = self._recent.mean()
        share = 1 - snapshot.cover if isnan(means[0]) else float(means[0])
        usual = self._usual_chance(share, snapshot.cover)
        predictors = self._predictors(usual, now, upwind, means[1:].reshape(upwind.shape))
        chances = self.blend.forecast(seconds, predictors[:, None], np.array([now]))[:, 0]
        # The runs that the weights come from were never cloudless. Without cloud, it shines on.
        most = 1 - _LEAST_CHANCE
        cloudless = share * (now != 0) * (most - 3 * np.maximum(snapshot.cover, upwind[:, 0]))
        chances = np.minimum(np.maximum(chances, np.maximum(cloudless, _LEAST_CHANCE)), most)
        return chances * path[:, 2], min(max(usual, _LEAST_CHANCE), most)

    def _usual_chance(self, share: float, cover: float) -> float:
        """The recent `share` of sunshine, as far as the sun has been watched for long enough.

        It hasn't after a fresh start, nor when it has just risen or come out from an obstacle.
        """
        times, watched = self._recent.times, np.isfinite(self._recent.values[:, 0])
        minutes = ((times[-1] - times[0]) / 60 + 1) * np.count_nonzero(watched) / len(times)
        doubt = _GUESS_MINUTES * max(1 - minutes / _ENOUGH_MINUTES, 0)
        guess = 1 - (1 - _SHINES_THROUGH) * cover
        return float((share * minutes + guess * doubt) / (minutes + doubt))

    def _predictors(self, usual: float, now: float, upwind: Numbers, before: Numbers) -> Numbers:
        """(leads, 7), each divided by its usual spread so that one prior suits all."""
        cloud, white, brightness = (upwind - before).T
        lately = float(self._recent.mean(_LATELY)[0])
        # Dark cloud is thick. Clear sky also darkens, at sunset, and an exposure can jump.
        thin = np.tanh(brightness / 0.25) * np.minimum(3 * upwind[:, 0], 1)
        shining = (0 if isnan(each) else (each - usual) / 0.35 for each in (now, lately))
        odds = log((usual + 0.02) / (1.02 - usual))
        predictors = np.ones((len(self._leads), 7))
        for index, column in enumerate((odds / 2, *shining, cloud / 0.2, white / 0.2, thin / 0.32)):
            predictors[:, index] = column
        return predictors

    def _heading_for(self, suns: Numbers, looks: Field, verdict: Verdict) -> Numbers:
        """(leads, 3): cloud, white cloud and brightness in what will be before the sun."""
        motion, leads = verdict.motion, len(self._leads)
        middles = suns - self._leads[:, None] * (motion.east, motion.north)
        widths = _WIDTHS + _GROWTHS * max(motion.rate, _CHURN) * self._leads
        # (east or north, cells, spots): the narrow spots, and then the wide ones.
        apart = (_STEPS - middles.T[:, None, None]) / widths
        across, down = np.exp(-0.5 * np.minimum(apart**2, 60), dtype=np.float32).reshape(
            2, -1, 2 * leads
        )
        sums = np.einsum("mrs,rs->ms", looks @ across, down)
        sums /= 2 * np.pi * (widths.ravel() / (2 * CELL)) ** 2
        whole = np.einsum("mc,c->m", looks.reshape(len(looks), -1), _SOLID_ANGLES)[:, None]
        sums += whole * (_BARELY_SEEN / (whole[-1] + 1e-6))
        cloud, white, brightness = sums[:-1] / (sums[-1] + 1e-6)
        return np.array([cloud[:leads], white[:leads], brightness[leads:]], float).T
