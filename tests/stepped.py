"""A whole station in this process, with real files and the real model, on a stepped clock.

It asserts with messages of its own: PYTEST_DONT_REWRITE
"""

import os
from datetime import UTC, datetime

import pytest

from nephoscope.station import clocks
from nephoscope.station.announcer import Announcer
from nephoscope.station.feed.watcher import Watcher
from nephoscope.station.history import History
from nephoscope.station.limits import Limits
from nephoscope.station.station import Station

NOON = datetime(2026, 6, 28, 12, tzinfo=UTC).timestamp()


def stamped(seconds, zone=UTC):
    return f"{datetime.fromtimestamp(seconds, zone):image-%Y%m%d%H%M%S}.jpg"


class Stepped:
    def __init__(self, home, monkeypatch, analyzer, wall=NOON, keep=10_000, **limits):
        self.home, self.analyzer, self.keep, self.limits = home, analyzer, keep, Limits(**limits)
        self.folder = home / "frames"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.steady, self.wall, self.history, self.count = 1000.0, wall, None, 0
        monkeypatch.setattr(clocks, "steady", lambda: self.steady)
        monkeypatch.setattr(clocks, "wall", lambda: self.wall)
        self.start()

    def start(self, analyzer=None):
        """Also as after a kill: nothing is told to stop."""
        self.close()
        self.analyzer = analyzer or self.analyzer
        regions = list(self.analyzer.camera.regions) if self.analyzer.camera else []
        classes = self.analyzer.model.card.classes
        self.history = History(self.home / "state", classes, self.keep, regions)
        self.station = Station(self.analyzer, self.history, self.limits)
        self.announcer, self.watcher = Announcer(self.station), Watcher(self.folder, self.station)
        self.watcher.take_stock()

    def close(self):
        if self.history:
            self.history.close()
            self.watcher.backlog.close()

    def write(self, content, name=None):
        self.count += 1
        path = self.folder / (name or f"{self.count}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (self.wall, self.wall))

    def look(self):
        """Gives the reason, or None if it is safe."""
        self.watcher.folder.scan()
        while self.watcher.work():
            pass
        self.announcer.announce(status := self.station.status())
        return status.reason

    def wait(self, seconds):
        self.steady += seconds
        self.wall += seconds

    def send(self, content, name=None):
        self.write(content, name)
        return self.look()

    def run(self, frame_at, seconds, interval=20, name_at=lambda wall: None):
        """The reasons, as each frame has come and just before the next, by seconds from now."""
        reasons = {}
        for passed in range(0, seconds + 1, interval):
            reasons[passed] = self.send(frame_at(passed), name_at(self.wall))
            self.wait(interval - 0.5)
            reasons[passed + interval - 0.5] = self.look()
            self.wait(0.5)
        return reasons

    def rows(self):
        return self.history.newest(10_000)


def safe_from(reasons):
    """When it became safe, to stay so; None if it never was."""
    safe = [passed for passed, reason in reasons.items() if reason is None]
    assert not safe or safe == [each for each in reasons if each >= safe[0]], reasons
    return safe[0] if safe else None


@pytest.fixture
def stepped(tmp_path, monkeypatch, analyzer):
    """Makes a station. Its limits are the defaults unless they are given."""
    made = []

    def make(analyzer=analyzer, **options):
        made.append(Stepped(tmp_path / str(len(made)), monkeypatch, analyzer, **options))
        return made[-1]

    yield make
    for each in made:
        each.close()
