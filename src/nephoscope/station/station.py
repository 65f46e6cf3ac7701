"""What a station knows now. Its feed writes it; the page, API and protocols read it."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from threading import Event, Lock

from cachetools import LRUCache

from nephoscope.frames.decode import load_frame
from nephoscope.frames.frame import Frame
from nephoscope.geometry.site import Site
from nephoscope.pictures.overlay import OVERLAY_SIDE, shrunk
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.observation import Observation
from nephoscope.products.points import STAR_SIDE
from nephoscope.products.scene import Scene
from nephoscope.station import clocks
from nephoscope.station.faults import Faults
from nephoscope.station.forecast.follower import Follower
from nephoscope.station.frame_times import Stamp, stamp_of
from nephoscope.station.history import History, Record
from nephoscope.station.history_file import is_dated, short_hash
from nephoscope.station.limits import Limits
from nephoscope.station.memory import FULL_SIZE
from nephoscope.station.pointing import Pointing
from nephoscope.station.recorder import Arrival, Recorder
from nephoscope.station.safety.daylight import sun_elevation
from nephoscope.station.safety.judge import Judge
from nephoscope.station.safety.stamps import Stamps, Timing
from nephoscope.station.safety.usual_view import USUAL_FRAMES
from nephoscope.station.safety.verdict import LONG_AGO, Judgement, Objection, Verdict

#: After this long with no usual view, a restart accepts the new one: the camera was
#: probably moved. It is long enough to outlast a weekend's cloud.
USUAL_SECONDS = 3 * 86400
OLD_PICTURE = Objection("repeat", "the camera repeats an old picture")
REPEATS = "the camera repeats the same one"
# Within this long, a file whose time changes again is only being closed.
_CLOSING_SECONDS = 2
# Pictures that are known again if the camera repeats them: a day's, at one every 20 seconds.
_KNOWN_PICTURES = 4096


@dataclass(frozen=True)
class Latest:
    """The newest frame."""

    #: Rises with each frame.
    number: int
    sky: Observation
    #: Its frame is at most `OVERLAY_SIDE` across. None if it is unreadable.
    scene: Scene | None
    #: Tell its file's content, and the middle of its picture.
    digest: int | None = None
    fingerprint: int | None = None


@dataclass(frozen=True)
class Status:
    """The newest frame and the verdict, at one moment."""

    latest: Latest | None
    #: Seconds since its picture was taken; None if it was there before the start.
    age: float | None
    #: Set unless that is known to be recent.
    staleness: Objection | None
    #: None if it is safe.
    objection: Objection | None

    @property
    def current(self) -> Observation | None:
        """The latest observation, only while it is recent and `ok`."""
        usable = self.latest and self.latest.sky.status == "ok" and not self.staleness
        return self.latest.sky if self.latest and usable else None

    @property
    def why_not_current(self) -> str:
        """Words for why `current` is None."""
        if self.staleness:
            return self.staleness.text
        is_broken = self.latest and self.latest.sky.status == "unreadable"
        return "the newest frame " + ("can't be read" if is_broken else "shows no sky")

    @property
    def reason(self) -> str | None:
        """Why it is unsafe; None if it is safe."""
        return self.objection.text if self.objection else None


def _lightened(frame: Frame) -> Frame:
    """No larger than stars need, so that a large frame's memory is free before they are sought."""
    shrink = min(frame.image.size) // STAR_SIDE
    return replace(frame, image=frame.image.reduce(shrink)) if shrink > 1 else frame


def _fingerprint(frame: Frame) -> int:
    """Of the middle only: a frozen camera may still get a new time printed in a corner."""
    width, height = frame.image.size
    middle = width // 4, height // 4, width - width // 4, height - height // 4
    return short_hash(frame.image.crop(middle).tobytes())


