"""Guessing the rest of a frame from a few strokes on it.

Strokes alone say too little about where a cloud ends. So the model's answer is corrected by what
the strokes show of that frame's colours, and the network learns from this guess too.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from nephoscope.sky.cover import CLEAR, CLOUD, UNLABELLED, Pixels

#: Training mask values beyond ANY_SKY: a guess of no sky, and guesses of sky whose chance of
#: being cloud runs from 0 at the first to 1 at the last.
GUESSED_NO_SKY, GUESSED_CLEAR, GUESSED_CLOUD = 9, 10, 250
#: How firmly the correction is held at none. Strokes are few, and their pixels much alike.
RIDGE = 0.07
_NEWTON_STEPS = 10
_MOST_PIXELS = 4000

Odds = NDArray[np.float32]


def spread(pixels: Pixels, strokes: Pixels, sky: Odds, cloud: Odds) -> Pixels:
    """`strokes` with a guess in each gap. `sky` and `cloud` are the model's log-odds."""
    painted = (strokes == CLEAR) | (strokes == CLOUD)
    seen = (sky > 0) | painted
    if painted.any():
        features = _features(pixels, cloud, seen)
        some = slice(None, None, 1 + int(painted.sum()) // _MOST_PIXELS)
        known, odds, truth = (each[painted][some] for each in (features, cloud, strokes == CLOUD))
        cloud = cloud + features @ _logistic_fit(known, odds, truth)
    chances = np.rint(GUESSED_CLEAR + _chance(cloud) * (GUESSED_CLOUD - GUESSED_CLEAR))
    guesses = np.where(seen, chances, GUESSED_NO_SKY).astype(np.uint8)
    return np.where(strokes == UNLABELLED, guesses, strokes)


def _chance(odds: Odds) -> Odds:
    return np.asarray((1 + np.tanh(odds / 2)) / 2)


def _features(pixels: Pixels, cloud: Odds, seen: NDArray[np.bool_]) -> Odds:
    side = len(pixels)
    red, green, blue = np.log(cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1) + 4).T
    grey = (red + green + blue) / 3
    colours = grey, blue - red, green - red, grey - cv2.GaussianBlur(grey, (0, 0), side / 8)
    scaled = [(each.T - each.T[seen].mean()) / (each.T[seen].std() + 0.01) for each in colours]
    place = np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
    own = cloud / (cloud[seen].std() + 0.5)
    return np.stack([*scaled, *place, own, np.full_like(cloud, 3)], -1, dtype=np.float32)


def _logistic_fit(features: Odds, odds: Odds, truth: NDArray[np.bool_]) -> Odds:
    """The weights whose sum, added to `odds`, best gives `truth`."""
    weights = np.zeros(features.shape[1], np.float32)
    for _ in range(_NEWTON_STEPS):
        chance = _chance(features @ weights + odds)
        slope = features.T @ (chance - truth) / len(truth) + RIDGE * weights
        # The floor and the short step keep it from overshooting where the model is sure and wrong.
        bend = (features.T * (chance * (1 - chance) + 0.02)) @ features / len(truth)
        weights -= 0.7 * np.linalg.solve(bend + RIDGE * np.eye(len(weights)), slope)
    return weights
