"""Which frames have a row already, from this run or from one that it resumes."""

import os
from collections.abc import Sequence

from nephoscope.batch.moves import Move, Witnesses
from nephoscope.batch.text_formats import Key, key_of, row_key
from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import Row


class Ledger:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        # Hashes take a fraction of the memory that years of paths would.
        self._met: set[int] = set()
        #: Earlier rows to try again: those not met yet, and those met, by their key now.
        self._unreadable: set[Key] = set()
        self._retried: dict[Key, Key] = {}
        #: The folders and archives of the frames met in this run, by their earlier paths too.
        self._entered: set[str] = set()
        self._witnesses = Witnesses()
        self._last: Row | None = None
        self.moves: list[Move] = []

    def note(self, row: Row) -> None:
        """Take in a row from before."""
        if row["status"] == "unreadable":
            self._unreadable.add(row_key(row))
        else:
            self._met.add(hash(row_key(row)))
            self._witnesses.consider(row)
            self._last = row

    def follow_moves(self, sources: Sequence[str]) -> None:
        """Call once every earlier row is noted."""
        self.moves = self._witnesses.moves(sources, self._analyzer, self._has_row)

    def _keys(self, path: str, frame: int) -> list[Key]:
        return [key_of(each, frame) for each in (path, *(move.back(path) for move in self.moves))]

    def _has_row(self, path: str, frame: int = 0) -> bool:
        return not self._met.isdisjoint(map(hash, self._keys(path, frame)))

    def is_new(self, path: str, frame: int) -> bool:
        """Whether the frame needs a row. It says so once."""
        keys = self._keys(path, frame)
        if self._unreadable:
            self._entered.update(os.path.dirname(each) for each, _ in keys)
        if not self._met.isdisjoint(map(hash, keys)):
            return False
        self._met.add(hash(keys[0]))
        for key in self._unreadable.intersection(keys):
            self._unreadable.remove(key)
            self._retried[keys[0]] = key
        return True

    def refuse_other_start(self, row: Row) -> None:
        """If `row` goes on with the video in hand, that must be timed as before."""
        path, before = str(row["path"]), int(row["frame"] or 0) - 1
        if before < 0 or not self._last or row_key(self._last) not in self._keys(path, before):
            return
        moment = self._analyzer.clock.in_video(path, before)
        clock = moment and moment.local_time and moment.local_time.isoformat()
        # Without an interval, a page may have had a time of its own.
        if clock != self._last["local_time"] and (clock or (before and not row["local_time"])):
            raise NephoscopeError(
                f"{path} was begun with another --start or --interval. Use the same, or write to "
                "a new file."
            )

    def is_finished(self, path: str) -> bool:
        """Whether the file held one frame, which has its row."""
        in_hand = self._last is not None and row_key(self._last) in self._keys(path, 0)
        broke_off = not self._unreadable.isdisjoint(self._keys(path, 1))
        return self._has_row(path) and not (in_hand or broke_off or self._has_row(path, 1))

    def is_retried(self, path: str, frame: int) -> bool:
        """Whether a frame that `is_new` was unreadable before."""
        return key_of(path, frame) in self._retried

    def replaced_by(self, row: Row) -> Key | None:
        """The earlier, unreadable row whose place this one takes."""
        return self._retried.pop(row_key(row), None) if self._retried else None

    def outdated(self) -> list[Key]:
        """Rows that stood for a folder or archive which has now been read."""
        folders = set()
        for folder in self._entered:
            while folder not in folders:
                folders.add(folder)
                folder = os.path.dirname(folder)
        return [key for key in self._unreadable if key[0] in folders]
