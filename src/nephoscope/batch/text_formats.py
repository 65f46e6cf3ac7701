"""CSV and JSON Lines: a line a row, so that they can be streamed and appended to."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.columns import Cell, Kind, Row, describe
from nephoscope.sky.types import SKY_TYPES
from nephoscope.spreadsheet import NO_VALUE, as_text, from_text, parse_time, read_table


def one_line(text: str) -> str:
    """A row stays on one line, or a file cut short could not be mended."""
    return text.replace("\n", "\\n").replace("\r", "\\r")


#: What identifies a row: its path and its frame.
Key = tuple[str, int]


def key_of(path: str, frame: int) -> Key:
    """The same before and after it has been through a CSV."""
    return one_line(path).strip(), frame


def row_key(row: Row) -> Key:
    return key_of(str(row["path"]), int(row["frame"] or 0))


def csv_line(cells: Iterable[Cell]) -> str:
    def written(cell: Cell) -> Cell:
        if isinstance(cell, bool):
            return str(cell).lower()
        return one_line(as_text(cell)) if isinstance(cell, str) else cell

    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(written, cells))
    return line.getvalue()


def json_line(row: Row) -> str:
    return json.dumps(row) + "\n"


def _number(text: str) -> float:
    # No column reaches a thousand with a fraction, so a comma can only be the decimal mark.
    value = float(text.removesuffix("%").replace(",", ".").replace("\u2212", "-"))
    return value / 100 if text.endswith("%") else value


#: True and false. A spreadsheet saves them in its own language.
_FLAG_WORDS = (
    "TRUE/FALSE 1/0 YES/NO WAHR/FALSCH VRAI/FAUX VERDADERO/FALSO VERO/FALSO VERDADEIRO/FALSO "
    "CERT/FALS ADEVĂRAT/FALS WAAR/ONWAAR SANT/FALSKT SAND/FALSK SANN/USANN TOSI/EPÄTOSI "
    "PRAWDA/FAŁSZ PRAVDA/NEPRAVDA IGAZ/HAMIS DOĞRU/YANLIŞ ИСТИНА/ЛОЖЬ ІСТИНА/ХИБНІСТЬ"
)
_FLAGS = {
    word: meaning
    for pair in _FLAG_WORDS.split()
    for word, meaning in zip(pair.split("/"), (True, False), strict=True)
}
_PARSERS: dict[Kind, tuple[Callable[[str], Cell], str]] = {
    "text": (from_text, "text"),
    "integer": (lambda text: int(re.sub(r"[.,]0\d?$", "", text)), "a whole number"),
    "number": (_number, "a number"),
    "flag": (lambda text: _FLAGS[text.upper()], "true or false"),
    "time": (
        lambda text: parse_time(text).isoformat(),
        "a time with one reading, such as 2024-06-28T15:30:00",
    ),
}


def column_name(heading: str) -> str:
    """The name of a user's own sky type keeps its spelling."""
    if heading[:2].lower() == "p_" and heading[2:].lower() not in SKY_TYPES:
        return f"p_{heading[2:]}"
    return re.sub(r"[ -]", "_", heading.lower())


def parse_cell(name: str, cell: str) -> Cell:
    """A CSV cell of the column `name`. The ValueError says what is wrong with it."""
    if not cell or cell.lower() in NO_VALUE:
        return None
    parse, wanted = _PARSERS[describe(name).kind]
    try:
        return parse(cell)
    except (ValueError, KeyError):
        raise ValueError(f"{name} is '{cell}', not {wanted}") from None


def read_csv(path: Path, unfinished: bool = False) -> Iterator[Row]:
    table = read_table(path, "path", unfinished)
    names = [column_name(heading) for heading in next(table)[1]]
    for line, cells in table:
        if "status" in names and not dict(zip(names, cells, strict=False)).get("status"):
            continue  # a row of units or totals
        row: Row = dict.fromkeys(names)
        try:
            row.update(zip(names, map(parse_cell, names, cells), strict=False))
        except ValueError as error:
            raise NephoscopeError(f"{path}, line {line}: {error}.") from None
        row.pop("", None)  # a separator at the end of each line
        yield row | ({"status": str(row["status"]).lower()} if "status" in row else {})


def read_json_lines(path: Path, unfinished: bool = False) -> Iterator[Row]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip() and (line.endswith(b"\n") or not unfinished):
                    yield dict(json.loads(line))
            except (ValueError, TypeError, RecursionError):
                raise NephoscopeError(f"{path}, line {number}: not a JSON object.") from None
