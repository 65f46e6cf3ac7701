"""Noticing frames in a folder tree, or at one path.

The tree is listed again and again, which works on any disk or share. Change events, where the
system sends them, only bring a frame sooner.
"""

import os
import stat
import time
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock

import numpy as np
import watchfiles
from numpy.typing import NDArray

from nephoscope.errors import NephoscopeError
from nephoscope.frames.byproducts import LATEST_COPIES, Byproducts, is_byproduct
from nephoscope.frames.folders import is_clutter, is_image, is_output, named_like_image
from nephoscope.station import clocks
from nephoscope.station.faults import Faults
from nephoscope.station.safety.verdict import LONG_AGO
from nephoscope.station.worker import Worker

#: Seconds between looks at one file, at the folders in use, and at a whole tree. The first
#: must catch a file between two writes; the others are small beside `max_age`.
FILE_SECONDS, BUSY_SECONDS, TREE_SECONDS = 0.1, 2, 10
#: A folder is in use for this long after a frame was written in or below it: a day, with room
#: for a night that starts later and a change of clocks.
IN_USE_SECONDS = 26 * 3600

#: Takes a new or changed frame, its status, and the earliest that it can have come.
Sink = Callable[[Path, os.stat_result, float], None]


@dataclass(slots=True)
class _Listing:
    """What a folder held, at eight bytes a file: a tree may hold years of frames."""

    #: When it was last listed, on the steady clock.
    listed: float
    #: When it was last written in or below, in seconds since 1970.
    used: float = 0
    marks: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    #: Of files met since then.
    later: set[int] = field(default_factory=set)
    folders: dict[str, "_Listing"] = field(default_factory=dict)

    def holds(self, mark: int) -> bool:
        place = self.marks.searchsorted(mark)
        return mark in self.later or bool(place < len(self.marks) and self.marks[place] == mark)


def file_mark(status: os.stat_result) -> int:
    """Changes with a file's size or time. It is kept in the history, so it must not change."""
    return (status.st_mtime_ns * 1_000_003 + status.st_size) % (2**63 - 25)


def _mark(name: str, status: os.stat_result) -> int:
    return hash((name, file_mark(status)))


def find_target(given: Path) -> Path:
    """What --watch names, as rows will have it. A file needn't be there yet."""
    if not (given.exists() or (named_like_image(given.name) and given.parent.is_dir())):
        raise NephoscopeError(f"Nothing to watch at {given}.")
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name


