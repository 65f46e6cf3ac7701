"""Results as Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nephoscope.batch.blocks import Block, rows_of
from nephoscope.parallel import chunks
from nephoscope.pipeline.columns import RESULTS_FORMAT, Cell, Row, describe
from nephoscope.settings import check_format

ROWS_PER_GROUP = 16384
ROWS_PER_READ = 4096
_EPOCH = datetime(1970, 1, 1)
_VERSION_KEY = b"nephoscope.format"
_TYPES = {"text": pa.string(), "integer": pa.int32(), "number": pa.float64(), "flag": pa.bool_()}
_TIMES = {"time": pa.timestamp("us", "UTC"), "local_time": pa.timestamp("us")}


def write(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    fields = [(name, _TIMES.get(name) or _TYPES[describe(name).kind]) for name in columns]
    schema = pa.schema(fields, {_VERSION_KEY: str(RESULTS_FORMAT)})
    as_text = pa.schema([(name, pa.string() if name in _TIMES else kind) for name, kind in fields])
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for some in chunks(rows, ROWS_PER_GROUP):
            writer.write_table(pa.Table.from_pylist(some, as_text).cast(schema))


def read(path: Path) -> Iterator[Row]:
    return rows_of(read_blocks(path))


def read_blocks(path: Path) -> Iterator[Block]:
    with pq.ParquetFile(path) as file:
        version = int((file.schema_arrow.metadata or {}).get(_VERSION_KEY, RESULTS_FORMAT))
        check_format({"format": version}, RESULTS_FORMAT, path)
        for batch in file.iter_batches(ROWS_PER_READ, use_threads=False):
            yield {name: _cells(batch[name]) for name in batch.schema.names}
    pa.default_memory_pool().release_unused()


def _cells(column: Any) -> list[Cell]:
    if not pa.types.is_timestamp(column.type):
        cells: list[Cell] = column.to_pylist()
        return cells
    # Arrow is slow to make datetimes, and these are only spelt out.
    ending = "+00:00" if column.type.tz else ""
    times = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64()).to_pylist()
    return [
        None if time is None else (_EPOCH + timedelta(microseconds=time)).isoformat() + ending
        for time in times
    ]
