"""Finding a date and time in a file's name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from nephoscope.errors import NephoscopeError

_DATE = r"""(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.:])?
    (?P<month>(?(dash)\d\d?|\d\d))(?(dash)(?P=dash))(?P<day>\d\d|(?(dash)\d(?!\d)|(?!)))
    (?:[-_.T ]|_T|__|--|\ -\ |\ at\ )?"""
_TO_THE_SECOND = r"""(?P<hour>\d\d|(?<!\d)\d(?!\d))(?P<colon>[-_.:]|(?P<words>h))?
    (?P<minute>(?(colon)\d\d?|\d\d))(?(words)m|(?(colon)(?P=colon)))
    (?P<second>(?(colon)\d\d?|\d\d))(?(words)s?)
    (?:(?:\.|-(?=\d{6}(?:Z|[+-]\d\d))|(?=\d{3}(?!\d)))(?P<fraction>\d{1,6})\d{0,3}?)?(?!\d)"""
_TO_THE_MINUTE = r"(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)(?!\d)"
# A bare minus is more often a separator than a sign, so it needs an ISO time before it.
_AFTER = r"""(?:[-_ \u202f]?(?P<half>[AP]M)(?![A-Za-z]))?
    (?:(?:[-_ ]?(?:UTC|GMT)(?P<word_sign>[-+pm])(?P<word_hours>1[0-4]|0?\d)
          (?:[:_]?(?P<word_minutes>00|30|45))?(?!\d))
      |(?P<utc>Z|[-_ ]?(?:UTC?|utc|GMT))(?![A-Za-z])
      |(?P<sign>\+|(?<=T\d\d.\d\d.\d\d)-|(?<=[-.]\d{6})-|(?<=T\d{6})-|(?<=:\d\d\.\d{3})-)
       (?P<hours>0\d|1[0-4])[-_:]?(?P<minutes>00|30|45)(?!\d))?"""
_PRECISE, _ROUGH = (
    re.compile(_DATE + clock + _AFTER, re.VERBOSE) for clock in (_TO_THE_SECOND, _TO_THE_MINUTE)
)
# Ten digits, or thirteen with milliseconds, that are not part of a hash.
_UNIX = re.compile(
    r"(?<![^\W_])[A-Za-z]*(?P<seconds>1\d{9})(?:\.?(?P<fraction>\d{3})|\.\d+)?(?![^\W_])"
)
#: 2010 to 2033. Lower numbers are counters more often than times: phones count from 1000000000.
_UNIX_YEARS = range(1_262_304_000, 2_000_000_000)


class Stamp(NamedTuple):
    #: It has a zone only if one is written.
    time: datetime
    #: To the minute only, or a bare number: a time inside the file is better.
    rough: bool = False


def find_stamp(text: str) -> Stamp | None:
    """The first real date and time in `text`."""
    return next(_stamps(text), None)


def stamp_in(text: str) -> datetime | None:
    """As `find_stamp`, the time alone."""
    return stamp.time if (stamp := find_stamp(text)) else None


def _stamps(text: str) -> Iterator[Stamp]:
    for pattern in (_PRECISE, _ROUGH):
        for found in pattern.finditer(text):
            with suppress(ValueError):
                yield Stamp(_assembled(found.groupdict()), rough=pattern is _ROUGH)
    for found in _UNIX.finditer(text):
        if int(found["seconds"]) in _UNIX_YEARS:
            seconds = float(f"{found['seconds']}.{found['fraction'] or 0}")
            yield Stamp(datetime.fromtimestamp(seconds, UTC), rough=True)


def _assembled(parts: dict[str, str]) -> datetime:
    year, month, day, hour, minute, second = (
        int(parts.get(name) or 0) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "PM")
    zone = UTC if parts["utc"] else None
    for kind in ("", "word_"):
        if sign := parts[f"{kind}sign"]:
            hours, minutes = (int(parts[kind + unit] or 0) for unit in ("hours", "minutes"))
            zone = timezone(timedelta(hours=hours, minutes=minutes) * (1 if sign in "+p" else -1))
    microsecond = int((parts.get("fraction") or "").ljust(6, "0"))
    return datetime(year, month, day, hour, minute, second, microsecond, zone)


#: The text that each of strptime's directives can take.
_DIRECTIVES = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "j": r"\d{1,3}",
    "f": r"\d{1,6}",
    "s": r"(?P<unix>\d{9,10})",
    "z": r"(?:Z|[+-]\d\d:?\d\d)",
    "Z": "(?:UTC|GMT)",
    "p": "[AP]M",
    "%": "%",
    **dict.fromkeys("mdHIMS", r"\d\d?"),
    **dict.fromkeys("bBaA", r"[A-Za-z]{3,9}"),
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S"}


class TimeFormat:
    """A strptime pattern, looked for anywhere in a name. Each slash in it takes in a folder."""

    def __init__(self, pattern: str) -> None:
        self.pattern = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), pattern)
        pieces = re.split("%(.?)", self.pattern)
        used = [each for each in pieces[1::2] if each != "%"]
        if fault := _fault(used):
            raise NephoscopeError(
                f"The time format '{pattern}' {fault}. An example is %d-%m-%Y_%Hh%M."
            )
        self.unix, self.utc = "s" in used, "Z" in used
        parts = [re.escape(piece) for piece in pieces]
        parts[1::2] = [_DIRECTIVES[each] for each in pieces[1::2]]
        search = "".join(parts)
        if re.search("%[YymdjHIMS]%[YymdjHIMS]", self.pattern):
            # Run together, numbers need all their digits, or they could be split in two ways.
            search = search.replace(r"\d\d?", r"\d\d").replace("{1,3}", "{3}")
        self.search = re.compile(rf"(?<!\d)(?=({search})(?!\d))", re.IGNORECASE)

    def stamp_in(self, path: str) -> Stamp | None:
        name = "/".join(re.split(r"[/\\]", path)[-1 - self.pattern.count("/") :])
        for found in self.search.finditer(name):
            if self.unix:
                return Stamp(datetime.fromtimestamp(int(found["unix"]), UTC))
            with suppress(ValueError):
                time = datetime.strptime(found[1], self.pattern)
                return Stamp(time.replace(tzinfo=UTC) if self.utc and not time.tzinfo else time)
        return None


def _fault(used: list[str]) -> str | None:
    if unknown := [each for each in used if each not in _DIRECTIVES]:
        return f"has %{unknown[0]}, which is not one of %{' %'.join(_DIRECTIVES)}"
    if len(set(used)) < len(used):
        return "has a directive twice"
    needs = {"year": "Yys", "month": "mbBjs", "day": "djs", "hour": "HIs"}
    needs |= {"%p to go with %I": "p"} if "I" in used else {}
    lacking = [part for part, directives in needs.items() if not set(directives) & set(used)]
    return f"has no {' or '.join(lacking)}" if lacking else None


time_format = lru_cache(16)(TimeFormat)
