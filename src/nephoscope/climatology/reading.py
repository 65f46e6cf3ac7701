"""Results files and DataFrames to tables, and back to DataFrames."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nephoscope.batch import formats
from nephoscope.batch.blocks import BLOCK_ROWS, Block, blocks_of
from nephoscope.batch.history import is_history
from nephoscope.batch.text_formats import column_name, parse_cell
from nephoscope.climatology.table import Numbers, Table
from nephoscope.errors import needs_extra
from nephoscope.parallel import chunks
from nephoscope.pipeline.columns import describe
from nephoscope.spreadsheet import read_table

if TYPE_CHECKING:
    from pandas import DataFrame

#: A results file, or a DataFrame with its columns.
Results: TypeAlias = "str | os.PathLike[str] | DataFrame"

#: Twice the fractions that four places can spell.
_REMEMBERED_SPELLINGS = 20_000


def read_results(path: str | os.PathLike[str]) -> "DataFrame":
    """The rows of any results file, or of a station's history, as a pandas DataFrame.

    Every file type gives the same dtypes: `time` is in UTC, `local_time` has no zone, flags are
    `boolean` and whole numbers `Int64`, both of which can be empty. It needs the `report` extra.

    Args:
        path: A CSV, JSON Lines, Parquet or NetCDF file, or a station's history.sqlite.

    Returns:
        Every row, in the file's order. The page on columns gives each column's unit.

    Examples:
        >>> rows = nephoscope.read_results("sky.csv")
        >>> rows[rows.status == "ok"].plot("local_time", "cloud_cover")
    """
    table = load_table(path)
    columns: dict[str, Any] = {}
    for name in table.columns:
        if (kind := describe(name).kind) == "text":
            columns[name] = table.take(name, np.arange(len(table)))
        else:
            columns[name] = as_times(table.numbers(name)) if kind == "time" else table.numbers(name)
    dtypes = {"text": "string", "integer": "Int64", "flag": "boolean"}
    return data_frame(columns).astype(
        {name: dtypes[kind] for name in columns if (kind := describe(name).kind) in dtypes}
    )


def as_times(seconds: Numbers) -> NDArray[np.datetime64]:
    return (seconds * 1e6).round().astype("datetime64[us]")


def data_frame(columns: Mapping[str, Any]) -> "DataFrame":
    with needs_extra("report"):
        import pandas

    frame = pandas.DataFrame(columns)
    for name in columns:
        if name == "time" or name.endswith("_utc"):
            frame[name] = frame[name].dt.tz_localize("UTC")
    return frame


def load_table(results: Results) -> Table:
    if not isinstance(results, str | os.PathLike):
        return Table(_frame_blocks(results), "The DataFrame")
    path = Path(results)
    kind = formats.format_inside(path)
    # These quicker ways give up at any fault. The row reader then settles it, or names it.
    with suppress(OSError, ValueError, AttributeError, KeyError):
        if kind == formats.Format.CSV and not is_history(path):
            return Table(_csv_blocks(path), path)
        if not kind.streams:
            return Table(kind.module().read_blocks(path), path)
    return Table(blocks_of(formats.read_results(path)), path)


def _frame_blocks(frame: "DataFrame") -> Iterator[Block]:
    frame = frame.reset_index(drop=frame.index.name in (None, *frame.columns))
    for start in range(0, len(frame), 16 * BLOCK_ROWS):
        part = frame.iloc[start : start + 16 * BLOCK_ROWS].astype(object)
        yield {str(name): cells.tolist() for name, cells in part.where(part.notna(), None).items()}


def _csv_blocks(path: Path) -> Iterator[Block]:
    lines = read_table(path, "path")
    names = [column_name(cell) for cell in next(lines)[1]]
    parsed: dict[str, dict[str, Any]] = {name: {} for name in names}
    for some in chunks((cells for _, cells in lines), BLOCK_ROWS):
        columns = zip(names, zip_longest(names, *some, fillvalue=""), strict=False)
        yield {name: _parsed(name, cells[1:], parsed[name]) for name, cells in columns}


def _parsed(name: str, cells: Sequence[str], known: dict[str, Any]) -> list[Any]:
    """Each spelling is parsed once. Most columns have few: fractions have four places."""
    if describe(name).kind == "time":
        with suppress(ValueError):
            return list(map(datetime.fromisoformat, cells))
    if name == "status" and not all(cells):
        raise ValueError("a row of units or totals")
    if len(known) > _REMEMBERED_SPELLINGS:
        known.clear()
    known.update((cell, parse_cell(name, cell)) for cell in set(cells).difference(known))
    return list(map(known.__getitem__, cells))
