"""What a station knows now. The watcher writes it; the page, API, Alpaca and MQTT read it."""

import hashlib
import logging
import sqlite3
import time
from dataclasses import dataclass
from threading import Event, Lock

from PIL import Image

from nephoscope.frames.decode import load_frame
from nephoscope.frames.entry import printable
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.observation import Observation
from nephoscope.station.evidence import shows_clear_sky
from nephoscope.station.history import History
from nephoscope.station.limits import Limits
from nephoscope.station.recent import Recent
from nephoscope.station.safety import LONG_AGO, USUAL_FRAMES, Safety

#: Frames are kept at about this size, at which stars still show.
DETAIL_SIDE = 720
#: After this long with no usual view, a restart accepts the new one.
USUAL_SECONDS = 3 * 86400

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Latest:
    #: Rises with each frame.
    number: int
    sky: Observation
    image: Image.Image | None
    #: When this picture was first seen, on the monotonic clock.
    arrived: float


@dataclass(frozen=True)
class Status:
    latest: Latest | None
    #: None if it was there before the start.
    age: float | None
    #: The latest observation, only while it is fresh and `ok`.
    current: Observation | None
    #: Why it is unsafe; None if it is safe.
    objection: str | None


def _fingerprint(image: Image.Image) -> bytes:
    """Of the middle only: a frozen camera may still get a new time printed in a corner."""
    width, height = image.size
    middle = image.crop((width // 4, height // 4, width - width // 4, height - height // 4))
    return hashlib.blake2b(middle.tobytes(), digest_size=16).digest()


class Station:
    def __init__(self, analyzer: Analyzer, history: History, limits: Limits) -> None:
        self.analyzer, self.history, self.limits = analyzer, history, limits
        #: What is going wrong, by part.
        self.faults: dict[str, str] = {}
        self.changed = Event()
        self._safety, self._lock = Safety(limits), Lock()
        self._latest: Latest | None = None
        self._first_seen: Recent[bytes, float] = Recent()
        self._last_file = ("", b"")
        makers = analyzer.model.name, analyzer.camera and analyzer.camera.name
        for row in history.newest(2 * USUAL_FRAMES, time.time() - USUAL_SECONDS, usual_only=True):
            if (row["model"], row["camera"]) == makers:
                self._safety.usual.learn(float(row["sky_fraction"] or 0), row["daylight"] is False)

    def status(self) -> Status:
        with self._lock:
            now, latest = time.monotonic(), self._latest
            usable = latest and latest.sky.status == "ok" and self._safety.is_fresh(now)
            return Status(
                latest,
                now - latest.arrived if latest and latest.arrived != LONG_AGO else None,
                latest.sky if latest and usable else None,
                self._safety.objection(now),
            )

    def found(self, path: str, content: bytes, newest: bool) -> None:
        """A frame from before the start. Raises UnreadableFrame."""
        if newest:
            self.arrived(path, content, LONG_AGO)
        else:
            self._first_seen[_fingerprint(load_frame(content, DETAIL_SIDE).image)] = LONG_AGO

    def arrived(self, path: str, content: bytes, now: float, is_copy: bool = False) -> None:
        """Raises UnreadableFrame, as the rest of the file may be on its way."""
        digest = hashlib.blake2b(content, digest_size=16).digest()
        if digest == self._last_file[1] and (is_copy or path == self._last_file[0]):
            return
        frame = load_frame(content, DETAIL_SIDE)
        sky = self.analyzer.analyze(frame, printable(path))
        picture = _fingerprint(frame.image)
        self._first_seen[picture] = first = self._first_seen.get(picture, now)
        self._last_file = path, digest
        image = frame.image.reduce(max(1, min(frame.image.size) // DETAIL_SIDE))
        known = now == LONG_AGO and sky.row() in self.history.newest(4)
        self._publish(sky, image, first, record=not known)

    def failed(self, path: str, cause: str, arrived: float) -> None:
        sky = self.analyzer.unreadable(printable(path), cause)
        if self._latest and self._latest.arrived > arrived:  # a whole one has come since
            self._record(sky, False)
        else:
            self._last_file = ("", b"")
            self._publish(sky, None, arrived, record=True)

    def _publish(
        self, sky: Observation, image: Image.Image | None, arrived: float, record: bool
    ) -> None:
        proven = image is not None and shows_clear_sky(image, sky)
        with self._lock:
            usual = self._safety.take(sky, arrived, proven)
            self._latest = Latest(time.time_ns() // 1000, sky, image, arrived)
        if record:
            self._record(sky, usual)
        self.changed.set()

    def _record(self, sky: Observation, usual_view: bool) -> None:
        try:
            self.history.add(sky.row(), time.time(), usual_view)
            self.faults.pop("history", None)
        except sqlite3.Error as error:  # a full disk must not blind the safety monitor
            self.faults["history"] = f"can't write the history: {error}"
            log.error(self.faults["history"])
