"""What lies on a lens and hides the sky: drops, dew, frost, snow, or a thing."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from nephoscope.pictures.noise import Field
from nephoscope.sky.cover import NO_SKY, UNLABELLED, Pixels
from nephoscope.training.augmentation.paint import Canvas, grid, logistic, points, shaded


def _patch(canvas: Canvas, least: float) -> Field:
    """Positive over `least` or more of the view, in one piece or a few. About 1 to a deviation."""
    field = canvas.noise(2, 0.4)
    in_view = field[::8, ::8][canvas.outwards()[::8, ::8] < 1]
    share = min(canvas.rng.uniform(least, 1.25), 1)
    return np.asarray(field - np.quantile(in_view, 1 - share) + (share == 1), np.float32)


def _grain(canvas: Canvas, size: float) -> Field:
    """Bumps about `size` pixels across."""
    cells = int(canvas.side / size)
    bumps = canvas.rng.standard_normal((cells, cells), np.float32)
    return np.asarray(
        cv2.resize(bumps, canvas.mask.shape, interpolation=cv2.INTER_CUBIC), np.float32
    )


def _refracted(picture: Pixels, across: ArrayLike, down: ArrayLike) -> Pixels:
    columns, rows = grid(len(picture))
    maps = columns + np.asarray(across, np.float32), rows + np.asarray(down, np.float32)
    return np.asarray(cv2.remap(picture, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))


def _glints(canvas: Canvas, facing: Field) -> Field:
    """Near the sun, the moon or a lamp, each drop shows it again."""
    if canvas.chance(0.45):
        return np.zeros_like(facing)
    x, y = canvas.side * canvas.rng.uniform(0.15, 0.85, 2)
    near = np.exp(-canvas.distances(x, y) / np.float32(canvas.side * canvas.between(0.03, 0.2)))
    return np.asarray(facing * near * canvas.between(1, 6), np.float32)


def _drops(canvas: Canvas) -> None:
    """Each is a small lens with a dark edge, that shows the sky upside down."""
    rng, side = canvas.rng, canvas.side
    radius, wet = side * canvas.between(0.005, 0.04), _patch(canvas, 0.35) > 0
    count = min(int(canvas.between(0.15, 0.7) * side**2 / (np.pi * radius**2)), 1500)
    places, radii = rng.integers(side, size=(count, 2)), radius * rng.lognormal(0, 0.35, count) + 1
    drops = np.zeros((side, side, 3), np.float32)
    for (x, y), size in zip(places.tolist(), radii.tolist(), strict=True):
        if wet[y, x]:
            cv2.circle(drops, (x, y), int(size), (x, y, 1 / size), -1)
    x, y, curve = cv2.split(drops)
    across, down = (grid(side)[0] - x) * curve, (grid(side)[1] - y) * curve
    bend, angle = -side * canvas.between(0.015, 0.2), rng.uniform(0, 2 * np.pi)
    facing = across * np.float32(np.cos(angle)) + down * np.float32(np.sin(angle))
    edge = (across**2 + down**2) ** 2
    gain = 1 + canvas.between(0.12, 0.5) * facing - canvas.between(0.12, 0.5) * edge
    gain += _glints(canvas, np.maximum(facing, 0) ** 2)
    seen = shaded(_refracted(canvas.pixels, bend * across, bend * down), gain)
    soft = 0.4 + radius * canvas.between(0.03, 0.35)
    opacity = cv2.GaussianBlur((curve > 0).astype(np.float32), (0, 0), soft)
    opacity *= canvas.outwards() < 1.03
    canvas.blend(np.asarray(cv2.GaussianBlur(seen, (0, 0), soft)), np.asarray(opacity))
    canvas.mask[(opacity > 0.5) & (canvas.mask != NO_SKY)] = UNLABELLED


def _dew(canvas: Canvas) -> None:
    """Drops too many to count, like hammered glass."""
    size = canvas.between(2, 7)
    across, down = _grain(canvas, size), _grain(canvas, size)
    bend = np.float32(canvas.between(1.5, 8))
    misted: Pixels = np.asarray(cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.between(1.5, 4)))
    gain = 1 + canvas.between(0.015, 0.09) * across + _glints(canvas, np.maximum(down - 0.8, 0))
    opacity = logistic(5 * _patch(canvas, 0.45))
    canvas.blend(shaded(_refracted(misted, bend * across, bend * down), gain), opacity)
    canvas.mask[(opacity > 0.5) & (canvas.mask != NO_SKY)] = UNLABELLED


def _ice(canvas: Canvas) -> None:
    """Frost's crystals or a coat of snow, lit by the sky behind them."""
    rng, side = canvas.rng, canvas.side
    crystals = _grain(canvas, canvas.between(1.5, 4))
    if canvas.chance(0.4):  # needles
        starts = side * rng.random((int(canvas.between(200, 1500)), 1, 2))
        tips = starts + rng.normal(0, side * canvas.between(0.006, 0.03), starts.shape)
        cv2.polylines(crystals, list(points(np.concatenate([starts, tips], 1))), False, 2.5)
    opacity = logistic(
        canvas.between(2, 10) * _patch(canvas, 0.35) + crystals * rng.uniform(0.5, 2)
    )
    rim = 1.05 - canvas.outwards() + 0.015 * canvas.noise(10)
    opacity *= logistic(np.float32(canvas.between(15, 80)) * rim) * np.float32(rng.uniform(0.7, 1))
    glow = cv2.resize(cv2.resize(canvas.pixels, (4, 4), interpolation=cv2.INTER_AREA), (side, side))
    white = canvas.flat(
        canvas.tinted(min(canvas.sky_level() * canvas.between(0.5, 1.8), 220), 0.06)
    )
    share = rng.uniform(0.3, 1)
    coat: Pixels = np.asarray(cv2.addWeighted(white, share, glow, 1 - share, 0))
    relief = canvas.between(0.03, 0.16) * crystals + canvas.between(0.02, 0.15) * canvas.noise(
        6, 0.9
    )
    canvas.blend(shaded(coat, 1 + relief + _glints(canvas, np.maximum(crystals - 1, 0))), opacity)
    canvas.mask[cv2.blur(opacity, (5, 5)) > 0.3] = UNLABELLED


