"""The night sky behind the clouds: its glow, the stars, the Milky Way and aurora."""

import cv2
import numpy as np

from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.celestial import celestial_vectors
from nephoscope.pictures.noise import Field
from nephoscope.sky.cover import Pixels
from nephoscope.training.augmentation.paint import Canvas, Colour, grid, logistic, with_light

# Sodium lamps, LEDs, the moon, an unbalanced green channel, no infrared filter, a daylight balance.
_TINTS = np.array(
    [
        [1.25, 0.95, 0.65],
        [1.1, 1, 0.85],
        [0.9, 0.97, 1.15],
        [0.8, 1.1, 0.8],
        [1.15, 0.9, 1.05],
        [0.6, 0.9, 1.4],
    ]
)
_TINT_SHARES = (0.3, 0.25, 0.13, 0.11, 0.1, 0.11)
_GALACTIC_POLE = celestial_vectors(192.86, 27.13)
# Oxygen's green, the same with nitrogen's violet, oxygen's red, and all of them with infrared.
_AURORAS = np.array([[0.3, 1, 0.35], [0.55, 1, 0.6], [0.9, 0.3, 0.6], [1, 0.9, 0.72]])
_AURORA_SHARES = (0.35, 0.2, 0.1, 0.35)


def night_tint(canvas: Canvas) -> Colour:
    tint = canvas.rng.choice(_TINTS, p=_TINT_SHARES) ** canvas.rng.uniform(0.2, 1.4)
    return np.asarray(tint * canvas.tinted(1, 0.03))


def with_town_glow(canvas: Canvas, sky: Pixels, colour: Colour) -> Pixels:
    """A dome of light that rises from one side."""
    x, y, radius = canvas.circle or (canvas.side / 2, canvas.side / 2, canvas.side * 0.6)
    angle, away = canvas.rng.uniform(0, 2 * np.pi), radius * canvas.between(1, 2.5)
    reach = canvas.distances(x + away * np.cos(angle), y + away * np.sin(angle))
    inwards = np.maximum(reach - np.float32(away - radius), 0)
    glow = np.exp(inwards / np.float32(-radius * canvas.between(0.12, 0.9)))
    return with_light(sky, glow, colour * canvas.between(0.3, 3))


def with_stars(canvas: Canvas, sky: Pixels, depth: float) -> Pixels:
    """The catalogue's, for a lens that points anywhere. `depth` runs from 0, a town, to 1."""
    rng, side = canvas.rng, canvas.side
    x, y, radius = canvas.circle or (side / 2, side / 2, side * canvas.between(0.7, 1.8))
    focal_length = radius / (np.pi / 2)
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    rays = catalogue().vectors @ turn
    up = rays[:, 2] > 0.05
    rays, magnitudes = rays[up], catalogue().magnitudes[up]
    reach = focal_length * np.arccos(rays[:, 2]) / np.hypot(rays[:, 0], rays[:, 1])
    places = rays[:, :2] * reach[:, None] + (x, y)
    magnitudes = magnitudes + 0.2 / rays[:, 2]  # the air dims low stars
    fainter = int(4000 * depth**2)  # than the catalogue goes
    places = np.concatenate([places, side * rng.random((fainter, 2))])
    magnitudes = np.concatenate([magnitudes, rng.uniform(5.5, 7, fainter)])
    inside = ((places >= 0) & (places < side)).all(1)
    columns, rows = places[inside].astype(int).T
    level = float(sky[side // 2, side // 2].mean())
    brightest = 55 * (level + 5) ** 0.5 * 8**depth * (2 * radius / side) ** 0.7
    lights = np.zeros((side, side), np.float32)
    lights[rows, columns] = brightest * 10 ** (-0.33 * magnitudes[inside])
    lights = np.asarray(cv2.GaussianBlur(lights, (5, 5), rng.uniform(0.4, 0.85)), np.float32)
    if depth > 0.5 and canvas.chance(0.7):
        band = _milky_way(canvas, (x, y), focal_length, _GALACTIC_POLE @ turn)
        lights += band * np.float32(level * canvas.between(0.08, 0.6))
    return with_light(sky, lights, canvas.tinted(1, 0.05))


def _milky_way(
    canvas: Canvas, centre: tuple[float, float], focal_length: float, pole: Colour
) -> Field:
    across, down = (
        (each[::4, ::4] - middle) / focal_length
        for each, middle in zip(grid(canvas.side), centre, strict=True)
    )
    angle = np.hypot(across, down) + 1e-6
    off = (across * pole[0] + down * pole[1]) * np.sin(angle) / angle + np.cos(angle) * pole[2]
    band = cv2.resize(np.exp(-((off / 0.15) ** 2)).astype(np.float32), canvas.mask.shape)
    return np.asarray(band * np.maximum(1 + 0.5 * canvas.noise(8, 0.8), 0), np.float32)


def with_aurora(canvas: Canvas, sky: Pixels) -> Pixels:
    """Curtains with one sharp edge, and rays that meet overhead. The stars shine through."""
    rng, side = canvas.rng, canvas.side
    columns, rows = (each[::2, ::2] / side - 0.5 for each in grid(side))
    angle = rng.uniform(0, 2 * np.pi)
    along = columns * np.cos(angle) + rows * np.sin(angle)
    across = (rows * np.cos(angle) - columns * np.sin(angle)) * (1 + rng.uniform(0, 3) * along**2)
    across += canvas.between(0.005, 0.06) * canvas.noise(3, 0.35)[::2, ::2]
    glow = np.zeros(across.shape, np.float32)
    for place in rng.normal(rng.uniform(-0.3, 0.2), 0.12, rng.integers(1, 7)):
        beyond = (across - place).astype(np.float32)
        edge = logistic(beyond / np.float32(canvas.between(0.005, 0.04)))
        glow += rng.uniform(0.3, 1) * edge * np.exp(-np.abs(beyond) / canvas.between(0.03, 0.35))
    bearing = np.arctan2(rows - rng.normal(0, 0.15), columns - rng.normal(0, 0.15))
    rays = np.interp(bearing, np.linspace(-np.pi, np.pi, 150), rng.normal(size=150))
    glow *= np.maximum(1 + canvas.between(0.005, 0.25) * rays, 0)
    colour = rng.choice(_AURORAS, p=_AURORA_SHARES) * canvas.tinted(canvas.between(50, 330), 0.08)
    return with_light(sky, np.asarray(cv2.resize(glow, (side, side)), np.float32), colour)
