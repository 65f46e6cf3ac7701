"""Choosing the frames that give a fair score, and scoring them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from nephoscope.datasets.dataset import Dataset
from nephoscope.datasets.groups import groups_of
from nephoscope.datasets.sample import SPLIT_NAMES, Sample
from nephoscope.datasets.splits import SplitSettings, assign_splits
from nephoscope.datasets.survey import survey
from nephoscope.errors import DatasetError
from nephoscope.evaluation.schema import Scores
from nephoscope.evaluation.scores import score
from nephoscope.evaluation.verdicts import Verdict, judge, type_of
from nephoscope.inference.model import Model
from nephoscope.pipeline.analyzer import Analyzer

Track = Callable[[Iterable[Verdict], int], Iterable[Verdict]]


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    verdicts: list[Verdict]


def can_score(model: Model, samples: Sequence[Sample]) -> list[Sample]:
    """The samples that have a label of a kind that the model gives."""
    typed, masked = "type" in model.outputs, "mask" in model.outputs
    return [each for each in samples if (typed and type_of(each)) or (masked and each.mask)]


def _samples_in(dataset: Dataset, split: str) -> Sequence[Sample]:
    if split in ("all", "unseen"):
        return dataset.samples
    if split not in SPLIT_NAMES:
        raise DatasetError(f"No split is named '{split}'. Use train, val, test, unseen or all.")
    samples = dataset.samples
    if not any(sample.split == SPLIT_NAMES[split] for sample in samples):
        samples = assign_splits(survey(dataset), SplitSettings())
    return [sample for sample in samples if sample.split == SPLIT_NAMES[split]]


def evaluate_split(
    analyzer: Analyzer,
    dataset: Dataset,
    split: str | None = None,
    track: Track = lambda verdicts, _: verdicts,
) -> Evaluation:
    """Score `split`: by default the dataset's `test`, or else every image new to the model."""
    has_test = any(sample.split == "test" for sample in dataset.samples)
    split = split.lower() if split else "test" if has_test else "unseen"
    return evaluate_samples(analyzer, dataset, _samples_in(dataset, split), split, track)


def evaluate_samples(
    analyzer: Analyzer,
    dataset: Dataset,
    samples: Sequence[Sample],
    split: str,
    track: Track = lambda verdicts, _: verdicts,
) -> Evaluation:
    model = analyzer.model
    if not (usable := can_score(model, samples)):
        gives = " and ".join(f"{name}s" for name in model.outputs if name in ("type", "mask"))
        raise DatasetError(f"The model gives {gives}; '{split}' of {dataset.name} has none.")
    surveyed = survey(dataset, usable)
    if surveyed.unreadable:
        raise DatasetError(
            f"{len(surveyed.unreadable)} file(s) can't be read, which would bend the score. "
            f"The first: {surveyed.unreadable[0]}"
        )
    seen = model.seen() if split in ("test", "testing", "unseen") else set()
    pairs = zip(surveyed.samples, groups_of(surveyed), strict=True)
    fair = [(sample, group) for sample, group in pairs if sample.digest not in seen]
    if not fair:
        raise DatasetError(
            f"The model has seen every image in '{split}' of {dataset.name}. "
            "To score them anyway, use --split all."
        )
    verdicts = list(track(judge(analyzer, dataset, [sample for sample, _ in fair]), len(fair)))
    about = {"model": model.name, "dataset": dataset.name, "split": split}
    scores = score(verdicts, [group for _, group in fair], model.card.classes)
    counts = {"left_out_as_seen": len(usable) - len(fair)}
    if model.card.weather:
        counts["frames_without_weather"] = sum(not each.had_weather for each in verdicts)
    return Evaluation(cast(Scores, about | scores | counts), verdicts)
