"""Each image's weather readings: a manifest's other columns, or MGCD's workbooks."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

from nephoscope.datasets.manifest import COLUMNS, MAX_BYTES, file_named
from nephoscope.datasets.sample import Sample, folded
from nephoscope.errors import DatasetError, NephoscopeError, needs_extra
from nephoscope.sky.readings import Columns, Heading, Weather
from nephoscope.spreadsheet import MAX_TITLE_ROWS, read_table

#: A sheet's own limit.
MAX_ROWS = 1 << 20
_WORKBOOK_COLUMNS = ("number", "name")

Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class _Table:
    path: Path
    #: Headings that belong to the layout are blanked.
    header: list[str]
    #: Each row's image, line and cells.
    rows: list[tuple[Path, int, list[str]]]


class WeatherTables:
    """Read on first use, so that a fault in one stops only a run that needs it."""

    def __init__(self, manifest: Path | None, samples: list[Sample]) -> None:
        self._manifest, self._samples = manifest, samples

    @cached_property
    def _tables(self) -> list[_Table]:
        if path := self._manifest:
            lines = list(read_table(path, "image"))
            return [_table(path, lines, "image", COLUMNS, lambda n: file_named(path.parent, n))]
        folders: dict[Path, dict[str, Path]] = {}
        for image in (each.image for each in self._samples):
            names = folders.setdefault(image.parent, {})
            names[folded(image.stem)] = names[folded(image.name)] = image
        books = {each.parent / f"{each.name}.xlsx": images for each, images in folders.items()}
        return [_workbook(book, images) for book, images in books.items() if book.is_file()]

    def names(self) -> list[str]:
        """Of every column that could be a reading."""
        found = (Heading.of(each).name for table in self._tables for each in table.header)
        return list(dict.fromkeys(filter(None, found)))

    def read(self, names: Collection[str]) -> dict[Path, Weather]:
        """By image. One that no table lists is left out."""
        found: dict[Path, Weather] = {}
        for table in self._tables if names else ():
            columns = Columns(table.header, names, table.path)
            found |= {image: columns.read(line, cells) for image, line, cells in table.rows}
        return found

    def describe_unused(self, used: Collection[str] = ()) -> str | None:
        try:
            unused = [name for name in self.names() if name not in used]
        except NephoscopeError as error:
            return f"Weather readings not read: {error}"
        hint = "" if used else " To train on weather readings, name them with --weather."
        return f"Columns not used: {', '.join(unused)}.{hint}" if unused else None


def _table(
    path: Path, lines: Lines, key: str, own: Collection[str], find: Callable[[str], Path | None]
) -> _Table:
    (_, header), *body = lines
    place = [cell.lower() for cell in header].index(key)
    named = ((line, cells) for line, cells in body if place < len(cells))
    rows = [(image, line, cells) for line, cells in named if (image := find(cells[place]))]
    return _Table(path, ["" if cell.lower() in own else cell for cell in header], rows)


def _workbook(path: Path, images: dict[str, Path]) -> _Table:
    lines = list(enumerate(_sheet(path), 1))
    for start, (_, cells) in enumerate(lines[:MAX_TITLE_ROWS]):
        if "name" in map(str.lower, cells):
            return _table(
                path, lines[start:], "name", _WORKBOOK_COLUMNS, lambda n: images.get(folded(n))
            )
    raise DatasetError(f"{path} needs a header row with the column 'Name'.")


def _sheet(path: Path) -> Iterator[list[str]]:
    with needs_extra("train"):
        from openpyxl import load_workbook

    try:
        with path.open("rb") as file:
            if sum(each.file_size for each in ZipFile(file).infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MiB")
            sheet = load_workbook(file, read_only=True, data_only=True).worksheets[0]
            sheet.reset_dimensions()  # some programs state them wrongly
            for row in islice(sheet.values, MAX_ROWS):
                yield ["" if cell is None else str(cell).strip() for cell in row]
    except Exception as error:  # openpyxl's errors share no base
        raise DatasetError(f"Can't read the workbook {path}: {error}.") from None
