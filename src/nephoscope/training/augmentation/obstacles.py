"""What stands between a camera and the sky: buildings, trees, masts, the housing."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nephoscope.sky.cover import NO_SKY, Pixels
from nephoscope.training.augmentation.paint import Canvas, Colour, grid, points, shaded
from nephoscope.training.augmentation.plain import Example, placement, warp


class _Face(NamedTuple):
    """In the skyline terms of `_place`."""

    left: float
    right: float
    height: float
    slope: float


def _light(canvas: Canvas) -> float:
    """About how bright the sky is, which bounds what it lights."""
    return canvas.sky_level() * (canvas.between(0.1, 1.3) if canvas.night else 1)


def _place(
    canvas: Canvas, along: NDArray[np.float64], up: NDArray[np.float64]
) -> NDArray[np.int32]:
    """Pixels from skyline terms: `along` in turns or frame widths, `up` in radii or heights."""
    if circle := canvas.circle:
        reach, angle = circle.radius * (1 - up), 2 * np.pi * along
        return points(
            np.stack([circle.x + reach * np.cos(angle), circle.y + reach * np.sin(angle)], -1)
        )
    return points(np.stack([along, 1 - up], -1) * canvas.side)


def _panel(
    canvas: Canvas, left: float, right: float, low: float, high: float, slope: float = 0
) -> NDArray[np.int32]:
    along = np.array([left, left, (left + right) / 2, right, right])
    return _place(canvas, along, np.array([low, high - slope, high, high + slope, low]))


def _wall_colour(canvas: Canvas, grey: float) -> Colour:
    tints = [[1, 1, 1], [1.15, 1, 0.8], [1.3, 0.9, 0.7], [0.9, 0.97, 1.1], [1.07, 1, 0.87]]
    tint = np.array(tints[canvas.rng.integers(len(tints))])
    return np.asarray(canvas.tinted(min(grey, 230), 0.05) * tint).clip(0, 250)


def _draw_wall(canvas: Canvas, picture: Pixels, face: _Face, colour: Colour) -> NDArray[np.int32]:
    """Gives its outline."""
    rng, (left, right, height, slope) = canvas.rng, face
    outline = _panel(canvas, left, right, -0.12, height, slope)
    cv2.fillPoly(picture, [outline], colour.tolist())
    trim = (colour * canvas.between(0.2, 1.6)).tolist()
    if canvas.chance(0.5):
        cv2.polylines(picture, [outline], False, trim, int(canvas.between(1, 4)))
    if canvas.chance(0.6):
        columns, floors = int(rng.integers(1, 8)), int(rng.integers(1, 9))
        across, tall = (right - left) / columns, (height - abs(slope)) / floors
        fill, rise = rng.uniform(0.3, 1), rng.uniform(0.3, 0.8)
        column, floor = np.indices((columns, floors)).reshape(2, -1, 1)
        along = left + across * (column + 0.5 + fill / 2 * np.array([-1, -1, 1, 1]))
        windows = _place(canvas, along, tall * (floor + rise * np.array([0, 1, 1, 0])))
        glass = canvas.pixels[canvas.side // 2, canvas.side // 2] * canvas.between(0.3, 1)
        cv2.fillPoly(picture, list(windows), glass.tolist() if canvas.chance(0.3) else trim)
    return outline


def add_buildings(canvas: Canvas, street: bool = False) -> None:
    """A few, or in a `street` tall ones on every side."""
    rng, light = canvas.rng, _light(canvas)
    picture, shape = canvas.pixels.copy(), np.zeros_like(canvas.mask)
    span = 0.4 if canvas.circle else 1
    for _ in range(int(canvas.between(5, 10) if street else canvas.between(1, 6))):
        left = rng.uniform(-0.1, 1)
        height = rng.uniform(0.25, 0.8) if street else canvas.between(0.08, 0.62)
        # A pale wall in the sun is brighter than the sky, and just the colour of cloud.
        brightness = canvas.between(1, 2.4) if canvas.chance(0.4) else canvas.between(0.15, 1)
        wall = _wall_colour(canvas, light * brightness)
        for _ in range(rng.integers(1, 4)):
            right, slope = left + span * canvas.between(0.05, 0.3), height * rng.normal(0, 0.15)
            for share in (1, *rng.uniform(0.3, 0.9, rng.integers(3))):  # and wings in front
                colour = (wall * canvas.between(0.4, 1.25)).clip(0, 250)
                shifts = (share < 1) * rng.normal(0, (right - left) / 3, 2)
                face = _Face(left + shifts[0], right + shifts[1], height * share, slope * share)
                cv2.fillPoly(shape, [_draw_wall(canvas, picture, face, colour)], 1)
            left, height = right, height * rng.uniform(0.7, 1.1)
        if canvas.chance(0.15):  # a telescope's dome, or a dish
            centre = _place(canvas, np.array(left), np.array(min(height, 0.3) / 2)).tolist()
            extent = (canvas.side * canvas.between(0.05, 0.2) * rng.uniform(0.7, 1.3, 2)).tolist()
            dome = (centre, extent, rng.uniform(0, 180))
            cv2.ellipse(picture, dome, wall.tolist(), -1)
            cv2.ellipse(shape, dome, 1, -1)
    weathered = shaded(picture, 1 + canvas.between(0.01, 0.15) * canvas.noise(6, 0.7))
    canvas.hide(weathered, shape, canvas.between(0.4, 1.2))


def add_trees(canvas: Canvas) -> None:
    """A ragged line of trees or a smooth one of hills, around the rim or along the bottom."""
    rng, side = canvas.rng, canvas.side
    if circle := canvas.circle:
        up = 1 - canvas.distances(circle.x, circle.y) / circle.radius
    elif canvas.chance(0.6):
        up = 1 - grid(side)[1] / side
    else:
        up = 0.62 - canvas.distances(side / 2, side / 2) / side
    leaves = canvas.noise(int(canvas.between(12, 40)), 0.8)
    ragged = canvas.between(0.003, 0.07)
    top = (
        rng.uniform(-0.02, 0.5 if canvas.chance(0.2) else 0.2)
        + canvas.between(0.02, 0.12) * canvas.noise(4, 0.5)
        + ragged * leaves
    )
    tints = [[0.8, 1, 0.55], [1, 1, 0.9], [1.15, 1, 0.7], [0.85, 1, 1.05]]
    colour = (
        canvas.tinted(_light(canvas) * canvas.between(0.06, 0.65), 0.08) * tints[rng.integers(4)]
    )
    foliage = shaded(canvas.flat(colour), 1 + canvas.between(0.08, 0.45) * leaves.T)
    canvas.hide(foliage, (up < top) & ((up > -0.1) | (canvas.circle is None)))


def add_real_ground(canvas: Canvas, photo: Example) -> None:
    """The photo's own trees and roofs, where its mask has some, around the rim or at the foot."""
    if photo.mask is None or photo.mask[0, 0] == NO_SKY:
        return
    ground, rng, side = photo.mask == NO_SKY, canvas.rng, canvas.side
    if (depth := float(ground[:, ::8].mean())) < 0.04:
        return
    columns, rows = grid(side)
    along, up = columns / side, 1 - rows / side
    if circle := canvas.circle:
        turns = np.arctan2(rows - circle.y, columns - circle.x) / np.pi
        along = turns * int(rng.integers(1, 4))
        up = 1 - canvas.distances(circle.x, circle.y) / circle.radius
    height = (up + 0.02) * (depth / canvas.between(0.06, 0.28))
    maps = [(each * len(ground)).astype(np.float32) for each in (along + rng.random(), 1 - height)]
    picture = cv2.remap(photo.pixels, maps[0], maps[1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    shape = cv2.remap(photo.mask, maps[0], maps[1], cv2.INTER_NEAREST, None, cv2.BORDER_REFLECT)
    own = float(photo.pixels[::8, ::8][ground[::8, ::8]].mean()) if ground[::8, ::8].any() else 50
    gain = min(_light(canvas) * canvas.between(0.15, 0.9) / (own + 1), 3)
    inside = (shape == NO_SKY) & (height < 0.7) & (up > -0.1)
    canvas.hide(np.asarray(cv2.convertScaleAbs(picture, alpha=gain)), inside)


def add_real_surround(canvas: Canvas, fisheye: Example) -> None:
    """Another fisheye's horizon, masts and housing, turned and scaled to this one's circle."""
    if not (circle := canvas.circle) or fisheye.mask is None:
        return
    rows, columns = np.nonzero(fisheye.mask[::8, ::8] != NO_SKY)
    if len(rows) < 100:
        return
    share = 16 / len(fisheye.mask)  # from those steps to a frame that runs from -1 to 1
    middle = np.array([columns.mean(), rows.mean()]) * share - 1
    zoom = 2 * circle.radius / canvas.side / (np.sqrt(len(rows) / np.pi) * share)
    zoom *= canvas.rng.uniform(0.8, 0.97)
    place = placement(canvas.rng.uniform(0, 360), (zoom, zoom), np.zeros(2))
    place[:, 2] = 2 * np.array(circle[:2]) / canvas.side - 1 - place[:, :2] @ middle
    moved = warp(fisheye, place, canvas.side, NO_SKY)
    own = float(fisheye.pixels[::8, ::8][rows, columns].mean())
    picture = cv2.convertScaleAbs(
        moved.pixels, alpha=_light(canvas) / own * canvas.between(0.6, 1.5)
    )
    suns = (canvas.outwards() < 0.75) & (moved.pixels[..., 2] > 240)
    canvas.hide(np.asarray(picture), (moved.mask == NO_SKY) & ~suns)


def add_masts(canvas: Canvas) -> None:
    """Poles, aerials, railings, and the arms and bands that shade some imagers."""
    rng = canvas.rng
    picture, shape = canvas.pixels.copy(), np.zeros_like(canvas.mask)
    colour = _wall_colour(canvas, _light(canvas) * canvas.between(0.07, 1.9)).tolist()
    for _ in range(rng.integers(1, 5)):
        along, height = rng.random(), canvas.between(0.1, 1 if canvas.circle else 0.7)
        width = int(canvas.side * canvas.between(0.005, 0.02))
        if canvas.circle and canvas.chance(0.1):
            height, width = rng.uniform(0.6, 1.1), int(canvas.side * canvas.between(0.03, 0.11))
        bars = [([along, along + rng.normal(0, 0.01)], [-0.05, height], width)]
        for level in rng.uniform(0.2, 1, rng.integers(0, 5)) * height:
            arm = canvas.between(0.008, 0.04)
            bars.append(([along - arm, along + arm], [level, level + rng.normal(0, 0.02)], 2))
        for alongs, ups, thickness in bars:
            line = [_place(canvas, np.array(alongs), np.array(ups))]
            cv2.polylines(picture, line, False, colour, thickness + 1)
            cv2.polylines(shape, line, False, 1, max(thickness, 1))
    canvas.hide(picture, shape)


def add_housing(canvas: Canvas, photo: Pixels) -> None:
    """Around the circle: a barrel with rings and reflections, a pale casing, or the ground."""
    if not (circle := canvas.circle):
        return
    rng, light = canvas.rng, _light(canvas)
    reach = canvas.distances(circle.x, circle.y) / (circle.radius * rng.uniform(0.85, 1))
    pale = canvas.chance(0.2) and not canvas.night
    picture = canvas.flat(
        canvas.tinted(
            light * (canvas.between(0.5, 1.8) if pale else canvas.between(0.02, 0.3)), 0.1
        )
    )
    if canvas.chance(0.15):
        picture = np.asarray(cv2.resize(photo[-len(photo) // 12 :] // 2, (canvas.side,) * 2))
    centre = points([circle.x, circle.y]).tolist()
    for ring in range(rng.integers(0, 5)):
        radius = int(circle.radius * (rng.uniform(0.9, 1.3) if ring else 0.95))
        colour = canvas.tinted(light * canvas.between(0.08, 0.8), 0.3).tolist()
        start, sweep = rng.uniform(0, 360), rng.choice([360, rng.uniform(20, 200)])
        cv2.ellipse(
            picture,
            centre,
            (radius, radius),
            0,
            start,
            start + sweep,
            colour,
            int(canvas.between(2, 22)),
        )
    soft = int(canvas.between(1, 9))
    picture = shaded(np.asarray(cv2.blur(picture, (soft, soft))), 1 + 0.15 * canvas.noise(4, 0.7))
    canvas.hide(picture, reach > 1, canvas.between(0.7, 3))
