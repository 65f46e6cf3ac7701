"""Every frame in a set of sources, in a stable order."""

import io
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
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
from nephoscope.frames.byproducts import Byproducts
from nephoscope.frames.entry import (
    OUT_OF_MEMORY,
    Entry,
    Wanted,
    broken,
    check_length,
    held,
    is_out_of_memory,
    printable,
    read_capped,
)
from nephoscope.frames.folders import is_clutter, is_output, named_like_image, starts_like_image
from nephoscope.frames.locations import (
    Location,
    check_sources,
    is_url,
    local,
    locate,
    without_secrets,
)
from nephoscope.frames.pages import PAGED_SUFFIXES, has_pages, page_entries
from nephoscope.frames.video import VIDEO_SUFFIXES, video_frames
from nephoscope.parallel import ordered_map

_MANY_FRAMES = (".gif", *ARCHIVE_SUFFIXES, *VIDEO_SUFFIXES)
OTHER_FILES = "other files"

Members = Callable[[IO[bytes]], Iterator[Member]]


def holds_many(source: str) -> bool:
    """Whether `source` is more than one still frame's file."""
    if source.lower().endswith(PAGED_SUFFIXES) and os.path.isfile(source):
        return _has_pages(local(source))
    pattern = "*" in source and not os.path.lexists(source)
    return (
        pattern or is_url(source) or os.path.isdir(source) or source.lower().endswith(_MANY_FRAMES)
    )


