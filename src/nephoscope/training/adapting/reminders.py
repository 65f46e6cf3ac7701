"""Pictures on which a model is held to its earlier answers: the camera's, and made-up ones."""

import contextlib
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from nephoscope.datasets.extras import UNLABELLED_FOLDER
from nephoscope.datasets.layouts import images_under
from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import load_frame
from nephoscope.pictures.rendered import render_sky
from nephoscope.sky.cover import Pixels
from nephoscope.training.augmentation.other_camera import through_another_camera
from nephoscope.training.augmentation.plain import Example
from nephoscope.training.data.corpus import Corpus
from nephoscope.training.recipe import AugmentSettings

MAX_OWN = 64
MADE_UP = 192
#: The rendered days that the made-up cameras look at, and turn to night, dusk and overcast.
_RENDERED = 16


def other_frames(corpus: Corpus, side: int, rng: Generator) -> Iterator[Pixels]:
    """The datasets' frames that have no mask, but for any that are set aside."""
    paths = [each.image for each in corpus.split("train") if not each.mask]
    for dataset in corpus.datasets.values():
        if (folder := dataset.root / UNLABELLED_FOLDER).is_dir():
            paths += images_under(folder)
    for index in rng.permutation(len(paths))[:MAX_OWN]:
        with contextlib.suppress(UnreadableFrame):  # it has no label to lose
            yield load_frame(paths[index], side).square(side)


def made_up_frames(side: int, rng: Generator) -> Iterator[Pixels]:
    skies = [
        render_sky(cover, int(rng.integers(1 << 30)), side, int(rng.integers(3, 14)))
        for cover in np.linspace(0.05, 0.95, _RENDERED)
    ]
    days = [Example(np.asarray(sky.image), sky.mask, daylight=1) for sky in skies]
    for _ in range(MADE_UP):
        one, other = (days[index] for index in rng.integers(len(days), size=2))
        yield through_another_camera(one, other, side, rng, AugmentSettings()).pixels
