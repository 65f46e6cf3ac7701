"""Skies that the other made-up cameras show too seldom, and that fool a network when it matters."""

import cv2
import numpy as np

from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, Pixels
from nephoscope.training.augmentation import mattes, nights, skies
from nephoscope.training.augmentation.paint import Canvas, grid, logistic, points, shaded
from nephoscope.training.augmentation.plain import LUMA, UNKNOWN


def to_lumpy_overcast(canvas: Canvas) -> None:
    """Light and dark, with no gap: the dark parts are thick cloud, not sky."""
    matte, rng = mattes.drawn(canvas), canvas.rng
    depth = np.tanh(
        canvas.noise(int(canvas.between(4, 16)), rng.uniform(0.45, 0.65)) + rng.random()
    )
    relief = 1 - canvas.between(0.04, 0.22) * (depth + matte.opacity)
    cloud = shaded(canvas.flat(canvas.tinted(rng.uniform(120, 270), 0.02)), relief)
    skies.replace_sky(canvas, cloud, CLOUD)
    canvas.night = False


def to_even_overcast(canvas: Canvas) -> None:
    """Grey and all but featureless, like a card's paper or a capped lens once it is brightened."""
    grey = canvas.tinted(canvas.between(35, 240), canvas.rng.choice([0, 0.01, 0.02]))
    relief = canvas.noise(int(canvas.between(2, 6)), canvas.rng.uniform(0.1, 0.6))
    if canvas.chance(0.3):  # thinner in places
        relief = 3 * np.maximum(relief - 0.8, 0)
    cloud = shaded(canvas.flat(grey), 1 + canvas.between(0.004, 0.06) * relief)
    skies.replace_sky(canvas, cloud, CLOUD)
    canvas.night = False


def to_solid_clouds(canvas: Canvas) -> None:
    """Smooth, with a sharp edge and a dark base, as a thing on the lens might be."""
    rng, side = canvas.rng, canvas.side
    columns, rows = (each - np.float32(side / 2) for each in grid(side))
    angle = np.minimum(canvas.outwards(), 1) * np.float32(rng.uniform(0.8, 1.5)) + 1e-3
    spread = 0.3 * np.tan(angle) / angle if canvas.circle else np.ones_like(angle)
    layer = canvas.noise(int(canvas.between(2, 16)), rng.uniform(0.3, 0.6))
    maps = (columns * spread + side / 2), (rows * spread + side / 2)
    thickness = np.asarray(cv2.remap(layer, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))
    thickness = thickness + rng.normal(-0.1, 0.45)
    if canvas.chance(0.2):  # one round cloud
        x, y = side * rng.uniform(0.2, 0.8, 2)
        thickness = (side * canvas.between(0.1, 0.35) - canvas.distances(x, y)) / np.float32(5)
    opacity = (0.4 + canvas.between(1.5, 12) * thickness).clip(0, 1).astype(np.float32)
    relief = 1 - rng.uniform(0, 0.5) * np.tanh(0.6 * thickness.clip(0))
    relief += canvas.between(0.003, 0.08) * canvas.noise(6)
    matte = mattes.Matte(opacity, relief.astype(np.float32), np.zeros(opacity.shape, np.bool_))
    if canvas.chance(0.35):
        skies.to_night(canvas, matte)
        return
    skies.to_clear_day(canvas)
    cloud = shaded(canvas.flat(canvas.tinted(rng.uniform(170, 250), 0.02)), matte.relief)
    sky = canvas.mask == CLEAR
    canvas.blend(cloud, opacity * sky)
    canvas.mask[sky & (opacity > skies.FAINTEST_BY_DAY)] = CLOUD


def to_raw_colour(canvas: Canvas) -> None:
    """With no white balance and too much black taken off, grey is cyan and red is gone."""
    rng, level = canvas.rng, canvas.sky_level() + 1
    gains = (
        rng.uniform(70, 210) / level * np.array([rng.uniform(0.2, 0.8), 1, rng.uniform(0.6, 1.15)])
    )
    taken = level * gains * [rng.uniform(0.2, 1.6), 0, 0]
    outwards = np.minimum(canvas.outwards(), 1) ** 2
    shading = cv2.merge([1 + outwards * np.float32(rng.normal(0, 0.25)) * k for k in (0, 1, 0.4)])
    picture = cv2.multiply(canvas.pixels, shading, dtype=cv2.CV_8U)
    canvas.pixels = np.asarray(cv2.transform(picture, np.column_stack([np.diag(gains), -taken])))


