"""What is in a dataset, and what is wrong with it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from nephoscope.datasets.dataset import Dataset
from nephoscope.datasets.duplicates import SAME
from nephoscope.datasets.layouts import images_under
from nephoscope.datasets.sample import Sample
from nephoscope.datasets.survey import Survey, survey

COVER_BINS = ("0-20%", "20-40%", "40-60%", "60-80%", "80-100%")


@dataclass
class Findings:
    """Lines of text under headings. A fault would spoil a run; a warning would not."""

    faults: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    warnings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def survey_with_unlisted(dataset: Dataset) -> Survey:
    """Also reads the images that lie beside a manifest's own but are not in it."""
    named = {path for each in dataset.samples for path in (each.image, each.mask)}
    folders = {each.image.parent for each in dataset.samples if dataset.manifest}
    beside = {
        image
        for folder in folders
        if folder.is_dir() and folder != dataset.root
        for image in images_under(folder)
    }
    return survey(dataset, [*dataset.samples, *map(Sample, sorted(beside - named))])


def examine(surveyed: Survey, given_split: bool = True) -> Findings:
    dataset = surveyed.dataset
    findings = Findings()
    listed = {sample.image for sample in dataset.samples}
    for line in surveyed.unreadable:
        findings.faults["Unreadable files"].append(line)
    for line in dataset.faults:
        findings.faults["Unpaired files"].append(line)
    for folder in dataset.strays:
        findings.warnings["Folders left out, as they are no split"].append(dataset.short(folder))
    for sample in dataset.samples:
        if not sample.label and not sample.mask:
            findings.warnings["Images with no label or mask"].append(dataset.short(sample.image))
    for sample in surveyed.samples:
        if sample.image not in listed:
            findings.warnings["Images not in the manifest"].append(dataset.short(sample.image))
    if given_split:
        _examine_splits(dataset, findings)

    for twins in surveyed.likenesses:
        one, other = (surveyed.samples[index] for index in (twins.first, twins.second))
        pair = partial(
            "{0} ({2}) and {1} ({3})".format, *map(dataset.short, (one.image, other.image))
        )
        if one.image in listed and other.image in listed:
            filed = one.label, other.label
        else:
            filed = one.image.parent.name, other.image.parent.name
        if all(filed) and filed[0] != filed[1]:
            findings.warnings["Near-duplicates that disagree in label"].append(pair(*filed))
        if given_split and one.split and other.split and one.split != other.split:
            line = pair(one.split, other.split)
            if twins.correlation >= SAME and {one.split, other.split} == {"train", "test"}:
                findings.faults["The same picture in train and test"].append(line)
            else:
                findings.warnings["Near-duplicates that cross a split"].append(line)
    return findings


def _examine_splits(dataset: Dataset, findings: Findings) -> None:
    if not any(sample.split for sample in dataset.samples):
        return
    splits_of = defaultdict(set)
    for sample in dataset.samples:
        if not sample.split:
            findings.faults["Images with no split"].append(dataset.short(sample.image))
        elif sample.group and dataset.manifest:
            splits_of[sample.group].add(sample.split)
    for group, splits in splits_of.items():
        if len(splits) > 1:
            findings.faults["Groups that cross a split"].append(
                f"{group}: {', '.join(sorted(splits))}"
            )


def count_by_class(samples: list[Sample]) -> dict[str, Counter[str | None]]:
    """Each class's images in each split."""
    counts: dict[str, Counter[str | None]] = defaultdict(Counter)
    for sample in samples:
        counts[sample.label or "(no label)"][sample.split] += 1
    return dict(sorted(counts.items()))


def count_by_cover(surveyed: Survey) -> dict[str, int]:
    """Fully labelled masks in each fifth of cloud cover."""
    fifths = Counter(min(int(e.cover * 5), 4) for e in surveyed.samples if e.cover is not None)
    return {name: fifths[index] for index, name in enumerate(COVER_BINS)}
