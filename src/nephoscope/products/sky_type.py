"""The sky type and its probabilities."""

import numpy as np
from numpy.typing import NDArray

from nephoscope.inference.card import Card
from nephoscope.products.scene import DIGITS, Findings, Scene
from nephoscope.sky.types import CLEAR_SKY

#: Each time that cover moves this far from the clear limit, the odds of `clear` change by e.
COVER_SCALE = 0.025
# Keeps `clear` apart from the runner-up after rounding, however close cover is to the limit.
_LEAST_LEAD = 0.02


def name_sky(scene: Scene, cover: float | None, daylight: bool | None) -> Findings:
    """No type, if the model gives no type or its rules allow none at night."""
    if "type" not in scene.logits:
        return {}
    chances = type_probabilities(scene.logits["type"], cover, scene.card)
    best = max(chances, key=chances.__getitem__)
    if best != CLEAR_SKY and scene.card.rules.types_need_daylight:
        if daylight is False:
            return {}
        if daylight is None and "daylight" in scene.logits:
            return {"detail": "no type: it may be night"}
    return {"sky_type": best, "confidence": chances[best], "probabilities": chances}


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
