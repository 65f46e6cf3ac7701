"""Another sensor and its processing: white balance, exposure, tone, focus, noise, compression."""

import cv2
import numpy as np
from numpy.typing import NDArray

from nephoscope.sky.cover import CLEAR, Pixels
from nephoscope.training.augmentation.paint import Canvas
from nephoscope.training.augmentation.plain import ANY_SKY, LUMA

# No balance at all, no infrared filter, and balances for lamps and for shade.
_CASTS = np.array([[0.45, 1.1, 0.7], [1.1, 0.7, 1.1], [0.6, 0.85, 1.25], [1.25, 0.95, 0.55]])
_CAST_SHARES = (0.45, 0.25, 0.15, 0.15)


def develop(canvas: Canvas, strength: float = 1) -> None:
    # By day, a grey and even view with no rim to judge it by must go on meaning overcast.
    by_day = 0.07 * bool(canvas.circle)
    colourless = canvas.chance(
        strength * ((0.4 if canvas.circle else 0.2) if canvas.night else by_day)
    )
    if canvas.chance(0.25 * strength):
        canvas.pixels = _vignetted(canvas)
    canvas.pixels = _toned(canvas, _recoloured(canvas, strength, colourless), strength, colourless)
    if canvas.chance((0.3 if canvas.circle or canvas.night else 0.1) * strength**2):
        _misexpose(canvas, colourless)
    if canvas.chance(0.25 * strength):
        soft = cv2.GaussianBlur(
            canvas.pixels, (0, 0), canvas.between(0.5, 1.1 if canvas.night else 1.6)
        )
        sharpening = canvas.between(0.3, 1.2) if canvas.chance(0.35) else -1
        canvas.pixels = np.asarray(
            cv2.addWeighted(canvas.pixels, 1 + sharpening, soft, -sharpening, 0)
        )
    if canvas.chance((0.6 if canvas.night else 0.3) * strength):
        canvas.pixels = _grainy(canvas, colourless)
    if canvas.night and canvas.chance(0.3 * strength):
        add_hot_pixels(canvas, colourless)
    if canvas.chance(0.4 * strength):
        canvas.pixels = _compressed(canvas)


def _vignetted(canvas: Canvas) -> Pixels:
    """Darker towards the corners, or overcorrected; small sensors tint them too."""
    side = canvas.side
    reach = (canvas.distances(side / 2, side / 2) / (side * 0.7)) ** 2
    corner = canvas.tinted(canvas.between(0.6, 1.25), 0.03)
    gains = cv2.merge([1 + reach * np.float32(each - 1) for each in corner])
    return np.asarray(cv2.multiply(canvas.pixels, gains, dtype=cv2.CV_8U))


def _recoloured(canvas: Canvas, strength: float, colourless: bool) -> Pixels:
    rng, sample = canvas.rng, canvas.pixels[::8, ::8]
    saturation = 0 if colourless else np.exp(rng.normal(-0.08, 0.22) * strength)
    dimmed = canvas.night and sample.mean() > 45 and canvas.chance(0.4)
    gains = np.full(3, rng.uniform(-1.1, 0) if dimmed else rng.normal(-0.05, 0.2))
    if not colourless:
        gains += rng.normal(0, 0.09 if canvas.night else 0.045, 3)
        if canvas.chance(0.4 * strength):  # a fixed, wrong white balance
            gains += rng.normal(0.03, 0.11) * np.array([-1, -0.2, 0.7])
    gains = np.exp(gains * strength)
    if not colourless and canvas.chance((0.22 if canvas.circle else 0.06) * strength**2):
        gains *= rng.choice(_CASTS, p=_CAST_SHARES) ** rng.uniform(0.4, 1.5)
    if not (canvas.night or canvas.circle) and canvas.chance(0.6 * strength**2):
        gains *= rng.uniform(130, 225) / (sample[..., 2].mean() + 10)  # exposed for the sky
    mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    return np.asarray(cv2.transform(canvas.pixels, mix))


def _toned(canvas: Canvas, pixels: Pixels, strength: float, colourless: bool) -> Pixels:
    rng = canvas.rng
    gammas = np.full(3, rng.normal(0, 0.18 * strength))
    if not colourless and canvas.chance(0.15 * strength):  # shadows and highlights differ in tint
        gammas += rng.normal(0.06, 0.12) * np.array([1, 0, -1])
    tone = 255 * np.linspace(0, 1, 256)[:, None] ** np.exp(gammas)
    if canvas.chance(0.2 * strength**2):  # haze and stray light
        tone += rng.uniform(0, 0.12 if canvas.night or canvas.circle else 0.35) * (255 - tone)
    return _through(pixels, tone)


