"""Another sensor and its processing: white balance, exposure, tone, focus, noise."""

import cv2
import numpy as np

from nephoscope.training.augment import LUMA
from nephoscope.training.cameras.paint import Canvas


def develop(canvas: Canvas, strength: float = 1) -> None:
    rng = canvas.rng
    colourless = canvas.chance((0.25 if canvas.night else 0.03) * strength)
    saturation = 0 if colourless else np.exp(rng.normal(-0.08, 0.22) * strength)
    cast = 0 if colourless else (0.14 if canvas.night else 0.06) * strength
    darkening = (
        rng.uniform(-1.1, 0.15)
        if canvas.night and canvas.pixels[::8, ::8].mean() > 45
        else rng.normal(-0.05, 0.2)
    )
    gains = np.exp(rng.normal(0, cast, 3) + darkening * strength)
    if not colourless and canvas.chance(0.15 * strength**2):  # a fixed, wrong white balance
        gains *= np.exp(rng.uniform(-0.2, 0.35) * np.array([-1, -0.2, 0.7]))
    if not (canvas.night or canvas.circle) and canvas.chance(0.6 * strength**2):
        gains *= rng.uniform(130, 225) / (canvas.pixels[::8, ::8, 2].mean() + 10)  # set for the sky
    mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    tone = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18 * strength))
    if canvas.chance(0.2 * strength**2):  # haze and stray light
        veil = rng.uniform(0, 0.12 if canvas.night or canvas.circle else 0.35)
        tone += veil * (255 - tone)
    pixels = cv2.LUT(cv2.transform(canvas.pixels, mix), np.rint(tone).astype(np.uint8))
    if canvas.chance(0.15 * strength):
        pixels = cv2.GaussianBlur(pixels, (0, 0), canvas.between(0.6, 2))
    if canvas.chance((0.6 if canvas.night else 0.2) * strength):
        grain = rng.standard_normal(pixels.shape[:2], np.float32) * canvas.between(1, 7)
        pixels = cv2.add(pixels, cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
    if canvas.chance(0.2):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))]
        pixels = np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
        )
    canvas.pixels = np.asarray(pixels)
