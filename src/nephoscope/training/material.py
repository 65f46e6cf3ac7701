"""The datasets of a run: checked, split, and known by content."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from pathlib import Path
from typing import Any

from nephoscope.analysis.card import TrainingSet
from nephoscope.datasets.check import Findings, examine
from nephoscope.datasets.dataset import ClockedSite, Dataset, dataset_name, open_dataset
from nephoscope.datasets.sample import Sample
from nephoscope.datasets.splits import SplitSettings, assign_splits
from nephoscope.datasets.survey import Surveyed, survey
from nephoscope.errors import DatasetError
from nephoscope.networks.settings import Tasks
from nephoscope.sky.sun import SUNSET_ZENITH, solar_zenith_angle
from nephoscope.sky.types import SKY_TYPES

#: Twilight looks like either, so it teaches neither.
TWILIGHT_DEGREES = 4


@dataclass(frozen=True)
class Item:
    dataset: Dataset
    entry: Surveyed

    @property
    def daylight(self) -> bool | None:
        site, stamp = self.dataset.settings.daylight, self.entry.stamp
        if not isinstance(site, ClockedSite):
            return site
        if stamp is None:
            return None
        time = stamp.replace(
            tzinfo=stamp.tzinfo or timezone(timedelta(hours=site.utc_offset_hours))
        )
        below = solar_zenith_angle(time, site.latitude, site.longitude) - SUNSET_ZENITH
        return None if 0 < below < TWILIGHT_DEGREES else below <= 0


@dataclass(frozen=True)
class Material:
    datasets: list[Dataset]
    items: list[Item]
    findings: dict[str, Findings]

    def split(self, name: str | None, dataset: Dataset | None = None) -> list[Item]:
        return [
            item
            for item in self.items
            if item.entry.sample.split == name and (dataset is None or item.dataset is dataset)
        ]

    def samples(self, split: str, dataset: Dataset) -> list[Sample]:
        return [item.entry.sample for item in self.split(split, dataset)]

    def labelled(self) -> Tasks:
        train = self.split("train")
        labels = {label.casefold(): label for i in train if (label := i.entry.sample.label)}
        ours = [name for name in SKY_TYPES if name in labels]
        return Tasks(
            classes=(*ours, *sorted(set(labels.values()) - set(ours))),
            masks=any(item.entry.sample.mask for item in train),
            daylight={item.daylight for item in train} >= {True, False},
        )

    def training_sets(self) -> tuple[TrainingSet, ...]:
        return tuple(
            TrainingSet(
                name=each.name,
                images=len(self.split("train", each)),
                terms=each.settings.terms,
                credit=each.settings.credit,
            )
            for each in self.datasets
        )

    def fingerprint(self) -> str:
        """Changes if any image, label, cover or split does."""
        facts = [
            (i.entry.digest, i.entry.sample.label, i.entry.cover, i.entry.sample.split)
            for i in self.items
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def gather(
    paths: Sequence[Path], settings: Mapping[str, Mapping[str, Any]], split: SplitSettings
) -> Material:
    """Open, check and split each dataset. Any fault stops the run here, before it costs time."""
    names = [dataset_name(path) for path in paths]
    if len(set(names)) < len(names):
        raise DatasetError(f"Each dataset needs a name of its own; these are {', '.join(names)}.")
    datasets, items, findings = [], [], {}
    for path, name in zip(paths, names, strict=True):
        dataset = open_dataset(path, settings.get(name))
        spared = "test" if split.spare_test and split.method != "given" else ""
        surveyed = survey(dataset, [each for each in dataset.samples if each.split != spared])
        findings[name] = found = examine(surveyed, given_split=split.method == "given")
        if found.faults:
            listed = (f"{kind} ({len(lines)}): {lines[0]}" for kind, lines in found.faults.items())
            advice = f"Nothing was trained. 'nephoscope check {path}' lists every fault."
            raise DatasetError("\n".join([f"{name} has faults.", *listed, advice]))
        datasets.append(dataset)
        for entry, sample in zip(surveyed.entries, assign_splits(surveyed, split), strict=True):
            items.append(Item(dataset, replace(entry, sample=sample)))
    if split.method != "random":
        items = _without_leaks(items)
    return Material(datasets, items, findings)


def _without_leaks(items: list[Item]) -> list[Item]:
    """One set's held-out file may be another set's training file."""
    held_out = {item.entry.digest for item in items if item.entry.sample.split in ("val", "test")}
    return [
        replace(item, entry=replace(item.entry, sample=replace(item.entry.sample, split=None)))
        if item.entry.sample.split == "train" and item.entry.digest in held_out
        else item
        for item in items
    ]