class Station:
    """Frames come from one thread at a time. `status` may be asked from any."""

    def __init__(self, analyzer: Analyzer, history: History, limits: Limits) -> None:
        self.analyzer, self.history, self.limits = analyzer, history, limits
        self.faults = Faults()
        self.recorder = Recorder(history, self.faults)
        #: Set with each new latest frame, for whoever follows the verdict.
        self.changed = Event()
        #: The profile's, else the last that a frame stated.
        self.site: Site | None = analyzer.camera.profile.site if analyzer.camera else None
        self._judge, self._stamps = Judge(limits), Stamps(limits.max_age)
        self._verdict, self._lock = Verdict(limits), Lock()
        self._latest: Latest | None = None
        self._last_written = -math.inf
        #: On the steady clock.
        self.started = clocks.steady()
        self._pictures: LRUCache[int, bool] = LRUCache(_KNOWN_PICTURES)
        makers = analyzer.model.name, analyzer.camera.name if analyzer.camera else None
        self._pointing = Pointing(makers[1], history, self.faults)
        for row in history.usual_views(2 * USUAL_FRAMES, clocks.wall() - USUAL_SECONDS):
            if (row["model"], row["camera"]) == makers:
                self._judge.usual.learn(float(row["sky_fraction"] or 0), row["daylight"] is False)
        self.follower = (
            Follower(analyzer, history, self.faults, self._remade) if analyzer.forecast else None
        )

    def _remade(self, forecast: Observation) -> None:
        """Frames from before the newest have come, and changed its forecast."""
        with self._lock:
            if (latest := self._latest) and latest.sky.path == forecast.path:
                sky = replace(
                    latest.sky,
                    outlooks=forecast.outlooks,
                    motion_from=forecast.motion_from,
                    motion_rate=forecast.motion_rate,
                )
                if sky != latest.sky and sky.time == forecast.time:
                    self._latest = replace(latest, number=latest.number + 1, sky=sky)
        self.changed.set()

    def status(self) -> Status:
        """As of now: it settles, and goes stale, with no new frame."""
        with self._lock:
            now, verdict = clocks.steady(), self._verdict
            objection = self._sun_objection() or verdict.objection(now)
            return Status(self._latest, verdict.age(now), verdict.staleness(now), objection)

    def _sun_objection(self) -> Objection | None:
        if (limit := self.limits.max_sun_elevation) is None:
            return None
        if self.site is None:
            return Objection("site", "--max-sun-elevation needs the site, in a camera profile")
        if (sun := sun_elevation(self.site, clocks.wall())) <= limit:
            return None
        return Objection("sun", f"the sun is at {sun:.1f}°, and must be below {limit:g}°")

    def remember(self, content: bytes) -> None:
        """A frame from before the start, which must not pass as new. Raises UnreadableFrame."""
        self._pictures[_fingerprint(_lightened(self._decoded(content)))] = True
        self.recorder.remember(short_hash(content))

    def take(self, arrival: Arrival, content: bytes, newest: bool) -> bool:
        """`newest` is false if the feed knows of a newer frame. Gives whether it has its row.

        Raises UnreadableFrame, as the rest of the file may be on its way.
        """
        digest, latest = short_hash(content), self._latest
        known = self.recorder.knows(arrival, digest)
        if newest and latest and (latest.digest, latest.sky.path) == (digest, arrival.path):
            if (self.status().age or math.inf) > _CLOSING_SECONDS:
                self._verdict.hindrance = REPEATS
            return True
        at_start = arrival.since == LONG_AGO and latest is None
        # A name with no time in it that is written again is the camera's word on the sky now.
        rewritten = not (arrival.is_copy or is_dated(arrival.path) or self.recorder.knows(arrival))
        if known and not (newest and (at_start or rewritten)):
            return True
        with FULL_SIZE:
            sky, scene = self.analyzer.look(self._decoded(content), arrival.path)
            scene = scene and replace(scene, frame=_lightened(scene.frame))
        with self.follower.lock if self.follower else nullcontext():
            return self._take(arrival, sky, scene, digest, newest, known)

    def failed(self, arrival: Arrival, cause: str, newest: bool) -> bool:
        """A frame that stays unreadable. Gives whether it has its row."""
        sky = self.analyzer.unreadable(arrival.path, cause)
        return self._take(arrival, sky, None, None, newest, self.recorder.knows(arrival))

    def _decoded(self, content: bytes) -> Frame:
        return load_frame(content, self.analyzer.model.card.size)

    def _take(
        self,
        arrival: Arrival,
        sky: Observation,
        scene: Scene | None,
        digest: int | None,
        newest: bool,
        known: bool,
    ) -> bool:
        wall = clocks.wall()
        written = min(arrival.written, wall)
        stamp = stamp_of(sky.time, sky.local_time, self.analyzer.clock.zone, written)
        timing = self._timing(arrival, stamp, scene)
        taken = min(arrival.since, clocks.steady() - timing.lag)
        # A stamp inside the file may show a frame to be the newest, though its feed couldn't tell.
        by_stamp = scene and stamp and arrival.since != LONG_AGO and not timing.objection
        if newest := bool(newest or by_stamp) and not timing.outdated:
            if taken != LONG_AGO and not timing.objection:
                self._pointing.follow(sky)
            sky = self._pointing.corrected(sky)
        # Nothing that judges safety reads what this adds.
        alone, sky = sky, self.follower.follow(sky) if self.follower else sky
        record = Record(
            row=sky.row(), received=wall, taken=written, mark=arrival.mark, digest=digest
        )
        if newest:
            self._last_written = written
            if known and taken != LONG_AGO:
                timing = replace(timing, objection=OLD_PICTURE)
            usual = self._publish(sky, scene, digest, taken, timing)
            if taken != LONG_AGO:
                reason = self.status().reason
                record = replace(record, usual_view=usual, safe=reason is None, reason=reason)
                if not stamp and wall - written > self.limits.max_age:
                    record = replace(record, taken=wall)  # a share's clock may be wrong
        elif taken != LONG_AGO:
            with self._lock:
                self._verdict.hindrance = timing.outdated or self._verdict.hindrance
                if self._judge.objection(sky):
                    self._verdict.unsettle(taken)
        added = not known and self.recorder.add(arrival, record, stamp, not timing.outdated)
        if self.follower:
            self.follower.keep(alone, self.recorder.last_row if added else None, newest)
        return known or added

    def _timing(self, arrival: Arrival, stamp: Stamp | None, scene: Scene | None) -> Timing:
        if stamp and arrival.since != LONG_AGO:
            exposure = min((scene and scene.frame.exposure) or 0, self.limits.max_age)
            return self._stamps.read(stamp, exposure, clocks.steady(), clocks.wall())
        if stamp and not self._latest:
            self._stamps.remember(stamp, clocks.wall())
        # A file's time proves no frame new. But one that was copied in with its time is old.
        older = self._last_written - arrival.written
        if not stamp and older > self.limits.max_age and self._last_written <= clocks.wall():
            words = f"files are arriving that are {clocks.spoken(older)} older than the newest"
            return Timing(older, outdated=words)
        return Timing()

    def _publish(
        self,
        sky: Observation,
        scene: Scene | None,
        digest: int | None,
        taken: float,
        timing: Timing,
    ) -> bool:
        """Make a frame the latest. Gives whether its view was learnt as usual."""
        picture = scene.picture(STAR_SIDE) if scene else None
        fingerprint = _fingerprint(scene.frame) if scene else None
        judgement, usual = Judgement(taken, timing.objection or self._judge.objection(sky)), False
        repeats = fingerprint in self._pictures
        if repeats:
            judgement = Judgement(taken, OLD_PICTURE)
        elif scene and picture and sky.status == "ok" and not timing.objection and taken > LONG_AGO:
            wall = clocks.wall() - timing.lag
            judgement, usual = self._judge.judge(sky, scene, picture, taken, wall)
        if fingerprint is not None:
            self._pictures[fingerprint] = True
        if scene and picture:
            small = replace(scene.frame, image=shrunk(picture, OVERLAY_SIDE), jpeg=None)
            scene = replace(scene, frame=small)
        with self._lock:
            before, self.site = self._latest, (scene and scene.site) or self.site
            if repeats and before and before.fingerprint == fingerprint and not timing.objection:
                self._verdict.hindrance = REPEATS
            else:
                self._verdict.take(replace(judgement, untimed=timing.untimed), clocks.steady())
            number = max(int(clocks.wall() * 1e6), before.number + 1 if before else 0)
            self._latest = Latest(number, sky, scene, digest, fingerprint)
        self.changed.set()
        return usual
