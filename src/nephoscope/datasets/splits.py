"""Giving every sample a split that can be trusted."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from nephoscope.datasets.groups import groups_of
from nephoscope.datasets.sample import Sample
from nephoscope.datasets.survey import Survey
from nephoscope.settings import Settings

Share = Annotated[float, Field(ge=0, le=0.5)]


class SplitSettings(Settings):
    #: `given` keeps the dataset's own split, and is `grouped` where it has none.
    method: Literal["given", "grouped", "random"] = "given"
    val: Share = 0.1
    test: Share = 0.1
    seed: int = 0
    #: Leave the dataset's own test images out of a new split.
    spare_test: bool = False


def assign_splits(survey: Survey, settings: SplitSettings) -> list[Sample]:
    """The survey's samples, in order. A training image with a held-out twin gets no split."""
    samples = survey.samples
    given = settings.method == "given" and any(sample.split for sample in samples)
    groups = list(range(len(samples))) if settings.method == "random" else groups_of(survey)
    splits: list[str | None] = [sample.split if given else "train" for sample in samples]
    for name, share in (("test", 0 if given else settings.test), ("val", settings.val)):
        if name not in splits:
            pool = {i: groups[i] for i, split in enumerate(splits) if split == "train"}
            whole = share * (len(pool) if given else len(samples)) / max(len(pool), 1)
            for index in _carve(pool, samples, whole, random.Random(f"{settings.seed} {name}")):
                splits[index] = name
    if given:
        for twins in survey.likenesses:
            for one, other in ((twins.first, twins.second), (twins.second, twins.first)):
                if splits[one] == "train" and splits[other] in ("val", "test"):
                    splits[one] = None
    return [replace(sample, split=split) for sample, split in zip(samples, splits, strict=True)]


def _carve(
    pool: dict[int, int], samples: list[Sample], share: float, rng: random.Random
) -> list[int]:
    """Whole groups that come close to `share` of each class, and leave every class some."""
    members = defaultdict(list)
    for index, group in pool.items():
        members[group].append(index)
    candidates = list(members.values())
    rng.shuffle(candidates)
    totals = Counter(samples[index].label for index in pool)
    taken: Counter[str | None] = Counter()
    chosen: list[int] = []

    def distance(counts: Counter[str | None]) -> float:
        return sum((counts[label] - share * total) ** 2 / total for label, total in totals.items())

    def with_group(indices: list[int]) -> Counter[str | None]:
        return taken + Counter(samples[index].label for index in indices)

    def leaves_some(indices: list[int]) -> bool:
        return all(count < totals[label] for label, count in with_group(indices).items())

    for indices in candidates:
        if leaves_some(indices) and distance(with_group(indices)) < distance(taken):
            taken = with_group(indices)
            chosen += indices
    if share and not chosen:  # every group is larger than the share
        return min(filter(leaves_some, candidates), key=len, default=[])
    return chosen
