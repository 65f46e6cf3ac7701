"""One camera's frames in time order: the products that need more than one."""

from dataclasses import replace
from typing import TYPE_CHECKING

from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Time
from nephoscope.frames.decode import Source
from nephoscope.pipeline.observation import Observation
from nephoscope.products.forecast.forecaster import Forecaster

if TYPE_CHECKING:
    from nephoscope.pipeline.analyzer import Analyzer


class Run:
    """Adds motion and a forecast to frames as they come. Make one with `Analyzer.follow`.

    It remembers the last hours, so it is for one thread.

    Args:
        analyzer: One with a `forecast`. Without, frames are only analysed.

    Examples:
        >>> run = analyzer.follow()
    """

    def __init__(self, analyzer: "Analyzer") -> None:
        self._analyzer = analyzer
        camera, leads = analyzer.camera, analyzer.forecast
        self._forecaster = Forecaster(camera, leads) if camera and leads else None

    def analyze(self, source: Source, time: Time | None = None) -> Observation:
        """As `Analyzer.analyze`, with the forecast. A frame older than the last one gets none.

        Args:
            source: A file, bytes, a Pillow image or an RGB array.
            time: A datetime or ISO 8601 text: when it was taken. It wins over the frame's own.

        Examples:
            >>> sky = run.analyze(pixels, time="2024-06-28T10:05:00Z")
        """
        sky = self._analyzer.analyze(source, time=time)
        if self._forecaster and sky.status == "ok" and not (sky.time or sky.detail):
            raise NephoscopeError(
                "A forecast needs each frame's time and its zone. Pass time=, and give the "
                "Analyzer a timezone."
            )
        return self.add(sky)

    def add(self, sky: Observation) -> Observation:
        """Complete an observation that this run's analyzer made, on whatever thread or machine.

        Args:
            sky: The next one in time order.

        Examples:
            >>> skies = map(run.add, pool.map(analyzer.analyze, files))
        """
        if self._forecaster is None or sky.snapshot is None:
            return sky
        forecast = self._forecaster.add(sky.snapshot)
        sky = replace(sky, snapshot=None, outlooks=forecast.outlooks or sky.outlooks)
        if motion := forecast.motion:
            bearing, rate = round(motion.from_direction, 1) % 360, round(motion.rate, 6)
            return replace(sky, motion_from=bearing, motion_rate=rate)
        return sky
