"""Safe or not. Every time here is on a monotonic clock, and any doubt is unsafe."""

import math
import statistics
from collections import defaultdict, deque

from nephoscope.pipeline.observation import Observation
from nephoscope.station.limits import Limits

#: The arrival of a picture that was there before the station started.
LONG_AGO = -math.inf
#: Visible sky may fall to this share of the usual, or rise by its inverse.
USUAL_SHARE = 0.75
#: The same, on a first night against the day's view, or the reverse.
FIRST_SHARE = 0.55
USUAL_FRAMES = 1000


class UsualView:
    """How much sky the camera sees, by day and by night."""

    def __init__(self) -> None:
        self._seen: dict[bool, deque[float]] = defaultdict(lambda: deque(maxlen=USUAL_FRAMES))

    def learn(self, fraction: float, night: bool) -> None:
        self._seen[night].append(fraction)

    def compare(self, fraction: float, night: bool) -> tuple[bool, bool]:
        """Whether it is far less than usual, and whether far more."""
        own, other = self._seen[night], self._seen[not night]
        usual = statistics.median(own or other or [fraction])
        share = USUAL_SHARE if own else FIRST_SHARE
        return fraction < share * usual, share * fraction > usual


class Safety:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.usual = limits, UsualView()
        self._arrived = LONG_AGO
        self._objection: str | None = "no frame has arrived yet"
        self._good_since = math.inf

    def take(self, sky: Observation, arrived: float, proven: bool) -> bool:
        """Judge the newest frame. `proven` is whether it is lit, or dark with stars.

        Gives whether its view was learnt as usual. A blocked one never is, however long it lasts.
        """
        blocked = wider = False
        if sky.sky_fraction is not None:
            blocked, wider = self.usual.compare(sky.sky_fraction, sky.daylight is False)
            if not blocked:
                self.usual.learn(sky.sky_fraction, sky.daylight is False)
        objection = None
        if sky.status != "ok" or sky.cloud_cover is None:
            objection = f"the newest frame is {sky.status}: {sky.detail}"
        elif blocked or wider:
            objection = f"much {'less' if blocked else 'more'} sky is visible than usual"
        elif sky.cloud_cover >= self.limits.max_cover and self.limits.max_cover < 1:
            objection = (
                f"cloud cover is {sky.cloud_cover:.0%}, not under {self.limits.max_cover:.0%}"
            )
        elif not proven:
            objection = "the frame is dark and shows no stars"
        if self._objection or arrived - self._arrived > self.limits.max_age or arrived == LONG_AGO:
            self._good_since = math.inf
        if not objection and arrived > self._arrived:
            self._good_since = min(self._good_since, arrived)
        self._objection, self._arrived = objection, arrived
        return sky.sky_fraction is not None and not blocked

    def is_fresh(self, now: float) -> bool:
        return now - self._arrived < self.limits.max_age

    def objection(self, now: float) -> str | None:
        """Why it is unsafe; None if it is safe."""
        if self._arrived == LONG_AGO:
            return "no new frame has arrived yet"
        if not self.is_fresh(now):
            return f"no new picture for {now - self._arrived:.0f} s"
        if self._objection:
            return self._objection
        if (calm := now - self._good_since) < self.limits.settle:
            return f"settling: clear for {max(calm, 0):.0f} of {self.limits.settle:.0f} s"
        return None
