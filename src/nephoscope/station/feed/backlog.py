"""The frames that wait to be analysed, newest first."""

import os
import sqlite3
from pathlib import Path
from threading import Lock
from typing import NamedTuple


class Found(NamedTuple):
    """A file that waits for its turn."""

    path: Path
    #: Seconds since 1970, by its name or else its file: only to put it in order.
    rank: float
    #: As an `Arrival` has them.
    since: float
    written: float
    mark: int


class Backlog:
    """Safe to share between threads. SQLite moves it to a temporary file when it grows."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._db = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        self._db.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE found (path BLOB PRIMARY KEY, rank, since, written, mark, fresh) "
            "WITHOUT ROWID; CREATE INDEX in_order ON found (fresh, rank)"
        )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def put(self, found: Found, fresh: bool) -> None:
        """A `fresh` frame has just arrived, and may be the camera's newest."""
        values = os.fsencode(found.path), *found[1:], fresh
        with self._lock:
            self._db.execute("REPLACE INTO found VALUES (?, ?, ?, ?, ?, ?)", values)

    def pop(self, most: int, fresh: bool) -> list[Found]:
        """The newest, oldest first. Fresh ones that are left are then fresh no more."""
        with self._lock:
            newest = self._db.execute(
                "SELECT * FROM found WHERE fresh = ? ORDER BY rank DESC, path DESC LIMIT ?",
                (fresh, most),
            ).fetchall()
            self._db.executemany("DELETE FROM found WHERE path = ?", (each[:1] for each in newest))
            if fresh and newest:
                self._db.execute("UPDATE found SET fresh = 0 WHERE fresh = 1")
        return [Found(Path(os.fsdecode(path)), *rest) for path, *rest, _ in reversed(newest)]
