"""A results file that a job can be killed while writing, and go on with."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from nephoscope.batch.formats import Format, format_inside, read_results
from nephoscope.batch.row_writer import RowFile
from nephoscope.batch.text_formats import json_line
from nephoscope.errors import NephoscopeError
from nephoscope.files import naming_the_disks_fault, refuse_to_overwrite, replacing, write_json
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import RESULTS_FORMAT, Row, is_forecast
from nephoscope.settings import Settings, check_format

_LONGEST_LINE = 1 << 16
_OPENINGS = {Format.CSV: "path,frame,time,local_time,status,", Format.JSONL: '{"path": '}


class JobRecord(Settings):
    """What the rows don't say of how they were made."""

    format: Literal[1] = 1
    timezone: str | None
    #: Masks and overlays are named by their frames' paths below this folder.
    root: str
    time_format: str | None = None
    clock_offset: float = 0
    forecast: tuple[int, ...] = ()
    cloud_base: float | None = None
    #: Whether there were readings. Their file may grow or be replaced.
    weather: bool = False

    @classmethod
    def of(cls, analyzer: Analyzer, root: str) -> Self:
        clock = analyzer.clock
        return cls(
            timezone=str(clock.zone) if clock.zone else None,
            root=root,
            time_format=clock.time_format,
            clock_offset=clock.offset,
            forecast=analyzer.forecast,
            cloud_base=analyzer.cloud_base,
            weather=analyzer.weather is not None,
        )


