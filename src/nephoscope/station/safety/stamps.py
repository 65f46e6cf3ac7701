"""How old a frame is by its own stamp. One that is old, or from the future, never makes it safe."""

import math
from collections import deque
from dataclasses import dataclass

from nephoscope.station.clocks import spoken
from nephoscope.station.frame_times import (
    HOUR,
    WIDEST_ZONE,
    Stamp,
    keeps_pace,
    local_offset,
    nearest_zone,
)
from nephoscope.station.safety.verdict import Objection

#: Seconds by which a camera's clock may be ahead of the station's. An unset clock drifts that
#: far in weeks, and it is small beside `max_age`.
AHEAD = 30
#: With no zone, stamps may gain `AHEAD` on the station's clock within this many seconds. That is
#: 5%: far more than any clock drifts, and far less than an uploader gains as it catches up.
GAIN_SECONDS = 600
#: A clock that has been set must keep pace for this long before it is believed: two of the usual
#: minutes between frames.
PROBATION = 120
#: How fast two clocks may drift apart: 17 s a day, several times a cheap crystal's error.
DRIFT = 2e-4

_CHECK_ZONE = "check --timezone and both clocks"
_GIVE_ZONE = "an uploader may be catching up; if the camera's clock was set, give --timezone"


@dataclass(frozen=True)
class Timing:
    """What a frame's stamp says of its age."""

    #: Seconds since the frame was taken, at least.
    lag: float = 0
    objection: Objection | None = None
    #: Set until the stamps have been seen to advance with the clock.
    untimed: Objection | None = None
    #: If a newer frame has been seen, words that say so.
    outdated: str | None = None


def _refused(text: str, lag: float = 0) -> Timing:
    return Timing(lag, Objection("clock", text))


def _outdated(by: float, lag: float, advice: str) -> Timing:
    text = f"frames are arriving stamped {spoken(by)} before the newest; {advice}"
    return Timing(lag, outdated=text)


class _Course:
    """A run of stamps with no zone that keep pace with the steady clock."""

    def __init__(self, stamp: float, now: float) -> None:
        self.first, self.began = stamp, now
        self.paced = False
        #: By time, the least that the clock has been ahead of the stamps: that of a prompt frame.
        self._leads = deque([(now, now - stamp)])

    def lag(self, stamp: float, now: float) -> float:
        time, lead = self._leads[-1]
        return now - stamp - lead - DRIFT * (now - time)

    def gain(self, stamp: float, now: float) -> float:
        return self._leads[0][1] - (now - stamp) if self.lag(stamp, now) < 0 else 0

    def follow(self, stamp: float, now: float) -> None:
        self._leads.append((now, now - stamp - max(self.lag(stamp, now), 0)))
        while now - self._leads[0][0] > GAIN_SECONDS:
            self._leads.popleft()
        self.paced = self.paced or keeps_pace(stamp - self.first, now - self.began)


