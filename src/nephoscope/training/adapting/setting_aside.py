"""Which of a few labelled frames are set aside, to judge an adapted model by."""

from dataclasses import replace

from nephoscope.datasets.extras import painted_part
from nephoscope.datasets.mask_files import read_coded_mask
from nephoscope.datasets.sample import Sample
from nephoscope.datasets.splits import SplitSettings, assign_splits
from nephoscope.datasets.survey import Survey
from nephoscope.sky.cover import UNLABELLED


def splits_for_adapting(survey: Survey, settings: SplitSettings) -> list[Sample]:
    """As `assign_splits`, but only frames that can judge are set aside, and in their share."""
    if settings.method == "given" and any(each.split for each in survey.samples):
        return assign_splits(survey, settings)
    able = [bool(each.mask) and _is_painted(each) for each in survey.samples]
    if not any(able):
        able = [bool(each.label) for each in survey.samples]
    places = {old: new for new, old in enumerate(i for i, each in enumerate(able) if each)}
    twins = [
        replace(each, first=places[each.first], second=places[each.second])
        for each in survey.likenesses
        if each.first in places and each.second in places
    ]
    # Among so few, a type is mostly one frame's alone, and would keep that frame in training.
    judges = [survey.samples[index] for index in places]
    judges = [replace(each, label=None) if each.mask else each for each in judges]
    splits = assign_splits(replace(survey, samples=judges, likenesses=twins), settings)
    found: dict[int, str | None] = {old: splits[new].split for old, new in places.items()}
    for each in survey.likenesses:
        for one, other in ((each.first, each.second), (each.second, each.first)):
            if one not in places and found.get(other) in ("val", "test"):
                found[one] = None
    return [replace(each, split=found.get(i, "train")) for i, each in enumerate(survey.samples)]


def _is_painted(sample: Sample) -> bool:
    """False for a model's mask that was accepted as it was: that model can't be beaten on it."""
    assert sample.mask
    if (painted := painted_part(sample.mask)) == sample.mask:
        return True
    return set(read_coded_mask(painted).names) != {UNLABELLED}