@dataclass
class ResultsFile:
    """Rows are appended a line at a time. Types that can't take that are made at the end, from
    a journal of JSON Lines."""

    path: Path
    kind: Format
    analyzer: Analyzer
    #: Its rows are from an earlier version, which had fewer columns.
    _lacks_columns = False

    def _beside(self, ending: str) -> Path:
        return self.path.with_name(self.path.name + ending)

    @property
    def _lines(self) -> Path:
        return self.path if self.kind.streams else self._beside(".partial")

    @property
    def begun(self) -> bool:
        return self.path.exists() or self._lines.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout  # slow to import, and one frame doesn't need it

        if self.path.exists() and not self.path.is_file():
            raise NephoscopeError(f"{self.path} is not a regular file. Give -o a file's name.")
        if not self.kind.streams:
            self.kind.module()  # a missing extra must show now, not after the last frame
        self.path.parent.mkdir(parents=True, exist_ok=True)
        path = self.path.with_name(f".{self.path.name}.lock")
        try:
            lock = FileLock(path).acquire(blocking=False)
        except Timeout:
            raise NephoscopeError(f"Another job is writing {self.path}.") from None
        with lock:
            try:
                yield
            finally:
                if os.name == "posix":
                    path.unlink(missing_ok=True)

    def refuse_if_begun(self) -> None:
        for path in (self.path, self._lines):
            refuse_to_overwrite(path, "add --resume to go on with it, or --overwrite")

    def begin(self, record: JobRecord) -> None:
        # The old rows go first, so that they are never found beside the new record.
        self.path.unlink(missing_ok=True)
        self._lines.unlink(missing_ok=True)
        write_json(self._beside(".job"), record.model_dump())

    def earlier_rows(self) -> Iterator[Row]:
        """Whole rows only. Nothing on disk changes until they have all been accepted."""
        source = self._lines if self._lines.exists() else self.path
        kind = Format.JSONL if source != self.path else self.kind
        if kind.streams and not self._whole_lines(source):
            start = source.read_bytes()[:_LONGEST_LINE]
            opening = _OPENINGS[kind]
            if not opening.encode().startswith(start[: len(opening)].rstrip(b"\0")):
                raise NephoscopeError(f"{source} doesn't hold results. It was left as it is.")
            return
        if format_inside(source) != kind:
            raise NephoscopeError(f"{source} is not {kind.value}, so it can't be resumed as that.")
        if kind == Format.CSV:
            with source.open("rb") as file:
                header = file.readline(_LONGEST_LINE).decode(errors="replace")
            if not header.startswith(_OPENINGS[kind]):
                raise NephoscopeError(
                    f"{source} doesn't hold results, or was saved again by another program. "
                    "Write to a new file."
                )
        camera = self.analyzer.camera
        columns: list[str] = []
        for row in read_results(source, unfinished=True):
            self._refuse_mixing("model", row.get("model"), self.analyzer.model.name)
            self._refuse_mixing("camera profile", row.get("camera"), camera and camera.name)
            if list(row) != columns:
                self._compare_columns(columns := list(row))
            yield row
        if kind == Format.CSV and not columns:
            self._compare_columns(next(csv.reader([header])))

    def _compare_columns(self, earlier: list[str]) -> None:
        if lost := [each for each in earlier if each not in self.analyzer.columns]:
            same = "--forecast and --cloud-base" if is_forecast(lost[0]) else "options and version"
            raise NephoscopeError(
                f"{self.path} has the column {lost[0]}, which this job doesn't give. Use the same "
                f"{same}, or write to a new file."
            )
        self._lacks_columns |= earlier != self.analyzer.columns

    def earlier_record(self, now: JobRecord, any_clock: bool) -> JobRecord:
        path = self._beside(".job")
        if not path.exists():
            if any_clock:
                raise NephoscopeError(f"{path} is missing, so the rows' time zone isn't known.")
            write_json(path, now.model_dump())
            return now
        try:
            values = json.loads(path.read_bytes())
        except ValueError as error:
            raise NephoscopeError(f"{path} is damaged: {error}") from None
        check_format(values, RESULTS_FORMAT, path)
        record = JobRecord.parse(values, path)
        self._refuse_mixing("time zone", record.timezone, now.timezone)
        self._refuse_mixing("time format", record.time_format, now.time_format)
        self._refuse_mixing("clock offset", record.clock_offset, now.clock_offset)
        leads = (",".join(map(str, each.forecast)) for each in (record, now))
        self._refuse_mixing("forecast", *leads)
        self._refuse_mixing("cloud base", record.cloud_base, now.cloud_base)
        if record.weather != now.weather:
            begun = "with" if record.weather else "without"
            raise NephoscopeError(
                f"{self.path} was begun {begun} --weather. Do the same, or write to a new file."
            )
        return record

    def _refuse_mixing(self, what: str, before: object, now: object) -> None:
        if before != now:
            raise NephoscopeError(
                f"{self.path} was made with the {what} {before or '(none)'}, and this job has "
                f"{now or '(none)'}. Use the same, or write to a new file."
            )

    @staticmethod
    def _whole_lines(path: Path) -> int:
        """How many bytes the complete lines take."""
        with path.open("rb") as file:
            end = file.seek(0, os.SEEK_END)
            while end:
                start = file.seek(max(0, end - _LONGEST_LINE))
                if (last := file.read(end - start).rfind(b"\n")) >= 0:
                    return start + last + 1
                end = start
        return 0

    @contextmanager
    def appending(self) -> Iterator[RowFile]:
        if self._lines.exists():
            os.truncate(self._lines, self._whole_lines(self._lines))
        elif self.path.exists():
            with replacing(self._lines) as draft, draft.open("w", encoding="utf-8") as journal:
                journal.writelines(map(json_line, read_results(self.path)))
        kind, columns = self.kind if self.kind.streams else Format.JSONL, self.analyzer.columns
        with closing(RowFile(self._lines, kind, columns, self._lacks_columns)) as rows:
            yield rows
        if not self.kind.streams:
            self._convert()

    def _convert(self) -> None:
        empty = dict.fromkeys(self.analyzer.columns)
        rows = (empty | row for row in read_results(self._lines))
        try:
            with replacing(self.path) as draft, naming_the_disks_fault(draft):
                self.kind.module().write(draft, self.analyzer.columns, rows)
        except (OSError, RuntimeError) as error:
            raise NephoscopeError(
                f"Can't write {self.path}: {getattr(error, 'strerror', None) or error}. The rows "
                f"are safe in {self._lines}; run it again with --resume."
            ) from None
        self._lines.unlink()
