"""One camera's rows in order of time, each with the time that it stands for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nephoscope.climatology.cameras import split_cameras
from nephoscope.climatology.pace import DAY, HOUR, gaps_and_holds
from nephoscope.climatology.reading import Results, load_table
from nephoscope.climatology.span import Bound, Limit
from nephoscope.climatology.table import Flags, Indices, Numbers, Table
from nephoscope.errors import NephoscopeError
from nephoscope.geometry.sun import SUNSET_ZENITH

#: The most cover that a clear sky has: MGCD's limit, and that of the bundled model's `clear`.
CLEAR_COVER = 0.1
STATUSES = ("ok", "no_sky", "unreadable")
#: Seconds since 1970 of the years 1800 and 2300. Outside them, a time is a mistake.
_EARLIEST, _LATEST = -5_364_662_400, 10_413_792_000
#: The mean resultant length of a night of 22 hours is 0.09. A longer one, a polar night, has no
#: middle to go by.
_LEAST_LEANING = 0.1


@dataclass(frozen=True, eq=False)
class Series:
    """The arrays run side by side. Rows without a time make a series of their own."""

    camera: str
    table: Table
    clear_cover: float
    #: Places in `table`.
    rows: Indices
    #: Rising seconds since 1970: UTC if `zoned`, else the camera's clock. Unless `dated`, counts.
    times: Numbers
    #: Seconds that the camera's clock is ahead of `times`.
    offsets: Numbers
    #: Seconds that each row stands for. Unless `dated`, all are 1.
    weights: Numbers
    #: (N, 2): the times of the last frame before each gap, and of the first after it.
    gaps: Numbers
    dated: bool = True
    zoned: bool = False
    #: Seconds into the day, on the camera's clock, at which one night ends and the next may begin.
    noon: float = 12 * HOUR

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> Numbers:
        """A column of numbers or flags; NaN where it is empty or the row isn't `ok`."""
        return np.where(self.has_status("ok"), self.table.numbers(name, self.rows), np.nan)

    def has_status(self, status: str) -> Flags:
        return _has_status(self.table, status, self.rows)

    @property
    def local_times(self) -> Numbers:
        return self.times + self.offsets

    def local(self, times: Numbers) -> Numbers:
        """Any `times`, on the camera's clock."""
        before = np.searchsorted(self.times, times + 1e-3).clip(1) - 1
        local: Numbers = times + self.offsets[before]
        return local

    @cached_property
    def cover(self) -> Numbers:
        return self.column("cloud_cover")

    @cached_property
    def daylight(self) -> Numbers:
        """1 by day, 0 by night, and NaN where neither the flag nor the sun's angle tells."""
        flag, zenith = self.column("daylight"), self.column("solar_zenith_angle")
        return np.where(np.isnan(flag) & np.isfinite(zenith), zenith < SUNSET_ZENITH, flag)

    @cached_property
    def clear(self) -> Flags:
        return np.where(self.column("lens_obscured") == 1, False, self.cover <= self.clear_cover)

    @cached_property
    def after_gap(self) -> Flags:
        """Whether a gap lies between each row and the one before."""
        first_of_instant = np.diff(self.times, prepend=np.nan) > 0
        return np.where(first_of_instant, np.isin(self.times, self.gaps[:, 1]), False)

    def runs(self, inside: Flags, cuts: Flags | None = None) -> tuple[Indices, Indices]:
        """The first and last row of each unbroken run of rows `inside`. Gaps and `cuts` end one."""
        cut = self.after_gap if cuts is None else self.after_gap | cuts
        joined = inside[1:] & inside[:-1] & ~cut[1:]
        return (
            np.flatnonzero(inside & ~np.append(False, joined)),
            np.flatnonzero(inside & ~np.append(joined, False)),
        )


def read_series(
    results: Results, start: Limit = None, end: Limit = None, clear_cover: float = CLEAR_COVER
) -> list[Series]:
    """Each camera's series. With a `start` or an `end`, only those with rows in that span."""
    if not 0 <= clear_cover <= 1:
        raise NephoscopeError(f"The clear cover is {clear_cover:g}, not a fraction from 0 to 1.")
    opening, closing = Bound.parse(start, closing=False), Bound.parse(end, closing=True)
    _check(table := load_table(results))
    every = [
        series
        for camera, rows in split_cameras(table).items()
        for series in _series_of(camera, table, rows[~table.repeats[rows]], clear_cover)
        if len(series)
    ]
    if start is None and end is None:
        return every
    if not (dated := [series for series in every if series.dated]):
        raise NephoscopeError(f"{table.source} has no times, so no span can be chosen.")
    if within := [part for series in dated if len(part := _within(series, opening, closing))]:
        return within
    ends = [series.local_times[end] for series in dated for end in (0, -1)]
    first, last = (np.datetime64(int(pick(ends)), "s") for pick in (min, max))
    raise NephoscopeError(f"No row lies in that span. The rows run from {first} to {last}.")


