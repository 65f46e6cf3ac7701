"""From judged frames to safe or not: freshness and settling. Times are on the steady clock."""

import math
from dataclasses import dataclass, replace

from nephoscope.station.clocks import spoken
from nephoscope.station.limits import Limits

#: When a picture was taken that was there before the station started.
LONG_AGO = -math.inf
#: The kinds of objection which say that a frame that has just arrived is not the sky of now.
_NOT_RECENT = ("clock", "frozen")


@dataclass(frozen=True)
class Objection:
    """Why it is unsafe."""

    #: One word. It stays the same while only the figures in the text change.
    kind: str
    text: str


@dataclass(frozen=True)
class Judgement:
    """Of one frame."""

    taken: float
    #: What is wrong with it. Settling starts again after it.
    objection: Objection | None = None
    #: Set while nothing proves its sky clear. A later frame may yet do so.
    unproven: Objection | None = None
    #: Seconds before `taken` for which its proof holds too.
    proven_for: float = 0
    #: Set while its stamp can't yet be judged. That doesn't hold the settling up.
    untimed: Objection | None = None


class Verdict:
    """Safe once the newest frame is fresh, and all frames have been good for long enough."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        #: Why the frames that are arriving bring no new picture, if any are.
        self.hindrance: str | None = None
        self._newest = Judgement(LONG_AGO)
        self._arrived = LONG_AGO
        self._good_since = self._proven_since = math.inf

    def take(self, frame: Judgement, now: float) -> None:
        """`frame` is the newest, and has just arrived."""
        if not self.is_fresh(now):
            self._good_since = self._proven_since = math.inf
        lost_proof = frame.unproven and self._proven_since < math.inf
        self._good_since = math.inf if frame.objection or lost_proof else min(self._good_since, now)
        since = min(self._proven_since, now - frame.proven_for)
        # A frame with no sky is asked for no proof, and leaves none for the next to lose.
        self._proven_since = math.inf if frame.unproven or frame.objection else since
        self._newest, self._arrived, self.hindrance = frame, now, None

    def unsettle(self, taken: float) -> None:
        """A frame that came out of turn showed that all was not well at `taken`."""
        self._good_since = max(self._good_since, taken)

    def age(self, now: float) -> float | None:
        """Of the newest picture; None if it was there before the start."""
        return None if self._newest.taken == LONG_AGO else now - self._newest.taken

    def is_fresh(self, now: float) -> bool:
        """Whether the newest picture is under `max_age` old."""
        return now - self._newest.taken < self.limits.max_age

    def staleness(self, now: float) -> Objection | None:
        """Set unless the newest picture is known to be recent."""
        own, age = self._newest.objection, self.age(now)
        if own and own.kind in _NOT_RECENT and now - self._arrived < self.limits.max_age:
            return own
        if self.is_fresh(now):
            return None
        if age is None:
            stale = Objection("waiting", "no new frame has arrived yet")
        else:
            stale = Objection("stale", f"no new picture for {spoken(age)}")
        return replace(stale, text=f"{stale.text}: {self.hindrance}") if self.hindrance else stale

    def objection(self, now: float) -> Objection | None:
        """None if it is safe."""
        frame, settle = self._newest, self.limits.settle
        if found := self.staleness(now) or frame.objection or frame.unproven or frame.untimed:
            return found
        if (calm := now - max(self._good_since, self._proven_since)) < settle:
            return Objection("settling", f"settling: clear for {int(max(calm, 0))} of {settle:g} s")
        return None
