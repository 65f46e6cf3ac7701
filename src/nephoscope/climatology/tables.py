"""The tables of one camera. Every total is weighed by the time that its rows stand for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nephoscope.climatology.pace import DAY, HOUR
from nephoscope.climatology.reading import as_times
from nephoscope.climatology.series import Series
from nephoscope.climatology.table import Flags, Indices, Numbers
from nephoscope.sky.cover import oktas as okta_of
from nephoscope.sky.types import CLEAR_SKY

Columns = dict[str, NDArray[Any]]

#: The class of a cloudy frame that has no sky type, as at night.
UNTYPED_CLOUD = "cloud, no type"
#: A night is judged once this much of it was seen, and is clear if this share of that was.
#: Observatories differ in both; a share treats short summer nights like long winter ones.
JUDGED_HOURS, JUDGED_FRAMES, CLEAR_NIGHT_SHARE = 2, 3, 0.75


class _Groups:
    """Sums over the rows of a series, by key."""

    def __init__(self, series: Series, keys: NDArray[Any] | None = None) -> None:
        self.series = series
        keys = np.zeros(len(series), int) if keys is None else keys
        self.keys, self.of_row = np.unique(keys, return_inverse=True)

    def count(self, rows: Flags) -> Indices:
        return np.bincount(self.of_row[rows], minlength=len(self.keys))

    def weight(self, rows: Flags | Numbers) -> Numbers:
        return np.bincount(self.of_row, self.series.weights * rows, len(self.keys)).astype(float)

    def hours(self, rows: Flags) -> Numbers:
        return self.weight(rows) / (HOUR if self.series.dated else np.nan)

    def mean(self, values: Numbers, rows: Flags | bool = True) -> Numbers:
        known = np.isfinite(values) & rows
        return ratio(self.weight(np.where(known, values, 0)), self.weight(known))


def ratio(part: NDArray[Any], whole: NDArray[Any]) -> Numbers:
    shares: Numbers = part / np.where(whole > 0, whole, np.nan)
    return shares


def _period(series: Series, starts: Numbers, ends: Numbers) -> Columns:
    columns: Columns = {}
    for name, times in (("start", starts), ("end", ends)):
        columns[name] = as_times(series.local(times) if series.dated else times * np.nan)
    for name, times in (("start_utc", starts), ("end_utc", ends)):
        columns[name] = as_times(times if series.zoned else times * np.nan)
    return columns


def _totals(groups: _Groups) -> Columns:
    series = groups.series
    seen, sun = np.isfinite(series.cover), series.column("sun_visible")
    sun_hours = groups.hours(np.isfinite(sun))
    return {
        "observed_hours": groups.hours(seen),
        "mean_cover": groups.mean(series.cover),
        "clear_share": groups.mean(series.clear.astype(float), seen),
        "day_hours": groups.hours(seen & (series.daylight == 1)),
        "day_cover": groups.mean(series.cover, series.daylight == 1),
        "night_hours": groups.hours(seen & (series.daylight == 0)),
        "night_cover": groups.mean(series.cover, series.daylight == 0),
        "sunshine_hours": np.where(sun_hours > 0, groups.hours(sun == 1), np.nan),
        "sun_known_hours": sun_hours,
    }


def _night_counts(verdicts: Numbers, group: Indices, groups: int) -> Columns:
    judged, clear = (
        np.bincount(group[rows], minlength=groups) for rows in (verdicts >= 0, verdicts == 1)
    )
    return {"nights": judged, "clear_nights": clear, "clear_night_share": ratio(clear, judged)}


def summary(series: Series) -> Columns:
    whole, verdicts = _Groups(series), nights(series)["clear"]
    return {
        **_period(series, series.times[:1], series.times[-1:]),
        "frames": np.array([len(series)]),
        "no_sky": whole.count(series.has_status("no_sky")),
        "unreadable": whole.count(series.has_status("unreadable")),
        "gaps": np.array([len(series.gaps)]),
        "gap_hours": np.diff(series.gaps).sum(axis=0) / HOUR,
        "obscured_hours": whole.hours(series.column("lens_obscured") == 1),
        **_totals(whole),
        **_night_counts(verdicts, np.zeros(len(verdicts), int), 1),
    }


def _dark(series: Series) -> Flags:
    return np.where(series.daylight == 0, np.isfinite(series.cover) & series.dated, False)


def _evenings(series: Series) -> Numbers:
    """Days since 1970 of the evening that each row's night begins on."""
    return (series.local_times - series.noon) // DAY


def nights(series: Series) -> Columns:
    dark, groups = _dark(series), _Groups(series, _evenings(series))
    clear = dark & series.clear
    # A failed exposure beside a good one has no time of its own, and so breaks no spell.
    spare = series.weights == 0
    first, last = series.runs(clear | spare, np.diff(groups.of_row, prepend=0) != 0)
    elapsed, longest = np.append(0, series.weights.cumsum()), np.zeros(len(groups.keys))
    np.maximum.at(longest, groups.of_row[first], elapsed[last + 1] - elapsed[first])
    observed, clear_hours = groups.hours(dark), groups.hours(clear)
    verdicts = ratio(clear_hours, observed).round(9) >= CLEAR_NIGHT_SHARE
    judged = (observed.round(9) >= JUDGED_HOURS) & (groups.count(dark) >= JUDGED_FRAMES)
    columns = {
        "night": groups.keys.astype("datetime64[D]"),
        "observed_hours": observed,
        "mean_cover": groups.mean(series.cover, dark),
        "clear_hours": clear_hours,
        "longest_clear_hours": longest / HOUR,
        "clear": np.where(judged, verdicts, np.nan),
    }
    return {name: values[observed > 0] for name, values in columns.items()}


