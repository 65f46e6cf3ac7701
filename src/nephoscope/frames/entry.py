"""A frame that has been found but not yet decoded."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, NoReturn

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.frame import MAX_FILE_BYTES, Frame

OUT_OF_MEMORY = "there was not enough memory for it: try fewer --workers"
_NO_MEMORY = re.compile(
    "(?:out of|sufficient|not enough|allocate) ?memory|MEM_ERROR", re.IGNORECASE
)

#: Tells whether the frame with this path and index is wanted, before any work is spent on it.
Wanted = Callable[[str, int], bool]


@dataclass(frozen=True)
class Entry:
    path: str
    #: Raises UnreadableFrame.
    read: Callable[[], bytes | Frame]
    frame: int = 0
    #: One of many in a video, whose name can't tell when each was taken.
    moving: bool = False


def held(path: str, content: bytes | Frame, frame: int = 0, moving: bool = False) -> Entry:
    return Entry(path, lambda: content, frame, moving)


def broken(path: str, cause: object, frame: int = 0, moving: bool = False) -> Entry:
    def fail() -> NoReturn:
        raise UnreadableFrame(str(cause))

    return Entry(path, fail, frame, moving)


def read_capped(file: IO[bytes], start: bytes = b"", most: int = MAX_FILE_BYTES) -> bytes:
    parts, size = [start], len(start)
    while part := file.read(1 << 22):
        parts.append(part)
        check_length(size := size + len(part), most)
    return b"".join(parts)


def check_length(size: int, most: int = MAX_FILE_BYTES) -> None:
    if size > most:
        raise UnreadableFrame(f"the file is over the limit of {most >> 20} MiB")


def is_out_of_memory(error: Exception) -> bool:
    """Each library has its own way to say so."""
    words = f"{type(error).__name__} {error}"
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(words))


def printable(name: str) -> str:
    """Bytes in a name that are not UTF-8 are spelt out, so that every output can hold it."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
