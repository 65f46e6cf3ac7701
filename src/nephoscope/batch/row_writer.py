"""Rows to a stream or a file of lines, and mending the lines that are there."""

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from nephoscope.batch.formats import Format
from nephoscope.batch.text_formats import Key, csv_line, json_line, key_of
from nephoscope.files import replacing
from nephoscope.pipeline.columns import Row
from nephoscope.spreadsheet import from_text

#: Each rewrite copies the whole file, and a kill loses only the work on these.
REPLACEMENTS_HELD = 10_000


def _line(row: Row, kind: Format) -> str:
    return json_line(row) if kind == Format.JSONL else csv_line(row.values())


@dataclass
class LineWriter:
    file: IO[str]
    kind: Format
    needs_header: bool = True

    def __call__(self, row: Row) -> None:
        header = csv_line(row) if self.needs_header and self.kind == Format.CSV else ""
        self.file.write(header + _line(row, self.kind))
        self.needs_header = False
        self.file.flush()


class RowFile:
    """CSV or JSON Lines that stays whole, with one row a frame, wherever its job is killed.

    If it `lacks_columns`, its rows get them, empty, before anything else changes.
    """

    def __init__(
        self, path: Path, kind: Format, columns: Sequence[str], lacks_columns: bool
    ) -> None:
        self._path, self._kind, self._columns = path, kind, columns
        self._lacks_columns = lacks_columns
        self._replacements: dict[Key, str] = {}
        self._writer: LineWriter | None = None

    def add(self, row: Row) -> None:
        if self._lacks_columns:
            self._rewrite()
        if self._writer is None:
            file = self._path.open("a", encoding="utf-8", newline="")
            self._writer = LineWriter(file, self._kind, needs_header=not file.tell())
        self._writer(row)

    def replace(self, key: Key, row: Row | None) -> None:
        """Put `row` in the place of an earlier one; None takes that out."""
        self._replacements[key] = _line(row, self._kind) if row else ""
        if len(self._replacements) >= REPLACEMENTS_HELD:
            self._rewrite()

    def close(self) -> None:
        self._stop_adding()
        if self._replacements:
            self._rewrite()

    def _stop_adding(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.file.close()

    def _rewrite(self) -> None:
        self._stop_adding()
        with (
            replacing(self._path) as draft,
            draft.open("w", encoding="utf-8", newline="") as new,
            self._path.open(encoding="utf-8", newline="") as old,
        ):
            if self._kind == Format.CSV:
                # Cells stay as they were written.
                table = csv.DictWriter(
                    new, self._columns, extrasaction="ignore", lineterminator="\n"
                )
                table.writeheader()
                for cells in csv.DictReader(old):
                    if not self._replaced(from_text(cells["path"]), cells, new):
                        table.writerow(cells)
            else:
                for row in map(json.loads, filter(str.strip, old)):
                    if not self._replaced(row["path"], row, new):
                        new.write(json_line(dict.fromkeys(self._columns) | row))
        self._replacements, self._lacks_columns = {}, False

    def _replaced(self, path: str, row: Mapping[str, Any], new: IO[str]) -> bool:
        if row["status"] != "unreadable":
            return False
        line = self._replacements.get(key_of(path, int(row["frame"])))
        new.write(line or "")
        return line is not None
