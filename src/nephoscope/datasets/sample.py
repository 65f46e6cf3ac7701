"""One labelled picture."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from nephoscope.sky.cover import Pixels

SPLITS = ("train", "val", "test")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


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
