"""The layout of history.sqlite, and how an older one is brought up to date."""

import hashlib
import json
import os
import sqlite3
import uuid
from datetime import datetime
from pathlib import Path

from nephoscope.frames.timestamps import find_stamp
from nephoscope.settings import check_format
from nephoscope.station.frame_times import TimeLine, stamp_of

HISTORY_FORMAT = 2
_PAGE = 500

_VERSION_1 = (
    """CREATE TABLE frames (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        received REAL NOT NULL,  -- seconds since 1970, by the station's clock
        cloud_cover REAL,
        usual_view INTEGER NOT NULL,
        row TEXT NOT NULL  -- JSON, as analyze writes it
    )""",
    "CREATE TABLE classes (name TEXT PRIMARY KEY)",
    "CREATE TABLE station (id TEXT NOT NULL)",
)
_ADDED_COLUMNS = (
    "taken REAL",  # seconds since 1970: the frame's place on the time line
    "daylight INTEGER",
    "name INTEGER",  # this and the next two are hashes, which tell a frame that is met again
    "mark INTEGER",  # of the file's size and time
    "digest INTEGER",  # of its content
    "safe INTEGER",  # the verdict as it became the newest frame; NULL if it never was
    "reason TEXT",
)
_VERSION_2 = (
    "DROP INDEX IF EXISTS frames_by_time",
    "CREATE INDEX frames_by_taken ON frames (taken, id, cloud_cover, daylight, received)",
    "CREATE INDEX frames_by_name ON frames (name)",
    """CREATE TABLE verdicts (
        id INTEGER PRIMARY KEY,
        time REAL NOT NULL,  -- it holds from then until the next one
        kind TEXT NOT NULL,  -- "safe", or the kind of reason
        reason TEXT
    )""",
    "CREATE INDEX verdicts_by_time ON verdicts (time)",
    "CREATE TABLE regions (name TEXT PRIMARY KEY)",
    "CREATE TABLE forecasts (name TEXT PRIMARY KEY)",  # the columns that forecasts have added
    "CREATE TABLE turns (camera TEXT PRIMARY KEY, degrees REAL)",  # by profile, while it is wrong
)


def short_hash(content: bytes) -> int:
    """A signed 64-bit number, as SQLite stores them. It is kept, so it must not change."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), signed=True)


def is_dated(path: str) -> bool:
    """Whether a file's name is one frame's own, wherever the file is moved."""
    return find_stamp(os.path.basename(path)) is not None


def name_of(path: str) -> int:
    """`path` is as a row has it."""
    return short_hash((os.path.basename(path) if is_dated(path) else path).encode())


def open_history(path: Path) -> sqlite3.Connection:
    """At the newest version. A migration that fails leaves the file as it was."""
    db = sqlite3.connect(path, check_same_thread=False)
    try:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        check_format({"format": version}, HISTORY_FORMAT, path)
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        if version < HISTORY_FORMAT:
            with db:
                db.execute("BEGIN")
                if not version:
                    _create(db)
                _upgrade(db)
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except BaseException:
        db.close()
        raise
    return db


def _create(db: sqlite3.Connection) -> None:
    for statement in _VERSION_1:
        db.execute(statement)
    db.execute("INSERT INTO station VALUES (?)", (uuid.uuid4().hex,))


def _upgrade(db: sqlite3.Connection) -> None:
    """From version 1. Its usual view is dropped, as a covered lens could have set it."""
    for column in _ADDED_COLUMNS:
        db.execute(f"ALTER TABLE frames ADD COLUMN {column}")
    update = "UPDATE frames SET taken = ?, daylight = ?, name = ?, usual_view = 0 WHERE id = ?"
    select = "SELECT id, received, row FROM frames WHERE id > ? ORDER BY id LIMIT ?"
    line, last, previous = TimeLine(), 0, None
    while page := db.execute(select, (last, _PAGE)).fetchall():
        for last, received, text in page:
            row = json.loads(text)
            utc, local = (row[k] and datetime.fromisoformat(row[k]) for k in ("time", "local_time"))
            stamp = stamp_of(utc, local, None, received)
            current = stamp, received, (row["daylight"], name_of(row["path"]), last)
            moved = previous if line.learn(stamp, received) else None
            for its_stamp, its_time, values in filter(None, (moved, current)):
                db.execute(update, (line.place(its_stamp, its_time), *values))
            previous = current if stamp and not stamp.zoned else previous
    for statement in _VERSION_2:
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {HISTORY_FORMAT}")
