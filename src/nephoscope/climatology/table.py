"""Results held column by column, so that years of rows fit in little memory."""

import json
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nephoscope.batch.blocks import Block, rows_of
from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.columns import Cell, Row, describe

Numbers = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_ALL = slice(None)
#: Rows round their fractions to four places.
FRACTION_PARTS = 10_000
_NO_PARTS = np.iinfo(np.uint16).max
#: With its path, camera and status, these tell a row from another. The rest follows from them, or
#: from the frames before it, of which overlapping runs saw different ones.
_IDENTITY = "frame", "time", "local_time", "cloud_cover", "confidence"


class Labels:
    """Text with few different values: each row holds an index into `values`, which starts None."""

    def __init__(self) -> None:
        self._code_of: dict[str | None, int] = {None: 0}
        self._codes = array("i")

    def extend(self, cells: Sequence[Any]) -> None:
        known = self._code_of
        found = {
            cell: known.setdefault(None if cell in (None, "") else str(cell), len(known))
            for cell in dict.fromkeys(cells)
        }
        self._codes.extend(map(found.__getitem__, cells))

    @property
    def values(self) -> list[str | None]:
        return list(self._code_of)

    @property
    def codes(self) -> NDArray[np.intc]:
        return np.frombuffer(self._codes, np.intc)

    def take(self, rows: Indices) -> list[Any]:
        return np.array(self.values, object)[self.codes[rows]].tolist()  # type: ignore[no-any-return]


