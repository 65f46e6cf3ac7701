"""A station's history.sqlite, read without changing it, also while the station runs."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.columns import Row
from nephoscope.settings import check_format

#: By the history's format, the column that places a frame in time, in seconds since 1970.
_CLOCKS = {1: "received", 2: "taken"}


def is_history(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def read_history(path: Path) -> Iterator[Row]:
    """In time order. A frame with no time of its own has the time that the station gave it."""
    path = path.resolve()
    # With no log beside it, no station has it open, and SQLite would create one even to read.
    access = "mode=ro" if path.with_name(path.name + "-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{access}", uri=True)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_format({"format": version}, max(_CLOCKS), path)
            clock = _CLOCKS[max(version, 1)]
            for seconds, text in database.execute(
                f"SELECT {clock}, row FROM frames ORDER BY 1, id"
            ):
                row: Row = dict(json.loads(text))
                if not (row.get("time") or row.get("local_time")):
                    row["time"] = datetime.fromtimestamp(seconds, UTC).isoformat()
                yield row
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise NephoscopeError(f"{path} is not a station's history: {error}.") from None
