"""Sources in, rows out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from nephoscope.batch.formats import Format
from nephoscope.batch.pictures import Analysed, PictureFolders
from nephoscope.batch.results_file import JobRecord, ResultsFile
from nephoscope.batch.text_formats import one_line
from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.frames.entry import Entry
from nephoscope.frames.locations import common_folder
from nephoscope.frames.sources import Sources
from nephoscope.parallel import ordered_map
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import Row
from nephoscope.pipeline.observation import Observation


@dataclass
class Tally:
    #: Rows by status, those from before a resume included.
    statuses: Counter[str] = field(default_factory=Counter)
    earlier: int = 0
    passed_over: Counter[str] = field(default_factory=Counter)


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
        self.sources = Sources(sources, self._is_new)
        zone = str(analyzer.clock.zone) if analyzer.clock.zone else None
        self.record = JobRecord(timezone=zone, root=common_folder(sources))
        self.tally = Tally()
        # Hashes take a fraction of the memory that years of paths would.
        self._met: set[int] = set()

    def _is_new(self, path: str, frame: int) -> bool:
        before = len(self._met)
        self._met.add(hash((one_line(path).strip(), frame)))
        return len(self._met) > before

    def run(self, emit: Callable[[Row], None], overwrite: bool = False) -> Tally:
        """Give each row to `emit`."""
        if not overwrite:
            self.pictures.refuse_if_used()
        with ExitStack() as stack:
            for analysed in self._results(stack):
                emit(self._saved(analysed).row())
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
            first = [each] if (each := next(analyses, None)) else []
            if not first and not resuming:
                return self._finished()
            if first and results.kind == Format.NETCDF:
                self._require_zone(first[0].sky, first=True)
            if not resuming:
                results.begin(self.record)
            with results.appending() as write:
                for analysed in chain(first, analyses):
                    if results.kind == Format.NETCDF:
                        self._require_zone(analysed.sky)
                    write(self._saved(analysed).row())
                    tick()
        return self._finished()

    def _catch_up(self, results: ResultsFile) -> None:
        any_clock = False
        for row in results.earlier_rows():
            self._is_new(str(row["path"]), int(row["frame"] or 0))
            self.tally.statuses[str(row["status"])] += 1
            any_clock = any_clock or bool(row["local_time"])
        self.tally.earlier = self.tally.statuses.total()
        self.record = results.earlier_record(self.record, any_clock)

    def _require_zone(self, sky: Observation, first: bool = False) -> None:
        zoneless = sky.status != "unreadable" and not sky.time and not self.analyzer.clock.zone
        if zoneless and (first or sky.local_time):
            raise NephoscopeError(
                f"NetCDF needs UTC times, and {sky.path} states no zone. Add --timezone."
            )

    def _results(self, stack: ExitStack) -> Iterator[Analysed]:
        entries: Iterable[Entry] = self.sources
        if self.scheduler is None:
            return ordered_map(partial(self.pictures.analyse, self.analyzer), entries, self.workers)
        with needs_extra("dask"):
            from nephoscope.batch.cluster import connected
        cluster = stack.enter_context(connected(self.scheduler))
        return cluster.map(self.analyzer, self.pictures, entries)

    def _saved(self, analysed: Analysed) -> Observation:
        self.tally.statuses[analysed.sky.status] += 1
        return self.pictures.save(analysed, self.record.root)

    def _finished(self) -> Tally:
        self.tally.passed_over = self.sources.passed_over
        if not self.tally.statuses:
            raise NephoscopeError(
                f"No frames found; passed over {self.tally.passed_over.total()} files."
            )
        return self.tally
