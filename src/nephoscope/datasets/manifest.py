"""A manifest.csv, as a program or a spreadsheet saved it."""

import os
from pathlib import Path
from unicodedata import normalize

from nephoscope.datasets.sample import SPLIT_NAMES, Sample, folded
from nephoscope.errors import DatasetError
from nephoscope.files import on_disk
from nephoscope.spreadsheet import NO_VALUE, read_table

COLUMNS = ("image", "mask", "label", "group", "split")
#: Over a kilobyte for each row of the largest dataset that is allowed.
MAX_BYTES = 256 << 20


def read_manifest(path: Path) -> list[Sample]:
    if path.stat().st_size > MAX_BYTES:
        raise DatasetError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
    rows = read_table(path, "image")
    header = [cell.lower() for cell in next(rows)[1]]
    if repeated := [name for name in COLUMNS if header.count(name) > 1]:
        raise DatasetError(f"{path} has more than one '{repeated[0]}' column.")
    if misnamed := [name for name in COLUMNS if f"{name}s" in header and name not in header]:
        raise DatasetError(f"{path}: rename the column '{misnamed[0]}s' to '{misnamed[0]}'.")
    return [_sample(header, cells, path.parent, f"{path}, line {line}") for line, cells in rows]


def file_named(root: Path, name: str) -> Path:
    """In the Unicode spelling that the disk has."""
    name = name.replace("\\", "/")
    others = () if name.isascii() else (name, normalize("NFC", name), normalize("NFD", name))
    return next(
        filter(os.path.exists, (root / on_disk(each) for each in others)), root / on_disk(name)
    )


def _sample(header: list[str], cells: list[str], root: Path, place: str) -> Sample:
    given = zip(header, cells, strict=False)
    row = {name: cell for name, cell in given if cell.lower() not in NO_VALUE}
    if "image" not in row:
        raise DatasetError(f"{place} names no image.")
    split = row.get("split")
    if split and split.lower() not in SPLIT_NAMES:
        raise DatasetError(f"{place}: the split is '{split}', not train, val or test.")
    return Sample(
        image=file_named(root, row["image"]),
        mask=file_named(root, row["mask"]) if "mask" in row else None,
        label=row.get("label"),
        group=folded(row["group"]) if "group" in row else None,
        split=SPLIT_NAMES[split.lower()] if split else None,
    )
