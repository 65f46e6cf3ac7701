"""Every frame in a set of sources, in a stable order."""

import io
import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import IO

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.archives import (
    ARCHIVE_SUFFIXES,
    TAR_SUFFIXES,
    Member,
    tar_members,
    zip_members,
)
from nephoscope.frames.entry import (
    Entry,
    Wanted,
    broken,
    check_length,
    held,
    printable,
    read_capped,
)
from nephoscope.frames.folders import is_clutter, is_output, named_like_image, starts_like_image
from nephoscope.frames.locations import Location, check_sources, is_url, locate, without_secrets
from nephoscope.frames.video import VIDEO_SUFFIXES, gif_frames, video_frames

_MANY_FRAMES = (".gif", *ARCHIVE_SUFFIXES, *VIDEO_SUFFIXES)


def holds_many(source: str) -> bool:
    pattern = "*" in source and not os.path.lexists(source)
    return (
        pattern or is_url(source) or os.path.isdir(source) or source.lower().endswith(_MANY_FRAMES)
    )


class Sources:
    """Iterates over entries, and counts the files that it passes over.

    `wanted` is asked once about each frame as it is met, and may remember what it was asked.
    """

    def __init__(self, sources: Sequence[str], wanted: Wanted = lambda path, frame: True) -> None:
        check_sources(sources)
        self.sources, self.wanted = sources, wanted
        self.passed_over = 0

    def __iter__(self) -> Iterator[Entry]:
        for source in self.sources:
            for location in locate(source):
                yield from self._in_file(location)

    def count(self) -> int | None:
        """About how many frames there are; None if only reading them all would tell."""
        if any(map(is_url, self.sources)):
            return None
        total = 0
        for location in (each for source in self.sources for each in locate(source)):
            if location.path.lower().endswith(_MANY_FRAMES):
                return None
            total += named_like_image(location.path) and not is_output(location.path)
        return total or None

    def _in_file(self, location: Location) -> Iterator[Entry]:
        path, name = location.path, location.path.lower()
        if is_output(name) and not location.named:
            self.passed_over += 1
            return
        if named_like_image(name) and not name.endswith(".gif"):
            if self.wanted(path, 0):
                yield Entry(path, partial(_read, location))
            return
        try:
            with location.open() as file:
                yield from self._by_content(location, file)
        except Exception as error:  # archives and file systems raise all kinds
            if self.wanted(path, 0):
                yield broken(path, f"can't read all of it: {_cause(error)}")

    def _by_content(self, location: Location, file: IO[bytes]) -> Iterator[Entry]:
        path, name = location.path, location.path.lower()
        head = file.read(512)
        if not file.seekable() or getattr(file, "size", 0) is None:
            file = io.BytesIO(read_capped(file, head))
        file.seek(0)
        unnamed = location.named or "." not in posixpath.basename(name)
        if head.startswith(b"GIF8"):
            yield from gif_frames(path, file, self.wanted)
        elif starts_like_image(head) or named_like_image(name):
            if self.wanted(path, 0):
                yield Entry(path, partial(_read, location))
        elif name.endswith(".zip") or (unnamed and head.startswith(b"PK\3\4")):
            yield from self._in_archive(path, zip_members(file))
        elif name.endswith(TAR_SUFFIXES) or (unnamed and head[257:262] == b"ustar"):
            yield from self._in_archive(path, tar_members(file))
        elif name.endswith(VIDEO_SUFFIXES) or (unnamed and head[4:8] == b"ftyp"):
            yield from video_frames(path, file, self.wanted)
        elif not location.named:
            self.passed_over += 1
        elif self.wanted(path, 0):
            yield Entry(path, partial(_read, location))

    def _in_archive(self, archive: str, members: Iterator[Member]) -> Iterator[Entry]:
        copies: dict[int, int] = {}
        for member in members:
            parts = [part for part in printable(member.name).split("/") if part not in ("", ".")]
            path = "/".join([archive, *parts])
            if is_output(path) or any(is_clutter(part) for part in parts if part != ".."):
                self.passed_over += 1
                continue
            # An archive may hold one name twice. The index then tells them apart.
            index = copies[hash(path)] = copies.get(hash(path), -1) + 1
            try:
                yield from self._in_member(path, member, index)
            except Exception as error:
                yield broken(path, f"can't read it from its archive: {_cause(error)}", index)

    def _in_member(self, path: str, member: Member, index: int) -> Iterator[Entry]:
        def content() -> bytes:
            check_length(member.size)
            with member.open() as file:
                return read_capped(file)

        if path.lower().endswith((".gif", *VIDEO_SUFFIXES)):
            frames: Callable[..., Iterator[Entry]]
            frames = gif_frames if path.lower().endswith(".gif") else video_frames
            yield from frames(path, io.BytesIO(content()), self.wanted)
        elif named_like_image(path):
            if self.wanted(path, index):
                yield held(path, content(), index)
        else:
            with member.open() as file:
                head = file.read(16)
                if not starts_like_image(head):
                    self.passed_over += 1
                elif self.wanted(path, index):
                    yield held(path, read_capped(file, head), index)


def _cause(error: Exception) -> str:
    words = str(getattr(error, "strerror", None) or error).partition("\n")[0].split()
    return " ".join(
        without_secrets(word.strip("url='")) if "://" in word else word for word in words
    )


def _read(location: Location) -> bytes:
    try:
        with location.open() as file:
            if isinstance(file, io.BufferedReader):
                check_length(file.seek(0, io.SEEK_END))
                file.seek(0)
                return file.read()
            return read_capped(file)
    except UnreadableFrame:
        raise
    except Exception as error:
        raise UnreadableFrame(f"can't read the file: {_cause(error)}") from None
