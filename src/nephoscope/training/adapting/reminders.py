"""Pictures on which a model is held to its earlier answers: the camera's, and made-up ones."""

import contextlib
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nephoscope.datasets.extras import UNLABELLED_FOLDER
from nephoscope.datasets.layouts import images_under
from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import load_frame
from nephoscope.pictures.noise import fractal
from nephoscope.pictures.rendered import render_sky
from nephoscope.sky.cover import Pixels
from nephoscope.training.augmentation.other_camera import through_another_camera
from nephoscope.training.augmentation.plain import Example
from nephoscope.training.data.corpus import Corpus
from nephoscope.training.recipe import AugmentSettings

#: With these, a run of the default length shows each picture about three times.
MAX_OWN = 64
MADE_UP = 192
#: The rendered days that the made-up cameras look at, and turn to night, dusk and overcast.
_RENDERED = 8


def other_frames(corpus: Corpus, side: int, rng: Generator) -> Iterator[Pixels]:
    """The datasets' frames that have no mask, but for any that are set aside."""
    paths = [each.image for each in corpus.split("train") if not each.mask]
    for dataset in corpus.datasets.values():
        if (folder := dataset.root / UNLABELLED_FOLDER).is_dir():
            paths += images_under(folder)
    for index in rng.permutation(len(paths))[:MAX_OWN]:
        with contextlib.suppress(UnreadableFrame):  # it has no label to lose
            yield load_frame(paths[index], side).square(side)


def made_up_frames(own: Sequence[Pixels], side: int, rng: Generator) -> Iterator[Pixels]:
    """In turn, a hazy day, often with the clouds of one of `own`, and another camera's frame."""
    skies = [
        render_sky(cover, int(rng.integers(1 << 30)), side, int(rng.integers(3, 14)))
        for cover in np.linspace(0.05, 0.95, _RENDERED)
    ]
    days = [Example(np.asarray(sky.image), sky.mask, daylight=1) for sky in skies]
    for _ in range(MADE_UP // 2):
        yield _hazy_day(own, side, rng)
        one, other = (days[index] for index in rng.integers(len(days), size=2))
        yield through_another_camera(one, other, side, rng, AugmentSettings()).pixels


def _texture(own: Sequence[Pixels], side: int, rng: Generator) -> NDArray[np.float32]:
    """With a mean of 0 and a deviation of 1."""
    if rng.random() < 0.5:
        texture = fractal(rng, side, int(rng.integers(2, 9)), rng.uniform(0.5, 0.7))
    else:
        turned = np.rot90(own[int(rng.integers(len(own)))][..., 0], int(rng.integers(4)))
        texture = cv2.resize(turned, (side, side)).astype(np.float32)
    return np.asarray((texture - texture.mean()) / (texture.std() + 1e-3), np.float32)


def _hazy_day(own: Sequence[Pixels], side: int, rng: Generator) -> Pixels:
    """Veils, dark cloud bases and glare: where a real day's mask is most easily tipped."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2)
    depth = _texture(own, side, rng) + rng.normal(0.3, 0.9)
    opacity = (1 + np.tanh(depth * rng.uniform(0.6, 2.5))[..., None]) / 2
    red = rng.uniform(0.35, 0.75)
    sky = np.array([red, red + (1 - red) * rng.uniform(0.2, 0.6), 1]) * rng.uniform(90, 200)
    relief = rng.uniform(0.05, 0.3) * _texture(own, side, rng)
    shade = np.exp(relief - rng.uniform(0, 0.35) * depth.clip(0))[..., None]
    cloud = rng.uniform(130, 230) * np.exp(rng.normal([-0.04, -0.04, 0], 0.03)) * shade
    sun_x, sun_y = rng.uniform(-0.7, 0.7, 2)
    glare = rng.uniform(0, 160) * np.exp(-np.hypot(x - sun_x, y - sun_y) / rng.uniform(0.1, 0.5))
    pixels = sky + (cloud - sky) * opacity + glare[..., None]
    if rng.random() < 0.75:
        reach = np.hypot(x, y)[..., None] / rng.uniform(0.88, 1.05)
        pixels *= (1 - rng.uniform(0, 0.6) * reach**3) * ((1 - reach) * 40).clip(0, 1)
    return np.asarray(pixels.clip(0, 255), np.uint8)
