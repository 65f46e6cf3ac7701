"""A weather station's CSV, joined to frames by time."""

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from nephoscope.errors import NephoscopeError
from nephoscope.frames.timestamps import stamp_in
from nephoscope.frames.zones import Moment, moment_of
from nephoscope.sky.readings import USUAL_READINGS, Columns, Heading, Reading, Weather, in_order
from nephoscope.spreadsheet import parse_time, read_table

#: So that every frame finds a row in an hourly log.
MAX_GAP_SECONDS = 30 * 60
#: Ten years by the minute are about 250 MiB.
MAX_BYTES = 1 << 30
_TIMES = ("time", "timestamp", "datetime", "date_time", "date time", "date/time")
TIME_COLUMNS = (*_TIMES, "local_time", "local time", "date")
UTC_COLUMNS = (*(each + zone for each in _TIMES for zone in (" (utc)", "_utc", " utc")), "utc")
_SLASHED_DATE = re.compile(r"(\d\d?)/(\d\d?)/(\d{4}|\d\d)\b")
_END_OF_DAY = re.compile(r"(?<=[ T])24(?=:00(?::00)?(?![:\d]))")


class WeatherLog:
    """Times with no zone of their own are on the camera's clock, whose zone is `zone`."""

    def __init__(self, path: Path, readings: Sequence[Reading], zone: tzinfo | None) -> None:
        if not readings:
            raise NephoscopeError("This model takes no weather readings. Leave out --weather.")
        self._names = [each.name for each in readings]
        lines = _lines(path)
        header = next(lines)[1]
        named = [Heading.of(each).name for each in header]
        clock, in_zulu = _clock_columns(named)
        places = [named.index(name) for name in clock]

        def time_in(cells: list[str]) -> str:
            """Empty for a row of units or totals."""
            text = " ".join(cells[place] for place in places if place < len(cells)).strip()
            return text if any(map(str.isdigit, text)) else ""

        @cache
        def month_first() -> bool | None:
            return _month_first((time_in(cells) for _, cells in _lines(path)), path)

        line, cells = first = next(lines, (0, []))
        if not time_in(cells):
            header = _with_units(header, cells, self._names, f"{path}, line {line}")
            in_zulu |= any(cell.upper() == "UTC" for i, cell in enumerate(cells) if i in places)
        columns = Columns(header, self._names, path)
        if not columns.found:
            raise NephoscopeError(
                f"{path} has no column of {' or '.join(self._names)}. Rename those that hold "
                f"them. It has {', '.join(filter(None, header))}."
            )
        self.lacking = [name for name in self._names if name not in columns.found]
        self.unused = [name for name in named if name and name not in (*self._names, *clock)]

        numbers, in_utc = array("d"), set()
        for line, cells in chain([first], lines):
            if not (text := time_in(cells)):
                continue
            stamp = _stamp(_year_first(text, month_first), f"{path}, line {line}")
            moment = moment_of(stamp, UTC if in_zulu else zone)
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


def _clock_columns(named: Sequence[str]) -> tuple[list[str], bool]:
    """The columns that together give the time, and whether their headings say UTC."""

    def among(headings: Sequence[str]) -> list[str]:
        return [name for each in headings if (name := Heading.of(each).name) in named][:1]

    in_zulu = among(UTC_COLUMNS)
    clock = in_zulu or among(TIME_COLUMNS)
    # Beside a local date and time, a column in UTC is whole in itself.
    of_day = clock == ["time"] or (clock[0] in ("time_utc", "utc") and "time" not in named)
    return ["date"] * (of_day and "date" in named) + clock, bool(in_zulu)


def _with_units(header: list[str], units: list[str], names: list[str], place: str) -> list[str]:
    """Loggers state the units in a row under the header."""
    convertible, stated = {each.name for each in USUAL_READINGS} & set(names), list(header)
    for index, (heading, unit) in enumerate(zip(header, units, strict=False)):
        if (name := Heading.of(heading).name) in convertible and re.search("[a-zA-Z℃℉]", unit):
            stated[index] = f"{name} ({_short_unit(unit)})"
            if Heading.of(stated[index]).name != name:
                raise NephoscopeError(
                    f"{place}: '{unit}' is no known unit of {name}. Write one such as °C, %, hPa "
                    "or m/s."
                )
    return stated


def _short_unit(unit: str) -> str:
    return re.sub("met(?:er|re)s/second", "m/s", unit.lower()).replace(" ", "")


def _month_first(times: Iterable[str], path: Path) -> bool | None:
    """Whether 06/07/2024 is in June, if the log's other dates settle that."""
    dates = {date.groups() for each in times if (date := _SLASHED_DATE.match(each))}
    day_first, month_first = (any(int(each[part]) > 12 for each in dates) for part in (0, 1))
    if day_first and month_first:
        raise NephoscopeError(f"{path} has some dates with the day first and some with the month.")
    return month_first if day_first or month_first else None


def _year_first(text: str, month_first: Callable[[], bool | None]) -> str:
    if not (date := _SLASHED_DATE.match(text)) or month_first() is None:
        return text
    month, day, year = date.groups() if month_first() else date.group(2, 1, 3)
    if len(year) == 2 and not month_first():
        return text  # 24/06/28 may as well begin with its year
    return f"{year if len(year) == 4 else '20' + year}/{month}/{day}{text[date.end() :]}"


def _stamp(text: str, place: str) -> datetime:
    with suppress(ValueError):
        if not text.isdigit():  # ISO 8601 would take some Unix times for dates
            midnight, days = _END_OF_DAY.subn("00", text, 1)
            return parse_time(midnight) + timedelta(days)
    if stamp := stamp_in(text):
        return stamp
    raise NephoscopeError(
        f"{place}: '{text}' is not a time, or could be two. Write it as 2024-06-28 15:30:00."
    )


def _seconds(time: datetime | None) -> float:
    return time.replace(tzinfo=UTC).timestamp() if time else math.nan