def _has_status(table: Table, status: str, rows: Indices) -> Flags:
    column = table.labels("status")
    return np.array([str(each).lower() == status for each in column.values])[column.codes[rows]]


def _check(table: Table) -> None:
    if not len(table):
        raise NephoscopeError(f"{table.source} has no rows with a status.")
    if not {"status", "cloud_cover"} <= table.columns.keys():
        raise NephoscopeError(f"{table.source} needs the columns status and cloud_cover.")
    rows, cover = np.arange(len(table)), table.numbers("cloud_cover")
    known = np.any([_has_status(table, status, rows) for status in STATUSES], axis=0)
    faults = [("status", ~known, " or ".join(STATUSES))]
    faults.append(("cloud_cover", (cover < 0) | (cover > 1), "from 0 to 1"))
    for name in ("time", "local_time"):
        times = table.numbers(name)
        faults.append((name, (times < _EARLIEST) | (times > _LATEST), "from 1800 to 2299"))
    for name, wrong, wanted in faults:
        if wrong.any():
            row = rows[wrong][:1]
            raise table.fault(row[0], f"{name} is '{table.take(name, row)[0] or ''}', not {wanted}")


def _clock(utc: Numbers, local: Numbers) -> tuple[Numbers, Numbers, bool]:
    """Times, offsets, and whether the times are UTC. A row with one clock borrows an offset."""
    both = np.flatnonzero(np.isfinite(utc + local))
    if not len(both):
        zoned = np.isfinite(utc).sum() > np.isfinite(local).sum()
        return utc if zoned else local, np.zeros(len(utc)), bool(zoned)
    both = both[np.argsort(local[both], kind="stable")]
    either = np.where(np.isnan(local), utc, local)
    lender = both[np.searchsorted(local[both], either).clip(1) - 1]
    offsets = np.where(np.isnan(utc + local), local[lender] - utc[lender], local - utc)
    offsets = (offsets / 60).round() * 60
    # Further off, the clocks may have changed in between.
    if (np.isnan(utc) & (abs(local - local[lender]) > DAY)).any():
        return np.where(np.isnan(local), utc + offsets, local), np.zeros(len(utc)), False
    return np.where(np.isnan(utc), local - offsets, utc), offsets, True


def _series_of(camera: str, table: Table, rows: Indices, clear_cover: float) -> list[Series]:
    times, offsets, zoned = _clock(table.numbers("time", rows), table.numbers("local_time", rows))
    order, undated = np.split(np.argsort(times, kind="stable"), [np.isfinite(times).sum()])
    instants, instant = np.unique(times[order], return_inverse=True)
    gap_follows, holds = gaps_and_holds(instants)
    # Several exposures share their instant's time. If any is ok, the others have none of it.
    ok = _has_status(table, "ok", rows[order])
    shares = ok | (np.bincount(instant, ok) == 0)[instant]
    weights = holds[instant] * shares / np.bincount(instant, shares)[instant]
    gaps = np.column_stack([instants[gap_follows], instants[np.roll(gap_follows, 1)]])
    made = camera, table, clear_cover
    dated = Series(*made, rows[order], times[order], offsets[order], weights, gaps, zoned=zoned)
    ones = np.ones(len(undated))
    return [
        replace(dated, noon=_noon(dated)),
        Series(*made, rows[undated], ones.cumsum(), 0 * ones, ones, gaps[:0], dated=False),
    ]


def _noon(series: Series) -> float:
    """Opposite the middle of the night, since a camera's clock may show UTC anywhere on Earth."""
    night = series.daylight == 0
    turns = np.exp(2j * np.pi * series.local_times[night] / DAY)
    middle = (turns * series.weights[night]).sum()
    if abs(middle) <= _LEAST_LEANING * series.weights[night].sum():
        return 12 * HOUR
    return float(np.round(np.angle(-middle) / (2 * np.pi) * 24) % 24 * HOUR)


def _within(series: Series, opening: Bound, closing: Bound) -> Series:
    if not series.zoned and (opening.utc or closing.utc):
        raise NephoscopeError("The rows have no UTC times. Give the span without a zone.")
    clocks = [series.times if each.utc else series.local_times for each in (opening, closing)]
    kept = (clocks[0] >= opening.seconds) & (clocks[1] < closing.seconds)
    if not kept.any():
        return replace(series, rows=series.rows[kept])
    offsets = series.offsets[kept]
    first = opening.seconds - (0 if opening.utc else offsets[0])
    last = closing.seconds - (0 if closing.utc else offsets[-1])
    gaps = series.gaps.clip(first, last)
    return replace(
        series,
        rows=series.rows[kept],
        times=series.times[kept],
        offsets=offsets,
        weights=series.weights[kept],
        gaps=gaps[gaps[:, 1] - gaps[:, 0] > 1e-2],
    )
