"""Results as NetCDF under the CF conventions.

Rows lie along `obs`, with `time` as an auxiliary coordinate: CF wants a dimension's own
coordinate to rise strictly, and several exposures may share an instant.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from nephoscope.batch.blocks import Block, rows_of
from nephoscope.parallel import chunks
from nephoscope.pipeline.columns import RESULTS_FORMAT, Cell, Column, Row, describe
from nephoscope.settings import check_format
from nephoscope.version import __version__

ROWS_PER_WRITE = 4096
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_STORAGE = {"integer": "i4", "flag": "i1", "number": "f8"}
_TIME_AXIS = {
    "units": "seconds since 1970-01-01 00:00:00",
    "calendar": "standard",
    "units_metadata": "leap_seconds: none",
}


def _attributes(column: Column) -> dict[str, Any]:
    stated = {"units": column.unit, "standard_name": column.standard_name}
    attributes: dict[str, Any] = {"long_name": column.meaning, "column": column.name}
    attributes |= {name: value for name, value in stated.items() if value}
    if column.kind == "flag":
        attributes["flag_values"] = np.array([0, 1], "i1")
        attributes["flag_meanings"] = " ".join(column.states)
    return attributes | (_TIME_AXIS if column.name == "time" else {"coordinates": "time"})


def _storage(column: str) -> Any:
    return "f8" if column == "time" else _STORAGE.get(describe(column).kind, str)


def _add_variable(file: netCDF4.Dataset, column: str) -> Any:
    storage = _storage(column)
    name = re.sub(r"[^A-Za-z0-9]", "_", column)
    while name in file.variables:
        name += "_"
    fill = None if storage is str else np.nan if storage == "f8" else -1
    variable = file.createVariable(name, storage, "obs", fill_value=fill, chunksizes=[1024])
    variable.setncatts(_attributes(describe(column)))
    return variable


def write(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with netCDF4.Dataset(path, "w") as file:
        maker = f"Nephoscope {__version__}"
        file.setncatts(
            {
                "Conventions": "CF-1.11",
                "title": "Sky type and cloud cover from a ground-based sky camera",
                "source": maker,
                "history": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} written by {maker}",
                "nephoscope_format": RESULTS_FORMAT,
            }
        )
        file.createDimension("obs", None)
        variables = {column: _add_variable(file, column) for column in columns}
        for index, some in enumerate(chunks(rows, ROWS_PER_WRITE)):
            start = index * ROWS_PER_WRITE
            for column, variable in variables.items():
                variable[start : start + len(some)] = _stored(column, [r[column] for r in some])


def _stored(column: str, cells: list[Cell]) -> Any:
    storage = _storage(column)
    if storage is str:
        return np.array([cell or "" for cell in cells], object)
    if column == "time":
        cells = [datetime.fromisoformat(str(cell)).timestamp() if cell else None for cell in cells]
    missing = np.nan if storage == "f8" else -1
    return np.array([missing if cell is None else cell for cell in cells], storage)


def _cells(column: str, values: list[Any]) -> list[Cell]:
    if column == "time":
        return [None if v is None else (_EPOCH + timedelta(seconds=v)).isoformat() for v in values]
    if describe(column).kind == "flag":
        return [None if value is None else bool(value) for value in values]
    return [None if value == "" else value for value in values]


def read(path: Path) -> Iterator[Row]:
    return rows_of(read_blocks(path))


def read_blocks(path: Path) -> Iterator[Block]:
    with netCDF4.Dataset(path) as file:
        check_format({"format": int(file.nephoscope_format)}, RESULTS_FORMAT, path)
        variables = {each.column: each for each in file.variables.values()}
        for variable in variables.values():
            variable.set_var_chunk_cache(0)  # each chunk is read once, and would be kept
        for start in range(0, len(file.dimensions["obs"]), ROWS_PER_WRITE):
            part = slice(start, start + ROWS_PER_WRITE)
            yield {name: _cells(name, each[part].tolist()) for name, each in variables.items()}
