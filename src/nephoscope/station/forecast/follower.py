"""Forecasts that are those of one plain run, though a backlog is caught up with newest first.

A frame that comes in order gets its forecast at once. One that comes late outdates the rows that
it has a bearing on, and a thread makes those again from the kept snapshots.
"""

import sqlite3
from collections.abc import Callable
from dataclasses import replace
from threading import RLock

from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import is_forecast
from nephoscope.pipeline.observation import Observation
from nephoscope.products.forecast.forecaster import memory
from nephoscope.station import clocks
from nephoscope.station.faults import Faults
from nephoscope.station.forecast.snapshots import Place, Snapshots
from nephoscope.station.history import History
from nephoscope.station.worker import Worker

#: Rows are made again once no late frame has come for this many seconds, or this many wait. Frames
#: that are caught up with follow each other faster, so each stretch is made again only once.
QUIET_SECONDS, MOST_WAITING = 0.3, 1000
NO_TIME = (
    "no forecast is made, as the frames have no UTC time: give --timezone, and --time-format "
    "if their names hold it in a way of their own"
)


class Follower(Worker):
    """Hold `lock` from `follow` until `keep`. `on_remade` hears of the newest frame's forecast."""

    def __init__(
        self,
        analyzer: Analyzer,
        history: History,
        faults: Faults,
        on_remade: Callable[[Observation], None],
    ) -> None:
        super().__init__(faults, "make forecasts")
        self.lock, self._analyzer, self._history = RLock(), analyzer, history
        self._on_remade, self._memory = on_remade, memory(analyzer.forecast)
        self._blank = replace(analyzer.unreadable(None, ""), status="ok", detail=None)
        maker = f"{self._blank.model} {self._blank.camera} {analyzer.clock}"
        self._snapshots = Snapshots(history.folder / "snapshots.sqlite", maker)
        #: The run of the frames that come in order, and the last of those.
        self._live, self._newest = analyzer.follow(), self._snapshots.last()
        #: The time of the last late frame, and when it came.
        self._late, self._late_at = 0.0, clocks.steady()
        #: The times of those that came while rows were being made again.
        self._came_late: list[float] = []
        if self._newest:
            self._remake(self._newest[0], self._newest[0], rewrite=False)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        with self.lock:
            self._snapshots.close()

    @property
    def lacks_times(self) -> bool:
        """Whether frames of sky have come, and none of them ever had a time."""
        return "times" in self.faults and self._newest is None

    def follow(self, sky: Observation) -> Observation:
        """With its forecast, unless it is late."""
        if sky.time:
            self.faults.clear("times")
        elif sky.status == "ok":
            self.faults.report("times", NO_TIME)
        if sky.snapshot and (self._newest is None or _place(sky) >= self._newest):
            return self._live.add(sky)
        return replace(sky, snapshot=None)

    def keep(self, sky: Observation, row: int | None, newest: bool) -> None:
        """`sky` as `follow` was given it, and its id in the history if it has a new row."""
        if sky.snapshot is None:
            return
        place = _place(sky)
        is_late = self._newest is not None and place < self._newest
        # After one frame stamped far ahead, the camera's newest frames must not stay late.
        if not is_late or (newest and self._newest and self._newest[0] - place[0] > self._memory):
            self._newest = place
        try:
            self._snapshots.add(place, row, sky.snapshot)
            if is_late:
                self._snapshots.mark(place[0], place[0] + self._memory, outdated=True)
                self._late, self._late_at = place[0], clocks.steady()
                self._came_late.append(place[0])
            else:
                self._prune()
            self.faults.clear("snapshots")
        except sqlite3.Error as error:
            self.faults.report("snapshots", f"can't keep what forecasts need: {error}")

    def _prune(self) -> None:
        if self._newest:
            self._snapshots.keep_only(self._newest[0], self._late, 2 * self._memory)

    def step(self) -> None:
        with self.lock:
            times = self._snapshots.outdated()
            is_quiet = clocks.steady() - self._late_at > QUIET_SECONDS
        if not times or not (is_quiet or len(times) >= MOST_WAITING):
            self.stopping.wait(QUIET_SECONDS)
            return
        # The newest stretch first. Times further apart have no bearing on each other.
        first = len(times) - 1
        while first and times[first] - times[first - 1] <= self._memory:
            first -= 1
        start, end = times[first], times[-1]
        with self.lock:
            self._came_late.clear()
        if self._remake(start, end):
            with self.lock:
                self._snapshots.mark(start, end, outdated=False)
                for time in self._came_late:
                    self._snapshots.mark(time, time + self._memory, outdated=True)
                self._prune()

    def _remake(self, start: float, end: float, rewrite: bool = True) -> bool:
        """The rows from `start` to `end`, and on to the newest if they have a bearing on that.

        Gives whether it got through.
        """
        run, sky, place = self._analyzer.follow(), self._blank, (start - self._memory, "")
        with self.lock:
            is_live = self._newest is not None and start <= self._newest[0] <= end + self._memory
        while not self.stopping.is_set():
            with self.lock:
                kept = self._snapshots.after(place)
                if is_live and place == self._newest:
                    self._live = run
                    self._on_remade(replace(sky, path=place[1]))
                    return True
                if kept is None or (kept.place[0] > end and not is_live):
                    return True
            place = kept.place
            if kept.snapshot:
                sky = run.add(replace(self._blank, time=kept.snapshot.time, snapshot=kept.snapshot))
            if rewrite and kept.row is not None and place[0] >= start:
                cells = {name: cell for name, cell in sky.row().items() if is_forecast(name)}
                self._history.amend(kept.row, place[1], cells)
        return False


def _place(sky: Observation) -> Place:
    assert sky.time is not None
    return sky.time.timestamp(), str(sky.path)
