"""Sources in, rows out."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from math import inf

from nephoscope.batch.formats import Format
from nephoscope.batch.ledger import Ledger
from nephoscope.batch.moves import Move
from nephoscope.batch.movie import TimeLapse
from nephoscope.batch.pictures import Analysed, PictureFolders
from nephoscope.batch.results_file import JobRecord, ResultsFile
from nephoscope.batch.row_writer import RowFile
from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.frames.archives import ARCHIVE_SUFFIXES
from nephoscope.frames.locations import common_folder, locate
from nephoscope.frames.sources import Sources
from nephoscope.frames.timeline import Timeline
from nephoscope.parallel import ordered_map
from nephoscope.pictures.movie_file import check_movie_name, writing_movie
from nephoscope.pictures.movie_panel import SIZE
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import Row
from nephoscope.pipeline.observation import Observation
from nephoscope.products.forecast.forecaster import memory


@dataclass
class Tally:
    #: Rows by status, those from before a resume included.
    statuses: Counter[str] = field(default_factory=Counter)
    earlier: int = 0
    #: Files, by their kind.
    passed_over: Counter[str] = field(default_factory=Counter)
    moves: list[Move] = field(default_factory=list)
    #: Whether any row has a time, and whether any is a video's.
    any_clock: bool = False
    any_video: bool = False
    any_forecast: bool = False
    #: Of this run: its first unreadable frame and why, and how many show the sky out of place.
    unreadable: str | None = None
    out_of_place: int = 0

    def describe_passed_over(self) -> str:
        """Such as "12 (thumbnails 10, keograms 2)"."""
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in self.passed_over.most_common())
        return f"{self.passed_over.total():,}" + (f" ({kinds})" if kinds else "")


class Job:
    def __init__(
        self,
        analyzer: Analyzer,
        sources: Sequence[str],
        pictures: PictureFolders,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        if pictures.masks and "mask" not in analyzer.model.outputs:
            raise NephoscopeError(f"{analyzer.model.name} gives no masks. Leave out --masks.")
        self.analyzer, self.pictures = analyzer, pictures
        self.workers, self.scheduler = workers, scheduler
        self._ledger = Ledger(analyzer)
        if pictures.movie:
            check_movie_name(pictures.movie)
        self._is_timed = bool(analyzer.forecast or pictures.movie)
        self.sources = Sources(
            sources,
            self._ledger.is_new,
            lambda path: not self._is_timed and self._ledger.is_finished(path),
            os.path.realpath(pictures.movie) if pictures.movie else None,
        )
        if analyzer.clock.start is not None:
            _require_one_video(sources)
        self.record = JobRecord.of(analyzer, common_folder(sources))
        #: Masks and overlays are named by their frames' paths below this folder.
        self.root = self.record.root
        self.tally = Tally(passed_over=self.sources.passed_over)

    def run(self, emit: Callable[[Row], None], overwrite: bool = False) -> Tally:
        """Give each row to `emit`."""
        if not overwrite:
            self.pictures.refuse_if_used()
        with ExitStack() as stack:
            for analysed in self._results(stack):
                emit(self._saved(analysed))
        return self._finished()

    def run_to_file(
        self, results: ResultsFile, resume: bool, overwrite: bool, tick: Callable[[], None]
    ) -> Tally:
        with results.locked(), ExitStack() as stack:
            resuming = resume and results.begun
            if resuming:
                self._catch_up(results)
            elif not overwrite:
                results.refuse_if_begun()
                self.pictures.refuse_if_used()
            analyses = self._results(stack)
            # Nothing old is replaced until there is something new to replace it with.
            first = list(islice(analyses, 1))
            if not first and not resuming:
                return self._finished()
            if first and results.kind == Format.NETCDF:
                self._require_zone(first[0].sky, first=True)
            if not resuming:
                results.begin(self.record)
            with results.appending() as rows:
                for analysed in chain(first, analyses):
                    if results.kind == Format.NETCDF:
                        self._require_zone(analysed.sky)
                    self._store(self._saved(analysed), rows)
                    tick()
                for key in self._ledger.outdated():
                    rows.replace(key, None)
                    self._forget_unreadable()
        return self._finished()

    def _catch_up(self, results: ResultsFile) -> None:
        for row in results.earlier_rows():
            self._ledger.note(row)
            self._count(row)
        self.tally.earlier = self.tally.statuses.total()
        self.root = results.earlier_record(self.record, self.tally.any_clock).root
        self._ledger.follow_moves(self.sources.sources)
        self.tally.moves = self._ledger.moves
        self.root = next(
            (new for move in self.tally.moves if (new := move.forward(self.root)) != self.root),
            self.root,
        )

    def _require_zone(self, sky: Observation, first: bool = False) -> None:
        zoneless = sky.status != "unreadable" and not sky.time and not self.analyzer.clock.zone
        if zoneless and (first or sky.local_time):
            raise NephoscopeError(
                f"NetCDF needs UTC times, and {sky.path} states no zone. Add --timezone."
            )

    def _results(self, stack: ExitStack) -> Iterator[Analysed]:
        if self._is_timed:
            return self._in_time_order(stack)
        return self._analysed(self.analyzer, self.sources, stack)

    def _analysed(
        self, analyzer: Analyzer, frames: Sources | Timeline, stack: ExitStack
    ) -> Iterator[Analysed]:
        if self.scheduler is None:
            return ordered_map(
                partial(self.pictures.analyse, analyzer),
                frames,
                self.workers or analyzer.model.workers,
            )
        with needs_extra("dask"):
            from nephoscope.batch.cluster import connected
        cluster = stack.enter_context(connected(self.scheduler, analyzer, self.pictures))
        return cluster.map(frames.unopened(), self.sources.wanted)

    def _in_time_order(self, stack: ExitStack) -> Iterator[Analysed]:
        """Frames that have their rows are analysed again where a forecast or the movie needs it."""
        leads, movie = self.analyzer.forecast, self.pictures.movie
        analyzer = self.analyzer if leads else _with_motion(self.analyzer)
        lead_in = inf if movie else memory(leads)
        timeline = Timeline(
            self.sources, analyzer.clock, lead_in, self._ledger.is_retried, bool(leads)
        )
        stack.callback(timeline.close)
        run, time_lapse, write = analyzer.follow(), TimeLapse(analyzer.camera), None
        for analysed in self._analysed(analyzer, timeline, stack):
            sky = run.add(analysed.sky)
            if movie:
                write = write or stack.enter_context(writing_movie(movie, SIZE))
                write(time_lapse.picture(sky, analysed.still))
            if timeline.is_new(str(sky.path), sky.frame):
                yield replace(analysed, sky=sky if leads else replace(sky, outlooks={}))

    def _saved(self, analysed: Analysed) -> Row:
        row = self.pictures.save(analysed, self.root).row()
        self._count(row)
        self.tally.out_of_place += bool(analysed.sky.turned_by)
        if row["status"] == "unreadable" and not self.tally.unreadable:
            self.tally.unreadable = f"{row['path']}: {row['detail']}"
        return row

    def _count(self, row: Row) -> None:
        self.tally.statuses[str(row["status"])] += 1
        self.tally.any_clock |= bool(row["local_time"])
        self.tally.any_video |= bool(row["frame"])
        for lead in self.analyzer.forecast[:1]:
            self.tally.any_forecast |= row.get(f"cloud_cover_{lead}min") is not None

    def _store(self, row: Row, rows: RowFile) -> None:
        self._ledger.refuse_other_start(row)
        if key := self._ledger.replaced_by(row):
            rows.replace(key, row)
            self._forget_unreadable()
        else:
            rows.add(row)

    def _forget_unreadable(self) -> None:
        self.tally.statuses -= Counter(unreadable=1)
        self.tally.earlier -= 1

    def _finished(self) -> Tally:
        if not self.tally.statuses:
            passed = self.tally.describe_passed_over()
            raise NephoscopeError(f"No frames found. Files passed over: {passed}.")
        return self.tally


def _with_motion(analyzer: Analyzer) -> Analyzer:
    """A movie shows motion and the outlook wherever they can be had, asked for or not."""
    if analyzer.camera and analyzer.camera.oriented and "mask" in analyzer.model.outputs:
        return Analyzer(analyzer.model, analyzer.camera, None, analyzer.clock, (5, 10, 15))
    return analyzer


def _require_one_video(sources: Sequence[str]) -> None:
    files = list(islice(chain.from_iterable(map(locate, sources)), 2))
    if len(files) != 1 or files[0].path.lower().endswith(ARCHIVE_SUFFIXES):
        raise NephoscopeError(
            "--start is the time of one video, so name just that. For several, give --interval "
            "alone: each then starts at the time in its name."
        )
