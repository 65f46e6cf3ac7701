"""One training image as a made-up camera would have taken it, with its labels kept true."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from nephoscope.sky.cover import CLEAR, CLOUD
from nephoscope.training.augmentation import (
    captions,
    hard_cases,
    lights,
    mattes,
    obstacles,
    skies,
    uneven_light,
    views,
    wet_lens,
)
from nephoscope.training.augmentation.cards import to_no_sky
from nephoscope.training.augmentation.paint import Canvas
from nephoscope.training.augmentation.plain import UNKNOWN, Example
from nephoscope.training.augmentation.sensor import develop
from nephoscope.training.recipe import AugmentSettings

_DRAWN_SKIES = (skies.to_clear_day, *(skies.to_clear_night, skies.to_overcast) * 2)


def through_another_camera(
    example: Example, other: Example, side: int, rng: Generator, settings: AugmentSettings
) -> Example:
    """On a square of `side`. `other` lends its ground, and its pixels as a texture."""
    label, daylight, hidden = example.label, example.daylight, example.lens_obscured
    if not views.is_fisheye(example):
        canvas = views.photo(example, side, rng)
        if canvas.chance(0.1):
            views.bent_to_circle(canvas)
        elif canvas.chance(0.4 if _has_outlined_clouds(canvas) else 0.8):
            develop(canvas, 0.5)
            return replace(example, pixels=canvas.pixels, mask=canvas.mask)
    elif not hidden and rng.random() < (0.15 if label == UNKNOWN else 0.3):
        # A crop may miss the clouds that name the sky.
        canvas, label = views.flat_crop(example, side, rng), UNKNOWN
    else:
        canvas = views.upright_circle(example, side, rng)
    if not hidden and canvas.chance(0.045):
        to_no_sky(canvas)
        develop(canvas, 0.3)
        return Example(canvas.pixels, canvas.mask, lens_obscured=UNKNOWN)

    if not hidden and canvas.chance(settings.even_overcast * (0.2 if canvas.circle else 1)):
        hard_cases.to_even_overcast(canvas)
        develop(canvas, 0.3)
        return Example(canvas.pixels, canvas.mask)

    if not hidden and canvas.chance(settings.solid_clouds):
        hard_cases.to_solid_clouds(canvas)
        if canvas.chance(0.4):
            lights.add_glare(canvas)
        if canvas.circle:
            views.frame_circle(canvas)
        develop(canvas, 0.3)
        return Example(canvas.pixels, canvas.mask, daylight=int(not canvas.night))

    if settings.uneven_light and not hidden and canvas.chance(settings.uneven_light):
        return _unevenly_lit(canvas, other)

    hard = not hidden and canvas.chance(settings.hard_cases)
    raw = hard and bool(canvas.circle) and not canvas.night and canvas.chance(0.4)
    eaves = hard and not raw and canvas.chance(settings.eaves)
    if raw:
        if _shares(canvas)[1] < 0.5 and canvas.chance(0.45):
            hard_cases.to_lumpy_overcast(canvas)
            label = UNKNOWN
    elif hard and not eaves:
        daylight = hard_cases.repaint(canvas, _shares(canvas)[1], _has_outlined_clouds(canvas))
        label = UNKNOWN
    elif not hidden and (lit := _repaint_sky(canvas)) is not None:
        label, daylight = UNKNOWN, lit
    if eaves or (hard and canvas.night and canvas.chance(0.75 * settings.eaves)):
        hard_cases.add_eaves(canvas)
    _obstruct(canvas, other)
    if raw:
        hard_cases.to_raw_colour(canvas)
    spoilt = not hidden and canvas.chance(settings.obscured * (1 if canvas.circle else 0.5))
    wet = spoilt and canvas.chance(0.8)
    if wet:
        wet_lens.add_water(canvas)
    if canvas.circle:
        views.frame_circle(canvas)
    if spoilt and not wet:
        wet_lens.add_thing(canvas)
    develop(canvas, 0.5 if hard else 1)
    if canvas.chance(0.25):
        captions.add_text(canvas)
    if spoilt:
        label, hidden = UNKNOWN, 1
    return Example(canvas.pixels, canvas.mask, label, daylight, lens_obscured=hidden)


def _unevenly_lit(canvas: Canvas, other: Example) -> Example:
    if not canvas.circle:
        real = _has_outlined_clouds(canvas)
        uneven_light.to_groundless_night(canvas, (mattes.lifted if real else mattes.drawn)(canvas))
        develop(canvas, 0.5)
        return Example(canvas.pixels, canvas.mask, daylight=0)
    cloud = _shares(canvas)[1]
    if canvas.night or (cloud < 0.9 and canvas.chance(0.4)):
        uneven_light.to_glowing_clear_night(canvas, cloud if canvas.night else 1)
        if canvas.chance(0.3):
            hard_cases.add_eaves(canvas)
    else:
        uneven_light.to_blue_shadowed_overcast(canvas, cloud)
    _obstruct(canvas, other)
    if not canvas.night and canvas.chance(0.5):
        hard_cases.to_raw_colour(canvas)
    views.frame_circle(canvas)
    develop(canvas, 1.2 if canvas.night else 0.5)
    return Example(canvas.pixels, canvas.mask, daylight=int(not canvas.night))


def _shares(canvas: Canvas) -> tuple[float, float]:
    """Of the sky, how much is known to be clear, and to be cloud."""
    counts = np.bincount(canvas.mask[::8, ::8].ravel(), minlength=256)
    sky = counts[1:].sum() + 1
    return counts[CLEAR] / sky, counts[CLOUD] / sky


def _has_outlined_clouds(canvas: Canvas) -> bool:
    clear, cloud = _shares(canvas)
    return not canvas.night and clear + cloud > 0.75 and clear > 0.05 * cloud


def _relight(canvas: Canvas, matte: mattes.Matte) -> int:
    """Gives whether it is now day."""
    if canvas.chance(0.12 if canvas.circle else 0.04):
        skies.to_dusk(canvas, matte)
        return UNKNOWN
    (skies.to_night if canvas.chance(0.75 if canvas.circle else 0.55) else skies.to_day)(
        canvas, matte
    )
    return int(not canvas.night)


def _repaint_sky(canvas: Canvas) -> int | None:
    """Gives whether it is now day, or None if the sky is left as it was."""
    (clear, cloud), daylight = _shares(canvas), None
    if canvas.chance(0.17 if canvas.circle else 0.13):
        _DRAWN_SKIES[canvas.rng.integers(len(_DRAWN_SKIES))](canvas)
        daylight = int(not canvas.night)
    elif canvas.chance(0.15 if canvas.circle else 0.33):
        daylight = _relight(canvas, mattes.drawn(canvas))
    elif _has_outlined_clouds(canvas) and canvas.chance(0.35 if canvas.circle else 0.6):
        daylight = _relight(canvas, mattes.lifted(canvas))
    elif not canvas.night and clear < 0.01 and cloud > 0.4 and canvas.chance(0.25):
        skies.to_night_overcast(canvas)
        daylight = 0
    by_day = canvas.circle and not canvas.night
    if canvas.chance(0.08 if daylight is None else 0.5 if by_day else 0.25):
        lights.add_glare(canvas)
    return daylight


def _obstruct(canvas: Canvas, other: Example) -> None:
    if canvas.chance(0.2):
        lights.add_specks(canvas)
    if canvas.night and canvas.chance(0.12):
        lights.add_trail(canvas)
    if canvas.chance(0.25 if canvas.circle else 0.7):
        return
    # Eaves and branches come into a flat view from any side.
    turns = int(canvas.rng.integers(4)) if not canvas.circle and canvas.chance(0.4) else 0
    _turn(canvas, turns)
    if canvas.chance(0.5):
        obstacles.add_buildings(canvas, street=canvas.chance(0.25))
    if canvas.chance(0.4):
        obstacles.add_trees(canvas)
    if canvas.chance(0.3):
        obstacles.add_masts(canvas)
    obstacles.add_real_ground(canvas, other)
    _turn(canvas, -turns)
    if views.is_fisheye(other) and canvas.chance(0.45):
        obstacles.add_real_surround(canvas, other)
    elif canvas.chance(0.55):
        obstacles.add_housing(canvas, other.pixels)
    if canvas.night and canvas.chance(0.3):
        lights.add_lamps(canvas)


def _turn(canvas: Canvas, quarters: int) -> None:
    canvas.pixels = np.ascontiguousarray(np.rot90(canvas.pixels, quarters))
    canvas.mask = np.ascontiguousarray(np.rot90(canvas.mask, quarters))
