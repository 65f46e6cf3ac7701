"""A part of the station that runs by itself, for months."""

from threading import Event, Thread

from nephoscope.station.faults import Faults

#: After an error. Soon beside `max_age`, but no busy loop.
RETRY_SECONDS = 2
#: A thread that hangs on a dead share or server must not keep the station from stopping.
STOP_SECONDS = 5


class Worker:
    """Repeats `step` in a thread while it is entered. An error is a fault, and it goes on."""

    def __init__(self, faults: Faults, task: str) -> None:
        """`task` completes "can't ..."."""
        self.faults, self.task = faults, task
        self.stopping = Event()
        self._thread = Thread(target=self._run, name=task, daemon=True)

    def step(self) -> None:
        """One round of the work. With nothing to do, it waits a moment."""
        raise NotImplementedError

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._thread.join(STOP_SECONDS)

    def _run(self) -> None:
        while not self.stopping.is_set():
            try:
                self.step()
                self.faults.clear(self.task)
            except Exception as error:
                self.faults.report(self.task, f"can't {self.task}: {error}")
                self.stopping.wait(RETRY_SECONDS)