def _to_blue_hour(canvas: Canvas) -> None:
    """The picture's own clouds: blue where they are dark, and warm where they are bright."""
    rng, cloud = canvas.rng, canvas.mask == CLOUD
    grey = np.asarray(cv2.transform(canvas.pixels, LUMA[None]), np.float32)
    own = grey[::4, ::4][cloud[::4, ::4]]
    above = (grey - own.mean()) / (own.std() + 2)
    sunlit = logistic(rng.uniform(1, 3) * above + 0.5 * canvas.noise(2) - rng.uniform(0, 3))
    blue, warm = np.array([[0.6, 0.8, 1.1], [1.15, 0.95, 0.75]]) ** rng.uniform(0.5, 1.3, (2, 1))
    level = rng.uniform(70, 150)
    tint = cv2.blendLinear(canvas.flat(level * warm), canvas.flat(level * blue), sunlit, 1 - sunlit)
    cloudy = cv2.blur(((canvas.mask != CLEAR) & (canvas.mask != NO_SKY)).astype(np.float32), (5, 5))
    canvas.blend(shaded(np.asarray(tint), grey / (own.mean() + 1)), np.asarray(cloudy))


def _to_aurora(canvas: Canvas, cloud: float) -> None:
    if canvas.night and cloud < 0.05 and canvas.chance(0.6):  # over the frame's own stars
        dimmed: Pixels = np.asarray(cv2.convertScaleAbs(canvas.pixels, alpha=0.6))
        canvas.blend(nights.with_aurora(canvas, dimmed), (canvas.mask != NO_SKY).astype(np.float32))
        return
    sky: Pixels = canvas.flat(canvas.between(15, 90) * nights.night_tint(canvas))
    sky = nights.with_aurora(canvas, nights.with_stars(canvas, sky, canvas.rng.uniform(0.2, 1)))
    skies.replace_sky(canvas, sky, CLEAR)
    canvas.night = True


def add_eaves(canvas: Canvas) -> None:
    """A roof or a balcony overhead: as smooth and as bright as cloud, but with straight edges."""
    rng, side = canvas.rng, canvas.side
    angle = rng.uniform(0, 2 * np.pi)
    picture, shape = canvas.pixels.copy(), np.zeros_like(canvas.mask)
    colour = canvas.tinted(canvas.sky_level() * canvas.between(0.5, 3), 0.06)
    for away in np.sort(rng.uniform(0, 0.4, rng.integers(1, 5))):
        turn, length = angle + rng.normal(0, 0.3), rng.uniform(0.4, 2)
        centre = side * (0.5 + (away + 0.5) * np.array([np.cos(turn), np.sin(turn)]))
        slab = [points(cv2.boxPoints((centre.tolist(), (side, side * length), np.degrees(turn))))]
        cv2.fillPoly(picture, slab, (colour * canvas.between(0.6, 1.2)).tolist())
        if canvas.chance(0.5):
            cv2.polylines(picture, slab, True, (colour / 3).tolist(), int(canvas.between(1, 7)))
        cv2.fillPoly(shape, slab, 1)
    if canvas.circle:
        shape *= canvas.outwards() < 1
    canvas.hide(shaded(picture, 1 + canvas.between(0.02, 0.2) * canvas.noise(2, 0.3)), shape)


def repaint(canvas: Canvas, cloud: float, outlined: bool) -> int:
    """Gives whether it is now day. `cloud` is the share of the sky that is known to be cloud."""
    if not canvas.circle:
        skies.to_night(canvas, mattes.lifted(canvas) if outlined else mattes.drawn(canvas))
        return 0
    if canvas.night or cloud < 0.5:
        if canvas.chance(0.5):
            _to_aurora(canvas, cloud)
            return 0
        to_lumpy_overcast(canvas)
        return 1
    _to_blue_hour(canvas)
    return UNKNOWN
