"""Frame to observation. Every interface, and every published score, goes through here."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.frames.clock import Clock, Time
from nephoscope.frames.decode import Source, load_frame
from nephoscope.frames.entry import Entry
from nephoscope.frames.sources import Sources, holds_many
from nephoscope.frames.timeline import Timeline
from nephoscope.frames.zones import Moment
from nephoscope.inference.model import Model, ModelName
from nephoscope.parallel import ordered_map
from nephoscope.pipeline.columns import column_names
from nephoscope.pipeline.notebook import overlay_drawer
from nephoscope.pipeline.observation import Observation
from nephoscope.pipeline.observe import observe
from nephoscope.pipeline.run import Run
from nephoscope.pipeline.weather_log import WeatherLog, as_stated, describe_missing
from nephoscope.products.forecast.forecaster import Outlook, parse_leads
from nephoscope.products.points import STAR_SIDE
from nephoscope.products.scene import Scene
from nephoscope.products.stars import is_dark
from nephoscope.profiles.camera import HOW_TO_ORIENT, Camera
from nephoscope.sky.readings import Weather

#: Metres. A lower one was probably given in kilometres.
LOWEST_BASE, HIGHEST_BASE = 20, 20_000


class Analyzer:
    """One loaded model, for one camera. It is safe to share between threads.

    Args:
        model: A model file, a run's folder or "bundled".
        camera: A profile's file, or a `Camera`.
        timezone: That of the camera's clock, such as "Europe/Vienna". It wins over the profile's.
        clock: How to read the times of frames that need more than a zone.
        forecast: Leads in minutes, such as (2, 5, 10, 15). It needs an oriented profile.
            `analyze_many` and `follow` then give motion and forecasts; one frame alone has none.
        cloud_base: Metres above the camera. It turns the motion into metres a second.
        weather: A CSV of readings by time, for a model that takes them.

    Examples:
        >>> analyzer = nephoscope.Analyzer(camera="camera.toml", forecast=[5, 15])
        >>> rows = [sky.row() for sky in analyzer.analyze_many("frames/")]
    """

    def __init__(
        self,
        model: ModelName | Model = "bundled",
        camera: str | os.PathLike[str] | Camera | None = None,
        timezone: str | None = None,
        clock: Clock | None = None,
        forecast: str | int | Iterable[int] | None = None,
        cloud_base: float | None = None,
        weather: str | os.PathLike[str] | WeatherLog | None = None,
    ) -> None:
        self.camera = Camera.load(Path(camera)) if isinstance(camera, str | os.PathLike) else camera
        clock = clock or Clock()
        profile_zone = self.camera.profile.timezone if self.camera else None
        self.clock = replace(clock, timezone=timezone or clock.timezone or profile_zone)
        self.model = model if isinstance(model, Model) else Model.load(model)
        self._regions = tuple(self.camera.regions) if self.camera else ()
        self.forecast = () if forecast is None else parse_leads(forecast)
        self.cloud_base = cloud_base
        self._check_forecast()
        if isinstance(weather, str | os.PathLike):
            weather = WeatherLog(Path(weather), self.model.card.weather, self.clock.zone)
        self.weather = weather
        classes, has_speed = self.model.card.classes, cloud_base is not None
        self.columns = column_names(classes, self._regions, self.forecast, has_speed)

    def _check_forecast(self) -> None:
        if self.cloud_base is not None:
            if not self.forecast:
                raise NephoscopeError("--cloud-base needs --forecast, such as 2,5,10,15.")
            if not LOWEST_BASE <= self.cloud_base <= HIGHEST_BASE:
                raise NephoscopeError(
                    f"Give the cloud base in metres above the camera, from {LOWEST_BASE} to "
                    f"{HIGHEST_BASE:,}, not {self.cloud_base:g}."
                )
        if self.forecast and self.camera and not self.camera.oriented:
            raise NephoscopeError(
                "A forecast needs to know where the camera looks, and its profile doesn't say. "
                f"{HOW_TO_ORIENT} --overwrite"
            )
        if self.forecast and not self.camera:
            raise NephoscopeError(
                "A forecast needs a camera profile (--camera) that says where the camera looks. "
                f"{HOW_TO_ORIENT}"
            )
        if self.forecast and "mask" not in self.model.outputs:
            raise NephoscopeError(f"A forecast needs masks, and {self.model.name} gives none.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Analyzer, (
            self.model,
            self.camera,
            None,
            self.clock,
            self.forecast or None,
            self.cloud_base,
            self.weather,
        )

    def analyze(
        self,
        source: Source,
        path: str | None = None,
        dated: bool = True,
        time: Time | None = None,
        weather: Weather | None = None,
    ) -> Observation:
        """Analyse a file, bytes, a Pillow image or an RGB array.

        A broken picture raises nothing: its observation is `unreadable`, with the cause.

        Args:
            source: The frame. An array is shaped (height, width, 3).
            path: Names it in the row.
            dated: Whether a time in that name is the frame's.
            time: A datetime or ISO 8601 text, which wins over any that the frame has. With no zone
                of its own, it is in the camera's.
            weather: Its readings by name, in place of the CSV's.

        Examples:
            >>> sky = analyzer.analyze(pixels, time="2024-06-28T15:30:00Z")
        """
        return self.look(source, path, dated, time, weather)[0]

    def look(
        self,
        source: Source,
        path: str | None = None,
        dated: bool = True,
        time: Time | None = None,
        weather: Weather | None = None,
    ) -> tuple[Observation, Scene | None]:
        """As `analyze`, and also the scene, unless the frame is unreadable."""
        if path is None and isinstance(source, str | os.PathLike):
            path = os.fspath(source)
        moment = None if time is None else self.clock.at(time)
        stated = None if weather is None else as_stated(weather, self.model.card.weather)
        return self._look(lambda: source, path, path if dated else None, moment, stated)

    def _look(
        self,
        read: Callable[[], Source],
        path: str | None,
        name: str | None,
        moment: Moment | None,
        weather: Weather | None = None,
    ) -> tuple[Observation, Scene | None]:
        """Unless `moment` is given, the time is that in `name` or in the frame."""
        try:
            frame = load_frame(read(), self._detail(name, moment))
            if self.camera:
                self.camera.check_fits(frame.size)
        except UnreadableFrame as error:
            placed = self._placed(path, moment or self.clock.read(name))
            return replace(placed, status="unreadable", detail=str(error)), None
        moment = moment or self.clock.read(name, frame)
        if weather is None:
            weather = self.weather.at(moment) if self.weather else {}
        scene = Scene.of(frame, moment.time, self.camera, self.model, weather)
        lacking = describe_missing(weather, self.model.card.weather)
        detail = "; ".join(filter(None, (moment.doubt, *lacking))) or None
        placed = replace(
            self._placed(path, moment), detail=detail, draw_overlay=overlay_drawer(scene)
        )
        return observe(scene, placed), scene

    def _detail(self, name: str | None, moment: Moment | None) -> int:
        """How finely to decode: for the network alone, unless there may be stars to find."""
        site = self.camera.profile.site if self.camera and self.camera.oriented else None
        if site is None or (
            (time := (moment or self.clock.read(name)).time) and not is_dark(time, site)
        ):
            return self.model.card.size
        return max(self.model.card.size, STAR_SIDE)

    def analyze_many(
        self, sources: Iterable[Source], workers: int | None = None
    ) -> Iterator[Observation]:
        """Observations in the order of `sources`, computed on every core in flat memory.

        With a forecast they come in time order, and the sources must be files, folders or URLs.

        Args:
            sources: Frames as `analyze` takes them, and folders, globs, archives, videos and URLs.
            workers: How many threads. Else one a core.

        Examples:
            >>> covers = [sky.cloud_cover for sky in analyzer.analyze_many(["a.jpg", "2024.tar"])]
        """
        if isinstance(sources, str | bytes | os.PathLike):
            sources = [sources]
        workers = workers or self.model.workers
        if self.forecast:
            return self._in_time_order([_path_of(each) for each in sources], workers)
        return ordered_map(self._analyze_found, _frames_of(sources), workers)

    def _in_time_order(self, paths: list[str], workers: int | None) -> Iterator[Observation]:
        with closing(Timeline(Sources(paths), self.clock)) as timeline:
            yield from map(self.follow().add, ordered_map(self._analyze_found, timeline, workers))

    def follow(self) -> Run:
        """A run for frames that come one at a time, in time order.

        Examples:
            >>> run = analyzer.follow()
            >>> sky = run.analyze(pixels, time=datetime.now(UTC))
        """
        return Run(self)

    def _analyze_found(self, found: Source | Entry) -> Observation:
        return self.analyze_entry(found)[0] if isinstance(found, Entry) else self.analyze(found)

    def analyze_entry(self, entry: Entry) -> tuple[Observation, Scene | None]:
        """A frame found in a folder, archive or video; also gives its scene."""
        moment = self.clock.in_video(entry.path, entry.frame) if entry.moving else None
        sky, scene = self._look(
            entry.read, entry.path, None if entry.moving else entry.path, moment
        )
        return replace(sky, frame=entry.frame) if entry.frame else sky, scene

    def unreadable(self, path: str | None, cause: str) -> Observation:
        """The row of a frame that could not be had."""
        return replace(self._placed(path, self.clock.read(path)), status="unreadable", detail=cause)

    def _placed(self, path: str | None, moment: Moment) -> Observation:
        return Observation(
            path=path,
            time=moment.time,
            local_time=moment.local_time,
            detail=moment.doubt,
            probabilities=dict.fromkeys(self.model.card.classes),
            regions=dict.fromkeys(self._regions),
            cloud_base=self.cloud_base,
            outlooks=dict.fromkeys(self.forecast, Outlook()),
            model=self.model.name,
            camera=self.camera.name if self.camera else None,
        )


def _path_of(source: Source) -> str:
    if not isinstance(source, str | os.PathLike):
        raise NephoscopeError(
            "Only files can be put in time order. For pictures in memory, call "
            "analyzer.follow(), and then its analyze(picture, time=...) for each in turn."
        )
    return os.fspath(source)


def _frames_of(sources: Iterable[Source]) -> Iterator[Source | Entry]:
    """Folders, archives, videos, globs and URLs open out into their frames."""
    for source in sources:
        if isinstance(source, str | os.PathLike) and holds_many(os.fspath(source)):
            yield from Sources([os.fspath(source)])
        else:
            yield source


@cache
def _bundled() -> Analyzer:
    return Analyzer()


def analyze(source: Source, time: Time | None = None) -> Observation:
    """Analyse one file, bytes, Pillow image or RGB array with the bundled model.

    Args:
        source: The frame. An array is shaped (height, width, 3).
        time: A datetime or ISO 8601 text: when it was taken. It wins over the frame's own.

    Examples:
        >>> sky = nephoscope.analyze("frame.jpg")
        >>> print(sky.sky_type, sky.cloud_cover, sky.oktas)
    """
    return _bundled().analyze(source, time=time)