def _through(pixels: Pixels, tone: NDArray[np.float64]) -> Pixels:
    """`tone` is (256, 3): what each value becomes in each channel."""
    return np.asarray(cv2.LUT(pixels, np.rint(tone.clip(0, 255)).astype(np.uint8)[:, None]))


def _misexpose(canvas: Canvas, colourless: bool) -> None:
    """Far too dark or too bright, or with its black level set wrong."""
    rng, level = canvas.rng, canvas.sky_level() + 1
    fault, gain, black = rng.choice(4, p=(0.35, 0.17, 0.2, 0.28)), 1.0, np.zeros(3)
    if fault == 0:
        gain = min(canvas.between(12 if canvas.night else 18, 70) / level, 1)
    elif fault == 1:
        gain = max(rng.uniform(150, 200 if canvas.night else 270) / level, 1)
    elif fault == 2:  # raw values on a pedestal
        gain = max(canvas.between(0.25, 0.8), min(12 / level, 1))
        black += rng.uniform(0.05, 0.9) ** 1.5 * (255 - gain * level * 1.3) * (level < 190)
    else:  # too much is taken off, and the weakest channel is lost
        black -= level * rng.uniform(0.15, 0.6)
        gain = rng.uniform(1.1, 1.5)
        if not colourless and canvas.circle and canvas.chance(0.4):  # as a raw frame's red is
            black[0] -= level * rng.uniform(0.3, 1)
            black[2] -= level * rng.uniform(0, 0.3)
    canvas.pixels = _through(canvas.pixels, gain * np.arange(256)[:, None] + black)
    if gain > 1:
        burnt = cv2.inRange(canvas.pixels, (245,) * 3, (255,) * 3) > 0
        canvas.mask[burnt & (canvas.mask == CLEAR)] = ANY_SKY


def add_hot_pixels(canvas: Canvas, colourless: bool) -> None:
    """Unlike stars, they lie on the ground and the surround too, each in one pure colour."""
    rng, side = canvas.rng, canvas.side
    count = int(canvas.between(10, (250 if canvas.circle else 40) if colourless else 1200))
    heat = np.zeros((side, side, 3), np.float32)
    rows, columns = rng.integers(side, size=(2, count))
    values = canvas.between(12, 80 if colourless else 400) * rng.lognormal(0, 0.5, count)
    if colourless:
        heat[rows, columns] = values[:, None]
    else:
        heat[rows, columns] = values[:, None] * rng.uniform(0, 0.2)  # JPEG greys them
        heat[rows, columns, rng.choice([0, 1, 1, 2], count)] = values
    spread = cv2.GaussianBlur(heat, (3, 3), rng.uniform(0.3, 0.7))
    canvas.pixels = np.asarray(cv2.add(canvas.pixels, spread, dtype=cv2.CV_8U))


def _grainy(canvas: Canvas, colourless: bool) -> Pixels:
    side = int(canvas.side / canvas.between(1, 3))
    channels = 1 if colourless or canvas.chance(0.4) else 3
    amount = canvas.between(0.7, 6) * min((canvas.sky_level() + 5) / 60, 1) ** 0.7
    # Once the frame is shrunk, even noise looks as Gaussian noise does, and is quicker to draw.
    grain = (canvas.rng.random((side, side, channels), np.float32) - 0.5) * (3.5 * amount)
    if canvas.night and canvas.chance(0.2):  # the readout's bands
        shape = (side, 1, 1) if canvas.chance(0.5) else (1, side, 1)
        grain += canvas.rng.standard_normal(shape, np.float32) * (amount / 2)
    spread = cv2.resize(grain, canvas.mask.shape)
    spread = cv2.cvtColor(spread, cv2.COLOR_GRAY2RGB) if channels == 1 else spread
    return np.asarray(cv2.add(canvas.pixels, spread, dtype=cv2.CV_8U))


def _compressed(canvas: Canvas) -> Pixels:
    """As a JPEG, now and then a far smaller one."""
    shrink = canvas.between(1.1, 1.6 if canvas.night else 4) if canvas.chance(0.25) else 1
    side = int(canvas.side / shrink)
    small = cv2.resize(canvas.pixels, (side, side), interpolation=cv2.INTER_AREA)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(canvas.rng.integers(60, 98))]
    saved = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), quality)[1]
    return np.asarray(
        cv2.resize(np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)), canvas.mask.shape)
    )