def add_thing(canvas: Canvas) -> None:
    """A hand with a cloth, a bird or a leaf: it comes in from the edge, too near to be sharp."""
    rng, side = canvas.rng, canvas.side
    angle = rng.uniform(0, 2 * np.pi)
    way = np.array([np.cos(angle), np.sin(angle)])
    middle, size = side * (0.5 + way * rng.uniform(0, 0.22)), side * canvas.between(0.11, 0.27)
    level = canvas.sky_level()
    skin = canvas.tinted(min(level * canvas.between(0.2, 2), 235), 0.05) * [1.15, 0.92, 0.72]
    colours = skin, canvas.tinted(min(level * canvas.between(0.05, 0.6), 255), 0.2)
    colour = colours[int(canvas.night or canvas.chance(0.4))]
    picture, shape = canvas.flat(colour), np.zeros_like(canvas.mask)
    limbs = [(middle + way * side, size * rng.uniform(0.8, 1.5))] if canvas.chance(0.8) else []
    for turn in angle + np.pi + np.linspace(-1, 1, rng.integers(6)) * rng.uniform(0.3, 1):
        tip = middle + size * rng.uniform(1.3, 2) * np.array([np.cos(turn), np.sin(turn)])
        limbs.append((tip, size * rng.uniform(0.15, 0.45)))
    for tip, width in limbs:
        cv2.line(shape, points(middle).tolist(), points(tip).tolist(), 1, int(width) + 1)
    body = (middle.tolist(), (2 * size * rng.uniform(0.8, 1.3, 2)).tolist(), rng.uniform(0, 180))
    cv2.ellipse(shape, body, 1, -1)
    if not canvas.night and canvas.chance(0.4):
        cloth = points(middle - way * size * 0.7 + rng.normal(0, size * 0.65, (9, 2)))
        white = canvas.tinted(rng.uniform(190, 280), 0.04).tolist()
        cv2.fillConvexPoly(picture, cv2.convexHull(cloth), white)
        cv2.fillConvexPoly(shape, cv2.convexHull(cloth), 1)
    folds = canvas.noise(int(canvas.between(3, 9)), 0.45, int(canvas.between(1, 5)))
    picture = shaded(picture, 1 + canvas.between(0.03, 0.25) * folds)
    moved = rng.permutation([int(canvas.between(2, 8)), int(canvas.between(2, side / 10))]).tolist()
    canvas.blend(
        np.asarray(cv2.blur(picture, moved)), np.asarray(cv2.blur(shape.astype(np.float32), moved))
    )
    canvas.mask[shape > 0] = NO_SKY


def add_water(canvas: Canvas) -> None:
    (_drops, _drops, _dew, _ice)[canvas.rng.integers(4)](canvas)
