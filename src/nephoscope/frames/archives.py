"""Zip and tar files, read member by member without unpacking."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Self, cast

from nephoscope.frames.folders import natural_order

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tbz2", ".tar.xz", ".txz")
ARCHIVE_SUFFIXES = (".zip", *TAR_SUFFIXES)


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    #: Works only until the next member is taken.
    open: Callable[[], IO[bytes]]


def zip_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for info in sorted(archive.infolist(), key=lambda info: natural_order(info.filename)):
            if not info.is_dir():
                yield Member(info.filename, info.file_size, partial(archive.open, info))


class _StrictInfo(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(str(error)) from None


def tar_members(file: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=file, tarinfo=_StrictInfo) as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it grows with the archive
            if info.isfile():
                opener = cast(Callable[[], IO[bytes]], partial(archive.extractfile, info))
                yield Member(info.name, info.size, opener)
            elif info.islnk():
                yield Member(info.name, 0, partial(_refuse_link, info.linkname))


def _refuse_link(target: str) -> IO[bytes]:
    raise OSError(f"it is a hard link to {target}")
