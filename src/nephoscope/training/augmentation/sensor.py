"""Another sensor and its processing: white balance, exposure, tone, focus, noise, compression."""

import cv2
import numpy as np

from nephoscope.sky.cover import Pixels
from nephoscope.training.augmentation.paint import Canvas
from nephoscope.training.augmentation.plain import LUMA


def develop(canvas: Canvas, strength: float = 1) -> None:
    # By day, a grey and even view with no rim to judge it by must go on meaning overcast.
    colourless = canvas.chance((0.25 if canvas.night else 0.04 * bool(canvas.circle)) * strength)
    if canvas.chance(0.25 * strength):
        canvas.pixels = _vignetted(canvas)
    canvas.pixels = _toned(canvas, _recoloured(canvas, strength, colourless), strength)
    if canvas.chance(0.25 * strength):
        soft = cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.between(0.6, 2))
        sharpening = canvas.between(0.3, 1.2) if canvas.chance(0.35) else -1
        canvas.pixels = np.asarray(
            cv2.addWeighted(canvas.pixels, 1 + sharpening, soft, -sharpening, 0)
        )
    if canvas.chance((0.6 if canvas.night else 0.3) * strength):
        canvas.pixels = _grainy(canvas, colourless)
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
    if not (canvas.night or canvas.circle) and canvas.chance(0.6 * strength**2):
        gains *= rng.uniform(130, 225) / (sample[..., 2].mean() + 10)  # exposed for the sky
    mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    return np.asarray(cv2.transform(canvas.pixels, mix))


def _toned(canvas: Canvas, pixels: Pixels, strength: float) -> Pixels:
    tone = 255 * np.linspace(0, 1, 256) ** np.exp(canvas.rng.normal(0, 0.18 * strength))
    if canvas.chance(0.2 * strength**2):  # haze and stray light
        tone += canvas.rng.uniform(0, 0.12 if canvas.night or canvas.circle else 0.35) * (
            255 - tone
        )
    return np.asarray(cv2.LUT(pixels, np.rint(tone).astype(np.uint8)))


def _grainy(canvas: Canvas, colourless: bool) -> Pixels:
    side = int(canvas.side / canvas.between(1, 3))
    channels = 1 if colourless or canvas.chance(0.4) else 3
    grain = canvas.rng.standard_normal((side, side, channels), np.float32) * canvas.between(1, 7)
    spread = cv2.resize(grain, canvas.mask.shape)
    spread = cv2.cvtColor(spread, cv2.COLOR_GRAY2RGB) if channels == 1 else spread
    return np.asarray(cv2.add(canvas.pixels, spread, dtype=cv2.CV_8U))


def _compressed(canvas: Canvas) -> Pixels:
    """As a JPEG, now and then a far smaller one."""
    side = int(canvas.side / canvas.between(1.2, 5)) if canvas.chance(0.25) else canvas.side
    small = cv2.resize(canvas.pixels, (side, side), interpolation=cv2.INTER_AREA)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(canvas.rng.integers(40, 95))]
    saved = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), quality)[1]
    return np.asarray(
        cv2.resize(np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)), canvas.mask.shape)
    )