def months(series: Series) -> Columns:
    groups = _Groups(series, as_times(series.local_times).astype("datetime64[M]"))
    # A night counts in the month of its first frame.
    dark = np.flatnonzero(_dark(series))
    firsts = dark[np.unique(_evenings(series)[dark], return_index=True)[1]]
    columns = {
        "month": groups.keys,
        **_totals(groups),
        **_night_counts(nights(series)["clear"], groups.of_row[firsts], len(groups.keys)),
    }
    return _if_dated(series, columns)


def _if_dated(series: Series, columns: Columns) -> Columns:
    return columns if series.dated else {name: values[:0] for name, values in columns.items()}


def sky_classes(series: Series) -> tuple[list[str], Indices]:
    """The classes' names, with `clear` first, and each row's index into them or -1."""
    column = series.table.labels("sky_type")
    codes, types = column.codes[series.rows], [(each or "").lower() for each in column.values]
    met = {types[code] for code in np.unique(codes)} - {"", CLEAR_SKY, UNTYPED_CLOUD}
    names = [CLEAR_SKY, *sorted(met), UNTYPED_CLOUD]
    index = {name: place for place, name in enumerate(names)}
    typed = np.array([index.get(each, -1) for each in types])[codes]
    by_cover = np.select([series.clear, np.isfinite(series.cover)], [0, len(names) - 1], -1)
    return names, np.where(series.has_status("ok"), np.where(typed < 0, by_cover, typed), -1)


def hours(series: Series, utc: bool = False) -> Columns:
    groups = _Groups(series, (series.times if utc else series.local_times) // HOUR)
    names, classes = sky_classes(series)
    # Cloud of several types outweighs a clear sky that holds less than half of the hour.
    commonest, most = np.zeros(len(groups.keys), int), np.zeros(len(groups.keys))
    for index in range(1, len(names)):
        weight = groups.weight(classes == index)
        commonest[weight > most], most = index, np.maximum(most, weight)
    commonest[groups.weight(classes == 0) > groups.weight(classes > 0)] = 0
    failed = [groups.weight(series.has_status(each)) for each in ("no_sky", "unreadable")]
    seen = groups.weight(classes >= 0) > 0
    chosen = np.where(seen, commonest, len(names) + np.argmax(failed, axis=0))
    columns = {
        "date": (groups.keys // 24).astype("datetime64[D]"),
        "hour": (groups.keys % 24).astype(int),
        "frames": groups.count(np.ones(len(series), bool)),
        "mean_cover": groups.mean(series.cover),
        "sky": np.array([*names, "no_sky", "unreadable"], object)[chosen],
    }
    return _if_dated(series, columns)


def _shares(series: Series, classes: Indices, count: int) -> Columns:
    columns = {}
    for prefix, rows in (
        ("", True),
        ("day_", series.daylight == 1),
        ("night_", series.daylight == 0),
    ):
        known = (classes >= 0) & rows
        weights = np.bincount(classes[known], series.weights[known], count)
        if not prefix:
            columns["hours"] = weights / (HOUR if series.dated else np.nan)
        columns[f"{prefix}share"] = ratio(weights, weights.sum(keepdims=True))
    return columns


def sky_types(series: Series) -> Columns:
    names, classes = sky_classes(series)
    return {"sky_type": np.array(names, object), **_shares(series, classes, len(names))}


def oktas(series: Series) -> Columns:
    covers, of_row = np.unique(series.cover, return_inverse=True)
    by_cover = np.array([-1 if np.isnan(cover) else okta_of(cover) for cover in covers])[of_row]
    # The column was worked out before cover was rounded.
    stated = series.column("oktas")
    classes = np.where(np.isin(stated, range(9)), stated, by_cover).astype(int)
    return {"oktas": np.arange(9), **_shares(series, classes, 9)}


def outage_times(series: Series, kind: str) -> tuple[Numbers, Numbers]:
    """The start and end, in `series.times`, of each gap or of each run of rows of a status."""
    if kind == "gap":
        return series.gaps[:, 0], series.gaps[:, 1]
    first, last = series.runs(series.has_status(kind))
    return series.times[first], series.times[last] + series.weights[last]


def outages(series: Series) -> Columns:
    parts = []
    for kind in ("gap", "unreadable", "no_sky"):
        starts, ends = outage_times(series, kind)
        first, last = series.runs(series.has_status(kind))
        frames, rows = last - first + 1, series.rows[first]
        named = {name: series.table.take(name, rows) for name in ("path", "detail")}
        if kind == "gap":
            frames, named = np.zeros(len(starts), int), dict.fromkeys(named, [None] * len(starts))
        parts.append(
            {
                "kind": np.full(len(starts), kind, object),
                **_period(series, starts, ends),
                "hours": (ends - starts) / (HOUR if series.dated else np.nan),
                "frames": frames,
                "first_path": np.array(named["path"], object),
                "first_detail": np.array(named["detail"], object),
            }
        )
    columns = stacked(parts)
    order = np.lexsort((columns["start"], -columns["frames"], -np.nan_to_num(columns["hours"])))
    return {name: values[order] for name, values in columns.items()}


def stacked(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def with_camera(series: Series, columns: Columns) -> Columns:
    length = len(next(iter(columns.values())))
    return {"camera": np.full(length, series.camera, object), **columns}
