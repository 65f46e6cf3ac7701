"""Frames fetched from a camera's own web address."""

import os
import time
from contextlib import closing

import httpx

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.entry import check_length
from nephoscope.station import clocks
from nephoscope.station.addresses import Address, failure_cause, http_client
from nephoscope.station.history_file import short_hash
from nephoscope.station.limits import POLL_SECONDS
from nephoscope.station.recorder import Arrival
from nephoscope.station.safety.verdict import LONG_AGO
from nephoscope.station.station import Station
from nephoscope.station.worker import Worker

PASSWORD_VARIABLE = "NEPHOSCOPE_WATCH_PASSWORD"
#: A 12-megapixel FITS frame has 24 MiB. A video stream never ends, and is cut off at these.
MAX_BYTES, MAX_SECONDS = 64 << 20, 60


class Poller(Worker):
    """Asks a camera for its picture again and again, and hands each to the station."""

    def __init__(self, address: Address, station: Station, interval: float | None) -> None:
        """`interval` is the seconds from one request to the next."""
        interval = interval or min(POLL_SECONDS, station.limits.max_age / 4)
        super().__init__(station.faults, "take snapshots")
        self.address, self.station, self.interval = address, station, interval
        self._client = http_client()
        url = address.url
        self._login = url.username, url.password or os.environ.get(PASSWORD_VARIABLE, "")
        self._url = url.copy_with(username=None, password=None)
        self._auth: httpx.Auth | None = httpx.BasicAuth(*self._login) if url.username else None
        #: The first picture may have been there for days, as may a file found at start.
        self._asked = LONG_AGO
        self._broken: list[int] = []

    def __exit__(self, *_: object) -> None:
        with closing(self._client):
            super().__exit__()

    def step(self) -> None:
        began = clocks.steady()
        try:
            content = self._fetch()
        except httpx.HTTPError as error:
            self._failed(failure_cause(error))
        except UnreadableFrame as error:
            self._failed(f"{error}; give the address of a still picture, not of a stream")
        else:
            self.faults.clear("camera")
            # After an outage too, the camera may be showing a picture from any time within it.
            recent = began - self._asked < self.station.limits.max_age + self.interval
            self._take(content, began if recent else LONG_AGO)
            self._asked = began
        while clocks.steady() < began + self.interval and not self.stopping.wait(0.05):
            pass

    def _failed(self, cause: str) -> None:
        self.faults.report("camera", f"can't get a picture from {self.address}: {cause}")

    def _fetch(self) -> bytes:
        content, deadline = bytearray(), time.monotonic() + MAX_SECONDS
        options = {"Cache-Control": "no-cache", "Accept-Encoding": "identity"}
        with self._client.stream(
            "GET", self._url, headers=options, auth=self._auth, follow_redirects=True
        ) as answer:
            challenge = answer.headers.get("WWW-Authenticate", "").lower()
            if "digest" in challenge and isinstance(self._auth, httpx.BasicAuth):
                self._auth = httpx.DigestAuth(*self._login)
                return self._fetch()
            answer.raise_for_status()
            if answer.headers.get("Content-Type", "").lower().startswith("multipart/"):
                raise UnreadableFrame("it sends video")
            for part in answer.iter_bytes():
                content += part
                check_length(len(content), MAX_BYTES)
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
        return bytes(content)

    def _take(self, content: bytes, since: float) -> None:
        arrival = Arrival(path=str(self.address), since=since, written=clocks.wall(), reused=True)
        try:
            self.station.take(arrival, content, newest=True)
            self._broken.clear()
        except Exception as error:  # whatever it is, the frame must not pass for a good one
            # Once, the camera was just writing it. The same fault again and again gets one row.
            self._broken = [*self._broken[-2:], short_hash(content)]
            if len(self._broken) == 2 or len(set(self._broken[-2:])) == 2:
                self.station.failed(arrival, str(error), newest=True)
