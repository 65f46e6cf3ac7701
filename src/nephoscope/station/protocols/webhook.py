"""Each change of verdict, posted to the owner's address."""

import time
from collections import deque
from contextlib import closing
from threading import Event
from typing import Any

import httpx

from nephoscope.station import clocks
from nephoscope.station.addresses import Address, failure_cause, http_client
from nephoscope.station.faults import Faults
from nephoscope.station.history import iso_time
from nephoscope.station.station import Status
from nephoscope.station.worker import Worker

#: Seconds before the first retry. Each waits twice as long, up to the second figure.
FIRST_RETRY, LAST_RETRY = 1, 30
#: A "safe" that has been held up for longer than this, and is no longer true, is dropped.
HELD_UP_SECONDS = 2
#: Changes kept while the receiver is away: four hours of them at the fastest default pace.
MAX_WAITING = 100
#: How long the last word may keep a station from stopping.
FAREWELL_SECONDS = 3


class Webhook(Worker):
    """Changes are delivered in order, and each is tried until it is taken."""

    def __init__(self, address: Address, faults: Faults, station_id: str) -> None:
        super().__init__(faults, "post to the webhook")
        self.address, self.station_id = address, station_id
        self._client = http_client()
        self._waiting: deque[tuple[float, dict[str, Any]]] = deque(maxlen=MAX_WAITING)
        self._news = Event()
        self._safe: bool | None = None
        self._pause = FIRST_RETRY

    def hear(self, status: Status) -> None:
        """Queues a post if `status` is safe and the last was not, or the reverse."""
        if (safe := status.objection is None) == self._safe:
            return
        self._safe, sky = safe, status.current
        message = {
            "safe": safe,
            "reason": status.reason,
            "time": iso_time(clocks.wall()),
            "cloud_cover": sky.cloud_cover if sky else None,
            "station": self.station_id,
            # What chat services show.
            "text": "Safe" if safe else f"Unsafe: {status.reason}",
        }
        self._waiting.append((clocks.steady(), message))
        self._news.set()

    def step(self) -> None:
        self._news.clear()
        if not self._waiting:
            self._news.wait(0.2)
            return
        made, message = first = self._waiting[0]
        outdated = len(self._waiting) > 1 and clocks.steady() - made > HELD_UP_SECONDS
        if (message["safe"] and outdated) or self._post(message):
            self._pause = FIRST_RETRY
            if self._waiting[0] is first:
                self._waiting.popleft()
        else:
            self._news.wait(self._pause)
            self._pause = min(2 * self._pause, LAST_RETRY)

    def _post(self, message: dict[str, Any]) -> bool:
        try:
            # Streamed, so that whatever it answers is never read.
            with self._client.stream("POST", self.address.url, json=message) as answer:
                answer.raise_for_status()
        except httpx.HTTPError as error:
            text = f"can't post to the webhook at {self.address}: {failure_cause(error)}"
            self.faults.report("webhook", text)
            return False
        self.faults.clear("webhook")
        return True

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + FAREWELL_SECONDS
        while self._waiting and time.monotonic() < deadline:
            time.sleep(0.05)
        self.stopping.set()
        self._news.set()
        with closing(self._client):
            super().__exit__()
