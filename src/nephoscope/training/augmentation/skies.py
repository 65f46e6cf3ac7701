"""Repainting the sky itself, at another hour."""

from dataclasses import replace

import cv2
import numpy as np

from nephoscope.sky.cover import CLEAR, CLOUD, Pixels
from nephoscope.training.augmentation.mattes import Matte
from nephoscope.training.augmentation.nights import (
    night_tint,
    with_aurora,
    with_stars,
    with_town_glow,
)
from nephoscope.training.augmentation.paint import Canvas, Colour, logistic, shaded

#: A fainter veil is labelled clear. People outline more of it against blue than against dark.
FAINTEST_BY_DAY, FAINTEST_BY_NIGHT = 0.25, 0.27


def _gradient(canvas: Canvas, inner: Colour, outer: Colour) -> Pixels:
    """From one colour at a random centre to another far from it."""
    x, y = canvas.side * canvas.rng.normal(0.5, 0.12 if canvas.circle else 0.35, 2)
    reach = canvas.distances(x, y)
    share = (reach / (canvas.side * 0.5 if canvas.circle else reach.max())).clip(0, 1)
    share **= np.float32(canvas.rng.uniform(1, 5 if canvas.circle else 3))
    return np.asarray(cv2.blendLinear(canvas.flat(outer), canvas.flat(inner), share, 1 - share))


def replace_sky(canvas: Canvas, picture: Pixels, mask: Pixels | int) -> None:
    """Within the lens's circle, or everywhere."""
    canvas.pixels, canvas.mask = picture, np.full_like(canvas.mask, mask)
    if circle := canvas.circle:
        outside = canvas.distances(circle.x, circle.y) > circle.radius
        canvas.hide(canvas.flat(np.zeros(3)), outside, canvas.between(0.7, 5))


def _night_sky(canvas: Canvas, grey: float, glow: Colour) -> Pixels:
    """Towards the horizon it takes on the `glow` of the lights that also light the clouds."""
    own = glow ** canvas.rng.uniform(-0.2, 0.8) if canvas.chance(0.7) else night_tint(canvas)
    rim = canvas.between(0.4, 2.2) if canvas.circle else canvas.between(0.5, 2.2)
    sky = _gradient(canvas, grey * own, grey * rim * own * (glow / own) ** canvas.rng.random())
    return with_town_glow(canvas, sky, grey * glow) if canvas.chance(0.3) else sky


def _starry(canvas: Canvas, sky: Pixels, least_depth: float = 0) -> Pixels:
    if canvas.chance(0.1):
        return with_aurora(canvas, with_stars(canvas, sky, canvas.rng.uniform(0.5, 1)))
    return with_stars(canvas, sky, canvas.rng.uniform(least_depth, 1))


def _blue_sky(canvas: Canvas, palest: float) -> Pixels:
    """From deep blue to a red/blue ratio of `palest`, paling or yellowing towards the horizon."""
    rng = canvas.rng
    red = rng.uniform(0.25, palest)
    blue = rng.uniform(70 if red < 0.74 else 150, 245)
    zenith = blue * np.array([red, red + (1 - red) * rng.uniform(0.3, 0.7), 1])
    pale = min(blue * rng.uniform(1, 1.7), 245) * np.array([0.9, 0.97, rng.uniform(0.9, 1.05)])
    paling = rng.uniform(0.05, 1 if canvas.circle else 0.35)
    return _gradient(canvas, zenith, zenith + (pale - zenith) * paling)


def _compose(canvas: Canvas, sky: Pixels, cloud: Pixels, matte: Matte, ground: Pixels) -> None:
    canvas.pixels = sky
    canvas.blend(shaded(cloud, matte.relief ** np.float32(canvas.between(0.3, 1.1))), matte.opacity)
    # Against dark, they also draw round a cloud's wisps and not into them.
    faintest, pen = (FAINTEST_BY_NIGHT, 11) if canvas.night else (FAINTEST_BY_DAY, 5)
    cloudy = cv2.blur(matte.opacity, (pen, pen)) > faintest
    replace_sky(canvas, canvas.pixels, np.where(cloudy, CLOUD, CLEAR).astype(np.uint8))
    if matte.hidden.any():
        canvas.hide(ground, matte.hidden)


