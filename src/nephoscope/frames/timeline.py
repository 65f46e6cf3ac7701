"""The frames of some sources in the order of their times, however they are filed.

A first pass notes each frame's time in an index on disk. Then each file is opened when its first
frame is due. Frames that an archive gives too early wait on disk.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from functools import partial
from math import inf

from PIL import Image

from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.frames.clock import Clock
from nephoscope.frames.decode import load_frame
from nephoscope.frames.entry import Entry, Wanted, broken, held
from nephoscope.frames.folders import named_like_image
from nephoscope.frames.frame import Frame
from nephoscope.frames.locations import Location, located
from nephoscope.frames.sources import Sources, read_location
from nephoscope.frames.zones import Moment
from nephoscope.parallel import ordered_map

#: After this many readable frames without one time among them, the rest won't have one either.
ENOUGH_UNTIMED = 200
_TABLES = """
CREATE TABLE frames (
    path, frame, moving, time,
    file, address, named, alone,  -- its file's path, and whether that holds nothing else
    new, readable, due DEFAULT 0, UNIQUE (path, frame)
);
CREATE INDEX by_time ON frames (time);
CREATE INDEX by_file ON frames (file, due);
CREATE TABLE early (path, frame, content, PRIMARY KEY (path, frame));
"""


class Timeline:
    """Every frame that `sources` wants, earliest first, and those without a time last.

    Frames that aren't wanted come too, where they are under `lead_in` seconds before one that is.
    `suspect` names frames that may well be unreadable, and then need no lead-in. If `needs_times`,
    sources without any are refused.
    """

    def __init__(
        self,
        sources: Sources,
        clock: Clock,
        lead_in: float = 0,
        suspect: Wanted = lambda path, frame: False,
        needs_times: bool = True,
    ) -> None:
        self._sources, self._clock, self._suspect = sources, clock, suspect
        self._lead_in, self._needs_times = lead_in, needs_times
        # Without a name, it is a temporary file that goes when it is closed.
        self._index = sqlite3.connect("", check_same_thread=False)
        self._open: dict[str, Iterator[Entry]] = {}
        #: Of early frames that were already decoded: all but their pixels, and those pixels' size.
        self._shells: dict[tuple[str, int], tuple[Frame, tuple[int, int]]] = {}

    def close(self) -> None:
        self._open.clear()
        self._index.close()

    def is_new(self, path: str, frame: int) -> bool:
        """Whether a frame that it gave is wanted, and not just part of a lead-in."""
        return self._says("new", path, frame)

    def _says(self, column: str, path: str, frame: int) -> bool:
        query = f"SELECT 1 FROM frames WHERE path = ? AND frame = ? AND {column}"
        return bool(self._index.execute(query, (path, frame)).fetchone())

    def __iter__(self) -> Iterator[Entry]:
        for each in self.unopened():
            yield (
                each if isinstance(each, Entry) else Entry(each.path, partial(read_location, each))
            )

    def unopened(self) -> Iterator[Entry | Location]:
        """As iterating, but a file of one picture is left for others to open."""
        try:
            self._index.executescript(_TABLES)
            self._survey()
            self._choose()
            due = self._index.execute(
                "SELECT path, frame, moving, file, address, named, alone FROM frames WHERE due "
                "ORDER BY time, rowid"
            )
            for path, frame, moving, file, address, named, alone in due:
                address = address.decode(errors="surrogateescape")
                location = replace(located(address), path=file, named=bool(named))
                yield location if alone else self._take(location, path, frame, bool(moving))
        except sqlite3.OperationalError as error:
            raise NephoscopeError(
                f"Can't put the frames in time order: {error}. Set TMPDIR to a folder with room."
            ) from None

    def _survey(self) -> None:
        untimed, timed, example = 0, False, None
        for location, entry, new, moment in ordered_map(self._timed, self._found()):
            alone = (
                entry.path == location.path and not entry.moving and named_like_image(entry.path)
            )
            seconds = _order(moment or self._clock.read(entry.path))
            address = location.address.encode(errors="surrogateescape")
            place = location.path, address, location.named, alone
            self._index.execute(
                "INSERT OR IGNORE INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
                (entry.path, entry.frame, entry.moving, seconds, *place, new, bool(moment)),
            )
            if moment and self._needs_times and not (timed := timed or bool(moment.time)):
                untimed, example = untimed + (not moment.doubt), (entry, moment)
                if untimed == ENOUGH_UNTIMED:
                    break
        if example and not timed:
            raise NephoscopeError(_how_to_get_times(*example))

    def _found(self) -> Iterator[tuple[Location, Entry, bool, bool]]:
        everything = Sources([])
        everything.passed_over = self._sources.passed_over
        for location in self._sources.files():
            for entry in everything.in_file(location):
                new = self._sources.wanted(entry.path, entry.frame)
                yield location, entry, new, self._suspect(entry.path, entry.frame)

    def _timed(
        self, found: tuple[Location, Entry, bool, bool]
    ) -> tuple[Location, Entry, bool, Moment | None]:
        """The moment is None if the frame is unreadable."""
        location, entry, new, suspect = found
        clock, path = self._clock, entry.path
        moment = clock.in_video(path, entry.frame) if entry.moving else clock.surely_named(path)
        if moment is None or suspect:
            try:
                frame = load_frame(entry.read(), 1)
            except UnreadableFrame:
                return location, entry, new, None
            moment = moment or clock.read(None if entry.moving else path, frame)
        return location, entry, new, moment

    def _choose(self) -> None:
        """Mark what is due: the wanted frames, and each one's lead-in."""
        self._index.execute("UPDATE frames SET due = 1 WHERE new OR ?", (self._lead_in == inf,))
        covered = -inf
        wanted = "SELECT time FROM frames WHERE new AND readable AND time < ? ORDER BY time"
        for (time,) in self._index.execute(wanted, (inf,)):
            since, covered = max(time - self._lead_in, covered), time
            self._index.execute(
                "UPDATE frames SET due = 1 WHERE time > ? AND time <= ?", (since, time)
            )

    def _take(self, file: Location, path: str, frame: int, moving: bool) -> Entry:
        """A frame of an archive, a video or a file of pages."""
        key = path, frame
        entry = self._early(path, frame, moving) or self._read_on(file, path, frame)
        self._index.execute("UPDATE frames SET due = 0 WHERE path = ? AND frame = ?", key)
        more = self._index.execute("SELECT 1 FROM frames WHERE file = ? AND due = 1", (file.path,))
        if not more.fetchone():
            self._open.pop(file.path, None)
        return entry or broken(path, "its file changed while it was being read", frame, moving)

    def _read_on(self, file: Location, path: str, frame: int) -> Entry | None:
        if file.path not in self._open:
            self._open[file.path] = Sources([], partial(self._says, "due")).in_file(file)
        for entry in self._open[file.path]:
            key = entry.path, entry.frame
            if key == (path, frame):
                return entry
            content: bytes | str | Frame
            try:
                content = entry.read()
            except UnreadableFrame as error:
                content = str(error)
            if isinstance(content, Frame):
                self._shells[key] = replace(content, image=Image.Image()), content.image.size
                content = content.image.tobytes()
            self._index.execute("INSERT OR REPLACE INTO early VALUES (?, ?, ?)", (*key, content))
        return None

    def _early(self, path: str, frame: int, moving: bool) -> Entry | None:
        where, key = "FROM early WHERE path = ? AND frame = ?", (path, frame)
        if not (found := self._index.execute(f"SELECT content {where}", key).fetchone()):
            return None
        self._index.execute(f"DELETE {where}", key)
        (content,) = found
        if key in self._shells:
            shell, size = self._shells.pop(key)
            content = replace(shell, image=Image.frombytes("RGB", size, content))
        return (broken if isinstance(content, str) else held)(path, content, frame, moving)


def _order(moment: Moment) -> float:
    """Without a zone, the camera's clock still gives an order."""
    time = moment.time or (moment.local_time and moment.local_time.replace(tzinfo=UTC))
    return time.timestamp() if time else inf


def _how_to_get_times(entry: Entry, moment: Moment) -> str:
    if moment.local_time:
        remedy = "Its clock's zone isn't known: add --timezone, or put timezone in the profile."
    elif entry.moving:
        remedy = "For a video, give --start and --interval."
    else:
        remedy = "If its name holds the time, say how with --time-format, such as %d-%m-%Y_%Hh%M."
    return f"A forecast needs each frame's time, and {entry.path} has none. {remedy}"
