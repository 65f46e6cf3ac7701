"""The formulas. Each takes counts with any leading axes, so that resampling is one call.

A confusion matrix has true classes in rows and answers in columns. Columns past the rows hold
answers that are no true class, and are always misses.
"""

import numpy as np
from numpy.typing import NDArray

from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED, Pixels

Numbers = NDArray[np.float64]
#: Of equal width, as is usual. More would leave a few hundred test images too few in each.
CALIBRATION_BINS = 10


def ratio(top: Numbers, bottom: Numbers, otherwise: float = np.nan) -> Numbers:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def _tallies(confusion: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Each class's hits, true count and answered count."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    return hits, confusion.sum(-1), confusion.sum(-2)[..., : hits.shape[-1]]


def _mean_where(values: Numbers, counted: Numbers) -> Numbers:
    return ratio(np.where(counted > 0, values, 0).sum(-1), (counted > 0).sum(-1))


def class_scores(confusion: Numbers) -> dict[str, Numbers]:
    """CloudRVE's Eqs. 15 to 19, each class against the rest."""
    hits, true, answered = _tallies(confusion)
    total = true.sum(-1, keepdims=True)
    rejections = total - true - answered + hits
    return {
        "one_vs_rest_accuracy": ratio(hits + rejections, total),
        "precision": ratio(hits, answered, 0),
        "recall": ratio(hits, true),
        "specificity": ratio(rejections, total - true),
        "f1": ratio(2 * hits, true + answered),
    }


def type_scores(confusion: Numbers) -> dict[str, Numbers]:
    """Top-1, and the class scores averaged over the classes that the labels hold."""
    hits, true, _ = _tallies(confusion)
    averages = {name: _mean_where(each, true) for name, each in class_scores(confusion).items()}
    return {"top1": ratio(hits.sum(-1), true.sum(-1)), **averages}


def _segmentation_scores(confusion: Numbers, prefix: str = "") -> dict[str, Numbers]:
    hits, true, answered = _tallies(confusion)
    union = true + answered - hits
    return {
        f"{prefix}pixel_accuracy": ratio(hits.sum(-1), true.sum(-1)),
        f"{prefix}miou": _mean_where(ratio(hits, union), union),
        f"{prefix}mpa": _mean_where(ratio(hits, true), true),
    }


def pixel_counts(truth: Pixels, answer: Pixels | int) -> Numbers:
    """(3, 3), true mask value by answered value, over the pixels that are labelled."""
    pairs = (truth * 3 + answer)[truth != UNLABELLED]
    return np.bincount(pairs, minlength=9).reshape(3, 3).astype(np.float64)


def mask_scores(confusion: Numbers) -> dict[str, Numbers]:
    """From pixel counts (3, 3), indexed by mask value.

    The plain scores are over pixels labelled clear or cloud, where "no sky" is a miss. The
    `paper_` ones set cloud against all else, surround included, as CloudY-Net's Table 3 does.
    """
    over_sky = confusion[..., [CLEAR, CLOUD], :][..., [CLEAR, CLOUD, NO_SKY]]
    to_background = np.array([[1.0, 1, 0], [0, 0, 1]])
    return {
        **_segmentation_scores(over_sky),
        "no_sky_recall": ratio(confusion[..., NO_SKY, NO_SKY], confusion[..., NO_SKY, :].sum(-1)),
        **_segmentation_scores(to_background @ confusion @ to_background.T, "paper_"),
    }


def cover_scores(sums: Numbers) -> dict[str, Numbers]:
    """From (frames, summed absolute error, summed error)."""
    return {
        "cover_error": ratio(sums[..., 1], sums[..., 0]),
        "cover_bias": ratio(sums[..., 2], sums[..., 0]),
    }


def calibration_scores(bins: Numbers) -> dict[str, Numbers]:
    """Expected calibration error, from each confidence bin's (answers, hits, summed confidence)."""
    gaps = np.abs(bins[..., 1] - bins[..., 2]).sum(-1)
    return {"calibration_error": ratio(gaps, bins[..., 0].sum(-1))}