class Stamps:
    """Follows one camera's stamps. `now` is on the steady clock, and `wall` since 1970."""

    def __init__(self, max_age: float) -> None:
        self.max_age = max_age
        #: The newest stamp that was believed, by whether its zone is known.
        self._newest = {True: -math.inf, False: -math.inf}
        self._course: _Course | None = None
        #: Frames that are at odds with the course, but not with each other.
        self._rival: _Course | None = None
        #: The course's seconds east of UTC, and whether it shows this computer's time, or UTC.
        self._offset, self._familiar = 0.0, False

    def remember(self, stamp: Stamp, wall: float) -> None:
        """Of a frame from before the start."""
        if stamp.seconds <= wall + (AHEAD if stamp.zoned else WIDEST_ZONE):
            self._newest[stamp.zoned] = max(self._newest[stamp.zoned], stamp.seconds)

    def read(self, stamp: Stamp, exposure: float, now: float, wall: float) -> Timing:
        """Of a frame that has just arrived. A stamp may mark the start of its `exposure`."""
        if stamp.zoned or stamp.seconds > wall + WIDEST_ZONE:  # the future, in any zone
            return self._against_clock(stamp.seconds, exposure, wall)
        return self._against_course(stamp.seconds, now, wall)

    def _against_clock(self, stamp: float, exposure: float, wall: float) -> Timing:
        if stamp > wall + AHEAD:
            return _refused(f"the frame is stamped {spoken(stamp - wall)} ahead: {_CHECK_ZONE}")
        lag = max(wall - stamp - exposure, 0)
        # The newest is in the future only if the station's clock has been set back.
        if stamp < self._newest[True] <= wall + AHEAD:
            advice = f"unless an uploader is catching up, {_CHECK_ZONE}"
            return _outdated(self._newest[True] - stamp, lag, advice)
        self._newest[True] = stamp
        if lag < self.max_age:
            return Timing(lag)
        text = f"the newest frame is stamped {spoken(wall - stamp)} ago"
        return _refused(f"{text}: unless its upload is late, {_CHECK_ZONE}", lag)

    def _against_course(self, stamp: float, now: float, wall: float) -> Timing:
        course, newest = self._course, self._newest[False]
        if course is None:
            if stamp < newest:
                return _outdated(newest - stamp, newest - stamp, _GIVE_ZONE)
            return self._begin(_Course(stamp, now), stamp, wall)
        lag, gain = course.lag(stamp, now), course.gain(stamp, now)
        if stamp >= newest and lag < self.max_age and gain <= AHEAD:
            course.follow(stamp, now)
            self._rival = None
            return self._begin(course, stamp, wall, max(lag, 0))
        rival = self._rival
        if rival is None or abs(rival.lag(stamp, now)) > AHEAD:
            rival = self._rival = _Course(stamp, now)
        rival.follow(stamp, now)
        if self._was_set(rival, stamp, lag, now, wall):
            return self._begin(rival, stamp, wall)
        if gain > AHEAD:
            # With nothing to show that it is wrong, the newer stamp may be the first timely one.
            if not self._familiar:
                self._begin(rival, stamp, wall)
            return _refused(f"the stamps ran {spoken(gain)} ahead of the clock: {_GIVE_ZONE}")
        if stamp < newest:
            # When summer time has just ended, these are the frames of now.
            return _outdated(newest - stamp, 0 if self._is_hour(lag) else lag, _GIVE_ZONE)
        self._newest[False] = stamp
        return _refused(f"the stamps fell {spoken(lag)} behind the clock: {_GIVE_ZONE}", lag)

    def _begin(self, course: _Course, stamp: float, wall: float, lag: float = 0) -> Timing:
        """Believe `course`, of which `stamp` is the newest."""
        self._course, self._newest[False] = course, stamp
        self._offset = stamp + lag - wall
        self._familiar = self._is_near(self._offset, 0, local_offset(wall))
        if course.paced or self._familiar:
            return Timing(lag)
        text = "the stamps have no time zone, and have yet to keep pace with the clock"
        return Timing(lag, untimed=Objection("pace", f"{text}; --timezone saves this wait"))

    def _was_set(self, rival: _Course, stamp: float, lag: float, now: float, wall: float) -> bool:
        """Whether the camera's clock was set, rather than its frames being late or wrong."""
        offset, local = stamp - wall, local_offset(wall)
        before = local_offset(wall - HOUR)
        if local != before and self._is_near(offset, local) and self._is_near(self._offset, before):
            return True  # summer time began or ended on this computer too
        if not rival.paced or now - rival.began < PROBATION:
            return False
        if lag < 0:
            return True
        put_right = nearest_zone(offset) is not None and nearest_zone(self._offset) is None
        likely = self._is_hour(lag) or put_right or self._is_near(offset, local)
        return likely and stamp > self._newest[False]

    def _is_near(self, offset: float, *zones: float) -> bool:
        return any(-AHEAD <= zone - offset < self.max_age for zone in zones)

    def _is_hour(self, lag: float) -> bool:
        return self._is_near(-lag, -HOUR)
