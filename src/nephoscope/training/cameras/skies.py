"""Repainting the sky itself: another hour, other lights."""

import cv2
import numpy as np

from nephoscope.pictures.noise import Field
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, Pixels
from nephoscope.training.cameras.paint import Canvas, Colour, points, shaded

# Sodium lamps, LEDs, the moon, an unbalanced green channel, a sensor with no infrared filter.
_NIGHT_TINTS = np.array(
    [[1.25, 0.95, 0.65], [1.05, 1, 0.92], [0.9, 0.97, 1.15], [0.85, 1.1, 0.75], [1.15, 0.9, 1.05]]
)


def _night_colour(canvas: Canvas, grey: float) -> Colour:
    tint = canvas.rng.choice(_NIGHT_TINTS) ** canvas.rng.uniform(0.2, 1.4)
    return np.asarray(canvas.tinted(grey, 0.04) * tint).clip(0, 255)


def _gradient(canvas: Canvas, inner: Colour, outer: Colour) -> Pixels:
    """From one colour at a random centre to another far from it."""
    x, y = canvas.side * canvas.rng.normal(0.5, 0.12 if canvas.circle else 0.5, 2)
    reach = canvas.distances(x, y)
    share = (reach / (canvas.side * 0.5 if canvas.circle else reach.max())).clip(0, 1)
    share **= np.float32(canvas.rng.uniform(1, 5))
    return np.asarray(cv2.blendLinear(canvas.flat(outer), canvas.flat(inner), share, 1 - share))


def _replace_sky(canvas: Canvas, picture: Pixels, mask: Pixels | int) -> None:
    """Within the lens's circle, or everywhere."""
    canvas.pixels, canvas.mask = picture, np.full_like(canvas.mask, mask)
    if circle := canvas.circle:
        outside = canvas.distances(circle.x, circle.y) > circle.radius
        canvas.hide(canvas.flat(np.zeros(3)), outside, canvas.between(0.7, 3))


def _starry(canvas: Canvas, grey: float, stars: int) -> Pixels:
    rng, side = canvas.rng, canvas.side
    base = _night_colour(canvas, grey)
    sky = _gradient(canvas, base, base * canvas.tinted(canvas.between(0.55, 2), 0.05))
    lights = np.zeros((side, side), np.float32)
    rows, columns = rng.integers(side, size=(2, stars))
    lights[rows, columns] = canvas.between(60, 260) * (rng.pareto(1.8, stars) + 0.4)
    lights = np.asarray(cv2.GaussianBlur(lights, (0, 0), rng.uniform(0.55, 1)), np.float32)
    return np.asarray(cv2.add(sky, cv2.cvtColor(cv2.convertScaleAbs(lights), cv2.COLOR_GRAY2RGB)))


def _cloud_layer(canvas: Canvas) -> tuple[Field, Field, Field]:
    """Where the picture's cloud is, how thick, and its light and shade about 1."""
    red, _, blue = cv2.split(canvas.pixels.astype(np.float32))
    known = canvas.mask == CLOUD
    some = known[::4, ::4] if known[::4, ::4].any() else slice(None)
    # The photo's own whiteness gives the cloud's thickness; the mask bounds it.
    whiteness = (red + 1) / (blue + 1)
    thin, thick = np.percentile(whiteness[::4, ::4][some], [5, 80])
    depth = 0.35 + 0.65 * ((whiteness - float(thin)) / float(thick - thin + 0.02)).clip(0, 1)
    presence = cv2.GaussianBlur(
        known.astype(np.float32), (0, 0), canvas.between(1, 4 if canvas.circle else 9)
    )
    relief = (red / (float(red[::4, ::4][some].mean()) + 1)).clip(0.3, 1.6)
    return np.asarray(presence, np.float32), np.asarray(depth, np.float32), relief.astype("f4")


def _sky_labels(canvas: Canvas) -> Pixels:
    """Whatever was not cloud has been painted over with clear sky."""
    return np.where(canvas.mask == CLOUD, CLOUD, CLEAR).astype(np.uint8)


def to_night(canvas: Canvas) -> None:
    """The same clouds, lit from a town or by the moon."""
    presence, depth, relief = _cloud_layer(canvas)
    grey = canvas.between(14, 100)
    cloud = canvas.flat(_night_colour(canvas, min(grey * canvas.between(1.5, 4), 210)))
    lit = shaded(cloud, relief ** np.float32(canvas.rng.uniform(0.3, 1.1)))
    starless = canvas.chance(0.5 if canvas.circle else 0.75) and presence.mean() > 0.03
    canvas.pixels = _starry(canvas, grey, 0 if starless else int(canvas.between(30, 2500)))
    canvas.blend(np.asarray(cv2.medianBlur(canvas.pixels, 5)), presence)
    canvas.blend(lit, presence * depth)
    _replace_sky(canvas, canvas.pixels, _sky_labels(canvas))
    canvas.night = True


