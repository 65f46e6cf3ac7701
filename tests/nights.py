"""Runs of night frames, made from one picture."""

import numpy as np
from PIL import Image, ImageFilter

from nephoscope.pictures.overlay import encoded
from nephoscope.pictures.rendered import render_sky

#: Degrees a second.
SKY_RATE = 0.25 / 60


def noisy(image, seed, deviation=2):
    """As a JPEG, with fresh noise."""
    noise = np.random.default_rng(seed).standard_normal((*image.size[::-1], 1), np.float32)
    pixels = (np.asarray(image) + deviation * noise + 0.5).clip(0, 255).astype(np.uint8)
    return encoded(Image.fromarray(pixels), "JPEG", quality=92)


def turned(image, seconds, rate=SKY_RATE, resample=Image.Resampling.BICUBIC):
    """About a pole halfway between the zenith and the horizon."""
    pole = image.width / 2, image.height / 2 - min(image.size) / 4
    return image.rotate(rate * seconds, resample, center=pole)


def points_of_light(seed, count=500, side=512):
    rng = np.random.default_rng(seed)
    levels = np.zeros((side, side), np.uint8)
    levels[tuple(rng.integers(0, side, (2, count)))] = rng.integers(90, 255, count)
    return Image.fromarray(levels).filter(ImageFilter.GaussianBlur(0.7)).convert("RGB")


def dark_sky(*lights):
    """A rendered fisheye's night, with no stars but `lights`."""
    sky = render_sky(0, 1, lights[0].width, night=True)
    ground = np.asarray(sky.image.filter(ImageFilter.MedianFilter(3)), np.int16)
    lit = sum(np.asarray(each, np.int16) for each in lights) * (sky.mask > 0)[..., None]
    return Image.fromarray((ground + lit).clip(0, 255).astype(np.uint8))
