"""The file types that results come in."""

from collections.abc import Iterator
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from types import ModuleType

from nephoscope.batch.history import is_history, read_history
from nephoscope.batch.text_formats import read_csv, read_json_lines
from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.pipeline.columns import Row


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    NETCDF = "netcdf"

    @property
    def streams(self) -> bool:
        return self not in (Format.PARQUET, Format.NETCDF)

    def module(self) -> ModuleType:
        """For the types that don't stream: a module with `read` and `write`."""
        with needs_extra(self.value):
            return import_module(f"nephoscope.batch.{self.value}")


SUFFIXES = {
    ".csv": Format.CSV,
    **dict.fromkeys((".jsonl", ".ndjson"), Format.JSONL),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".nc", ".nc4"), Format.NETCDF),
}
_SIGNATURES = {b"PAR1": Format.PARQUET, b"\x89HDF": Format.NETCDF, b"{": Format.JSONL}


def format_named_by(path: Path) -> Format:
    if path.suffix.lower() not in SUFFIXES:
        raise NephoscopeError(
            f"Can't tell a format from '{path.name}'. End it in .csv, .jsonl, .parquet or .nc, "
            "or add --format."
        )
    return SUFFIXES[path.suffix.lower()]


def format_inside(path: Path) -> Format:
    with path.open("rb") as file:
        head = file.read(4)
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), Format.CSV)


def read_results(path: Path, unfinished: bool = False) -> Iterator[Row]:
    """The rows of any results file or station's history, as `Observation.row` gives them."""
    if is_history(path):
        yield from read_history(path)
        return
    kind = format_inside(path)
    if kind.streams:
        yield from (read_csv if kind == Format.CSV else read_json_lines)(path, unfinished)
        return
    try:
        yield from kind.module().read(path)
    except (OSError, ValueError, AttributeError, KeyError) as error:
        raise NephoscopeError(f"{path} doesn't hold Nephoscope's results: {error}") from None
