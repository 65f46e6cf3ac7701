"""How much sky the camera usually sees, by day and by night. Snow or a bird leaves far less."""

import statistics
from collections import defaultdict, deque

from nephoscope.station.safety.verdict import Objection

#: Visible sky may fall to this share of the usual, or rise by its inverse. The hidden quarter is
#: about as much as the cloud that is allowed by default.
USUAL_SHARE = 0.75
#: The same, on a first night against the day's view, or the reverse. Masks differ between the
#: two, so this only tells when about half is gone.
FIRST_SHARE = 0.55
#: More than a day's or a night's frames at one a minute, so that no one hour sets the median.
USUAL_FRAMES = 1000
#: Until there are this many, every view is learnt, so that one odd first frame is outvoted.
FOUNDING_FRAMES = 3


class UsualView:
    """The median share of one camera's frame that is sky."""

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
        """Against a frame in which `fraction` of the pixels, from 0 to 1, are sky."""
        change = self._change(fraction, night)
        return Objection("view", f"much {change} sky is visible than usual") if change else None

    def _change(self, fraction: float, night: bool) -> str | None:
        own, other = self._seen[night], self._seen[not night]
        usual = statistics.median_high(own or other or [fraction])
        share = USUAL_SHARE if own else FIRST_SHARE
        return "less" if fraction < share * usual else "more" if share * fraction > usual else None