class Folder(Worker):
    """Lists a tree, or looks at one file, and tells `sink` of each new or changed frame."""

    def __init__(self, target: Path, sink: Sink, faults: Faults) -> None:
        super().__init__(faults, f"look at {target}")
        self.target, self.is_tree, self._sink = target, target.is_dir(), sink
        self._top, self._lock = _Listing(LONG_AGO), Lock()
        self._byproducts = Byproducts.in_folder(target, live=True)
        self._whole_due = 0.0
        self._hurry = Event()

    def step(self) -> None:
        started = time.perf_counter()
        whole = started >= self._whole_due
        self.scan(whole)
        spent = time.perf_counter() - started
        # A large tree or a slow share is listed less often, to leave the computer its other work.
        if whole:
            self._whole_due = started + max(TREE_SECONDS, 30 * spent)
        pause = min(max(BUSY_SECONDS, 10 * spent), 30) if self.is_tree else FILE_SECONDS
        while pause > 0 and not (self.stopping.is_set() or self._hurry.wait(FILE_SECONDS)):
            pause -= FILE_SECONDS
        self._hurry.clear()

    def scan(self, whole: bool = True) -> None:
        """The first scan finds the frames from before the start."""
        if self.is_tree:
            return self._list(self.target, self._top, whole, set())
        began = clocks.steady()
        try:
            status = self.target.stat()
            self._meet(self.target, status, self._top, self._top.listed)
            self._top.later = {_mark(self.target.name, status)}
        except FileNotFoundError:  # some programs delete it, then write it anew
            self.target.parent.stat()
        self._top.listed = began
        return None

    def _list(self, folder: Path, listing: _Listing, whole: bool, seen: set[str]) -> None:
        if (real := os.path.realpath(folder)) in seen:  # linked folders may form a loop
            return
        seen.add(real)
        began, earlier = clocks.steady(), listing.later.copy()
        marks, folders = array("q"), []
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    status = entry.stat()
                except OSError:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    folders.append(entry.name)
                    continue
                marks.append(mark := _mark(entry.name, status))
                if not listing.holds(mark):
                    self._meet(folder / entry.name, status, listing, listing.listed)
        used = 0 if listing.listed == LONG_AGO else clocks.wall()  # of a folder that is new
        with self._lock:
            listing.marks = np.sort(np.asarray(marks))
            listing.later -= earlier
            listing.folders = {
                name: listing.folders.get(name) or _Listing(listing.listed, used)
                for name in folders
                if not self._is_byproduct(folder / name)
            }
            inner_listings = list(listing.folders.items())
        listing.listed = began
        for name, inner in inner_listings:
            if whole or clocks.wall() - inner.used < IN_USE_SECONDS:
                try:
                    self._list(folder / name, inner, whole, seen)
                except OSError:
                    continue  # it has just been deleted, or is not ours to read
            listing.used = max(listing.used, inner.used)

    def _meet(self, path: Path, status: os.stat_result, listing: _Listing, since: float) -> None:
        with self._lock:
            if listing.holds(mark := _mark(path.name, status)):
                return
            if since != LONG_AGO:
                listing.later.add(mark)
        if self.is_tree and not self._is_frame(path):
            return
        if since == LONG_AGO:
            listing.used = max(listing.used, status.st_mtime)
        else:
            listing.used, now = clocks.wall(), clocks.steady()
            since = min(max(since, now - (listing.used - status.st_mtime)), now)
        self._sink(path, status, since)

    def _inner(self, path: Path) -> str:
        return "/".join(path.parts[len(self.target.parts) :])

    def _is_frame(self, path: Path) -> bool:
        if is_clutter(path.name) or is_output(path.name):
            return False
        return self._byproducts.kind(self._inner(path)) in (None, LATEST_COPIES) and is_image(path)

    def _is_byproduct(self, path: Path) -> bool:
        """By its name alone, so that a whole folder can be left unread."""
        inner = self._inner(path)
        return any(map(is_clutter, inner.split("/"))) or is_byproduct(inner)

    def _listing_of(self, path: Path) -> _Listing | None:
        """Of the folder that holds `path`, if it is known. Those on the way are then in use."""
        listing: _Listing | None = self._top
        for name in path.relative_to(self.target).parts[:-1]:
            if listing := listing and listing.folders.get(name):
                listing.used = clocks.wall()
        return listing

    def notice(self, path: Path | None) -> None:
        """Something has changed at `path`, or anywhere."""
        if path and (path == self.target or self._is_byproduct(path)):
            return None
        try:
            if path and (listing := self._listing_of(path)) and path.is_file():
                return self._meet(path, path.stat(), listing, clocks.steady())
        except OSError:
            return None
        if path is None or path.exists():
            self._hurry.set()
        return None

    def forget(self, path: Path, its_mark: int) -> None:
        """A file has gone unread. If a share brings it back, it is new."""
        mark = hash((path.name, its_mark))
        with self._lock:
            if listing := self._listing_of(path):
                listing.marks = listing.marks[listing.marks != mark]
                listing.later.discard(mark)


class ChangeEvents(Worker):
    """Passes the system's word of changes in a tree on to its `Folder`."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder.faults, "hear of new frames")
        self.folder = folder

    def step(self) -> None:
        """Ends if the folder itself is removed, replaced or mounted over."""
        target = self.folder.target
        try:
            watched = target.stat()
            batches = watchfiles.watch(
                target,
                watch_filter=None,
                debounce=150,
                step=30,
                stop_event=self.stopping,
                rust_timeout=250,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            for count, changes in enumerate(batches):
                if not count:
                    self.folder.notice(None)
                for _, name in changes:
                    self.folder.notice(Path(name))
                gone = (watchfiles.Change.deleted, str(target)) in changes
                if gone or not os.path.samestat(watched, target.stat()):
                    break
        except (OSError, RuntimeError):
            # A name that isn't UTF-8, or more folders than the system watches. Listing finds all.
            self.folder.notice(None)
        self.stopping.wait(1)
