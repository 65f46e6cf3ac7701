import json
import sqlite3
from contextlib import closing

import pytest

from nephoscope import NephoscopeError
from nephoscope.batch.formats import read_results

NOON = 1719576000
ROWS = [
    {"path": "b.jpg", "time": "2024-06-28T12:01:00+00:00"},
    {"path": "latest.jpg", "time": None},
]


def history(path, version):
    database = sqlite3.connect(path)
    database.executescript(
        "PRAGMA journal_mode = WAL; CREATE TABLE frames (id INTEGER PRIMARY KEY, received, row"
        f"{', taken' * (version > 1)}); PRAGMA user_version = {version}"
    )
    with database:
        for row, seconds in zip(ROWS, (NOON + 60, NOON), strict=True):
            column = "taken" if version > 1 else "received"
            database.execute(
                f"INSERT INTO frames (row, {column}) VALUES (?, ?)", (json.dumps(row), seconds)
            )
    return database


@pytest.mark.parametrize("version", [1, 2])
def test_a_history_is_read_in_time_order_while_it_is_written_and_after(tmp_path, version):
    path = tmp_path / "history #1?.sqlite"
    expected = [{"path": "latest.jpg", "time": "2024-06-28T12:00:00+00:00"}, ROWS[0]]
    with closing(history(path, version)) as station:
        station.execute("DELETE FROM frames")  # begun, and not committed
        assert list(read_results(path)) == expected
    before = path.read_bytes()
    assert list(read_results(path)) == expected
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_newer_history_or_another_database_is_refused(tmp_path):
    history(tmp_path / "newer.sqlite", 3).close()
    with pytest.raises(NephoscopeError, match="Upgrade"):
        list(read_results(tmp_path / "newer.sqlite"))
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as other:
        other.execute("CREATE TABLE books (title)")
    with pytest.raises(NephoscopeError, match="not a station's history"):
        list(read_results(tmp_path / "other.sqlite"))
