"""The station's rows and verdicts, in SQLite. Times are seconds since 1970."""

import json
import math
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.columns import Row, column_names
from nephoscope.station.history_file import name_of, open_history

#: What the history knows of a frame besides its row.
VERDICT_COLUMNS = ("received", "safe", "reason")
#: The kind of a verdict that has no reason.
SAFE = "safe"
_PAGE = 500
_JUDGED = "row, received, safe, reason"


@dataclass(frozen=True, kw_only=True)
class Record:
    """A row, with when it was `received` and `taken`, and the hashes that tell its file."""

    row: Row
    received: float
    taken: float
    mark: int | None = None
    digest: int | None = None
    usual_view: bool = False
    #: None if it never was the newest frame.
    safe: bool | None = None
    reason: str | None = None


class Sighting(NamedTuple):
    """A row of some file's name."""

    id: int
    received: float
    mark: int | None
    digest: int | None
    unreadable: bool


class Change(NamedTuple):
    """A verdict, from `time` until the next one."""

    time: float
    kind: str
    reason: str | None


def iso_time(seconds: float) -> str:
    """Seconds since 1970 as ISO 8601, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _text(row: Row) -> str:
    return json.dumps(row, separators=(",", ":"))


def _judged(row: str, received: float, safe: int | None, reason: str | None) -> Row:
    verdict = iso_time(received), None if safe is None else bool(safe), reason
    return {**json.loads(row), **dict(zip(VERDICT_COLUMNS, verdict, strict=True))}


class History:
    """Safe to share between threads. One station at a time may hold a folder."""

    def __init__(
        self,
        folder: Path,
        classes: Sequence[str],
        keep: int,
        regions: Sequence[str] = (),
        forecasts: Sequence[str] = (),
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.keep, self._lock = folder, keep, Lock()
        path = folder / "history.sqlite"
        self._owner = FileLock(folder / "lock", thread_local=False)
        try:
            self._owner.acquire(blocking=False)
            self._db = open_history(path)
            self.station_id: str = self._query("SELECT id FROM station")[0][0]
            self._count: int = self._query("SELECT count(*) FROM frames")[0][0]
            #: Those of every model, profile and forecast that the station has run.
            self.columns = column_names(
                self._ever("classes", classes), self._ever("regions", regions)
            ) + self._ever("forecasts", forecasts)
        except Timeout:
            raise NephoscopeError(f"Another station is using {folder}. Give --state.") from None
        except NephoscopeError:
            self._owner.release()
            raise
        except sqlite3.Error as error:
            self._owner.release()
            raise NephoscopeError(f"Can't open {path}: {error}. It was left as it is.") from None

    def _ever(self, table: str, names: Sequence[str]) -> list[str]:
        with self._db:
            self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?)", zip(names))
        return [name for (name,) in self._query(f"SELECT name FROM {table} ORDER BY rowid")]

    def close(self) -> None:
        with self._lock:
            self._db.close()
        self._owner.release()

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._db:
            return self._db.execute(sql, values).fetchall()

    def add(self, record: Record, replacing: Sequence[int] = ()) -> int:
        """Gives the row's id. Past `keep`, the frames that were taken longest ago are deleted."""
        row = record.row
        values = vars(record) | {
            "row": _text(row),
            "cloud_cover": row["cloud_cover"],
            "daylight": row["daylight"],
            "name": name_of(str(row["path"])),
        }
        insert = f"INSERT INTO frames ({', '.join(values)}) VALUES (:{', :'.join(values)})"
        oldest = "SELECT id FROM frames ORDER BY taken, id LIMIT ?"
        with self._lock:
            with self._db:
                gone = self._db.executemany("DELETE FROM frames WHERE id = ?", zip(replacing))
                added = self._db.execute(insert, values)
                count = self._count + 1 - gone.rowcount
                if count > self.keep:
                    self._db.execute(
                        f"DELETE FROM frames WHERE id IN ({oldest})", (count - self.keep,)
                    )
            self._count = min(count, self.keep)
        return added.lastrowid or 0

    def amend(self, row_id: int, path: str, cells: Row) -> None:
        """Change cells of the row, if it is still there and is that of `path`."""
        for (text,) in self._query("SELECT row FROM frames WHERE id = ?", row_id):
            if (row := json.loads(text))["path"] == path and row | cells != row:
                self._query("UPDATE frames SET row = ? WHERE id = ?", _text(row | cells), row_id)

    def move(self, row_id: int, taken: float) -> None:
        """Put a row elsewhere on the time line."""
        self._query("UPDATE frames SET taken = ? WHERE id = ?", taken, row_id)

    def sightings(self, path: str, most: int) -> list[Sighting]:
        """The rows that may be of the file at `path`, the last one added first."""
        found = self._query(
            "SELECT id, received, mark, digest, json_extract(row, '$.status') = 'unreadable' "
            "FROM frames "
            "WHERE name = ? ORDER BY id DESC LIMIT ?",
            *(name_of(path), most),
        )
        return [Sighting(*each) for each in found]

    def horizon(self) -> float:
        """A frame taken before this would be deleted at once."""
        full = self._count >= self.keep
        return float(self._query("SELECT min(taken) FROM frames")[0][0]) if full else -math.inf

    def newest(self, count: int, since: float = 0) -> list[Row]:
        """Of the frames received since then, with their verdicts; oldest first."""
        found = self._query(
            f"SELECT {_JUDGED} FROM frames WHERE received >= ? "
            "ORDER BY taken DESC, id DESC LIMIT ?",
            *(since, count),
        )
        return [_judged(*each) for each in reversed(found)]

    def usual_views(self, count: int, since: float) -> list[Row]:
        """Oldest first."""
        found = self._query(
            "SELECT row FROM frames WHERE taken >= ? AND usual_view ORDER BY taken DESC LIMIT ?",
            *(since, count),
        )
        return [json.loads(row) for (row,) in reversed(found)]

    def every_row(self, columns: Sequence[str]) -> Iterator[list[Row]]:
        """In the order of taking. Page by page, so that a slow reader holds nothing up."""
        last = -math.inf, 0
        sql = f"SELECT taken, id, {_JUDGED} FROM frames WHERE (taken, id) > (?, ?) "
        while page := self._query(sql + "ORDER BY taken, id LIMIT ?", *last, _PAGE):
            last = page[-1][:2]
            rows = (_judged(*each[2:]) for each in page)
            yield [{name: row.get(name) for name in columns} for row in rows]

    def means(
        self, start: float, end: float, step: float
    ) -> list[tuple[float, float | None, float | None]]:
        """Mean time, cover and daylight of the frames in each `step` seconds."""
        return self._query(
            "SELECT avg(taken), avg(cloud_cover), avg(daylight) FROM frames "
            "WHERE taken BETWEEN ? AND ? GROUP BY CAST(taken / ? AS INTEGER) ORDER BY 1",
            *(start, end, step),
        )

    def extent(self) -> tuple[float | None, float | None]:
        """When the first and the last frame were taken."""
        sql = "SELECT (SELECT min(taken) FROM frames), (SELECT max(taken) FROM frames)"
        first, last = self._query(sql)[0]
        return first, last

    def add_change(self, change: Change) -> None:
        """Past `keep` changes, the oldest are deleted."""
        with self._lock, self._db:
            added = self._db.execute("INSERT INTO verdicts VALUES (NULL, ?, ?, ?)", change)
            self._db.execute("DELETE FROM verdicts WHERE id <= ? - ?", (added.lastrowid, self.keep))

    def changes(self, start: float, end: float, most: int) -> list[Change]:
        """The verdict at `start`, and those after it. Of too many, the last in each stretch."""
        within = "FROM verdicts WHERE time > ? AND time <= ?"
        crowded = self._query(f"SELECT count(*) {within}", start, end)[0][0] > most
        group = f"CAST(time / {(end - start) / most} AS INTEGER)" if crowded else "id"
        found = self._query(
            "SELECT time, kind, reason FROM verdicts WHERE time <= ? "
            "ORDER BY time DESC, id DESC LIMIT 1",
            start,
        ) + self._query(
            f"SELECT max(time), kind, reason {within} GROUP BY {group} ORDER BY 1, id", start, end
        )
        return [Change(*each) for each in found]

    def last_sign_of_life(self) -> tuple[str, float] | None:
        """The kind of the last verdict, and the last time that the station is known to have run."""
        found = self._query(
            "SELECT kind, max(time, coalesce("
            "(SELECT received FROM frames ORDER BY id DESC LIMIT 1), 0)) "
            "FROM verdicts ORDER BY id DESC LIMIT 1"
        )
        return found[0] if found else None

    def turn_of(self, camera: str) -> float | None:
        """Degrees by which the camera was last known to be off the profile of that name."""
        found = self._query("SELECT degrees FROM turns WHERE camera = ?", camera)
        return found[0][0] if found else None

    def set_turn(self, camera: str, degrees: float | None) -> None:
        """None says that the camera fits the profile of that name again."""
        self._query("REPLACE INTO turns VALUES (?, ?)", camera, degrees)
