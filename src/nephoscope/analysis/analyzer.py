"""Frame to observation. Every interface, and every published score, goes through here."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from nephoscope.analysis.margins import Margins
from nephoscope.analysis.model import Model, ModelName
from nephoscope.analysis.observation import Observation, columns
from nephoscope.analysis.rules import DIGITS, blank_cause, type_probabilities
from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import Source, load_frame
from nephoscope.frames.frame import Frame
from nephoscope.parallel import ordered_map
from nephoscope.sky.cover import cloud_cover, oktas
from nephoscope.sky.types import CLEAR_SKY


class Analyzer:
    """One loaded model. It is safe to share between threads.

    `model` is a model file, a run's folder or "bundled".
    """

    def __init__(self, model: ModelName | Model = "bundled") -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.columns = columns(self.model.card.classes)

    def analyze(self, source: Source, path: str | None = None) -> Observation:
        """Analyse a file, bytes, a Pillow image or an RGB array; `path` names it in the row.

        A broken picture raises nothing: its observation is `unreadable`, with the cause.
        """
        if path is None and isinstance(source, str | os.PathLike):
            path = os.fspath(source)
        try:
            frame = load_frame(source, self.model.card.size)
        except UnreadableFrame as error:
            return self.unreadable(path, str(error))
        return self._observe(frame, replace(self._empty(path), size=frame.size))

    def analyze_many(
        self, sources: Iterable[Source], workers: int | None = None
    ) -> Iterator[Observation]:
        """Observations in the order of `sources`, computed on every core in flat memory."""
        return ordered_map(self.analyze, sources, workers)

    def unreadable(self, path: str | None, cause: str) -> Observation:
        return replace(self._empty(path), status="unreadable", detail=cause)

    def _empty(self, path: str | None) -> Observation:
        unknown = dict.fromkeys(self.model.card.classes)
        return Observation(path=path, model=self.model.name, probabilities=unknown)

    def _observe(self, frame: Frame, sky: Observation) -> Observation:
        card = self.model.card
        pixels = frame.square(card.size)
        if card.rules.blank_is_no_sky and (cause := blank_cause(pixels)):
            return replace(sky, status="no_sky", detail=cause)
        logits = self.model.run(pixels)
        if "mask" in logits:
            sky = self._with_cover(sky, Margins.from_logits(logits["mask"]))
            if sky.status != "ok":
                return sky
        if "daylight" in logits:
            sky = replace(sky, daylight=bool(logits["daylight"][0] > 0))
        if "type" in logits:
            chances = type_probabilities(logits["type"], sky.cloud_cover, card)
            best = max(chances, key=chances.__getitem__)
            if best == CLEAR_SKY or sky.daylight is not False or not card.rules.types_need_daylight:
                sky = replace(sky, sky_type=best, confidence=chances[best], probabilities=chances)
        return sky

    def _with_cover(self, sky: Observation, margins: Margins) -> Observation:
        mask = margins.mask()
        visible = np.count_nonzero(mask) / mask.size
        cover = cloud_cover(mask)
        if cover is None or visible <= self.model.card.rules.min_sky_fraction:
            return replace(sky, status="no_sky", detail="too little sky is visible")
        cover = round(cover, DIGITS)
        return replace(
            sky,
            cloud_cover=cover,
            cover_basis="pixels",
            oktas=oktas(cover),
            sky_fraction=round(float(visible), DIGITS),
            draw_mask=margins.mask,
        )


@cache
def _bundled() -> Analyzer:
    return Analyzer()


def analyze(source: Source) -> Observation:
    """Analyse one file, bytes, Pillow image or RGB array with the bundled model."""
    return _bundled().analyze(source)
