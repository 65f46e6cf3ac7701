"""Frames on their way to a cluster's worker: as their content, or as where to read it."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from nephoscope.batch.pictures import Analysed, PictureFolders
from nephoscope.errors import UnreadableFrame
from nephoscope.frames.entry import Entry, broken, held
from nephoscope.frames.frame import Frame
from nephoscope.frames.locations import Location, is_url, located
from nephoscope.frames.sources import Sources, read_location
from nephoscope.pipeline.analyzer import Analyzer

#: Tells a file from any other that has its path on another machine. A copy can be given the same
#: size and time of writing, but not the same inode and time of last change.
FileMark = tuple[int, int, int, int]
#: One of a source's URLs and its content's hash: who gets the same there sees the same server.
ServerMark = tuple[str, bytes]


@dataclass(frozen=True)
class Enclosed:
    """One frame's content, or why there is none."""

    path: str
    content: bytes | Frame | UnreadableFrame
    frame: int
    moving: bool
    #: It was found by opening a file, after only that file's first frame was asked for.
    opened_out: bool = False

    @classmethod
    def of(cls, entry: Entry) -> "Enclosed":
        try:
            return cls(entry.path, entry.read(), entry.frame, entry.moving)
        except UnreadableFrame as error:
            return cls(entry.path, error, entry.frame, entry.moving)

    @property
    def size(self) -> int:
        if isinstance(self.content, Frame):
            return 3 * self.content.image.width * self.content.image.height
        return len(self.content) if isinstance(self.content, bytes) else 0

    def entries(self) -> list[Entry]:
        if isinstance(self.content, UnreadableFrame):
            return [broken(self.path, self.content, self.frame, self.moving)]
        return [held(self.path, self.content, self.frame, self.moving)]


@dataclass(frozen=True)
class Reference:
    """A picture file for the worker to read, if it sees the very same one."""

    path: str
    address: str
    mark: FileMark | ServerMark
    opened_out = True

    def entries(self) -> Iterable[Entry] | None:
        """None if this machine can't read it."""
        try:
            location = replace(located(self.address), path=self.path)
            content = read_location(location)
            same = (
                _sees(self.mark) if is_url(self.address) else _file_mark(self.address) == self.mark
            )
        except Exception:  # each file system has its own; the client then tries, and tells
            return None
        return (
            Sources([]).in_file(replace(location, open=partial(io.BytesIO, content)))
            if same
            else None
        )


Parcel = Enclosed | Reference
#: Each parcel's frames, or None where the worker has to be sent the content.
Answer = list[list[Analysed] | None]


def enclose_file(location: Location) -> Iterator[Enclosed]:
    for entry in Sources([]).in_file(location):
        yield replace(Enclosed.of(entry), opened_out=True)


class Referrer:
    """Makes references on the client."""

    def __init__(self) -> None:
        self._servers: dict[str, ServerMark] = {}

    def to(self, location: Location) -> Reference | None:
        """None for a file that the client can't read itself."""
        address = location.address
        try:
            if not is_url(address):
                return Reference(location.path, address, _file_mark(address))
            server = "/".join(address.split("/", 3)[:3])
            if server not in self._servers:
                self._servers[server] = address, _digest(location)
            return Reference(location.path, address, self._servers[server])
        except (OSError, UnreadableFrame):
            return None


def _file_mark(path: str) -> FileMark:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _digest(location: Location) -> bytes:
    return hashlib.sha256(read_location(location)).digest()


@lru_cache(64)
def _sees(mark: ServerMark) -> bool:
    return _digest(located(mark[0])) == mark[1]


def analyse_parcels(analyzer: Analyzer, pictures: PictureFolders, parcels: list[Parcel]) -> Answer:
    """A worker's task."""
    opened = (parcel.entries() for parcel in parcels)
    return [
        None if entries is None else [pictures.analyse(analyzer, entry) for entry in entries]
        for entries in opened
    ]
