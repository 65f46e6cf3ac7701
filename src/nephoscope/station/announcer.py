"""Following the verdict, which also changes with no frame: it settles, and it goes stale."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nephoscope.station import clocks
from nephoscope.station.history import SAFE, Change
from nephoscope.station.safety.verdict import Objection
from nephoscope.station.station import Station, Status
from nephoscope.station.worker import Worker

STOPPED = Objection("stopped", "the station is not running")
#: The most that a verdict which changes with no frame is told late.
TICK_SECONDS = 0.2
#: Between looks at the disk, and tries to write what a full one refused.
CHORE_SECONDS = 10

#: Hears the status several times a second, and must not wait for anything.
Listener = Callable[[Status], None]


class Announcer(Worker):
    """Tells the listeners, and writes each change of verdict or of its kind of reason."""

    def __init__(self, station: Station, listeners: Sequence[Listener] = ()) -> None:
        super().__init__(station.faults, "follow the verdict")
        self.station, self.listeners = station, listeners
        self._kind: str | None = None
        self._chores_due = 0.0
        last = station.history.last_sign_of_life()
        if last and last[0] != STOPPED.kind:  # it was killed, or lost its power
            station.recorder.add_changes(Change(last[1], STOPPED.kind, STOPPED.text))

    def step(self) -> None:
        self.station.changed.wait(TICK_SECONDS)
        self.station.changed.clear()
        self.announce(self.station.status())
        if clocks.steady() > self._chores_due:
            self._chores_due = clocks.steady() + CHORE_SECONDS
            self.station.recorder.check_disk()
            self.station.recorder.add_changes()

    def announce(self, status: Status) -> None:
        """Pass `status` on, and write it down if it is of a new kind."""
        for listener in self.listeners:
            listener(status)
        kind = status.objection.kind if status.objection else SAFE
        if kind != self._kind:
            self._kind = kind
            self.station.recorder.add_changes(Change(clocks.wall(), kind, status.reason))

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.announce(replace(self.station.status(), staleness=STOPPED, objection=STOPPED))
