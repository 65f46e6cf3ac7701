"""A card's rules, applied."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.analysis.card import Card, Rules
from nephoscope.sky.cover import Pixels
from nephoscope.sky.types import CLEAR_SKY

DIGITS = 4
#: Each time that cover moves this far from the clear limit, the odds of `clear` change by e.
COVER_SCALE = 0.025
# Keeps `clear` apart from the runner-up after rounding, however close cover is to the limit.
_LEAST_LEAD = 0.02


def no_sky_cause(pixels: Pixels, size: tuple[int, int], rules: Rules) -> str | None:
    """What is plain before the network runs."""
    if rules.max_aspect and max(size) > rules.max_aspect * min(size):
        return "the picture is a long strip, like a keogram"
    if not rules.blank_is_no_sky:
        return None
    channels = pixels[::3, ::3].reshape(-1, 3).T.copy()
    if np.ptp(channels, axis=1).max() <= 1:
        return "the frame is blank"
    if (channels.min(0) >= 250).mean() > 0.95:
        return "the frame is saturated"
    return None


def is_flat_grey(pixels: Pixels) -> bool:
    if np.ptp(pixels[::8, ::8, 1]) > 80:  # nearly every frame leaves here
        return False
    blocks = np.asarray(Image.fromarray(pixels).reduce(4), np.int16)
    edges = max(np.abs(np.diff(blocks, axis=axis)).max() for axis in (0, 1))
    colour = blocks.mean((0, 1))
    return bool(edges <= 4 and colour.min() >= 55 and colour.min() > 0.9 * colour.max())


def type_probabilities(
    logits: NDArray[np.float32], cover: float | None, card: Card
) -> dict[str, float]:
    scores = logits.astype(np.float64) / card.temperature
    limit = card.rules.clear_cover
    if limit is not None and cover is not None and CLEAR_SKY in card.classes:
        clear = card.classes.index(CLEAR_SKY)
        lead = (limit - cover) / COVER_SCALE + (_LEAST_LEAD if cover <= limit else -_LEAST_LEAD)
        scores[clear] = np.delete(scores, clear).max() + lead
    odds = np.exp(scores - scores.max())
    return dict(zip(card.classes, (odds / odds.sum()).round(DIGITS).tolist(), strict=True))
