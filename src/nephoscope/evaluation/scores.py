"""Verdicts to scores, with confidence intervals that resample whole groups."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from nephoscope.evaluation import metrics
from nephoscope.evaluation.metrics import Numbers
from nephoscope.evaluation.verdicts import Verdict
from nephoscope.sky.cover import OPEN_ROOF

SCORES_FORMAT = 1
#: The usual number for a percentile interval: 25 lie beyond each end.
RESAMPLES = 1000
#: Two groups can be resampled in only three ways, so their interval would say nothing.
MIN_GROUPS = 3
#: The normal distribution's 97.5th percentile.
Z_95 = 1.959964
NO_ANSWER = "(none)"

#: The few figures that a card holds, and all those of the papers' tables.
HEADLINE = {"type": ("top1", "f1"), "mask": ("pixel_accuracy", "miou", "cover_error")}
TABULATED = {
    "type": ("top1", "one_vs_rest_accuracy", "precision", "recall", "specificity", "f1"),
    "mask": (
        *("pixel_accuracy", "miou", "mpa"),
        *("paper_pixel_accuracy", "paper_miou", "paper_mpa", "cover_error"),
    ),
}

Section = dict[str, Any]
Grouped = Sequence[tuple[Hashable, Verdict]]


def score(
    verdicts: Sequence[Verdict], groups: Sequence[Hashable], classes: Sequence[str]
) -> Section:
    grouped = list(zip(groups, verdicts, strict=True))
    labelled = [(group, each) for group, each in grouped if each.label]
    masked = [(group, each) for group, each in grouped if each.pixels is not None]
    return {
        "format": SCORES_FORMAT,
        "frames": len(verdicts),
        "groups": len(set(groups)),
        "no_sky_frames": sum(each.sky.status == "no_sky" for each in verdicts),
        "type": _type_section(labelled, classes) if labelled else None,
        "mask": _mask_section(masked) if masked else None,
    }


def headline(
    scores: Mapping[str, Any], wanted: Mapping[str, Sequence[str]] = HEADLINE
) -> dict[str, float]:
    """The `wanted` figures of each section, as far as `scores` has them."""
    return {
        name: round(scores[section][name], 5)
        for section, names in wanted.items()
        for name in names
        if scores[section] and scores[section].get(name) is not None
    }


def _plain(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def _interval_of_alike(value: float, groups: int, least: float) -> list[float]:
    """For a score from `least` to 1 that every resample agrees on, as when all frames are right.

    Wilson's bound gives the share of groups that may differ though none here did, and those
    could score anything. At 0 and 1 this is Wilson's interval.
    """
    unlike = Z_95**2 / (groups + Z_95**2)
    return [value - unlike * (value - least), value + unlike * (1 - value)]


def _measure(
    section: Section,
    formula: Callable[[Numbers], dict[str, Numbers]],
    counts: Sequence[tuple[Hashable, Numbers]],
) -> None:
    """Add the formula's scores to `section`, each with its 95% interval."""
    by_group: dict[Hashable, Numbers] = {}
    for group, each in counts:
        by_group[group] = by_group.get(group, 0) + each
    if not by_group:
        return
    stack = np.stack(list(by_group.values()))
    section.update({name: _plain(value) for name, value in formula(stack.sum(0)).items()})
    if (count := len(stack)) < MIN_GROUPS:
        return
    rng = np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    alone = formula(stack)
    for name, values in formula(np.stack([np.tensordot(d, stack, 1) for d in draws])).items():
        if not len(known := values[~np.isnan(values)]):
            continue
        low, high = interval = np.percentile(known, [2.5, 97.5]).tolist()
        if np.isclose(low, high, rtol=0, atol=1e-9):
            # A group of one class has no specificity of its own, but bears on the whole's.
            bearing = count if name == "specificity" else int(np.isfinite(alone[name]).sum())
            interval = _interval_of_alike(section[name], bearing, -1 if name == "cover_bias" else 0)
        section["intervals"][name] = interval


def _type_section(labelled: Grouped, classes: Sequence[str]) -> Section:
    names = [*classes, *sorted({str(each.label) for _, each in labelled} - set(classes))]
    index: dict[str | None, int] = {name: i for i, name in enumerate([*names, None])}
    cells: dict[Hashable, Numbers] = {}
    bins: dict[Hashable, Numbers] = {}
    for group, each in labelled:
        confusion = cells.setdefault(group, np.zeros((len(names), len(names) + 1)))
        confusion[index[each.label], index[each.sky.sky_type]] += 1
        if (confidence := each.sky.confidence) is not None:
            place = min(int(confidence * metrics.CALIBRATION_BINS), metrics.CALIBRATION_BINS - 1)
            tally = bins.setdefault(group, np.zeros((metrics.CALIBRATION_BINS, 3)))
            tally[place] += 1, each.label == each.sky.sky_type, confidence

    confusion = np.sum(list(cells.values()), 0)
    section: Section = {"frames": len(labelled), "intervals": {}}
    _measure(section, metrics.type_scores, list(cells.items()))
    _measure(section, metrics.calibration_scores, list(bins.items()))
    by_class = metrics.class_scores(confusion)
    return section | {
        "majority_class_share": float(confusion.sum(1).max() / len(labelled)),
        "classes": {
            name: {"frames": int(confusion[i].sum())}
            | {k: _plain(v[i]) for k, v in by_class.items()}
            for i, name in enumerate(names)
        },
        "confusion": {
            "true": names,
            "answered": [*names, NO_ANSWER],
            "counts": confusion.astype(int).tolist(),
        },
    }


def _mask_section(masked: Grouped) -> Section:
    errors = [(group, e) for group, each in masked if (e := each.cover_error) is not None]
    section: Section = {"frames": len(masked), "cover_frames": len(errors), "intervals": {}}
    pixels = [(group, each.pixels) for group, each in masked if each.pixels is not None]
    _measure(section, metrics.mask_scores, pixels)
    _measure(section, metrics.cover_scores, [(g, np.array([1, abs(e), e])) for g, e in errors])
    cloudy = [(group, each.sky.cloud_cover) for group, each in masked if each.only_cloud]
    missed = [(g, np.array([1.0, cover is not None and cover < OPEN_ROOF])) for g, cover in cloudy]
    _measure(section, lambda sums: {"missed_cloud": sums[..., 1] / sums[..., 0]}, missed)
    return section | {"only_cloud_frames": len(cloudy)}
