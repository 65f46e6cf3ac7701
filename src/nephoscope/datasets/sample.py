"""One labelled picture."""

import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from nephoscope.frames.entry import printable
from nephoscope.sky.cover import Pixels

SPLITS = ("train", "val", "test")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def folded(name: str) -> str:
    """Equal for any two spellings that read the same: macOS writes é as e and an accent."""
    return unicodedata.normalize("NFKC", printable(name)).casefold()


def plain_name(name: object) -> str:
    """A mask's class, however a tool or its user spelt it."""
    return folded(str(name)).strip(" _").replace(" ", "_").replace("-", "_")


@dataclass(frozen=True)
class Sample:
    image: Path
    mask: Path | None = None
    label: str | None = None
    group: str | None = None
    split: str | None = None
    # A survey of the files fills in the rest.
    dataset: str = ""
    digest: bytes = b""
    stamp: datetime | None = None
    #: Of its mask, if that is complete.
    cover: float | None = None
    thumbnail: Pixels | None = field(default=None, repr=False, compare=False)
