"""Exactly one row for each frame, however often and under whatever name it is met."""

import shutil
import sqlite3
from collections import deque
from dataclasses import dataclass, replace

from cachetools import LRUCache

from nephoscope.station.faults import Faults
from nephoscope.station.frame_times import Stamp, TimeLine
from nephoscope.station.history import Change, History, Record, Sighting
from nephoscope.station.history_file import is_dated
from nephoscope.station.safety.verdict import LONG_AGO

#: Free bytes under which the disk is reported, while there is still time to act: it is a month's
#: rows at a frame a minute.
LOW_DISK = 50 << 20
#: Rows of one name that are looked through: an hour that came twice, or a few cameras.
_NAMESAKES = 8


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """A frame that a feed has found."""

    #: As its row will have it.
    path: str
    #: The earliest that it can have come, on the steady clock.
    since: float = LONG_AGO
    #: Its file's time, in seconds since 1970.
    written: float
    #: Changes with its file's size or time.
    mark: int | None = None
    #: Whether it may be a second copy of a frame, as a tree's latest.jpg is.
    is_copy: bool = False
    #: Whether each new frame takes this same name.
    reused: bool = False


class Recorder:
    """A history that can't be written becomes a fault: a full disk must not blind the station."""

    def __init__(self, history: History, faults: Faults) -> None:
        self.history, self.faults = history, faults
        #: The id of the row that was written last.
        self.last_row: int | None = None
        self._line = TimeLine()
        #: The last row whose stamp had no zone: its id, its stamp and its file's time.
        self._unzoned: tuple[int, Stamp, float] | None = None
        #: Of recent frames by digest: the row's id if it is a copy's, else None.
        self._recent: LRUCache[int, int | None] = LRUCache(256)
        self._unwritten: deque[Change] = deque(maxlen=10_000)

    def _namesakes(self, arrival: Arrival) -> list[Sighting]:
        return self.history.sightings(arrival.path, _NAMESAKES if is_dated(arrival.path) else 1)

    def knows(self, arrival: Arrival, digest: int | None = None) -> bool:
        """Whether the frame has its row. Without the `digest`, its file needn't be read."""
        if digest is not None and arrival.is_copy and self._recent.get(digest, 0) is None:
            return True
        for seen in self._namesakes(arrival):
            if seen.mark is None and seen.digest is None:
                # A row of version 1, or of a file that couldn't be opened.
                unchanged = arrival.since == LONG_AGO and arrival.written <= seen.received
                if (unchanged or is_dated(arrival.path)) and not seen.unreadable:
                    return True
            elif (arrival.mark and seen.mark == arrival.mark) or (digest and seen.digest == digest):
                return True
        return False

    def remember(self, digest: int) -> None:
        """Of a frame that has its row, so that a copy of it gets none."""
        self._recent.setdefault(digest, None)

    def add(self, arrival: Arrival, record: Record, stamp: Stamp | None, timely: bool) -> bool:
        """Gives whether it was written. `record.taken` is when its file was.

        Only `timely` frames, which no newer one has overtaken, show how the camera's clock is set.
        """
        written = record.taken
        try:
            if timely and self._line.learn(stamp, written) and self._unzoned:
                self.history.move(self._unzoned[0], self._line.place(*self._unzoned[1:]))
            record = replace(record, taken=self._line.place(stamp, written))
            row_id = self.history.add(record, self._superseded(arrival, record.digest))
        except sqlite3.Error as error:
            self._failed(error)
            return False
        self.faults.clear("history")
        self.last_row = row_id
        if timely and stamp and not stamp.zoned:
            self._unzoned = row_id, stamp, written
        if record.digest is not None:
            self._recent[record.digest] = row_id if arrival.is_copy else None
        return True

    def _superseded(self, arrival: Arrival, digest: int | None) -> list[int]:
        """The rows of this same frame: from while its upload had stalled, or of its copy."""
        own = [] if arrival.reused else self._namesakes(arrival)[:1]
        copy = self._recent.get(digest) if digest and not arrival.is_copy else None
        return [seen.id for seen in own if seen.unreadable] + ([copy] if copy else [])

    def add_changes(self, *changes: Change) -> None:
        """Also writes those that an earlier call couldn't."""
        self._unwritten.extend(changes)
        try:
            while self._unwritten:
                self.history.add_change(self._unwritten[0])
                self._unwritten.popleft()
        except sqlite3.Error as error:
            self._failed(error)

    def check_disk(self) -> None:
        """Report a disk that is nearly full, or gone."""
        try:
            low = shutil.disk_usage(self.history.folder).free < LOW_DISK
        except OSError as error:
            return self.faults.report("disk", f"the history's folder is gone: {error.strerror}")
        if low:
            return self.faults.report("disk", "the history's disk is full, or nearly")
        return self.faults.clear("disk")

    def _failed(self, error: sqlite3.Error) -> None:
        self.faults.report("history", f"can't write the history: {error}")
