"""The last hours' snapshots, kept so that forecasts can be made again. It is only a cache."""

import io
import json
import sqlite3
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nephoscope.products.forecast.forecaster import SLOT
from nephoscope.products.forecast.snapshot import Snapshot

SNAPSHOTS_FORMAT = 1
_TABLES = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS snapshots (
    time REAL, path TEXT, maker TEXT,
    row INTEGER,  -- its id in the history
    outdated INTEGER,  -- whether that row's forecast must be made again
    content BLOB,  -- NULL unless it is the first of its slot
    PRIMARY KEY (time, path)
);
CREATE INDEX IF NOT EXISTS outdated ON snapshots (time) WHERE outdated;
"""

#: A frame's seconds since 1970 and its path: the order in which `analyze` follows frames.
Place = tuple[float, str]


class Kept(NamedTuple):
    """One frame in the cache, with the id of its row in the history."""

    place: Place
    row: int | None
    #: None if it shares the forecast of the one before.
    snapshot: Snapshot | None


class Snapshots:
    """For one thread at a time. Those of another `maker`, or format, are dropped."""

    def __init__(self, path: Path, maker: str) -> None:
        self._maker = f"{SNAPSHOTS_FORMAT} {maker}"
        try:
            self._open(path)
        except sqlite3.DatabaseError:  # damaged
            self.close()
            path.unlink(missing_ok=True)
            self._open(path)

    def _open(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.executescript(_TABLES)
        self._db.execute("DELETE FROM snapshots WHERE maker != ?", (self._maker,))

    def close(self) -> None:
        self._db.close()

    def add(self, place: Place, row: int | None, snapshot: Snapshot) -> None:
        """Of the frames in one slot, only the first keeps its content."""
        values = *place, self._maker, row, _packed(snapshot)
        self._db.execute(
            "INSERT INTO snapshots VALUES (?1, ?2, ?3, ?4, 0, ?5) "
            "ON CONFLICT DO UPDATE SET row = coalesce(?4, row)",
            values,
        )
        self._db.execute(
            "UPDATE snapshots SET content = NULL WHERE rowid IN (SELECT rowid FROM snapshots "
            "WHERE time >= ?1 AND time < ?1 + ?2 ORDER BY time, path LIMIT -1 OFFSET 1)",
            (place[0] // SLOT * SLOT, SLOT),
        )

    def after(self, place: Place) -> Kept | None:
        """The next frame in order, if there is one."""
        found = self._db.execute(
            "SELECT time, path, row, content FROM snapshots WHERE (time, path) > (?, ?) "
            "ORDER BY time, path LIMIT 1",
            place,
        ).fetchone()
        return found and Kept(found[:2], found[2], found[3] and _unpacked(found[3]))

    def last(self) -> Place | None:
        query = "SELECT time, path FROM snapshots ORDER BY time DESC, path DESC LIMIT 1"
        place: Place | None = self._db.execute(query).fetchone()
        return place

    def mark(self, start: float, end: float, outdated: bool) -> None:
        """Say whether the rows from `start` to `end`, in seconds since 1970, are outdated."""
        self._db.execute(
            "UPDATE snapshots SET outdated = ?3 WHERE time BETWEEN ?1 AND ?2 AND outdated != ?3",
            (start, end, outdated),
        )

    def outdated(self) -> list[float]:
        """Their times, rising."""
        query = "SELECT time FROM snapshots WHERE outdated ORDER BY time"
        return [time for (time,) in self._db.execute(query)]

    def keep_only(self, one: float, other: float, reach: float) -> None:
        """Those within `reach` seconds of either time, or before an outdated one."""
        self._db.execute(
            "DELETE FROM snapshots WHERE abs(time - ?1) > ?3 AND abs(time - ?2) > ?3 AND time < "
            "coalesce((SELECT min(time) FROM snapshots WHERE outdated) - ?3, 1e18)",
            (one, other, reach),
        )


def _packed(snapshot: Snapshot) -> bytes:
    fields = vars(snapshot) | {"time": snapshot.time.isoformat()}
    arrays = {name: each for name, each in fields.items() if isinstance(each, np.ndarray)}
    others = json.dumps({name: each for name, each in fields.items() if name not in arrays})
    np.savez(file := io.BytesIO(), allow_pickle=False, others=np.bytes_(others), **arrays)
    return file.getvalue()


def _unpacked(content: bytes) -> Snapshot:
    arrays = dict(np.load(io.BytesIO(content)))
    fields = json.loads(arrays.pop("others").item()) | arrays
    return Snapshot(**fields | {"time": datetime.fromisoformat(fields["time"])})
