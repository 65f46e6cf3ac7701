"""One training image as a made-up camera would have taken it, with its labels kept true."""

import numpy as np
from numpy.random import Generator

from nephoscope.training.augmentation import captions, lights, mattes, obstacles, skies, views
from nephoscope.training.augmentation.cards import to_no_sky
from nephoscope.training.augmentation.paint import Canvas
from nephoscope.training.augmentation.plain import UNKNOWN, Example
from nephoscope.training.augmentation.sensor import develop

_DRAWN_SKIES = (skies.to_clear_day, skies.to_clear_night, skies.to_overcast)


def through_another_camera(example: Example, other: Example, rng: Generator) -> Example:
    """`other` lends its ground, and its pixels as a texture."""
    if views.is_fisheye(example):
        flat = rng.random() < (0.2 if example.label == UNKNOWN else 0.45)
        canvas = views.flat_crop(example, rng) if flat else views.upright_circle(example, rng)
        label = UNKNOWN if flat else example.label  # a crop may miss the clouds that name the sky
    else:
        canvas, label = views.photo(example, rng), example.label
        if canvas.chance(0.1):
            views.bent_to_circle(canvas)
        elif canvas.chance(0.35 if _has_outlined_clouds(canvas) else 0.8):
            develop(canvas, 0.5)
            return Example(canvas.pixels, canvas.mask, label, example.daylight)
    if canvas.chance(0.05):
        to_no_sky(canvas)
        develop(canvas, 0.3)
        return Example(canvas.pixels, canvas.mask)

    daylight = example.daylight
    if _repaint_sky(canvas):
        label, daylight = UNKNOWN, int(not canvas.night)
    _obstruct(canvas, other)
    if canvas.circle:
        framed = views.whole_circle(Example(canvas.pixels, canvas.mask, daylight=daylight), rng)
        canvas.pixels, canvas.mask = framed.pixels, framed.mask
    develop(canvas)
    if canvas.chance(0.25):
        captions.add_text(canvas)
    return Example(canvas.pixels, canvas.mask, label, daylight)


def _has_outlined_clouds(canvas: Canvas) -> bool:
    shares = np.bincount(canvas.mask[::8, ::8].ravel(), minlength=256)[1:]
    clear, cloud, unknown = shares[0], shares[1], shares[2:].sum()
    return not canvas.night and bool(unknown < 0.25 * shares.sum() and clear > 0.05 * cloud)


def _relight(canvas: Canvas, matte: mattes.Matte) -> None:
    (skies.to_night if canvas.chance(0.55) else skies.to_day)(canvas, matte)


def _repaint_sky(canvas: Canvas) -> bool:
    repainted = True
    if canvas.chance(0.12):
        _DRAWN_SKIES[canvas.rng.integers(len(_DRAWN_SKIES))](canvas)
    elif canvas.chance(0.04 if canvas.circle else 0.33):
        _relight(canvas, mattes.drawn(canvas))
    elif _has_outlined_clouds(canvas) and canvas.chance(0.2 if canvas.circle else 0.6):
        _relight(canvas, mattes.lifted(canvas))
    else:
        repainted = False
    if canvas.chance(0.08 if not repainted else 0.25 if canvas.night or not canvas.circle else 0.5):
        lights.add_glare(canvas)
    return repainted


def _obstruct(canvas: Canvas, other: Example) -> None:
    if canvas.chance(0.25):
        lights.add_specks(canvas)
    if canvas.night and canvas.chance(0.12):
        lights.add_trail(canvas)
    if canvas.chance(0.25 if canvas.circle else 0.7):
        return
    for add, probability in (
        (obstacles.add_trees, 0.5),
        (obstacles.add_buildings, 0.65),
        (obstacles.add_masts, 0.35),
    ):
        if canvas.chance(probability):
            add(canvas)
    if canvas.chance(0.8):
        obstacles.add_real_ground(canvas, other)
    if canvas.chance(0.6):
        obstacles.add_housing(canvas, other.pixels)
