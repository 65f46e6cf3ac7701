"""Frame to observation. Every interface, and every published score, goes through here."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from nephoscope.analysis.camera import Camera
from nephoscope.analysis.margins import Margins
from nephoscope.analysis.model import Model, ModelName
from nephoscope.analysis.observation import Observation, columns
from nephoscope.analysis.rules import DIGITS, is_flat_grey, no_sky_cause, type_probabilities
from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import Source, load_frame
from nephoscope.frames.entry import Entry
from nephoscope.frames.frame import Frame
from nephoscope.frames.sources import Sources, holds_many
from nephoscope.frames.timestamps import stamp_in
from nephoscope.frames.zones import moment_of, parse_zone
from nephoscope.parallel import ordered_map
from nephoscope.sky.circle import Region
from nephoscope.sky.cover import CLOUD, Pixels, cloud_cover, oktas
from nephoscope.sky.sun import SUNSET_ZENITH, solar_zenith_angle
from nephoscope.sky.types import CLEAR_SKY


class Analyzer:
    """One loaded model, for one camera. It is safe to share between threads.

    `model` is a model file, a run's folder or "bundled". `camera` is a profile's file.
    `timezone` is that of the camera's clock, and wins over the profile's.
    """

    def __init__(
        self,
        model: ModelName | Model = "bundled",
        camera: str | os.PathLike[str] | Camera | None = None,
        timezone: str | None = None,
    ) -> None:
        self.camera = Camera.load(Path(camera)) if isinstance(camera, str | os.PathLike) else camera
        timezone = timezone or (self.camera.profile.timezone if self.camera else None)
        self.zone = parse_zone(timezone) if timezone else None
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.columns = columns(self.model.card.classes)
        self._view = self.camera.view if self.camera else None
        self._weights = self.camera.weights((self.model.card.size,) * 2) if self.camera else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Analyzer, (self.model, self.camera, self.zone and str(self.zone))

    def analyze(self, source: Source, path: str | None = None, dated: bool = True) -> Observation:
        """Analyse a file, bytes, a Pillow image or an RGB array.

        `path` names it in the row; unless `dated` is false, a time in that name is the frame's.
        A broken picture raises nothing: its observation is `unreadable`, with the cause.
        """
        if path is None and isinstance(source, str | os.PathLike):
            path = os.fspath(source)
        try:
            frame = load_frame(source, self.model.card.size)
            if self.camera:
                self.camera.check_fits(frame.size)
        except UnreadableFrame as error:
            return self.unreadable(path, str(error))
        return self._observe(
            frame, replace(self._placed(path, dated, frame.stamp), size=frame.size)
        )

    def analyze_many(
        self, sources: Iterable[Source], workers: int | None = None
    ) -> Iterator[Observation]:
        """Observations in the order of `sources`, computed on every core in flat memory."""
        if isinstance(sources, str | bytes | os.PathLike):
            sources = [sources]
        return ordered_map(self._analyze_found, _frames_of(sources), workers)

    def _analyze_found(self, found: Source | Entry) -> Observation:
        return self.analyze_entry(found)[0] if isinstance(found, Entry) else self.analyze(found)

    def analyze_entry(self, entry: Entry) -> tuple[Observation, Frame | None]:
        """A frame found in a folder, archive or video; also gives it back, decoded."""
        try:
            frame = load_frame(entry.read(), self.model.card.size)
            sky = self.analyze(frame, entry.path, not entry.moving)
        except UnreadableFrame as error:
            frame, sky = None, self.unreadable(entry.path, str(error))
        return replace(sky, frame=entry.frame), frame

    def unreadable(self, path: str | None, cause: str) -> Observation:
        return replace(self._placed(path), status="unreadable", detail=cause)

    def _placed(
        self, path: str | None, dated: bool = True, inside: datetime | None = None
    ) -> Observation:
        named = stamp_in(os.path.basename(path)) if path and dated else None
        moment = moment_of(named, inside, self.zone)
        return Observation(
            path=path,
            time=moment.time,
            local_time=moment.local_time,
            detail=moment.doubt,
            probabilities=dict.fromkeys(self.model.card.classes),
            model=self.model.name,
            camera=self.camera.name if self.camera else None,
        )

    def _observe(self, frame: Frame, sky: Observation) -> Observation:
        card = self.model.card
        pixels = frame.square(card.size)
        if cause := no_sky_cause(pixels, frame.size, card.rules):
            return replace(sky, status="no_sky", detail=cause)
        logits = self.model.run(pixels)
        if "mask" in logits:
            if card.rules.flat_grey_is_overcast and is_flat_grey(pixels):
                logits["mask"][CLOUD] = logits["mask"].max() + 1
            sky = self._with_cover(sky, Margins.from_logits(logits["mask"]))
            if sky.status != "ok":
                return sky
        if self.camera and (site := self.camera.profile.site) and sky.time:
            zenith = round(solar_zenith_angle(sky.time, site.latitude, site.longitude), 2)
            sky = replace(sky, solar_zenith_angle=zenith, daylight=zenith < SUNSET_ZENITH)
        elif "daylight" in logits:
            sky = replace(sky, daylight=bool(logits["daylight"][0] > 0))
        if "type" in logits:
            chances = type_probabilities(logits["type"], sky.cloud_cover, card)
            best = max(chances, key=chances.__getitem__)
            if best == CLEAR_SKY or sky.daylight is not False or not card.rules.types_need_daylight:
                sky = replace(sky, sky_type=best, confidence=chances[best], probabilities=chances)
        return sky

    def _with_cover(self, sky: Observation, margins: Margins) -> Observation:
        mask = _draw(margins, self._view, (self.model.card.size,) * 2)
        visible = np.count_nonzero(mask) / mask.size
        cover = cloud_cover(mask, self._weights)
        if cover is None or visible <= self.model.card.rules.min_sky_fraction:
            return replace(sky, status="no_sky", detail="too little sky is visible")
        cover = round(cover, DIGITS)
        return replace(
            sky,
            cloud_cover=cover,
            cover_basis="pixels" if self._weights is None else "solid_angle",
            oktas=oktas(cover),
            sky_fraction=round(float(visible), DIGITS),
            draw_mask=partial(_draw, margins, self._view),
        )


def _draw(
    margins: Margins, view: Callable[[tuple[int, int]], Region] | None, size: tuple[int, int]
) -> Pixels:
    mask = margins.mask(size)
    return mask * view(size) if view else mask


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


def analyze(source: Source) -> Observation:
    """Analyse one file, bytes, Pillow image or RGB array with the bundled model."""
    return _bundled().analyze(source)
