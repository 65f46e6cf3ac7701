"""Noticing that files were written, in a folder tree or at one path."""

import os
import time
from collections.abc import Iterator
from heapq import nlargest
from pathlib import Path
from threading import Event

import watchfiles

from nephoscope.errors import NephoscopeError
from nephoscope.frames.byproducts import is_byproduct
from nephoscope.frames.folders import is_clutter, is_image, is_output, named_like_image, walk

POLL_SECONDS = 0.1

#: Changes whenever a file's content may have.
Signature = tuple[int, int, int]


def signature(path: Path) -> Signature | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Arrivals:
    def __init__(self, target: Path) -> None:
        self.is_tree = target.is_dir()
        self.target = target.resolve() if self.is_tree else target.parent.resolve() / target.name
        awaited = named_like_image(target.name) and target.parent.is_dir()
        if not (target.exists() or awaited):
            raise NephoscopeError(f"Nothing to watch at {target}.")

    def _is_byproduct(self, path: Path) -> bool:
        inner = path.relative_to(self.target)
        hidden = any(map(is_clutter, inner.parts)) or is_output(path.name)
        return hidden or is_byproduct(inner.as_posix())

    def _frames_at(self, path: Path) -> Iterator[Path]:
        found = walk(path, self._is_byproduct, lenient=True) if path.is_dir() else [path]
        return (each for each in found if not self._is_byproduct(each) and is_image(each))

    def newest(self, count: int) -> list[Path]:
        """Of the frames already there, by file time, newest first."""
        found = self._frames_at(self.target) if self.is_tree else [self.target]
        dated = ((marks, path) for path in found if (marks := signature(path)))
        return [path for _, path in nlargest(count, dated)]

    def changes(self, stop: Event) -> Iterator[set[Path]]:
        """Frames that may have changed, several times a second. The first set means "ready"."""
        while not stop.is_set():
            if self.is_tree and self.target.is_dir():
                yield from self._tree_changes(stop)
            else:
                yield set() if self.is_tree else {self.target}
                time.sleep(POLL_SECONDS)

    def _tree_changes(self, stop: Event) -> Iterator[set[Path]]:
        """Ends if the folder itself is removed, replaced or mounted over."""
        watched = os.stat(self.target)
        for changes in watchfiles.watch(
            self.target,
            watch_filter=None,
            debounce=150,
            step=30,
            stop_event=stop,
            rust_timeout=250,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            paths: set[Path] = set()
            for change, name in changes:
                if change == watchfiles.Change.deleted and Path(name) == self.target:
                    return
                # A new folder may be filled before it is watched.
                if change == watchfiles.Change.added or os.path.isfile(name):
                    paths.update(self._frames_at(Path(name)))
            yield paths
            if not (self.target.is_dir() and os.path.samestat(watched, os.stat(self.target))):
                return
