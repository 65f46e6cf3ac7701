"""CSV as spreadsheets save it, and text that they won't run as a formula."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from nephoscope.errors import NephoscopeError
from nephoscope.files import replacing

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
#: Rows that may stand above the header. A logger's preamble has a few, or a few dozen.
MAX_TITLE_ROWS = 50
#: As OWASP lists them, under CSV injection.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run. `from_text` takes it off again."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


#: Each shape of date that spreadsheets write, and the ways to read it.
_DATES = {
    r"\d{4}-": ["%Y-%m-%d"],
    r"\d{4}/": ["%Y/%m/%d"],
    r"\d\d?\.": ["%d.%m.%Y"],
    r"\d\d?/": ["%d/%m/%Y", "%m/%d/%Y"],
    r"\d\d?-": ["%d-%m-%Y", "%m-%d-%Y"],
    r"\d\d? ": ["%d %b %Y", "%d %B %Y"],
}


def parse_time(text: str) -> datetime:
    """Any spelling with one reading: 01/02/2024 has two, and raises ValueError."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.replace(" UTC", "Z"))
    clock = "%H:%M:%S" if text.count(":") == 2 else "%H:%M"
    clock = clock.replace("H", "I") + " %p" if text.upper().endswith("M") else clock
    readings = set()
    for date in next((ways for shape, ways in _DATES.items() if re.match(shape, text)), []):
        with suppress(ValueError):
            readings.add(datetime.strptime(text, f"{date} {clock}"))
    (only,) = readings
    return only


def write_table(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        cells = ([as_text(each) if isinstance(each, str) else each for each in row] for row in rows)
        csv.writer(file).writerows(cells)


def read_table(path: Path, key: str, unfinished: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and trimmed cells: first the header, then each row that isn't empty.

    The header is the first row with a `key` cell, under whichever separator gives one.
    In an `unfinished` file, a last line with no line end is left out.
    """
    errors = "replace" if unfinished else "strict"  # the cut may fall inside a character
    try:
        with path.open(encoding="utf-8-sig", errors=errors, newline="") as file:
            for separator in ",;\t|":
                file.seek(0)
                lines = (line for line in file if line.endswith("\n") or not unfinished)
                reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
                rows = ([cell.strip() for cell in row] for row in reader)
                titles = islice(rows, MAX_TITLE_ROWS)
                if header := next((r for r in titles if key in map(str.lower, r)), None):
                    yield reader.line_num, header
                    for cells in rows:
                        if any(cells[len(header) :]):
                            raise csv.Error(
                                f"line {reader.line_num} has more cells than the header"
                            )
                        if any(cells) and cells != header and not cells[0].startswith("```"):
                            yield reader.line_num, cells
                    return
    except UnicodeDecodeError:
        raise NephoscopeError(
            f"{path} is not UTF-8 text. Open it in your spreadsheet, and save as CSV UTF-8."
        ) from None
    except csv.Error as error:
        raise NephoscopeError(f"{path} is not valid CSV: {error}.") from None
    raise NephoscopeError(f"{path} needs a header row with the column '{key}'.")