def to_night(canvas: Canvas, matte: Matte) -> None:
    """Lit from a town, by the moon, or not at all. A town's sky shows few stars, or none."""
    grey, glow = canvas.between(12, 100), night_tint(canvas)
    sky = _night_sky(canvas, grey, glow)
    lit = np.minimum(grey * canvas.between(1.4, 4), 190) * glow
    cloud = cv2.addWeighted(canvas.flat(lit * 0.75), 1, sky, 0.5, 0)
    if canvas.chance(0.15 if canvas.circle else 0.04):
        # At a dark site, cloud is hardly more than where the stars are missing.
        cloud = cv2.convertScaleAbs(sky, alpha=canvas.between(0.5, 1.4))
        sky = _starry(canvas, sky, 0.65)
    elif matte.opacity[::8, ::8].mean() < 0.05 or canvas.chance(0.7 if canvas.circle else 0.25):
        sky = _starry(canvas, sky)
    # Wind smears cloud over a long exposure.
    smear = [1, int(canvas.between(1, canvas.side / 30)) | 1]
    opacity = cv2.blur(matte.opacity, canvas.rng.permutation(smear).tolist()).clip(0, 1)
    opacity **= np.float32(canvas.rng.uniform(0.8, 1.5))
    ground: Pixels = np.asarray(
        cv2.convertScaleAbs(canvas.pixels, alpha=grey / canvas.between(100, 300))
    )
    canvas.night = True
    _compose(canvas, sky, np.asarray(cloud), replace(matte, opacity=opacity), ground)


def to_day(canvas: Canvas, matte: Matte) -> None:
    """White, grey, warm, or so thin that the blue shows through."""
    rng = canvas.rng
    sky = _blue_sky(canvas, 0.74 if canvas.circle else 0.86)
    behind = np.array(cv2.mean(sky)[:3])
    warmth = np.exp(rng.normal(0.02, 0.06) * np.array([1, 0.2, -1]))
    warmth[0] = max(warmth[0], warmth[2] * (behind[0] / behind[2] + 0.14))
    white = min(behind[2] * canvas.between(0.7 if behind[2] > 150 else 1, 1.7), 235) * warmth
    veil = 1 if canvas.chance(0.6) else rng.uniform(0.45, 1)
    cloud = cv2.addWeighted(canvas.flat(white), veil, sky, 1 - veil, 0)
    canvas.night = False
    _compose(canvas, sky, np.asarray(cloud), matte, canvas.pixels)


def to_dusk(canvas: Canvas, matte: Matte) -> None:
    """Cloud in the earth's shadow is as blue as the sky, and darker. A low sun reddens the rest."""
    rng, sky = canvas.rng, _blue_sky(canvas, 0.6)
    blue, red = cv2.mean(sky)[2] * canvas.between(0.45, 1.1), rng.uniform(0.55, 0.9)
    shadow = blue * np.array([red, (1 + red) / 2 - 0.04, 1])
    sunlit = min(blue * canvas.between(1.1, 2), 240) * np.array([1, 0.8, 0.6]) ** rng.uniform(0, 1)
    caught = logistic(rng.normal(0, 8) * (matte.relief - 1) + canvas.noise(2, 0.6) - rng.random())
    cloud = cv2.blendLinear(canvas.flat(sunlit), canvas.flat(shadow), caught, 1 - caught)
    canvas.night = False
    ground: Pixels = np.asarray(cv2.convertScaleAbs(canvas.pixels, alpha=0.3))
    _compose(canvas, sky, np.asarray(cloud), matte, ground)


def to_night_overcast(canvas: Canvas) -> None:
    """A real overcast by day, lit from below instead."""
    gain = canvas.between(20, 150) / canvas.sky_level() * night_tint(canvas)
    mix = np.outer(gain, np.full(3, 1 / 3))
    smear = canvas.rng.permutation([1, int(canvas.between(1, canvas.side / 50)) | 1]).tolist()
    canvas.pixels = np.asarray(cv2.blur(cv2.transform(canvas.pixels, mix), smear))
    canvas.night = True


def to_clear_night(canvas: Canvas) -> None:
    sky = _night_sky(canvas, canvas.between(10, 150), night_tint(canvas))
    replace_sky(canvas, _starry(canvas, sky), CLEAR)
    canvas.night = True


def to_clear_day(canvas: Canvas) -> None:
    replace_sky(canvas, _blue_sky(canvas, 0.74), CLEAR)
    canvas.night = False


def to_overcast(canvas: Canvas) -> None:
    """With no star in it, an even night sky is taught as cloud: that is the safer mistake."""
    canvas.night = canvas.chance(0.55)
    base = (
        canvas.between(14, 170) * night_tint(canvas)
        if canvas.night
        else canvas.tinted(canvas.rng.uniform(50, 235), canvas.rng.choice([0, 0.025]))
    )
    even = not canvas.night and canvas.chance(0.5)
    sky = _gradient(canvas, base, base * canvas.between(0.95 if even else 0.4, 1.1))
    if canvas.night and canvas.chance(0.3):
        sky = with_town_glow(canvas, sky, base / 2)
    strength = canvas.between(0.008, 0.15) if canvas.night else canvas.between(0.001, 0.1)
    relief = canvas.noise(int(canvas.between(3, 10)), stretch=int(canvas.between(1, 4)))
    replace_sky(canvas, shaded(sky, 1 + strength * relief), CLOUD)
