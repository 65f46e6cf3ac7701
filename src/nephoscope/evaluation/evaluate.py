"""Choosing the frames that give a fair score, and scoring them."""

from collections.abc import Callable, Collection, Iterable, Sequence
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
from nephoscope.pipeline.analyzer import Analyzer

Track = Callable[[Iterable[Verdict], int], Iterable[Verdict]]


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    verdicts: list[Verdict]
    #: How many of them the model was trained or chosen on.
    seen: int = 0


def can_score(outputs: Collection[str], samples: Sequence[Sample]) -> list[Sample]:
    """The samples that have a label of a kind that a model with these outputs gives."""
    typed, masked = "type" in outputs, "mask" in outputs
    return [each for each in samples if (typed and type_of(each)) or (masked and each.mask)]


def kinds_of(outputs: Collection[str], joint: str = "and") -> str:
    """In words: "types and masks"."""
    return f" {joint} ".join(f"{name}s" for name in ("type", "mask") if name in outputs)


def _remedy(dataset: Dataset, split: str) -> str:
    """For a split that gives no score. It never points to training images."""
    named = {sample.split for sample in dataset.samples} - {SPLIT_NAMES.get(split)}
    if "test" in named and split != "unseen":
        return "Use --split test."
    fair = "A fair score needs labelled images that are new to the model."
    if "val" in named:
        return f"Use --split val, which flatters a model that was chosen on it. {fair}"
    return fair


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
    if not samples:
        raise DatasetError(f"{dataset.name} has no '{split}' images. {_remedy(dataset, split)}")
    place = dataset.name if split in ("all", "unseen") else f"'{split}' of {dataset.name}"
    if not (usable := can_score(model.outputs, samples)):
        raise DatasetError(f"The model gives {kinds_of(model.outputs)}; {place} has none.")
    surveyed = survey(dataset, usable)
    if surveyed.unreadable:
        raise DatasetError(
            f"{len(surveyed.unreadable)} file(s) can't be read, which would bend the score. "
            f"The first: {surveyed.unreadable[0]}"
        )
    seen = model.seen()
    barred = seen if split in ("test", "testing", "unseen") else set()
    pairs = zip(surveyed.samples, groups_of(surveyed), strict=True)
    fair = [(sample, group) for sample, group in pairs if sample.digest not in barred]
    if not fair:
        raise DatasetError(
            f"The model was trained or chosen on every image in {place} that it could be scored "
            f"on. {_remedy(dataset, split)}"
        )
    verdicts = list(track(judge(analyzer, dataset, [sample for sample, _ in fair]), len(fair)))
    about = {"model": model.name, "dataset": dataset.name, "split": split}
    scores = score(verdicts, [group for _, group in fair], model.card.classes)
    counts = {"left_out_as_seen": len(usable) - len(fair)}
    if model.card.weather:
        counts["frames_without_weather"] = sum(not each.had_weather for each in verdicts)
    known = sum(sample.digest in seen for sample, _ in fair)
    return Evaluation(cast(Scores, about | scores | counts), verdicts, known)
