"""An observation's overlay, for a notebook to show."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import load_frame
from nephoscope.pipeline.observation import Observation
from nephoscope.pipeline.overlays import scene_overlay
from nephoscope.products.scene import Scene

SIDE = 512
_NO_PICTURE = Image.new("RGB", (1, 1))


def overlay_drawer(scene: Scene) -> Callable[[Observation], Image.Image]:
    """It keeps only the network's small view of the frame, as observations pile up in lists."""
    frame = replace(scene.frame, image=_NO_PICTURE, jpeg=None)
    return partial(_draw, replace(scene, frame=frame, logits={}))


def _draw(scene: Scene, sky: Observation) -> Image.Image:
    return scene_overlay(_picture(scene, sky.path), scene, sky, SIDE)


def _picture(scene: Scene, path: str | None) -> Image.Image:
    """From the file, if that still holds the frame."""
    with suppress(UnreadableFrame):
        if path:
            frame = load_frame(path, SIDE)
            seen = load_frame(frame, scene.card.size).square(scene.card.size)
            if np.array_equal(seen, scene.pixels):
                return frame.image
    width, height = (max(1, each * SIDE // max(scene.frame.size)) for each in scene.frame.size)
    return Image.fromarray(scene.pixels).resize((width, height), Image.Resampling.BICUBIC)
