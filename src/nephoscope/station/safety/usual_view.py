"""How much sky the camera usually sees, by day and by night. Snow or a bird leaves far less."""

import statistics
from collections import defaultdict, deque

from nephoscope.station.safety.verdict import Objection

#: Visible sky may fall to this share of the usual, or rise by its inverse.
USUAL_SHARE = 0.75
#: The same, on a first night against the day's view, or the reverse.
FIRST_SHARE = 0.55
USUAL_FRAMES = 1000
#: Until there are this many, every view is learnt, so that one odd first frame is outvoted.
FOUNDING_FRAMES = 3


class UsualView:
    def __init__(self) -> None:
        self._seen: dict[bool, deque[float]] = defaultdict(lambda: deque(maxlen=USUAL_FRAMES))

    def learn(self, fraction: float, night: bool) -> bool:
        """From a frame that is proven to show the sky. Gives whether it was learnt.

        A blocked view never is, however long it lasts.
        """
        founded = sum(map(len, self._seen.values())) >= FOUNDING_FRAMES
        if founded and self._change(fraction, night) == "less":
            return False
        self._seen[night].append(fraction)
        return True

    def objection(self, fraction: float, night: bool) -> Objection | None:
        change = self._change(fraction, night)
        return Objection("view", f"much {change} sky is visible than usual") if change else None

    def _change(self, fraction: float, night: bool) -> str | None:
        own, other = self._seen[night], self._seen[not night]
        usual = statistics.median_high(own or other or [fraction])
        share = USUAL_SHARE if own else FIRST_SHARE
        return "less" if fraction < share * usual else "more" if share * fraction > usual else None
