"""A spread of one camera's frames, small and with the model's masks."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from PIL import Image

from nephoscope.errors import NephoscopeError
from nephoscope.frames.entry import Entry
from nephoscope.frames.frame import same_shape
from nephoscope.frames.sources import Sources
from nephoscope.parallel import ordered_map
from nephoscope.pictures.overlay import shrunk
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.sky.cover import Pixels

MIN_FRAMES, MAX_FRAMES = 3, 60
WORKING_SIDE = 512


@dataclass(frozen=True)
class Frames:
    #: Width and height as the camera gives them.
    size: tuple[int, int]
    #: (N, H, W, 3) and (N, H, W), no larger than WORKING_SIDE.
    pixels: Pixels
    masks: Pixels
    #: From the first to the last, if they all have a clock.
    span: timedelta | None


@dataclass(frozen=True)
class _Seen:
    size: tuple[int, int]
    daylight: bool
    clock: datetime | None
    image: Image.Image
    mask: Image.Image


def _drawn_evenly(sources: Sequence[str]) -> list[Entry]:
    """A reservoir sample, which reads only the frames that enter it."""
    rng, met, slot = random.Random(0), 0, 0
    kept: dict[int, Entry] = {}

    def enters(path: str, frame: int) -> bool:
        nonlocal met, slot
        slot = met if met < MAX_FRAMES else rng.randrange(met + 1)
        met += 1
        return slot < MAX_FRAMES

    for entry in Sources(sources, enters):
        kept[slot] = entry
    return list(kept.values())


def gather_frames(sources: Sequence[str], analyzer: Analyzer) -> Frames:
    if "mask" not in analyzer.model.outputs:
        raise NephoscopeError(f"{analyzer.model.name} gives no masks, so it can't find the sky.")

    def look(entry: Entry) -> _Seen | None:
        sky, scene = analyzer.analyze_entry(entry)
        if not (scene and sky.draw_mask and sky.size):
            return None
        image = shrunk(scene.picture(WORKING_SIDE), WORKING_SIDE)
        mask = Image.fromarray(sky.draw_mask(image.size))
        return _Seen(sky.size, sky.daylight is not False, sky.local_time, image, mask)

    seen = [each for each in ordered_map(look, _drawn_evenly(sources)) if each]
    if len(seen) < MIN_FRAMES:
        raise NephoscopeError(
            f"{len(seen)} frame(s) show sky, and at least {MIN_FRAMES} are needed to tell what "
            "moves. Give frames from different hours and weathers."
        )
    size = Counter(each.size for each in seen).most_common(1)[0][0]
    if odd := [each for each in seen if not same_shape(each.size, size)]:
        raise NephoscopeError(
            "The frames differ in shape ({}x{} and {}x{}). ".format(*size, *odd[0].size)
            + "Give those of one camera."
        )
    by_day = [each for each in seen if each.daylight]
    seen = by_day if len(by_day) >= 2 * MIN_FRAMES else seen  # a horizon is plainest by day
    small = next(each.image.size for each in seen if each.size == size or each is seen[-1])
    clocks = [each.clock for each in seen if each.clock]
    return Frames(
        size,
        np.stack([np.asarray(each.image.resize(small)) for each in seen]),
        np.stack([np.asarray(each.mask.resize(small, Image.Resampling.NEAREST)) for each in seen]),
        max(clocks) - min(clocks) if len(clocks) == len(seen) else None,
    )
