"""A results file, boiled down to the arrays and lists that the page shows."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nephoscope.batch.formats import read_results
from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.columns import Row

LISTED_ROWS = 200
PICTURED_ROWS = 24
STATUSES = ("ok", "no_sky", "unreadable")
#: A pause is a gap once it is this many times the usual step between frames.
GAP_STEPS = 2.5
_EPOCH = datetime(1970, 1, 1)

Numbers = NDArray[np.float64]


@dataclass
class Series:
    #: `time` (UTC) or `local_time`; None where the rows have neither, and go by their order.
    clock: str | None = None
    #: Rising. Seconds since 1970 on that clock, for each row that has it.
    times: Numbers = field(default_factory=lambda: np.zeros(0))
    #: Beside `times`: 0 to 1, and an index into `types`. NaN where there is none.
    covers: Numbers = field(default_factory=lambda: np.zeros(0))
    type_indices: Numbers = field(default_factory=lambda: np.zeros(0))
    types: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    oktas: Counter[int] = field(default_factory=Counter)
    mean_cover: float | None = None
    #: The values met in the columns `model`, `camera` and `cover_basis`.
    origins: dict[str, set[str]] = field(default_factory=dict)
    unreadable: list[Row] = field(default_factory=list)
    #: An even spread of the `ok` rows.
    pictured: list[Row] = field(default_factory=list)

    def gaps(self) -> Numbers:
        """(start, end) of each pause that is long beside the steps around it."""
        instants = np.unique(self.times)
        if self.clock is None or len(instants) < 4:
            return np.zeros((0, 2))
        steps = np.diff(instants)
        # Cameras change pace at dusk, so a step is judged against each side's own pace.
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 5, "reflect"), 5)
        paces = np.median(windows, 1)
        long = steps > GAP_STEPS * np.maximum(paces[:-6], paces[6:])
        return np.column_stack([instants[:-1][long], instants[1:][long]])


def _seconds(cell: object) -> float:
    if not cell:
        return np.nan
    time = datetime.fromisoformat(str(cell))
    return time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()


def read_series(path: Path) -> Series:
    series = Series()
    indices: dict[str, int] = {}
    values = array("d")
    origins, stride = set(), 1
    for number, row in enumerate(read_results(path), 1):
        status, cover = str(row.get("status")).lower(), row.get("cloud_cover")
        kind = str(row.get("sky_type") or "").lower()
        try:
            if "cloud_cover" not in row or "status" not in row:
                raise ValueError("it needs the columns status and cloud_cover")
            if status not in STATUSES:
                raise ValueError(f"status is '{status}', not {' or '.join(STATUSES)}")
            if cover is not None and not 0 <= float(cover) <= 1:
                raise ValueError(f"cloud_cover is {cover}, not from 0 to 1")
            values.extend(map(_seconds, (row.get("time"), row.get("local_time"))))
            values.append(np.nan if cover is None else float(cover))
            if (okta := row.get("oktas")) is not None:
                series.oktas[int(okta)] += 1
        except (ValueError, TypeError) as error:
            raise NephoscopeError(f"{path}, row {number}: {error}.") from None
        values.append(indices.setdefault(kind, len(indices)) if kind else np.nan)
        if kind:
            series.types[kind] += 1
        origins.add((str(row.get("model")), str(row.get("camera")), str(row.get("cover_basis"))))
        if status == "unreadable" and len(series.unreadable) < LISTED_ROWS:
            series.unreadable.append(row)
        if status == "ok" and not series.statuses["ok"] % stride:
            series.pictured.append(row)
            if len(series.pictured) == 8 * PICTURED_ROWS:
                series.pictured, stride = series.pictured[::2], 2 * stride
        series.statuses[status] += 1
    if not series.statuses:
        raise NephoscopeError(f"{path} has no rows.")
    for name, met in zip(
        ("model", "camera", "cover_basis"), zip(*origins, strict=True), strict=True
    ):
        series.origins[name] = set(met) - {"None"}
    count = len(series.pictured)
    spread = np.linspace(0, count - 1, min(count, PICTURED_ROWS)).round().astype(int)
    series.pictured = [series.pictured[index] for index in spread]
    _put_in_order(series, np.reshape(values, (-1, 4)))
    return series


def _put_in_order(series: Series, table: Numbers) -> None:
    utc, local, covers, types = table.T
    with_utc, with_local = np.isfinite(utc).sum(), np.isfinite(local).sum()
    times = np.arange(1.0, len(table) + 1)
    if with_utc and with_utc >= 0.9 * with_local:
        series.clock, times = "time", utc
    elif with_local:
        series.clock, times = "local_time", local
    order = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    series.times, series.covers, series.type_indices = times[order], covers[order], types[order]
    if np.isfinite(covers).any():
        series.mean_cover = float(np.nanmean(covers))
