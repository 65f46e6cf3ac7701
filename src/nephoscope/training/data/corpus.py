"""The datasets of a run: checked, split, and known by content."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone
from pathlib import Path
from typing import Any

from nephoscope.datasets.check import Findings, examine
from nephoscope.datasets.dataset import ClockedSite, Dataset, dataset_name, open_dataset
from nephoscope.datasets.sample import Sample
from nephoscope.datasets.splits import SplitSettings, assign_splits
from nephoscope.datasets.survey import survey
from nephoscope.errors import DatasetError
from nephoscope.geometry.sun import is_day
from nephoscope.inference.card import TrainingSet
from nephoscope.inference.model import OBSCURED
from nephoscope.networks.settings import Tasks
from nephoscope.sky.readings import Reading, Weather
from nephoscope.sky.types import SKY_TYPES
from nephoscope.training.adapting.setting_aside import splits_for_adapting

#: Twilight looks like either, so it teaches neither. This is halfway through nautical twilight.
TWILIGHT_DEGREES = 9


@dataclass(frozen=True)
class Corpus:
    #: By name.
    datasets: dict[str, Dataset]
    samples: list[Sample]
    findings: dict[str, Findings]
    #: The weather readings that the run takes, and their values by image.
    readings: tuple[Reading, ...] = ()
    weather: Mapping[Path, Weather] = field(default_factory=dict)

    def split(self, name: str | None, dataset: Dataset | None = None) -> list[Sample]:
        return [
            each
            for each in self.samples
            if each.split == name and (dataset is None or each.dataset == dataset.name)
        ]

    def seen(self) -> set[bytes]:
        """The digests of the images that can give a model of this corpus no fair score."""
        return {each.digest for each in self.samples if each.split != "test"}

    def daylight(self, sample: Sample) -> bool | None:
        site, stamp = self.datasets[sample.dataset].settings.daylight, sample.stamp
        if not isinstance(site, ClockedSite):
            return site
        if stamp is None:
            return None
        time = stamp.replace(
            tzinfo=stamp.tzinfo or timezone(timedelta(hours=site.utc_offset_hours))
        )
        return is_day(time, site, TWILIGHT_DEGREES)

    def labelled(self) -> Tasks:
        train = self.split("train")
        labels = {label.casefold(): label for i in train if (label := i.label)}
        obscured = labels.pop(OBSCURED, None) is not None
        ours = [name for name in SKY_TYPES if name in labels]
        return Tasks(
            classes=(*ours, *sorted(set(labels.values()) - set(ours))),
            masks=any(each.mask for each in train),
            daylight=set(map(self.daylight, train)) >= {True, False},
            lens_obscured=obscured,
            weather=self.readings,
        )

    def training_sets(self) -> tuple[TrainingSet, ...]:
        return tuple(
            TrainingSet(
                name=each.name,
                images=len(self.split("train", each)),
                terms=each.settings.terms,
                credit=each.settings.credit,
            )
            for each in self.datasets.values()
        )

    def fingerprint(self) -> str:
        """Changes if any image, label, cover, split or reading in use does."""
        facts: list[object] = [(i.digest, i.label, i.cover, i.split) for i in self.samples]
        if self.readings:
            facts += [self.weather.get(each.image) for each in self.samples]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def gather(
    paths: Sequence[Path],
    settings: Mapping[str, Mapping[str, Any]],
    split: SplitSettings,
    adapting: bool = False,
) -> Corpus:
    """Open, check and split each dataset. Any fault stops the run here, before it costs time."""
    names = [dataset_name(path) for path in paths]
    if len(set(names)) < len(names):
        raise DatasetError(f"Each dataset needs a name of its own; these are {', '.join(names)}.")
    datasets, samples, findings = {}, [], {}
    for path, name in zip(paths, names, strict=True):
        dataset = open_dataset(path, settings.get(name))
        spared = "test" if split.spare_test and split.method != "given" else ""
        surveyed = survey(dataset, [each for each in dataset.samples if each.split != spared])
        findings[name] = found = examine(surveyed, given_split=split.method == "given")
        if found.faults:
            listed = (f"{kind} ({len(lines)}): {lines[0]}" for kind, lines in found.faults.items())
            advice = f"Nothing was trained. 'nephoscope check {path}' lists every fault."
            raise DatasetError("\n".join([f"{name} has faults.", *listed, advice]))
        datasets[dataset.name] = dataset
        samples += (splits_for_adapting if adapting else assign_splits)(surveyed, split)
    if split.method != "random":
        samples = _without_leaks(samples)
    return Corpus(datasets, samples, findings)


def _without_leaks(samples: list[Sample]) -> list[Sample]:
    """One set's held-out file may be another set's training file."""
    held_out = {each.digest for each in samples if each.split in ("val", "test")}
    return [
        replace(each, split=None) if each.split == "train" and each.digest in held_out else each
        for each in samples
    ]
