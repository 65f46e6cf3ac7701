"""A spread of one camera's frames: small, with the model's masks and their lights."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
from PIL import Image

from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Clock
from nephoscope.frames.entry import Entry
from nephoscope.frames.frame import Frame, same_shape
from nephoscope.frames.sources import Sources
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.parallel import ordered_map
from nephoscope.pictures.overlay import shrunk
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.observation import Observation
from nephoscope.products.points import STAR_SIDE, star_picture
from nephoscope.products.stars import StarField, star_field
from nephoscope.sky.cover import Pixels

#: Enough for a track and a horizon. With the side in pixels, it keeps them under 100 MB.
MAX_FRAMES = 60
WORKING_SIDE = 512


@dataclass(frozen=True)
class Shot:
    """What calibration keeps of one frame."""

    name: str
    #: Width and height as the camera gives them.
    size: tuple[int, int]
    #: UTC at the middle of the exposure. Without a zone, the camera's clock taken as UTC.
    time: datetime | None
    zone_known: bool
    #: Hours east of UTC that the stated zone gave its clock. None if the frame has its own zone.
    zone_offset: float | None
    site: Site | None
    shows_sky: bool
    daylight: bool | None
    #: Both no larger than WORKING_SIDE.
    image: Image.Image
    mask: Pixels
    #: None where it is surely day.
    stars: StarField | None


@dataclass(frozen=True)
class Gathered:
    shots: list[Shot]
    #: The commonest frame size, which the profile is written in.
    size: tuple[int, int]
    #: How many frames the sources hold.
    total: int
    #: Names of the frames that couldn't be used at all, and why.
    left_out: dict[str, str]


def _drawn_evenly(sources: Sequence[str]) -> tuple[list[Entry], int]:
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
    return list(kept.values()), met


def _zone_offset(clock: Clock, sky: Observation, frame: Frame) -> float | None:
    if not (clock.timezone and sky.time and sky.local_time):
        return None
    east, west = (
        replace(clock, timezone=zone).read(sky.path, frame).time for zone in ("+01:00", "-01:00")
    )
    if east and east == west:
        return None
    return (sky.local_time - sky.time.replace(tzinfo=None)) / timedelta(hours=1)


def gather_shots(sources: Sequence[str], analyzer: Analyzer, site: Site | None) -> Gathered:
    """Up to MAX_FRAMES frames, drawn evenly from `sources`."""
    if "mask" not in analyzer.model.outputs:
        raise NephoscopeError(f"{analyzer.model.name} gives no masks, so it can't find the sky.")
    left_out: dict[str, str] = {}

    def look(entry: Entry) -> Shot | None:
        sky, scene = analyzer.analyze_entry(entry)
        name = entry.path + f" #{entry.frame}" * entry.moving
        if not (scene and scene.draw_mask):
            left_out[name] = "unreadable"
            return None
        time, place = (
            sky.time or (sky.local_time and sky.local_time.replace(tzinfo=UTC)),
            site or scene.site,
        )
        # A wrong clock must not hide the stars that would show it up, so the picture has a say.
        day = sky.daylight and not (time and place and sun_direction(time, place)[2] < 0)
        starry = bool(time and place and not day)
        picture = scene.picture(STAR_SIDE if starry else WORKING_SIDE)
        image = shrunk(picture, WORKING_SIDE)
        return Shot(
            name,
            scene.frame.size,
            time and time + timedelta(seconds=(scene.frame.exposure or 0) / 2),
            sky.time is not None,
            _zone_offset(analyzer.clock, sky, scene.frame),
            scene.site,
            sky.status == "ok",
            sky.daylight,
            image,
            scene.draw_mask(image.size),
            star_field(star_picture(picture), scene.draw_mask) if starry else None,
        )

    entries, total = _drawn_evenly(sources)
    shots = [each for each in ordered_map(look, entries) if each]
    if not shots:
        raise NephoscopeError(f"None of the {total} frame(s) found can be read.")
    size = Counter(each.size for each in shots).most_common(1)[0][0]
    if odd := [each for each in shots if not same_shape(each.size, size)]:
        raise NephoscopeError(
            "The frames differ in shape ({}x{} and {}x{}). ".format(*size, *odd[0].size)
            + "Give those of one camera."
        )
    return Gathered(shots, size, total, left_out)


@dataclass(frozen=True)
class Frames:
    """The shots that show sky, stacked."""

    #: Width and height as the camera gives them.
    size: tuple[int, int]
    #: (N, H, W, 3) and (N, H, W), no larger than WORKING_SIDE.
    pixels: Pixels
    masks: Pixels
    #: From the first to the last, if they all have a clock.
    span: timedelta | None


def stacked(shots: Sequence[Shot], size: tuple[int, int]) -> Frames:
    by_day = [each for each in shots if each.daylight is not False]
    shots = by_day if len(by_day) >= 6 else shots  # a horizon is plainest by day
    small = max(each.image.size for each in shots)
    masks = [Image.fromarray(each.mask).resize(small, Image.Resampling.NEAREST) for each in shots]
    clocks = [each.time for each in shots if each.time]
    return Frames(
        size,
        np.stack([np.asarray(each.image.resize(small)) for each in shots]),
        np.stack([np.asarray(each) for each in masks]),
        max(clocks) - min(clocks) if len(clocks) == len(shots) else None,
    )
