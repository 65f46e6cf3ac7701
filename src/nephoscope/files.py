"""Writing that can't leave half a file behind, and naming a file by its content."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nephoscope.errors import NephoscopeError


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


def refuse_to_overwrite(path: Path, remedy: str = "add --overwrite") -> None:
    if any(path.iterdir()) if path.is_dir() else path.is_file():
        raise NephoscopeError(f"{path} already exists. Choose another name, or {remedy}.")


def write_json(path: Path, value: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def content_name(name: str, content: bytes) -> str:
    return f"{name}@{hashlib.sha256(content).hexdigest()[:12]}"
