"""From files being written to whole frames: the live ones at once, and the rest in between."""

import os
import re
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import read_file
from nephoscope.frames.entry import printable
from nephoscope.station import clocks
from nephoscope.station.feed.backlog import Backlog, Found
from nephoscope.station.feed.folder import ChangeEvents, Folder, file_mark
from nephoscope.station.frame_times import WIDEST_ZONE, TimeLine, stamp_of
from nephoscope.station.recorder import Arrival
from nephoscope.station.safety.verdict import LONG_AGO
from nephoscope.station.station import Station
from nephoscope.station.worker import Worker

#: A frame that stays broken and unchanged for this long was not just half written.
PATIENCE_SECONDS = 10
#: Of frames that arrive together, this many are judged in turn. The rest are caught up with.
LIVE_AT_ONCE = 3
#: The newest pictures at start, which a camera that repeats itself can't pass as new.
KNOWN_AT_START = 8
#: A tree's latest.jpg waits this long for the frame that it copies, and may follow it by this long.
COPY_WAITS, COPY_FOLLOWS = 1.5, 5
#: How long catching up pauses when the history can't be written.
FULL_DISK_SECONDS = 15
_COPY = re.compile(r"(latest|current|image|live)([-_]resized?)?", re.IGNORECASE)


@dataclass(frozen=True)
class _Held:
    found: Found
    #: On the steady clock.
    until: float
    #: How many frames had been taken as the newest, if this one was.
    turn: int | None = None


class Watcher(Worker):
    """Hands the station the frames of `target`, a folder tree or one file."""

    def __init__(self, target: Path, station: Station) -> None:
        super().__init__(station.faults, "take frames")
        self.station, self.backlog = station, Backlog()
        self.folder = Folder(target, self._put, station.faults)
        self._broken: dict[Path, _Held] = {}
        self._copies: dict[Path, _Held] = {}
        self._news, self._parts = Event(), ExitStack()
        self._turn, self._paused_until = 0, LONG_AGO
        #: Whether a frame has had a name of its own, and when one with a stamp in it last came.
        self._has_originals, self._last_stamped = False, LONG_AGO

    def __enter__(self) -> None:
        self._parts.enter_context(closing(self.backlog))
        self.take_stock()
        self._parts.enter_context(self.folder)
        if self.folder.is_tree:
            self._parts.enter_context(ChangeEvents(self.folder))
        super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._parts.close()

    def take_stock(self) -> None:
        """What is there already is shown and remembered, but has no known age."""
        with suppress(OSError):  # it is reported when it is tried again
            self.folder.scan()
        stock = self.backlog.pop(KNOWN_AT_START, fresh=False)
        if stock:
            self._take(stock[-1], newest=True)
        for found in stock:
            with suppress(UnreadableFrame):
                self.station.remember(read_file(found.path))
        for found in stock[:-1]:
            self.backlog.put(found, fresh=False)
        last = stock[-1].written if stock else LONG_AGO
        for held in self._due(self._copies, everything=True):
            if not (self._last_stamped > LONG_AGO and held.found.written < last + COPY_FOLLOWS):
                self._take(held.found, newest=held.found.written > last)
        self._last_stamped = LONG_AGO

    def _is_copy(self, path: Path) -> bool:
        """Camera programs put the newest frame under a fixed name too."""
        return self.folder.is_tree and bool(_COPY.fullmatch(path.stem))

    def _put(self, path: Path, status: os.stat_result, since: float) -> None:
        clock, written, now = self.station.analyzer.clock, status.st_mtime, clocks.steady()
        moment = clock.read(printable(str(path)))
        stamp = stamp_of(moment.time, moment.local_time, clock.zone, written)
        rank = TimeLine().place(stamp, written)
        if rank > clocks.wall() + (60 if stamp and stamp.zoned else 2 * WIDEST_ZONE):
            rank = written  # one wrong stamp must not stay the newest
        found = Found(path, rank, since, written, file_mark(status))
        if self._is_copy(path) and not stamp:
            held = self._copies.get(path) or _Held(found, now + COPY_WAITS * self._has_originals)
            self._copies[path] = replace(held, found=found)
        else:
            self._has_originals = True
            self._last_stamped = now if stamp else self._last_stamped
            self.backlog.put(found, fresh=since != LONG_AGO)
        self._news.set()

    def step(self) -> None:
        self._news.clear()
        if not self.work():
            self._news.wait(0.1)

    def work(self) -> bool:
        """Every live frame, or else one of the backlog. Gives whether there was any."""
        for found in (fresh := self.backlog.pop(LIVE_AT_ONCE, fresh=True)):
            self._take(found, newest=True)
        if fresh:
            return True
        for held in self._due(self._copies):
            # It may be resized. Taken for a frame, it would hide that its original is an old one.
            if held.until - COPY_WAITS - self._last_stamped > COPY_FOLLOWS:
                self._take(held.found, newest=True)
        for held in self._due(self._broken):
            self._take(held.found, newest=held.turn == self._turn, patient=False)
        if clocks.steady() < self._paused_until:
            return False
        for found in (late := self.backlog.pop(1, fresh=False)):
            wanted = found.rank >= self.station.history.horizon()
            if wanted and not self.station.recorder.knows(self._arrival(found)):
                self._take(found, newest=False)
        return bool(late)

    @staticmethod
    def _due(held: dict[Path, _Held], everything: bool = False) -> list[_Held]:
        now = clocks.steady()
        due = [path for path, each in held.copy().items() if everything or each.until <= now]
        return [held.pop(path) for path in due]

    def _arrival(self, found: Found) -> Arrival:
        is_copy = self._is_copy(found.path)
        return Arrival(
            path=printable(str(found.path)),
            since=found.since,
            written=found.written,
            mark=found.mark,
            is_copy=is_copy,
            reused=is_copy or not self.folder.is_tree,
        )

    def _take(self, found: Found, newest: bool, patient: bool = True) -> None:
        self._broken.pop(found.path, None)
        arrival, content = self._arrival(found), None
        try:
            content = read_file(found.path)
            recorded = self.station.take(arrival, content, newest)
            self._turn += newest
        except Exception as error:  # whatever it is, the frame must not pass for a good one
            if not os.path.exists(found.path):
                return self.folder.forget(found.path, found.mark)
            if patient and (newest or clocks.wall() - found.written < PATIENCE_SECONDS):
                until = clocks.steady() + PATIENCE_SECONDS
                self._broken[found.path] = _Held(found, until, self._turn if newest else None)
                return None
            cause = (
                str(error) if isinstance(error, UnreadableFrame) else f"analysis failed: {error}"
            )
            # With no mark, a file that couldn't be opened is tried again at the next start.
            arrival = arrival if content is not None else replace(arrival, mark=None)
            recorded = self.station.failed(arrival, cause, newest)
        if not (recorded or arrival.reused):
            self.backlog.put(found._replace(since=LONG_AGO), fresh=False)
            self._paused_until = clocks.steady() + FULL_DISK_SECONDS
        return None
