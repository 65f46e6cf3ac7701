"""Results as Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nephoscope.parallel import chunks
from nephoscope.pipeline.columns import RESULTS_FORMAT, Row, describe
from nephoscope.settings import check_format

ROWS_PER_GROUP = 16384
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
    with pq.ParquetFile(path) as file:
        version = int((file.schema_arrow.metadata or {}).get(_VERSION_KEY, RESULTS_FORMAT))
        check_format({"format": version}, RESULTS_FORMAT, path)
        for batch in file.iter_batches(ROWS_PER_GROUP):
            for row in batch.to_pylist():
                yield {k: v.isoformat() if isinstance(v, datetime) else v for k, v in row.items()}
