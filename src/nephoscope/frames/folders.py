"""Telling frames from other files, and walking folders in a stable order."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".ppm"}
    | {".pgm", ".jp2", ".j2k", ".jpx", ".heic", ".heif", ".fits", ".fit", ".fts", ".fz"}
    | {".pnm", ".apng", ".tga", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
    | {".pef"}
)
MASK_ENDING, OVERLAY_ENDING = ".mask.png", ".overlay.jpg"
#: Waste bins and snapshots hold deleted frames, and second copies of the rest.
_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "@eadir", "#recycle", "@recycle", "$recycle.bin", "#snapshot"}
    | {"@recently-snapshot", "system volume information", "lost+found"}
)
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0\0\0\0|GIF8[79]a"
    rb"|\0\0\0\x0cjP  |\xff\x4f\xff\x51|....ftyp(?:hei[cx]|mif1)|SIMPLE  =",
    re.DOTALL,
)


def named_like_image(name: str) -> bool:
    return os.path.splitext(re.sub(r"\.(gz|bz2)$", "", name.lower()))[1] in IMAGE_SUFFIXES


def starts_like_image(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head))


def first_bytes(path: Path) -> bytes:
    """Empty for whatever is not a readable, regular file."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(16)
    except OSError:
        return b""


def is_image(path: Path) -> bool:
    return named_like_image(path.name) or starts_like_image(first_bytes(path))


def is_output(name: str) -> bool:
    return name.endswith((MASK_ENDING, OVERLAY_ENDING))


def is_clutter(name: str) -> bool:
    """Hidden files, and what operating systems and network drives keep beside photos."""
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def natural_order(path: str) -> tuple[str, str]:
    """Sorts frame9 before frame10, and a folder's files together."""

    def by_length(number: re.Match[str]) -> str:
        digits = number[0].lstrip("0")
        return f"{len(digits):03}{digits}"

    return re.sub("[0-9]+", by_length, path).replace("/", "\0"), path


def is_folder(entry: os.DirEntry[str]) -> bool:
    """False for a link that loops or leads somewhere forbidden."""
    try:
        return entry.is_dir()
    except OSError:
        return False


def walk(
    folder: Path,
    skip: Callable[[Path], bool] = lambda _: False,
    lenient: bool = False,
    seen: set[str] | None = None,
) -> Iterator[Path]:
    """Every file under `folder`, in natural order. Links are followed, each real folder once.

    With `lenient`, a folder that can't be listed is yielded itself instead of raising.
    """
    seen = set() if seen is None else seen
    real = os.path.realpath(folder)
    if real in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as entries:
            names = [(each.name, is_folder(each)) for each in entries if not is_clutter(each.name)]
    except OSError:
        if not lenient:
            raise
        yield folder
        return
    for name, holds_more in sorted(names, key=lambda each: natural_order(each[0])):
        if not holds_more:
            yield folder / name
        elif not skip(folder / name):
            yield from walk(folder / name, skip, lenient, seen)
