"""What users name as a source, to files: paths, folders, globs and URLs."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.frames.entry import printable
from nephoscope.frames.folders import named_like_image, walk

_GLOB = re.compile(r"[*?[]")
_URL = re.compile(r"[A-Za-z][\w+.-]+://")


@dataclass(frozen=True)
class Location:
    #: Absolute, so that it means the same from any directory.
    path: str
    open: Callable[[], IO[bytes]]
    #: The user named this very file, so it gets a row whatever it holds.
    named: bool = False


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def without_secrets(url: str) -> str:
    """No password or signed query reaches a row or a message."""
    return re.sub(r"(?<=://)[^/]*@", "", url).partition("?" if url.startswith("http") else "\0")[0]


def _open_regular(path: Path) -> IO[bytes]:
    if path.is_dir():
        os.listdir(path)  # raises the reason that it couldn't be walked
    if path.exists() and not path.is_file():
        raise OSError(0, "not a regular file")
    return path.open("rb")


def _local(path: Path, named: bool = False) -> Location:
    return Location(printable(str(path)), partial(_open_regular, path), named)


def _matches(source: str) -> list[Path]:
    """With folders resolved, so that one file has one path however it was reached."""
    source = os.path.expanduser(source)
    found = [source] if os.path.lexists(source) else sorted(glob.glob(source, recursive=True))
    paths = map(Path, found or ([] if _GLOB.search(source) else [source]))
    return [
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths
    ]


def check_sources(sources: Sequence[str]) -> None:
    """Stop on a mistyped folder at once. A missing frame among others only gets its row."""
    for source in sources:
        if is_url(source) or any(os.path.lexists(path) for path in _matches(source)):
            continue
        if len(sources) == 1 or _GLOB.search(source) or not named_like_image(source):
            raise NephoscopeError(f"Nothing found at {source}.")


def common_folder(sources: Sequence[str]) -> str:
    """The deepest folder that holds every source."""

    def folder(source: str) -> str:
        if is_url(source):
            return _GLOB.split(without_secrets(source))[0].rpartition("/")[0]
        path = os.path.expanduser(source)
        if os.path.isdir(path):
            return os.path.realpath(path)
        return os.path.realpath(
            os.path.dirname(path if os.path.exists(path) else _GLOB.split(path)[0])
        )

    parts = os.path.commonprefix([folder(source).split(os.sep) for source in sources])
    return printable(os.sep.join(parts))


def locate(source: str) -> Iterator[Location]:
    if is_url(source):
        yield from _remote(source)
        return
    literal = os.path.lexists(source) or not _GLOB.search(source)
    for path in _matches(source):
        if path.is_dir():
            yield from map(_local, walk(path, lenient=True))
        else:
            yield _local(path, named=literal)


def _remote(url: str) -> Iterator[Location]:
    with needs_extra("remote"):
        import fsspec

    try:
        files, root = fsspec.url_to_fs(url)
        pattern = "*" in root
        single = not pattern and not url.endswith("/") and files.isfile(root)
        paths = [root] if single else sorted(files.glob(root) if pattern else files.find(root))
    except Exception as error:  # each file system has its own
        cause = str(error).replace(url, without_secrets(url))
        raise NephoscopeError(f"Can't list {without_secrets(url)}: {cause}") from None
    if not paths:
        raise NephoscopeError(f"Nothing found at {without_secrets(url)}.")
    # Some file systems leave the host out of their paths.
    origin = url[: url.index(root)] if root and root in url else url.partition("://")[0] + "://"
    for path in paths:
        whole = path if is_url(path) else origin + path
        yield Location(without_secrets(whole), partial(files.open, path, "rb"), single)
