"""What users name as a source, to files: paths, folders, globs and URLs."""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.frames.byproducts import Byproducts
from nephoscope.frames.entry import printable
from nephoscope.frames.folders import named_like_image, natural_order, walk

_GLOB = re.compile(r"[*?[]")
_URL = re.compile(r"[A-Za-z][\w+.-]+://")


@dataclass(frozen=True)
class Location:
    #: Absolute, so that it means the same from any directory.
    path: str
    open: Callable[[], IO[bytes]]
    #: The user named this very file, so it gets a row whatever it holds.
    named: bool = False
    #: How to open it from another process: a path, or a URL with its secrets.
    address: str = ""
    #: What kind of by-product it is, if it is one.
    byproduct: str | None = None


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def without_secrets(url: str) -> str:
    """No password or signed query reaches a row or a message."""
    return re.sub(r"(?<=://)[^/]*@", "", url).partition("?" if url.startswith("http") else "\0")[0]


def _open_regular(path: str) -> IO[bytes]:
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        os.listdir(path)  # raises the reason that it couldn't be walked
    if not stat.S_ISREG(mode):
        raise OSError(0, "not a regular file")
    return open(path, "rb")


def local(path: str, named: bool = False, byproduct: str | None = None) -> Location:
    return Location(printable(path), partial(_open_regular, path), named, path, byproduct)


def located(address: str) -> Location:
    """The one file at a `Location.address`. Nothing is listed or asked."""
    if not is_url(address):
        return local(address)
    with needs_extra("remote"):
        import fsspec

    files, path = fsspec.url_to_fs(address)
    return Location(without_secrets(address), partial(files.open, path, "rb"), address=address)


def _matches(source: str) -> list[Path]:
    """With folders resolved, so that one file has one path however it was reached."""
    source = os.path.expanduser(source)
    found = [source] if os.path.lexists(source) else glob.glob(source, recursive=True)
    found.sort(key=natural_order)
    paths = map(Path, found or ([] if _GLOB.search(source) else [source]))
    return [
        Path(os.path.realpath(path))
        if os.path.isdir(path)
        else Path(os.path.realpath(path.parent), path.name)
        for path in paths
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
        return _unless_all_byproducts(_remote(source)) if "*" in source else iter(_remote(source))
    matches = _matches(source)
    if not os.path.lexists(os.path.expanduser(source)) and _GLOB.search(source):
        root = os.path.realpath(os.path.dirname(_GLOB.split(os.path.expanduser(source))[0]))
        return _unless_all_byproducts(list(_below(root, matches)))
    if os.path.isdir(matches[0]):
        return _below(str(matches[0]), matches)
    return iter([local(str(matches[0]), named=True)])


def _below(root: str, matches: list[Path]) -> Iterator[Location]:
    byproducts, prefix = Byproducts.in_folder(Path(root)), os.path.join(root, "")
    for match in matches:
        for path in map(str, walk(match, lenient=True) if os.path.isdir(match) else [match]):
            inner = path[len(prefix) :] if path.startswith(prefix) else os.path.basename(path)
            yield local(path, byproduct=byproducts.kind(inner.replace(os.sep, "/")))


def _unless_all_byproducts(matches: list[Location]) -> Iterator[Location]:
    """A glob that picks nothing else asks for them."""
    if any(named_like_image(each.path) and not each.byproduct for each in matches):
        return iter(matches)
    return (replace(each, byproduct=None) for each in matches)


def _remote(url: str) -> list[Location]:
    with needs_extra("remote"):
        import fsspec

    try:
        files, root = fsspec.url_to_fs(url)
        pattern = "*" in root
        single = not pattern and not url.endswith("/") and files.isfile(root)
        if single and _is_web_page(files, root):
            single, root, url = False, root + "/", url + "/"
        paths = [root] if single else list(files.glob(root) if pattern else files.find(root))
    except Exception as error:  # each file system has its own
        cause = str(error).replace(url, without_secrets(url))
        raise NephoscopeError(f"Can't list {without_secrets(url)}: {cause}") from None
    if not paths:
        raise NephoscopeError(f"Nothing found at {without_secrets(url)}.")
    # Some file systems leave the host out of their paths.
    origin = url[: url.index(root)] if root and root in url else url.partition("://")[0] + "://"
    folder = root.partition("*")[0].rpartition("/")[0] if pattern else root.rstrip("/")
    inner = {
        path: path.removeprefix(folder).lstrip("/") for path in sorted(paths, key=natural_order)
    }
    byproducts = Byproducts.among(inner.values, folder.rpartition("/")[2])
    is_local = "file" in files.protocol
    found = []
    for path, name in inner.items():
        whole = path if is_url(path) else origin + path
        opener, address = partial(files.open, path, "rb"), path if is_local else whole
        kind = None if single else byproducts.kind(name)
        found.append(Location(without_secrets(whole), opener, single, address, kind))
    return found


def _is_web_page(files: Any, url: str) -> bool:
    """A web server answers for a folder with a page of links."""
    plain = url.startswith("http") and "?" not in url and not named_like_image(url)
    return plain and files.info(url).get("mimetype") == "text/html"