def to_other_day(canvas: Canvas) -> None:
    """Some of the same clouds, before a drawn sky."""
    thinned = canvas.noise(3) < canvas.rng.normal(-0.3, 0.8)
    canvas.mask = np.where(thinned & (canvas.mask != NO_SKY), np.uint8(CLEAR), canvas.mask)
    presence, depth, relief = _cloud_layer(canvas)
    canvas.pixels = _blue_sky(canvas)
    white = min(float(canvas.pixels[::8, ::8, 2].mean()) * canvas.between(0.85, 1.6), 245)
    lit = shaded(canvas.flat(canvas.tinted(white, 0.03)), relief ** np.float32(0.6))
    canvas.blend(lit, presence * np.sqrt(depth))
    _replace_sky(canvas, canvas.pixels, _sky_labels(canvas))


def to_clear_night(canvas: Canvas) -> None:
    _replace_sky(
        canvas, _starry(canvas, canvas.between(8, 95), int(canvas.between(80, 3000))), CLEAR
    )
    canvas.night = True


def _blue_sky(canvas: Canvas) -> Pixels:
    """From deep to slate blue overhead, paling or yellowing towards the horizon."""
    rng = canvas.rng
    red = rng.uniform(0.25, 0.74)
    zenith = rng.uniform(70, 235) * np.array([red, red + (1 - red) * rng.uniform(0.3, 0.7), 1])
    pale = min(zenith[2] * rng.uniform(1, 1.7), 245) * np.array([0.9, 0.97, rng.uniform(0.9, 1.05)])
    paling = rng.uniform(0.05, 1 if canvas.circle else 0.6)
    return _gradient(canvas, zenith, zenith + (pale - zenith) * paling)


def to_clear_day(canvas: Canvas) -> None:
    _replace_sky(canvas, _blue_sky(canvas), CLEAR)
    canvas.night = False


def to_overcast(canvas: Canvas) -> None:
    canvas.night = canvas.chance(0.45)
    base = (
        _night_colour(canvas, canvas.between(30, 170))
        if canvas.night
        else canvas.tinted(canvas.rng.uniform(80, 235), 0.025)
    )
    sky = _gradient(canvas, base, base * canvas.between(0.55, 1.2))
    strength = canvas.between(0.04, 0.2) if canvas.night else canvas.between(0.004, 0.1)
    relief = canvas.noise(int(canvas.between(3, 10)), stretch=int(canvas.between(1, 4)))
    _replace_sky(canvas, shaded(sky, 1 + strength * relief), CLOUD)


def add_glare(canvas: Canvas) -> None:
    """The sun or the moon, with its halo and spikes. Only its disc hides the sky."""
    rng, side = canvas.rng, canvas.side
    x, y = side * rng.uniform(0.08, 0.92, 2)
    if canvas.mask[int(y), int(x)] == NO_SKY:
        return
    disc = side * canvas.between(0.005, 0.025)
    reach = canvas.distances(x, y)
    glow = np.float32(rng.uniform(0.3, 0.9)) / (1 + (reach / (disc * canvas.between(1.5, 14))) ** 2)
    spikes = np.zeros_like(glow)
    for angle in rng.uniform(0, 2 * np.pi, rng.choice([0, 6, 18])):
        tip = np.array([x, y]) + disc * canvas.between(3, 30) * np.array(
            [np.cos(angle), np.sin(angle)]
        )
        cv2.line(spikes, points([x, y]).tolist(), points(tip).tolist(), rng.uniform(0.1, 0.5), 2)
    glow += cv2.blur(spikes, (5, 5)) * np.sqrt(glow) + (disc / (reach + 1)) ** 4
    canvas.blend(canvas.flat(canvas.tinted(255, 0.04)), glow.clip(0, 1))
    canvas.mask[reach < disc * 1.2] = NO_SKY


def add_specks(canvas: Canvas) -> None:
    """Lens flares, drops, dust and meteors: marks that change nothing about the sky behind."""
    rng, side = canvas.rng, canvas.side
    marked = canvas.pixels.copy()
    for _ in range(int(canvas.between(1, 25))):
        centre = points(side * rng.uniform(0.1, 0.9, 2))
        behind = canvas.pixels[centre[1], centre[0]] * canvas.tinted(canvas.between(0.6, 1.6), 0.15)
        radius = int(side * canvas.between(0.003, 0.016))
        cv2.circle(marked, centre.tolist(), radius, behind.tolist(), int(rng.choice([-1, -1, 1])))
    if canvas.night and canvas.chance(0.5):
        ends = points(side * rng.uniform(0, 1, (2, 2))).tolist()
        cv2.line(
            marked,
            ends[0],
            ends[1],
            canvas.tinted(220, 0.1).tolist(),
            int(canvas.between(1, 4)),
            cv2.LINE_AA,
        )
    canvas.pixels = np.asarray(cv2.addWeighted(marked, 0.7, canvas.pixels, 0.3, 0))
