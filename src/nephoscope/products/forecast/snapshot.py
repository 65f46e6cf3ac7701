"""All that a forecast needs of one frame. It is made beside the frame's row, on any machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from math import cos, radians
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nephoscope.geometry.directions import ZENITH
from nephoscope.geometry.moon import moon_direction
from nephoscope.products.forecast.blend import logistic
from nephoscope.products.forecast.layer import (
    CELLS,
    SOLID_ANGLES,
    Field,
    nearness,
    stretched_to_layer,
)
from nephoscope.products.forecast.matching import texture_of
from nephoscope.products.scene import Scene
from nephoscope.products.sun import apparent_sun
from nephoscope.sky.cover import CLOUD, NO_SKY, Pixels

#: Degrees from the sun or moon in which glare hides the cloud's motion, and its colour too, as
#: seen on the benchmark's two cameras.
GLARE, BURN = 10, 5
#: With less cover than this, the sky is clear: twice what 0 oktas allows for wrong pixels.
CLEAR_SKY = 0.02
#: A cell is the mean of so many samples. Counted in these parts, sums over time are exact.
PARTS = 16
#: Motion is read within three heights of the camera. Further out, a pixel spans several cells.
MOTION_CELLS = (slice(16, CELLS - 16),) * 2
#: A cell with one sample of an obstacle in it is still sky.
_ALL_SKY = 0.9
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
        red_map, blue_map, cloud, sky = (
            stretched_to_layer(each, scene.camera, unseen=0) for each in channels
        )
        log_red = np.log(red_map + _DARK)
        seen, near = sky > _ALL_SKY, nearness(-ZENITH if light is None else light)
        usable = seen[MOTION_CELLS] & (near[MOTION_CELLS] < cos(radians(GLARE)))
        texture = texture_of(log_red[MOTION_CELLS], usable)
        excess = (cloud[MOTION_CELLS] - CLEAR_SKY) * usable
        shows_cloud = bool(np.einsum("ij,ij", excess, SOLID_ANGLES[MOTION_CELLS]) > 0)
        looks = None
        if is_day:
            log_blue = np.log(blue_map + _DARK)
            white = cloud * logistic((log_red - log_blue - _WHITE) / _WHITE_WIDTH)
            maps = np.array([cloud, white, log_blue * sky, sky])
            maps *= (seen & (near < cos(radians(BURN)))).astype(np.float32)
            looks = _halved(maps)
        parts = (np.array([cloud, sky]) * PARTS).astype(np.uint8)
        return cls(scene.time, cover, regions, sun_visible, texture, shows_cloud, parts, looks)


def _without_stars(grey: Pixels) -> Pixels:
    """Each pixel becomes the darkest of the nine around it."""
    padded = np.pad(grey, 1, "edge")
    rows = np.minimum(np.minimum(padded[:-2], padded[1:-1]), padded[2:])
    return np.minimum(np.minimum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def _halved(maps: Field) -> Field:
    """Each cell becomes the mean of four."""
    rows = (maps[:, ::2] + maps[:, 1::2]).ravel()
    return np.asarray((rows[::2] + rows[1::2]) / 4, np.float32).reshape(len(maps), CELLS // 2, -1)