class Sources:
    """Iterates over entries, and counts by kind the files that it passes over.

    `wanted` is asked once about each frame as it is met, and may remember what it was asked.
    `finished` tells of a file that it holds nothing wanted, which spares downloading it.
    `own_file` is the path of one that the job itself writes.
    """

    def __init__(
        self,
        sources: Sequence[str],
        wanted: Wanted = lambda path, frame: True,
        finished: Callable[[str], bool] = lambda path: False,
        own_file: str | None = None,
    ) -> None:
        check_sources(sources)
        self.sources, self.wanted, self.finished = sources, wanted, finished
        self.passed_over: Counter[str] = Counter()
        self._own_file = own_file

    def __iter__(self) -> Iterator[Entry]:
        for source in self.sources:
            files = self._files(source)
            # Only its content tells how many frames a PNG holds, so it is fetched ahead.
            for location in ordered_map(_fetched, files) if is_url(source) else files:
                yield from self.in_file(location)

    def unopened(self) -> Iterator[Entry | Location]:
        """As iterating, but a picture whose first frame is wanted is left for others to open."""
        for location in self.files():
            if not named_like_image(location.path):
                yield from self.in_file(location)
            elif self.wanted(location.path, 0):
                yield location
            elif _may_have_pages(location):
                yield from self.in_file(location)

    def count(self) -> int | None:
        """About how many frames there are; None if only reading them all would tell."""
        if any(map(is_url, self.sources)):
            return None
        total = 0
        for location in (each for source in self.sources for each in locate(source)):
            if location.byproduct or is_output(location.path):
                continue
            if location.path.lower().endswith(_MANY_FRAMES):
                return None
            total += named_like_image(location.path)
        return total or None

    def files(self) -> Iterator[Location]:
        """Each file that may hold frames."""
        return (each for source in self.sources for each in self._files(source))

    def _files(self, source: str) -> Iterator[Location]:
        for location in locate(source):
            is_own = is_output(location.path) or location.address == self._own_file
            if location.byproduct or (is_own and not location.named):
                self.passed_over[location.byproduct or OTHER_FILES] += 1
            elif not (
                is_url(source) and _may_have_pages(location) and self.finished(location.path)
            ):
                yield location

    def in_file(self, location: Location) -> Iterator[Entry]:
        path = location.path
        if named_like_image(path) and not (_may_have_pages(location) and _has_pages(location)):
            if self.wanted(path, 0):
                yield Entry(path, partial(read_location, location))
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
        is_paged = has_pages(file)
        file.seek(0)
        unnamed = location.named or "." not in posixpath.basename(name)
        if is_paged:
            yield from page_entries(path, file, self.wanted)
        elif named_like_image(name) or (
            starts_like_image(head) and not name.endswith(VIDEO_SUFFIXES)
        ):
            if self.wanted(path, 0):
                yield Entry(path, partial(read_location, location))
        elif name.endswith(".zip") or (unnamed and head.startswith(b"PK\3\4")):
            yield from self._in_archive(location, file, zip_members)
        elif name.endswith(TAR_SUFFIXES) or (unnamed and head[257:262] == b"ustar"):
            yield from self._in_archive(location, file, tar_members)
        elif name.endswith(VIDEO_SUFFIXES) or (unnamed and head[4:8] == b"ftyp"):
            yield from video_frames(path, file, self.wanted)
        elif not location.named:
            self.passed_over[OTHER_FILES] += 1
        elif self.wanted(path, 0):
            yield Entry(path, partial(read_location, location))

    def _in_archive(self, archive: Location, file: IO[bytes], members: Members) -> Iterator[Entry]:
        byproducts = Byproducts.among(partial(_names_in, archive, members))
        copies: dict[int, int] = {}
        for member in members(file):
            inner = _inner_path(member)
            path = f"{archive.path}/{inner}"
            hidden = any(is_clutter(part) for part in inner.split("/") if part != "..")
            if kind := OTHER_FILES if hidden or is_output(path) else byproducts.kind(inner):
                self.passed_over[kind] += 1
                continue
            # An archive may hold one name twice. The index then tells them apart.
            index = copies[hash(path)] = copies.get(hash(path), -1) + 1
            yield from self._in_member(path, member, index)

    def _in_member(self, path: str, member: Member, index: int) -> Iterator[Entry]:
        is_video, is_picture = path.lower().endswith(VIDEO_SUFFIXES), named_like_image(path)
        is_one = is_picture and not path.lower().endswith(PAGED_SUFFIXES)
        if is_one and not self.wanted(path, index):
            return
        try:
            with member.open() as file:
                head = file.read(16)
                if not (is_video or is_picture or starts_like_image(head)):
                    self.passed_over[OTHER_FILES] += 1
                    return
                check_length(member.size)
                content = read_capped(file, head)
        except Exception as error:
            if is_one or self.wanted(path, index):
                yield broken(path, f"can't read it from its archive: {_cause(error)}", index)
            return
        if is_video:
            yield from video_frames(path, io.BytesIO(content), self.wanted)
        elif not is_one and has_pages(io.BytesIO(content)):
            yield from page_entries(path, io.BytesIO(content), self.wanted)
        elif is_one or self.wanted(path, index):
            yield held(path, content, index)


def _inner_path(member: Member) -> str:
    return "/".join(part for part in printable(member.name).split("/") if part not in ("", "."))


def _names_in(archive: Location, members: Members) -> Iterator[str]:
    # Where it is damaged, the pass that reads the frames says so.
    with suppress(Exception), archive.open() as file:
        yield from map(_inner_path, members(file))


def _may_have_pages(location: Location) -> bool:
    return location.path.lower().endswith(PAGED_SUFFIXES)


def _has_pages(location: Location) -> bool:
    try:
        with location.open() as file:
            return has_pages(file)
    except Exception:  # reading it will give the cause
        return False


def _fetched(location: Location) -> Location:
    with suppress(UnreadableFrame):
        if _may_have_pages(location):
            return replace(location, open=partial(io.BytesIO, read_location(location)))
    return location


def _cause(error: Exception) -> str:
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    words = str(getattr(error, "strerror", None) or error).partition("\n")[0].split()
    return " ".join(
        without_secrets(word.strip("url='")) if "://" in word else word for word in words
    )


def read_location(location: Location) -> bytes:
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
