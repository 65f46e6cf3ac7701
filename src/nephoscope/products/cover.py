"""Cloud cover over the whole visible sky."""

import numpy as np

from nephoscope.products.scene import DIGITS, Findings, Scene
from nephoscope.sky.cover import cloud_cover, oktas


def measure_cover(scene: Scene) -> Findings:
    """Cover, oktas and the mask; nothing if the model gives no mask or too little sky shows."""
    if scene.mask is None:
        return {}
    weights = scene.camera.weights((len(scene.mask),) * 2) if scene.camera else None
    visible = np.count_nonzero(scene.mask) / scene.mask.size
    cover = cloud_cover(scene.mask, weights)
    if cover is None or visible <= scene.card.rules.min_sky_fraction:
        return {}
    cover = round(cover, DIGITS)
    return {
        "cloud_cover": cover,
        "cover_basis": "pixels" if weights is None else "solid_angle",
        "oktas": oktas(cover),
        "sky_fraction": round(float(visible), DIGITS),
        "draw_mask": scene.draw_mask,
    }
