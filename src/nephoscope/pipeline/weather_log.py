"""A weather station's CSV, joined to frames by time."""

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from itertools import chain
from pathlib import Path

import numpy as np

from nephoscope.errors import NephoscopeError
from nephoscope.frames.timestamps import stamp_in
from nephoscope.frames.zones import Moment, moment_of
from nephoscope.sky.readings import Columns, Heading, Reading, Weather, in_order
from nephoscope.spreadsheet import parse_time, read_table

#: So that every frame finds a row in an hourly log.
MAX_GAP_SECONDS = 30 * 60
#: Ten years by the minute are about 250 MiB.
MAX_BYTES = 1 << 30
TIME_COLUMNS = ("time", "timestamp", "datetime", "date_time", "local_time", "date")
UTC_COLUMNS = ("time (utc)", "time_utc", "utc")


class WeatherLog:
    """Times with no zone of their own are on the camera's clock, whose zone is `zone`."""

    def __init__(self, path: Path, readings: Sequence[Reading], zone: tzinfo | None) -> None:
        if not readings:
            raise NephoscopeError("This model takes no weather readings. Leave out --weather.")
        self._names = [each.name for each in readings]
        lines = _lines(path)
        header = next(lines)[1]
        columns = Columns(header, self._names, path)
        if not columns.found:
            raise NephoscopeError(f"{path} has no column of {' or '.join(self._names)}.")
        named = [Heading.of(each).name for each in header]
        clock = ["date", "time"] if {"date", "time"} <= set(named) else None
        in_zulu = [name for each in UTC_COLUMNS if (name := Heading.of(each).name) in named]
        if in_zulu:
            clock, zone = [*(["date"] if "date" in named and not clock else []), in_zulu[0]], UTC
        clock = clock or [next(name for name in TIME_COLUMNS if name in named)]
        places = [named.index(name) for name in clock]
        self.lacking = [name for name in self._names if name not in columns.found]
        self.unused = [name for name in named if name and name not in (*self._names, *clock)]

        numbers, in_utc = array("d"), set()
        for line, cells in lines:
            text = " ".join(cells[place] for place in places if place < len(cells)).strip()
            if not any(map(str.isdigit, text)):
                continue  # a row of units or totals
            moment = moment_of(_stamp(text, f"{path}, line {line}"), zone)
            if not moment.doubt:
                in_utc.add(moment.time is not None)
                seconds = _seconds(moment.time or moment.local_time)
                numbers.extend([seconds, *in_order(columns.read(line, cells), readings)])
        if not in_utc:
            raise NephoscopeError(f"{path} has no row with a time.")
        if len(in_utc) > 1:
            raise NephoscopeError(f"Only some times in {path} state a zone. Give --timezone.")
        (self._in_utc,) = in_utc
        table = np.frombuffer(numbers).reshape(-1, 1 + len(readings))
        table = table[table[:, 0].argsort(kind="stable")]
        self._times, self._values = table[:, 0].copy(), table[:, 1:]

    def at(self, moment: Moment) -> Weather:
        """The row nearest in time, if one is within half an hour."""
        seconds = _seconds(moment.time if self._in_utc else moment.local_time)
        start = max(int(self._times.searchsorted(seconds)) - 1, 0)
        gaps = np.abs(self._times[start : start + 2] - seconds)
        if not gaps.min() <= MAX_GAP_SECONDS:
            return {}
        return dict(zip(self._names, self._values[start + gaps.argmin()].tolist(), strict=True))


def as_stated(weather: Weather, readings: Sequence[Reading]) -> Weather:
    """Readings that a program hands in, under our names and in our units."""
    names, stated = [each.name for each in readings], {}
    for key, value in weather.items():
        if (heading := Heading.of(key)).name not in names:
            takes = ", ".join(names) or "none"
            raise NephoscopeError(f"'{key}' is no reading of this model, which takes {takes}.")
        try:
            stated[heading.name] = heading.value(str(value))
        except ValueError as error:
            raise NephoscopeError(f"{error}.") from None
    return stated


def describe_missing(weather: Weather, readings: Sequence[Reading]) -> Iterator[str]:
    """For a row's `detail`: the readings that the model did without."""
    values = list(zip(readings, in_order(weather, readings), strict=True))
    if missing := [each.name for each, value in values if math.isnan(value)]:
        yield f"no weather reading of {', '.join(missing)}"
    for each, value in values:
        if not (math.isnan(value) or each.accepts(value)):
            yield f"{each.name} of {value:g} left out, as far from what the model has seen"


def describe_log(log: WeatherLog | None, readings: Sequence[Reading]) -> Iterator[str]:
    """For the user, before the first frame."""
    if log is None and readings:
        names = ", ".join(each.name for each in readings)
        yield f"This model also takes readings of {names}. Give them with --weather FILE."
    if log and log.lacking:
        yield f"The weather file has no column of {', '.join(log.lacking)}."
    if log and log.unused:
        yield f"Weather columns not used: {', '.join(log.unused)}."


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    if not path.is_file():
        raise NephoscopeError(f"No weather readings at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise NephoscopeError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
    errors = []
    for key in (*TIME_COLUMNS, *UTC_COLUMNS):
        lines = read_table(path, key)
        try:
            return chain([next(lines)], lines)
        except NephoscopeError as error:
            errors.append(error)
    raise errors[0]


def _stamp(text: str, place: str) -> datetime:
    with suppress(ValueError):
        if not text.isdigit():  # ISO 8601 would take some Unix times for dates
            return parse_time(text)
    if stamp := stamp_in(text):
        return stamp
    raise NephoscopeError(
        f"{place}: '{text}' is not a time with one reading, such as 2024-06-28T15:30:00."
    )


def _seconds(time: datetime | None) -> float:
    return time.replace(tzinfo=UTC).timestamp() if time else math.nan
