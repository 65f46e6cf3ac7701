"""A frame's stamp as seconds, and its place on the station's time line."""

import time
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

HOUR = 3600
#: Seconds by which a local time can be ahead of UTC.
WIDEST_ZONE = 14 * HOUR + 60
#: Every zone is a whole number of these from UTC.
_ZONE_STEP = 900
#: From a frame's stamp to its file: the exposure, the processing and the upload.
_USUAL_DELAY = 150


class Stamp(NamedTuple):
    """A frame's own time."""

    #: Since 1970. With no zone, as if the camera's clock showed UTC.
    seconds: float
    zoned: bool


def stamp_of(
    utc: datetime | None, local: datetime | None, zone: tzinfo | None, near: float
) -> Stamp | None:
    """From a row's times. In the hour that comes twice, it is the reading nearer to `near`."""
    if utc:
        return Stamp(utc.timestamp(), True)
    if local and zone:
        readings = (local.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        return Stamp(min(readings, key=lambda each: abs(each - near)), True)
    return Stamp(local.replace(tzinfo=UTC).timestamp(), False) if local else None


def local_offset(wall: float) -> int:
    """This computer's seconds east of UTC."""
    return time.localtime(max(wall, 0)).tm_gmtoff


def nearest_zone(offset: float) -> int | None:
    """The zone of a clock whose stamps arrive `offset` seconds ahead of UTC, if it is right."""
    zone = round(offset / _ZONE_STEP) * _ZONE_STEP
    return zone if abs(zone) < WIDEST_ZONE and abs(zone - offset) < _USUAL_DELAY else None


def keeps_pace(stamps: float, clock: float) -> bool:
    """Whether stamps that advanced by so many seconds did so with the clock. They are whole."""
    return abs(stamps) >= 2 and abs(stamps - clock) <= 1 + abs(stamps) / 5


class TimeLine:
    """Where frames go on the chart and in the history's order. Safety never rests on this.

    A stamp with no zone is first taken as this computer's local time. Two frames that were
    written as far apart as they are stamped then show how the camera's clock is really set.
    """

    def __init__(self) -> None:
        self._offset: float | None = None
        self._last: tuple[float, float] | None = None

    def learn(self, stamp: Stamp | None, written: float) -> bool:
        """Gives whether this frame and the one before have changed where such frames go."""
        if stamp is None or stamp.zoned:
            return False
        last, self._last = self._last, (stamp.seconds, written)
        # Frames that were copied in together differ by a few seconds too.
        if not (last and abs(stamp.seconds - last[0]) >= 5):
            return False
        if not keeps_pace(stamp.seconds - last[0], written - last[1]):
            return False
        if abs(self.place(stamp, written) - written) < _USUAL_DELAY:
            return False
        zone = nearest_zone(offset := stamp.seconds - written)
        self._offset = offset if zone is None else zone
        return True

    def place(self, stamp: Stamp | None, written: float) -> float:
        """Seconds since 1970, for a frame whose file was `written` then."""
        if stamp is None or stamp.zoned:
            return stamp.seconds if stamp else written
        if self._offset is not None:
            return stamp.seconds - self._offset
        return stamp.seconds - local_offset(stamp.seconds - local_offset(stamp.seconds))
