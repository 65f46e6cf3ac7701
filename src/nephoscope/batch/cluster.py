"""The same job on a Dask cluster. Workers get bytes and give back bytes; they need no files."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker

from nephoscope.batch.pictures import Analysed, PictureFolders
from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.frames.entry import Entry, broken, held
from nephoscope.frames.frame import Frame
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.version import __version__

BATCH_FRAMES = 16
BATCH_BYTES = 4 << 20
CONNECT_SECONDS = 15
WORKER_WAIT_SECONDS = 600

#: An entry that can travel: its content, or why there is none, and the rest of its fields.
Packed = tuple[str, bytes | Frame | UnreadableFrame, int, bool]


def _batches(entries: Iterable[Entry]) -> Iterator[list[Packed]]:
    batch: list[Packed] = []
    size = 0
    for entry in entries:
        content: bytes | Frame | UnreadableFrame
        try:
            content = entry.read()
            size += (
                len(content)
                if isinstance(content, bytes)
                else 3 * content.size[0] * content.size[1]
            )
        except UnreadableFrame as error:
            content = error
        batch.append((entry.path, content, entry.frame, entry.moving))
        if len(batch) == BATCH_FRAMES or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _loaded(analyzer: Analyzer, client_version: str) -> Analyzer:
    if __version__ != client_version:
        raise NephoscopeError(
            f"A worker has Nephoscope {__version__}, and this machine {client_version}."
        )
    return analyzer


def _analyse(analyzer: Analyzer, pictures: PictureFolders, batch: list[Packed]) -> list[Analysed]:
    entries = (
        broken(path, content, frame)
        if isinstance(content, UnreadableFrame)
        else held(path, content, frame, moving)
        for path, content, frame, moving in batch
    )
    return [pictures.analyse(analyzer, entry) for entry in entries]


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    def map(
        self, analyzer: Analyzer, pictures: PictureFolders, entries: Iterable[Entry]
    ) -> Iterator[Analysed]:
        # Everything travels in tasks, which the scheduler can run again if a worker is lost.
        # Scattered data would be lost with it.
        warnings.filterwarnings("ignore", "Sending large graph")
        remote = self.client.submit(_loaded, analyzer, __version__, pure=False)
        pending: deque[Any] = deque()
        for batch in _batches(entries):
            pending.append(self.client.submit(_analyse, remote, pictures, batch, pure=False))
            while len(pending) > 2 * sum(self.client.nthreads().values()) + 1:
                yield from self._result(pending.popleft())
        while pending:
            yield from self._result(pending.popleft())

    def _result(self, future: Any) -> list[Analysed]:
        while True:
            try:
                results: list[Analysed] = future.result(WORKER_WAIT_SECONDS)
                return results
            except TimeoutError:
                if not self.client.nthreads():
                    raise NephoscopeError("The cluster has no workers.") from None
            except (KilledWorker, CancelledError, OSError, RuntimeError, ImportError) as error:
                raise NephoscopeError(f"The cluster failed: {error}") from None


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NephoscopeError(f"Can't reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield Cluster(client)
