"""A camera's clock to UTC. No zone is ever assumed."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from nephoscope.errors import NephoscopeError

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)


class Moment(NamedTuple):
    time: datetime | None = None
    local_time: datetime | None = None
    #: Why a known zone gave no UTC time.
    doubt: str | None = None


@lru_cache(16)
def parse_zone(name: str) -> tzinfo:
    """An IANA name such as Europe/Vienna, or an offset such as +08:00."""
    if offset := _OFFSET.fullmatch(name):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead)
    if name.upper() in ("UTC", "Z"):
        return UTC
    for known in available_timezones():
        if known.lower() == name.lower():
            return ZoneInfo(known)
    raise NephoscopeError(
        f"'{name}' is not a time zone. Give a name such as Europe/Vienna, UTC, or +08:00."
    )


def moment_of(stamp: datetime, zone: tzinfo | None) -> Moment:
    """A zone that `stamp` states wins over `zone`."""
    local = stamp.replace(tzinfo=None)
    if stamp.tzinfo:
        return Moment(stamp.astimezone(UTC), local)
    if zone is None:
        return Moment(None, local)
    first, second = (local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if first == second:
        return Moment(first, local)
    change = "came twice, as clocks went back" if first < second else "was skipped by the clocks"
    return Moment(None, local, f"no UTC time: this local time {change}")
