"""From files being written to whole frames, handed to the station."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import read_file
from nephoscope.station.arrivals import Arrivals, Signature, signature
from nephoscope.station.recent import Recent
from nephoscope.station.station import Station

#: A frame that stays broken and unchanged for this long was not just half written.
PATIENCE_SECONDS = 10
KNOWN_AT_START = 16
RETRY_SECONDS = 5
_COPIES = ("latest", "current", "image", "live")

log = logging.getLogger(__name__)


@dataclass
class _Waiting:
    arrived: float
    cause: str


class Watcher:
    def __init__(self, arrivals: Arrivals, station: Station) -> None:
        self.arrivals, self.station = arrivals, station
        self._signatures: Recent[Path, Signature] = Recent()
        self._waiting: dict[Path, _Waiting] = {}
        self._stop, self._ready = Event(), Event()
        self._thread = Thread(target=self._run, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()
        self._ready.wait()

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                for paths in self.arrivals.changes(self._stop):
                    if not self._ready.is_set():
                        self._take_stock()
                    self.station.faults.pop("watch", None)
                    self._handle(paths)
            except Exception as error:  # a station is left alone for months
                self.station.faults["watch"] = f"can't watch for frames: {error}"
                log.error(self.station.faults["watch"])
                self._ready.set()
                self._stop.wait(RETRY_SECONDS)

    def _take_stock(self) -> None:
        """What is there already is shown and remembered, but has no known age."""
        for rank, path in reversed(list(enumerate(self.arrivals.newest(KNOWN_AT_START)))):
            try:
                if marks := signature(path):
                    self._signatures[path] = marks
                self.station.found(str(path), read_file(path), newest=rank == 0)
            except UnreadableFrame:
                continue
        self._ready.set()

    def _handle(self, paths: set[Path]) -> None:
        arrived = time.monotonic()
        marked = [(marks, path) for path in paths if (marks := signature(path))]
        marked.sort(key=lambda each: (each[0][0], each[1]))
        originals = [path for _, path in marked if not self._is_copy(path)]
        for marks, path in marked:
            if self._stop.is_set() or self._signatures.get(path) == marks:
                continue
            self._signatures[path] = marks
            if not (originals and self._is_copy(path)):
                self._take(path, arrived)
        for path, waiting in list(self._waiting.items()):
            if arrived - waiting.arrived > PATIENCE_SECONDS:
                del self._waiting[path]
                if path.exists():
                    self.station.failed(str(path), waiting.cause, waiting.arrived)

    def _is_copy(self, path: Path) -> bool:
        """Camera programs put the newest frame under a fixed name too."""
        return self.arrivals.is_tree and path.stem.lower() in _COPIES

    def _take(self, path: Path, arrived: float) -> None:
        try:
            self.station.arrived(str(path), read_file(path), arrived, self._is_copy(path))
            self._waiting.pop(path, None)
        except UnreadableFrame as error:
            self._waiting[path] = _Waiting(arrived, str(error))
