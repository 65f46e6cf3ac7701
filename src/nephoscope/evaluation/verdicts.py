"""A model's answers set against a dataset's labels, frame by frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nephoscope.datasets.dataset import Dataset
from nephoscope.datasets.sample import Sample
from nephoscope.datasets.survey import true_cover
from nephoscope.evaluation.metrics import Numbers, mask_scores, pixel_counts
from nephoscope.frames.decode import load_frame
from nephoscope.inference.model import OBSCURED
from nephoscope.parallel import ordered_map
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.observation import Observation
from nephoscope.sky.cover import CLEAR, CLOUD
from nephoscope.sky.readings import Reading, in_order


@dataclass(frozen=True)
class Verdict:
    sample: Sample
    sky: Observation
    #: The true class in the model's spelling; None if there is none or the model gives no type.
    label: str | None
    #: Pixel counts (3, 3): true value by answered value.
    pixels: Numbers | None
    true_cover: float | None
    #: Whether the model got any weather reading that it could use.
    had_weather: bool = False

    @property
    def pixel_accuracy(self) -> float | None:
        if self.pixels is None or not self.pixels[CLEAR:].any():
            return None
        return float(mask_scores(self.pixels)["pixel_accuracy"])

    @property
    def only_cloud(self) -> bool:
        """Whether all the sky that is labelled is cloud."""
        pixels = self.pixels
        return pixels is not None and bool(pixels[CLOUD].any()) and not pixels[CLEAR].any()

    @property
    def cover_error(self) -> float | None:
        """Signed. Giving no cover for a frame that has one counts as the worst answer."""
        if self.true_cover is None:
            return None
        answer = self.sky.cloud_cover
        return (float(self.true_cover < 0.5) if answer is None else answer) - self.true_cover


def type_of(sample: Sample) -> str | None:
    return None if (sample.label or "").casefold() == OBSCURED else sample.label


def judge(analyzer: Analyzer, dataset: Dataset, samples: Sequence[Sample]) -> Iterator[Verdict]:
    model = analyzer.model
    spelling = {name.casefold(): name for name in model.card.classes}
    readings = model.card.weather
    weather = dataset.weather.read([each.name for each in readings])

    def verdict(sample: Sample) -> Verdict:
        frame = load_frame(sample.image, model.card.size)
        given = weather.get(sample.image, {})
        sky = analyzer.analyze(frame, str(sample.image), weather=given if readings else None)
        label = spelling.get(named.casefold(), named) if (named := type_of(sample)) else None
        pixels = cover = None
        if sample.mask and "mask" in model.outputs:
            truth = dataset.read_mask(sample.mask, frame)
            answer = sky.draw_mask((truth.shape[1], truth.shape[0])) if sky.draw_mask else 0
            pixels = pixel_counts(truth, answer)
            cover = true_cover(truth)
        slim = sky.without_mask()
        had = any(map(Reading.accepts, readings, in_order(given, readings)))
        return Verdict(sample, slim, label if spelling else None, pixels, cover, had)

    return ordered_map(verdict, samples)
