"""When a frame was taken: from its name, its content, or its place in a video."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from urllib.parse import unquote

from nephoscope.errors import NephoscopeError
from nephoscope.frames.frame import Frame
from nephoscope.frames.timestamps import Stamp, find_stamp, stamp_in, time_format
from nephoscope.frames.zones import Moment, moment_of, parse_zone

#: A datetime, or ISO 8601 text.
Time = datetime | str

#: A century, for a clock that was never set and counts from 1970.
MAX_OFFSET_SECONDS = 100 * 366 * 86400
MAX_INTERVAL_SECONDS = 366 * 86400
_WIDEST_ZONE = timedelta(hours=14, minutes=5)
#: Nearly every zone is a whole number of these from UTC.
_ZONE_STEP = timedelta(minutes=30)
#: A name cut to the minute, and an exposure of a minute, put two stamps this far apart.
_SAME_INSTANT = timedelta(minutes=2)


@dataclass(frozen=True)
class Clock:
    """How to tell when a camera's frames were taken.

    Args:
        timezone: That of the camera's clock: "Europe/Vienna", "UTC" or "+08:00".
        time_format: A strptime pattern for names, in place of the known ones.
        offset: Seconds added to every time read: -90 for a clock that is 90 s fast.
        start: When a video's first frame was taken, if its name doesn't say.
        interval: Seconds of real time between a video's frames.

    Examples:
        >>> clock = Clock("+02:00", time_format="%d-%m-%Y_%Hh%M")
        >>> clock.read("roof_28-06-2024_15h30.jpg").time.isoformat()
        '2024-06-28T13:30:00+00:00'
    """

    timezone: str | None = None
    time_format: str | None = None
    offset: float = 0
    start: Time | None = None
    interval: float | None = None

    def __post_init__(self) -> None:
        if self.timezone:
            parse_zone(self.timezone)
        if self.time_format is not None:
            time_format(self.time_format)
        if not abs(self.offset) <= MAX_OFFSET_SECONDS:
            raise NephoscopeError(f"A clock offset of {self.offset:g} s is not within a century.")
        if self.interval is not None and not 0 < self.interval <= MAX_INTERVAL_SECONDS:
            raise NephoscopeError("The interval must be over 0 seconds, and at most a year.")
        if self.start is not None:
            if self.interval is None:
                raise NephoscopeError(
                    "--start needs --interval: the seconds of real time between two frames."
                )
            start = self.at(self.start)
            if start.doubt:
                raise NephoscopeError(f"The start has {start.doubt}. Add its offset, as +01:00.")

    @property
    def zone(self) -> tzinfo | None:
        return parse_zone(self.timezone) if self.timezone else None

    def at(self, time: Time) -> Moment:
        """A time that the user states. It is taken as true, so the offset is not added."""
        return moment_of(_parsed(time), self.zone)

    def read(self, path: str | None, frame: Frame | None = None) -> Moment:
        """From a still frame's name and content, by the rules in docs/frames.md."""
        named = self._named(path) if path else None
        stamp = self._better(named, frame) if frame else named and named.time
        if stamp is None:
            return Moment()
        moment = self._corrected(stamp)
        if named and not named.time.tzinfo and stamp.utcoffset() == timedelta(0):
            # The name then shows the camera's clock, and the content gives UTC.
            ahead = abs(named.time - stamp.replace(tzinfo=None))
            if _ZONE_STEP < ahead <= _WIDEST_ZONE:
                return moment._replace(local_time=self._corrected(named.time).local_time)
        return moment

    def surely_named(self, path: str) -> Moment | None:
        """The time in a name, if that is enough to put frames in order without opening them."""
        named = self._named(path)
        moment = self._corrected(named.time) if named and not named.rough else None
        return moment if moment and moment.time else None

    def in_video(self, path: str, index: int) -> Moment | None:
        """Of frame `index` in a video or a file of pages. None without an interval."""
        named = self._named(path)
        first = named and named.time if self.start is None else _parsed(self.start)
        if first is None or self.interval is None:
            return None
        start, elapsed = self._corrected(first), timedelta(seconds=index * self.interval)
        try:
            if start.time:  # counted in UTC, which doesn't jump when clocks change
                time = start.time + elapsed
                local = time.astimezone(first.tzinfo or self.zone).replace(tzinfo=None)
                return Moment(time, local)
            return start._replace(local_time=start.local_time and start.local_time + elapsed)
        except OverflowError:
            return Moment()

    def _named(self, path: str) -> Stamp | None:
        for spelling in dict.fromkeys((unquote(path), path)):
            if self.time_format:
                stamp = time_format(self.time_format).stamp_in(spelling)
            else:
                stamp = find_stamp(os.path.basename(spelling))
            if stamp:
                return stamp
        return None

    def _better(self, named: Stamp | None, frame: Frame) -> datetime | None:
        if named is None:
            return frame.stamp or frame.saved
        name = named.time
        if inside := frame.stamp:
            apart = abs(name.replace(tzinfo=None) - inside.replace(tzinfo=None))
            if name.tzinfo and not inside.tzinfo:
                # A bare number that the camera's own stamp contradicts was a counter after all.
                return inside if named.rough and apart > _WIDEST_ZONE else name
            return inside if named.rough or (inside.tzinfo and not name.tzinfo) else name
        if (saved := frame.saved) and saved.tzinfo and not (name.tzinfo or self.zone):
            apart = abs(name - saved.astimezone(UTC).replace(tzinfo=None))
            if apart <= _WIDEST_ZONE and (apart + _SAME_INSTANT) % _ZONE_STEP <= 2 * _SAME_INSTANT:
                return saved  # it was saved as it was taken, and nothing else gives the zone
        return name

    def _corrected(self, stamp: datetime) -> Moment:
        try:
            return moment_of(stamp + timedelta(seconds=self.offset), self.zone)
        except OverflowError:  # a time format can read any year
            return Moment()


def _parsed(time: Time) -> datetime:
    text = time.isoformat() if isinstance(time, datetime) else str(time).strip()
    try:
        parsed: datetime | None = datetime.fromisoformat(text)
    except ValueError:
        parsed = stamp_in(text)
    if parsed is None or not 1900 <= parsed.year < 2200:
        raise NephoscopeError(
            f"'{text}' is not a time. Write it as 2024-06-28T15:30:00, with its offset if you like."
        )
    return parsed