class Paths:
    """Text that differs in every row, and is kept compressed."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._starts = [0]

    def extend(self, cells: Sequence[Any]) -> None:
        texts = [str(cell) if cell else None for cell in cells]
        self._blocks.append(zlib.compress(json.dumps(texts).encode(), 1))
        self._starts.append(self._starts[-1] + len(cells))

    def __iter__(self) -> Iterator[str | None]:
        for block in self._blocks:
            yield from json.loads(zlib.decompress(block))

    def take(self, rows: Indices) -> list[Any]:
        cells, order = np.empty(len(rows), object), np.argsort(rows, kind="stable")
        parts = np.split(order, np.searchsorted(rows[order], self._starts[1:-1]))
        for block, start, part in zip(self._blocks, self._starts, parts, strict=False):
            if len(part):
                texts = np.array(json.loads(zlib.decompress(block)), object)
                cells[part] = texts[rows[part] - start]
        return cells.tolist()


class Values:
    """Numbers, flags as 0 and 1, or times as seconds since 1970. NaN is an empty cell.

    Most columns hold fractions or small counts. They take two bytes a cell while that is exact.
    """

    def __init__(self, name: str) -> None:
        self._name, self._kind = name, describe(name).kind
        self._parts = FRACTION_PARTS if self._kind == "number" else 1
        self._stored: array[Any] = array("H")
        self._length = 0

    def extend(self, cells: Sequence[Any]) -> None:
        if self._stored or cells.count(None) < len(cells):  # one that is never filled takes no room
            values = np.fromiter(self._seconds(cells) if self._kind == "time" else cells, float)
            self._store(np.append(_empty(self._length - len(self._stored)), values))
        self._length += len(cells)

    def _store(self, values: Numbers) -> None:
        if self._stored.typecode == "H":
            parts = (values.clip(0, (_NO_PARTS - 1) / self._parts) * self._parts).round()
            if np.array_equal(parts / self._parts, values, equal_nan=True):
                self._stored.frombytes(np.nan_to_num(parts, nan=_NO_PARTS).astype("H").tobytes())
                return
            self._stored = array("d", self._loaded(_ALL).tobytes())
        self._stored.frombytes(values.tobytes())

    def _loaded(self, rows: Indices | slice) -> Numbers:
        stored = np.frombuffer(self._stored, self._stored.typecode)[rows]
        if self._stored.typecode == "d":
            return stored
        return np.where(stored == _NO_PARTS, np.nan, stored / self._parts)

    def _seconds(self, cells: Sequence[Any]) -> Iterator[float]:
        local = self._name == "local_time"
        for cell in cells:
            if not cell:
                yield np.nan
                continue
            time = cell if isinstance(cell, datetime) else datetime.fromisoformat(cell)
            if local and time.tzinfo:
                time = time.replace(tzinfo=None)
            yield (time - (_UTC_EPOCH if time.tzinfo else _EPOCH)).total_seconds()

    def numbers(self, rows: Indices | slice) -> Numbers:
        return self._loaded(rows) if self._stored else _empty(self._length)[rows]

    def take(self, rows: Indices) -> list[Any]:
        return [self._cell(value) if np.isfinite(value) else None for value in self.numbers(rows)]

    def _cell(self, value: float) -> Cell:
        if self._kind == "time":
            epoch = _EPOCH if self._name == "local_time" else _UTC_EPOCH
            return (epoch + timedelta(seconds=value)).isoformat()
        return {"integer": int, "flag": bool}.get(self._kind, float)(value)  # type: ignore[no-any-return]


def _empty(length: int) -> Numbers:
    return np.broadcast_to(np.nan, length)


class Table:
    """The rows of `blocks`. `source` names them in messages."""

    def __init__(self, blocks: Iterable[Block], source: object) -> None:
        self.source = source
        self.columns: dict[str, Labels | Paths | Values] = {}
        self._length = 0
        for block in blocks:
            count = len(next(iter(block.values()), ()))
            for name in block:
                if name not in self.columns:
                    self.columns[name] = self._new_column(name)
            for name in self.columns:
                self._extend(name, block.get(name) or [None] * count)
            self._length += count

    def _new_column(self, name: str) -> Labels | Paths | Values:
        column: Labels | Paths | Values
        if describe(name).kind != "text":
            column = Values(name)
        else:
            column = Paths() if name in ("path", "mask") else Labels()
        column.extend([None] * self._length)
        return column

    def _extend(self, name: str, cells: Sequence[Any]) -> None:
        try:
            self.columns[name].extend(cells)
        except (ValueError, TypeError, OverflowError):
            for index, cell in enumerate(cells):
                try:
                    (Labels() if describe(name).kind == "text" else Values(name)).extend([cell])
                except (ValueError, TypeError, OverflowError):
                    raise self.fault(
                        self._length + index, f"{name} can't be {cell!r:.80}"
                    ) from None
            raise

    def __len__(self) -> int:
        return self._length

    def fault(self, row: int, cause: str) -> NephoscopeError:
        return NephoscopeError(f"{self.source}, row {row + 1}: {cause}.")

    def numbers(self, name: str, rows: Indices | slice = _ALL) -> Numbers:
        """A column of numbers, flags or times. One that the table lacks is empty."""
        column = self.columns.get(name)
        return column.numbers(rows) if isinstance(column, Values) else _empty(len(self))[rows]

    def labels(self, name: str) -> Labels:
        """A column of text. One that the table lacks is empty."""
        if isinstance(column := self.columns.get(name), Labels):
            return column
        column = Labels()
        column.extend([None] * len(self))
        return column

    def paths(self, name: str) -> Iterable[str | None]:
        """The column `path` or `mask`."""
        column = self.columns.get(name)
        return column if isinstance(column, Paths) else [None] * len(self)

    def take(self, name: str, rows: Indices) -> list[Any]:
        return self.columns[name].take(rows) if name in self.columns else [None] * len(rows)

    def rows(self, rows: Indices) -> list[Row]:
        """As `Observation.row` gives them."""
        return list(rows_of([{name: self.take(name, rows) for name in self.columns}]))

    @cached_property
    def repeats(self) -> Flags:
        """Whether each row only repeats another, as where files overlap. The fullest does not."""
        paths = np.fromiter((hash(path or 0) for path in self.paths("path")), np.int64, len(self))
        ordered = np.sort(paths)
        shared = np.isin(paths, ordered[1:][ordered[1:] == ordered[:-1]])
        dated = np.isfinite(self.numbers("time")) | np.isfinite(self.numbers("local_time"))
        # With neither a path nor a time, like rows may well be of different frames.
        rows = np.flatnonzero(shared & (dated | (paths != 0)))
        empty_cells = sum((np.isnan(self.numbers(name, rows)) for name in self.columns), 0 * rows)
        keys: list[NDArray[Any]] = [paths[rows]]
        keys += [self.labels(name).codes[rows] for name in ("camera", "status")]
        keys += [np.nan_to_num(self.numbers(name, rows)) for name in _IDENTITY]
        order = np.lexsort([empty_cells, *keys])
        repeats = np.zeros(len(self), bool)
        repeats[rows[order[1:]]] = np.all([np.diff(key[order]) == 0 for key in keys], axis=0)
        return repeats
