"""A manifest.csv, as a program or a spreadsheet saved it."""

import csv
import io
from pathlib import Path

from nephoscope.datasets.sample import SPLIT_NAMES, Sample
from nephoscope.errors import DatasetError

COLUMNS = ("image", "mask", "label", "group", "split")
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
MAX_BYTES = 256 << 20


def read_manifest(path: Path) -> list[Sample]:
    if path.stat().st_size > MAX_BYTES:
        raise DatasetError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
    try:
        header, rows = _table(path.read_text(encoding="utf-8-sig"), path)
    except UnicodeDecodeError:
        raise DatasetError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise DatasetError(f"{path} is not valid CSV: {error}.") from None
    if repeated := [name for name in COLUMNS if header.count(name) > 1]:
        raise DatasetError(f"{path} has more than one '{repeated[0]}' column.")
    if misnamed := [f"{name}s" for name in COLUMNS if f"{name}s" in header and name not in header]:
        raise DatasetError(f"{path}: rename the column '{misnamed[0]}' to '{misnamed[0][:-1]}'.")
    return [
        _sample(header, cells, path.parent, f"{path}, line {line}")
        for line, cells in rows
        if any(cells) and [cell.lower() for cell in cells] != header
    ]


def _table(text: str, path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first row with an `image` cell, under whichever separator gives one."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for _, cells in zip(range(50), reader, strict=False):
            header = [cell.strip().lower() for cell in cells]
            if "image" in header:
                return header, [(reader.line_num, [c.strip() for c in row]) for row in reader]
    raise DatasetError(f"{path} needs a header row with an 'image' column, and labels or masks.")


def _sample(header: list[str], cells: list[str], root: Path, place: str) -> Sample:
    if any(cells[len(header) :]):
        raise DatasetError(f"{place} has more cells than the header. Is a quote missing?")
    given = zip(header, cells, strict=False)
    row = {name: cell for name, cell in given if cell.lower() not in NO_VALUE}
    if "image" not in row:
        raise DatasetError(f"{place} names no image.")
    split = row.get("split")
    if split and split.lower() not in SPLIT_NAMES:
        raise DatasetError(f"{place}: the split is '{split}', not train, val or test.")
    return Sample(
        image=root / row["image"].replace("\\", "/"),
        mask=root / row["mask"].replace("\\", "/") if "mask" in row else None,
        label=row.get("label"),
        group=row["group"].casefold() if "group" in row else None,
        split=SPLIT_NAMES[split.lower()] if split else None,
    )
