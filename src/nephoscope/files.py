"""Writing that can't leave half a file behind, and naming a file by its content."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nephoscope.errors import NephoscopeError

#: More than HDF5 writes at once.
_PROBE_BYTES = 16 << 20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden file to write, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def naming_the_disks_fault(draft: Path) -> Iterator[None]:
    """For libraries that hide why a write failed: HDF5 calls a full disk "Permission denied"."""
    try:
        yield
    except (OSError, RuntimeError):
        with draft.open("ab") as file:  # raises the real cause, if it is the disk's
            file.write(bytes(_PROBE_BYTES))
            file.flush()
            os.fsync(file.fileno())
        raise


def on_disk(name: str) -> str:
    """`name` as a path that can be opened. In an ASCII locale, names on disk are still UTF-8."""
    return os.fsdecode(name.encode()) if sys.getfilesystemencoding() == "ascii" else name


def refuse_to_overwrite(path: Path, remedy: str = "add --overwrite") -> None:
    if any(path.iterdir()) if path.is_dir() else path.is_file():
        raise NephoscopeError(f"{path} already exists. Choose another name, or {remedy}.")


def write_json(path: Path, value: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def content_name(name: str, content: bytes) -> str:
    return f"{name}@{hashlib.sha256(content).hexdigest()[:12]}"
