"""All that a forecast needs of one frame. It is made beside the frame's row, on any machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nephoscope.geometry.directions import Vectors
from nephoscope.geometry.moon import moon_direction
from nephoscope.products.forecast.layer import CELLS, RAYS, SOLID_ANGLES, Field, stretched_to_layer
from nephoscope.products.forecast.matching import texture_of
from nephoscope.products.scene import Scene
from nephoscope.products.sun import apparent_sun
from nephoscope.sky.cover import CLOUD, NO_SKY, Pixels

#: Degrees from the sun or moon in which glare hides the cloud's motion, and its colour too.
GLARE, BURN = 10, 5
#: With less cover than this, the sky is clear.
CLEAR_SKY = 0.02
#: A cell's share of sky or cloud is counted in these parts, so that sums over time are exact.
PARTS = 16
#: Motion is read within three heights of the camera. Further out, a pixel spans several cells.
MOTION_CELLS = (slice(16, CELLS - 16),) * 2
#: Grey levels added before a logarithm, which would make much of the noise in a dark frame.
_DARK = 8
#: Cloud is white from this log of red over blue: near the ratio of 0.8 that sky imagers use.
_WHITE, _WHITE_WIDTH = -0.2, 0.07


@dataclass(frozen=True, eq=False)
class Snapshot:
    time: datetime
    cover: float
    regions: Mapping[str, float | None]
    sun_visible: bool | None
    texture: Field
    #: Whether cloud is among what `texture` shows. If not, only glare and stars move in it.
    shows_cloud: bool
    #: (2, CELLS, CELLS): how many of each cell's `PARTS` are cloud, and how many are sky at all.
    parts: NDArray[np.uint8]
    #: (4, CELLS / 2, CELLS / 2): cloud, white cloud and the log of blue, each times the last,
    #: which is how much of the cell is seen. None at night.
    looks: Field | None

    @classmethod
    def of(
        cls,
        scene: Scene,
        cover: float,
        regions: Mapping[str, float | None],
        sun_visible: bool | None,
    ) -> Self:
        """`scene` needs a time, a mask and an oriented camera."""
        assert scene.time and scene.camera and scene.mask is not None
        light = apparent_sun(scene)
        is_day = light is not None and light[2] > 0
        red = scene.pixels[..., 0]
        if not is_day:
            red = _without_stars(red)
            light = moon_direction(scene.time, scene.site)[0] if scene.site else None
        channels = red, scene.pixels[..., 2], scene.mask == CLOUD, scene.mask != NO_SKY
        maps = np.stack([stretched_to_layer(each, scene.camera, unseen=0) for each in channels])
        log_red, log_blue = np.log(maps[:2] + _DARK)
        cloud, sky = maps[2:]
        seen, nearness = sky > 0.9, _nearness(light)
        usable = (seen & (nearness < np.cos(np.radians(GLARE))))[MOTION_CELLS]
        texture = texture_of(np.where(usable, log_red[MOTION_CELLS], np.nan))
        weights = usable * SOLID_ANGLES[MOTION_CELLS]
        shows_cloud = bool((cloud[MOTION_CELLS] * weights).sum() > CLEAR_SKY * weights.sum())
        looks = None
        if is_day:
            white = cloud * (1 + np.tanh((log_red - log_blue - _WHITE) / (2 * _WHITE_WIDTH))) / 2
            usable = seen & (nearness < np.cos(np.radians(BURN)))
            looks = _halved(np.stack([cloud, white, log_blue * sky, sky]) * usable)
        parts = np.rint(maps[2:] * PARTS).astype(np.uint8)
        return cls(scene.time, cover, regions, sun_visible, texture, shows_cloud, parts, looks)


def _nearness(light: Vectors | None) -> Field:
    """The cosine of each cell's angle from `light`."""
    east, north, up = (0, 0, -1) if light is None else light.tolist()
    return np.asarray(RAYS[..., 0] * east + RAYS[..., 1] * north + RAYS[..., 2] * up, np.float32)


def _without_stars(grey: Pixels) -> Pixels:
    """Each pixel becomes the darkest of the nine around it."""
    padded = np.pad(grey, 1, "edge")
    rows = np.minimum(np.minimum(padded[:-2], padded[1:-1]), padded[2:])
    return np.minimum(np.minimum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def _halved(maps: Field) -> Field:
    rows = maps[:, ::2] + maps[:, 1::2]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) / 4, np.float32)
