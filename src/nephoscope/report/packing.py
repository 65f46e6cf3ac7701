"""Data as the page holds it. `unpack` in page.js reverses `packed`."""

import base64
import gzip
import json
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from numpy.typing import NDArray

from nephoscope.batch.text_formats import csv_line
from nephoscope.climatology import tables
from nephoscope.climatology.series import STATUSES, Series
from nephoscope.climatology.table import FRACTION_PARTS, Numbers
from nephoscope.climatology.tables import Columns
from nephoscope.pipeline.columns import Cell


def as_json(value: object) -> str:
    """Safe inside a script element."""
    return htmlsafe_json_dumps(value, json.dumps, separators=(",", ":"))


def packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 4, mtime=0)).decode()


def _array(values: NDArray[Any], dtype: str) -> str:
    return packed(values.astype(dtype).tobytes())


def _covers(covers: Numbers) -> str:
    """One part more than the whole sky means none."""
    return _array(np.nan_to_num(covers * FRACTION_PARTS, nan=FRACTION_PARTS + 1).round(), "<u2")


def cells(name: str, values: NDArray[Any]) -> list[Cell]:
    """A table's column as plain values, with None for an empty one."""
    if values.dtype.kind == "M":
        unit = np.datetime_data(values.dtype)[0].replace("us", "s")
        texts = np.datetime_as_string(values.astype(f"datetime64[{unit}]")).tolist()
        return [
            None if text == "NaT" else text + "+00:00" * name.endswith("_utc") for text in texts
        ]
    if values.dtype.kind == "f":
        convert = bool if name == "clear" else float
        return [convert(each) if each == each else None for each in values.round(6).tolist()]
    return values.tolist()  # type: ignore[no-any-return]


def packed_csv(series: Series, table: Columns) -> str:
    table = tables.with_camera(series, table)
    rows = zip(*map(cells, table, table.values()), strict=True)
    return packed("".join(map(csv_line, (table, *rows))).encode(errors="backslashreplace"))


def _hour_map(table: Columns, skies: list[str]) -> dict[str, str]:
    index = {name: place for place, name in enumerate(skies)}
    return {
        "hours": _array(table["date"].astype(int) * 24 + table["hour"], "<i4"),
        "covers": _covers(table["mean_cover"]),
        "skies": _array(np.array([index[sky] for sky in table["sky"]]), "<u2"),
    }


def chart_data(series: Series, hours: Columns, zone: str | None) -> dict[str, Any]:
    """Every row, so that the page can zoom from years down to single frames."""
    skies, sky_of_row = tables.sky_classes(series)
    for status in STATUSES[1:]:
        sky_of_row[series.has_status(status)] = len(skies)
        skies.append(status)
    changes = np.flatnonzero(np.diff(series.offsets, prepend=np.nan))
    offsets = {"from": series.times[changes].tolist(), "offsets": series.offsets[changes].tolist()}
    spans = {kind: tables.outage_times(series, kind) for kind in ("gap", *STATUSES[1:])}
    first, last = series.runs(series.daylight == 0)
    spans["night"] = series.times[first], series.times[last] + series.weights[last]
    maps = {"camera": hours, "utc": tables.hours(series, utc=True)} if series.dated else {}
    return {
        "dated": series.dated,
        "zone": zone or offsets,
        "noon": series.noon,
        "steps": _array(np.diff(series.times, prepend=0), "<f8"),
        "weights": _array(series.weights, "<f4"),
        "covers": _covers(series.cover),
        "breaks": _array(series.after_gap, "u1"),
        "skies": _array(sky_of_row, "<i2"),
        "skyNames": skies,
        "spans": {kind: _array(np.column_stack(ends), "<f8") for kind, ends in spans.items()},
        "maps": {clock: _hour_map(table, skies) for clock, table in maps.items()},
    }
