"""The station's rows, in SQLite."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock, Timeout

from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.columns import Row, column_names
from nephoscope.settings import check_format

HISTORY_FORMAT = 1
_PAGE = 500
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE frames (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        received REAL NOT NULL,  -- seconds since 1970, by the station's clock
        cloud_cover REAL,
        usual_view INTEGER NOT NULL,
        row TEXT NOT NULL  -- JSON, as analyze writes it
    );
    CREATE INDEX frames_by_time ON frames (received, cloud_cover);
    CREATE TABLE classes (name TEXT PRIMARY KEY);
    CREATE TABLE station (id TEXT NOT NULL);
    INSERT INTO station VALUES ('{{id}}');
    PRAGMA user_version = {HISTORY_FORMAT};
    COMMIT;
"""


class History:
    """Safe to share between threads. One station at a time may hold a folder."""

    def __init__(self, folder: Path, classes: tuple[str, ...], keep: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "history.sqlite"
        self.keep, self._lock = keep, Lock()
        self._owner = FileLock(folder / "lock", thread_local=False)
        try:
            self._owner.acquire(blocking=False)
            self._db = sqlite3.connect(path, check_same_thread=False)
            version = self._query("PRAGMA user_version")[0][0]
            check_format({"format": version}, HISTORY_FORMAT, path)
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            if not version:
                self._db.executescript(_SCHEMA.format(id=uuid.uuid4().hex))
            with self._db:
                self._db.executemany("INSERT OR IGNORE INTO classes VALUES (?)", zip(classes))
            self.station_id: str = self._query("SELECT id FROM station")[0][0]
        except Timeout:
            raise NephoscopeError(f"Another station is using {folder}. Give --state.") from None
        except sqlite3.Error as error:
            raise NephoscopeError(f"Can't open {path}: {error}. It was left as it is.") from None
        #: Those of every model that the station has run.
        self.columns = column_names(
            [n for (n,) in self._query("SELECT name FROM classes ORDER BY rowid")]
        )

    def close(self) -> None:
        with self._lock:
            self._db.close()
        self._owner.release()

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def add(self, row: Row, received: float, usual_view: bool) -> None:
        with self._lock, self._db:
            added = self._db.execute(
                "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?)",
                (received, row["cloud_cover"], usual_view, json.dumps(row, separators=(",", ":"))),
            )
            self._db.execute("DELETE FROM frames WHERE id <= ? - ?", (added.lastrowid, self.keep))

    def newest(self, count: int, since: float = 0, usual_only: bool = False) -> list[Row]:
        """Oldest first."""
        found = self._query(
            "SELECT row FROM frames WHERE +received >= ? AND usual_view >= ? "
            "ORDER BY id DESC LIMIT ?",
            *(since, usual_only, count),
        )
        return [json.loads(row) for (row,) in reversed(found)]

    def every_row(self) -> Iterator[list[Row]]:
        """Page by page, so that a slow reader holds nothing up."""
        last = 0
        sql = "SELECT id, row FROM frames WHERE id > ? ORDER BY id LIMIT ?"
        while page := self._query(sql, last, _PAGE):
            last = page[-1][0]
            yield [dict.fromkeys(self.columns) | json.loads(row) for _, row in page]

    def mean_covers(self, since: float, step: float) -> list[tuple[float, float | None]]:
        """Mean time and cover of the frames in each `step` seconds."""
        return self._query(
            "SELECT avg(received), avg(cloud_cover) FROM frames WHERE received >= ? "
            "GROUP BY CAST(received / ? AS INTEGER) ORDER BY 1",
            *(since, step),
        )
