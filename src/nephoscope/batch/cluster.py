"""The same job on a Dask cluster. Workers read the files that they see, and are sent the rest."""

import time
import warnings
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from distributed import Client, KilledWorker

from nephoscope.batch.parcels import (
    Answer,
    Enclosed,
    Parcel,
    Reference,
    Referrer,
    analyse_parcels,
    enclose_file,
)
from nephoscope.batch.pictures import Analysed, PictureFolders
from nephoscope.errors import NephoscopeError
from nephoscope.frames.entry import Entry, Wanted
from nephoscope.frames.locations import Location, located
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.version import __version__

#: A task is a run of consecutive frames. Runs start short, so that a small job reaches every
#: worker, and grow, as a task costs the client as much as some ten rows.
SHORTEST_RUN, LONGEST_RUN = 8, 128
FRAMES_TO_GROW = 32
#: Of content in one task.
RUN_BYTES = 4 << 20
CONNECT_SECONDS = 15
WORKER_WAIT_SECONDS = 600
RECOUNT_SECONDS = 1


def _loaded(analyzer: Analyzer, client_version: str) -> Analyzer:
    if __version__ != client_version:
        raise NephoscopeError(
            f"A worker has Nephoscope {__version__}, and this machine {client_version}."
        )
    return analyzer


class Cluster:
    def __init__(self, client: Any, analyzer: Analyzer, pictures: PictureFolders) -> None:
        self.client, self._pictures = client, pictures
        # Everything travels in tasks, which the scheduler can run again if a worker is lost.
        # Scattered data would be lost with it.
        warnings.filterwarnings("ignore", "Sending large graph")
        self._analyzer = client.submit(_loaded, analyzer, __version__, pure=False)
        self._referrer = Referrer()
        # A forecast's maps and a movie's pictures come back too, and must wait in memory.
        self._longest_run = 2 * SHORTEST_RUN if analyzer.forecast or pictures.movie else LONGEST_RUN
        #: Ends when a worker can read none of a run: the disks are not shared.
        self._refers = True
        self._threads, self._counted = 0, -float("inf")

    def map(self, frames: Iterable[Entry | Location], wanted: Wanted) -> Iterator[Analysed]:
        """In order. `wanted` is asked about the frames that opening a file brings to light."""
        for run, results in self._answers(self._parcels(frames)):
            unread = [each for each, found in zip(run, results, strict=True) if found is None]
            self._refers &= len(unread) < len(run)
            sent = self._sent_instead(unread)
            for parcel, found in zip(run, results, strict=True):
                for analysed in sent[parcel.path] if found is None else found:
                    # Only a file's first frame was known, and asked for, before it was opened.
                    asked = analysed.sky.frame == 0 or not parcel.opened_out
                    if asked or wanted(parcel.path, analysed.sky.frame):
                        yield analysed

    def _parcels(self, found: Iterable[Entry | Location]) -> Iterator[Parcel]:
        for each in found:
            if isinstance(each, Entry):
                yield Enclosed.of(each)
            elif reference := self._refers and self._referrer.to(each):
                yield reference
            else:
                yield from enclose_file(each)

    def _sent_instead(self, unread: list[Parcel]) -> dict[str, list[Analysed]]:
        files = (
            replace(located(each.address), path=each.path)
            for each in unread
            if isinstance(each, Reference)
        )
        found: dict[str, list[Analysed]] = defaultdict(list)
        for run, results in self._answers(
            parcel for file in files for parcel in enclose_file(file)
        ):
            for parcel, frames in zip(run, results, strict=True):
                found[parcel.path] += frames or []
        return found

    def _answers(self, parcels: Iterable[Parcel]) -> Iterator[tuple[list[Parcel], Answer]]:
        pending: deque[tuple[list[Parcel], Any]] = deque()
        for run in _runs(parcels, self._longest_run):
            task = self.client.submit(
                analyse_parcels, self._analyzer, self._pictures, run, pure=False
            )
            pending.append((run, task))
            while len(pending) > 2 * self._count_threads() + 1:
                run, task = pending.popleft()
                yield run, self._result(task)
        for run, task in pending:
            yield run, self._result(task)

    def _count_threads(self) -> int:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            self._threads, self._counted = sum(self.client.nthreads().values()), time.monotonic()
        return self._threads

    def _result(self, future: Any) -> Answer:
        while True:
            try:
                answer: Answer = future.result(WORKER_WAIT_SECONDS)
                return answer
            except TimeoutError:
                if not self.client.nthreads():
                    raise NephoscopeError("The cluster has no workers.") from None
            except (KilledWorker, CancelledError, OSError, RuntimeError, ImportError) as error:
                raise NephoscopeError(f"The cluster failed: {error}") from None


def _runs(parcels: Iterable[Parcel], longest: int) -> Iterator[list[Parcel]]:
    run: list[Parcel] = []
    size = begun = 0
    for count, parcel in enumerate(parcels):
        run.append(parcel)
        size += parcel.size if isinstance(parcel, Enclosed) else 0
        if len(run) >= min(SHORTEST_RUN + begun // FRAMES_TO_GROW, longest) or size > RUN_BYTES:
            yield run
            run, size, begun = [], 0, count
    if run:
        yield run


@contextmanager
def connected(address: str, analyzer: Analyzer, pictures: PictureFolders) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NephoscopeError(f"Can't reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield Cluster(client, analyzer, pictures)
