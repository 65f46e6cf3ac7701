"""Points of light in a picture: stars, and whatever looks like one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.geometry.circle import Region
from nephoscope.geometry.directions import Numbers
from nephoscope.products.blur import blurred

#: Stars are sought with the frame's shorter side between this and twice this, if it has as much.
#: A star is then a pixel or two wide on any all-sky camera.
STAR_SIDE = 720
#: Noise is judged in tiles this wide, because a sky is far from even.
TILE = 24
#: Gaussian noise peaks this many deviations high about ten times in a megapixel.
MIN_SIGNIFICANCE = 4.5
# Rounding to 8 bits and JPEG's blocks leave this much, in grey levels, where a sky seems flat.
_LEAST_NOISE = 0.25
#: Pixels: just beyond a bright star's skirt, at the scale of STAR_SIDE.
_RING_RADIUS = 4
_TURN = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_RING = np.rint(_RING_RADIUS * np.array([np.sin(_TURN), np.cos(_TURN)])).astype(int)
_CORE = np.mgrid[-2:3, -2:3].reshape(2, -1)
_BESIDE = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Points:
    """Brightest first. Index it as an array, to keep some."""

    #: (N, 2): x and y in pixels from the picture's top left corner.
    places: NDArray[np.float64]
    #: Grey levels above the surroundings, summed over the point.
    flux: Values
    #: Of its core alone. Dust that the moon lights is wide, and has more flux than height.
    height: Values
    #: Its height in deviations of the noise around it.
    significance: Values
    #: Its four neighbours' mean height over its own. A lone hot pixel has about 0.
    spread: Values

    def __len__(self) -> int:
        return len(self.flux)

    def __getitem__(self, kept: slice | Region | NDArray[np.intp]) -> Self:
        return type(self)(*(each[kept] for each in vars(self).values()))


def star_picture(image: Image.Image) -> Image.Image:
    """`image` in grey, at the scale that `find_points` is made for."""
    return image.convert("L").reduce(max(1, min(image.size) // STAR_SIDE))


def find_points(
    grey: Image.Image | NDArray[np.uint8],
    where: Region | None = None,
    significance: float = MIN_SIGNIFICANCE,
) -> Points:
    """Peaks that stand out of the noise and have nothing bright around them.

    `grey` is (height, width), as `star_picture` gives it. `where` has the same shape, and limits
    the search. Hot pixels are points too: only the sky's motion or a catalogue tells them apart.
    """
    values = np.asarray(grey, np.float32)
    fine, contrast = _contrast(values)
    noise = _noise(contrast)
    margin = _RING_RADIUS + 1
    high = np.zeros(values.shape, bool)
    high[margin:-margin, margin:-margin] = (
        True if where is None else where[margin:-margin, margin:-margin]
    )
    rows, columns = np.nonzero(high & (contrast > significance * noise))

    def around(picture: Values, steps: NDArray[np.int_]) -> Values:
        return np.asarray(picture[rows[:, None] + steps[0], columns[:, None] + steps[1]])

    summit = around(contrast, _CORE).argmax(1) == _CORE.shape[1] // 2
    rows, columns = rows[summit], columns[summit]
    ring = np.sort(around(fine, _RING), 1)
    ground = ring[:, len(_TURN) // 2]
    # An edge, a wire or a letter goes on through the ring. A neighbouring star only touches it.
    alone = ring[:, -3] - ground < 0.6 * (fine[rows, columns] - ground)
    peak = contrast[rows, columns]
    above, below, left, right = around(contrast, _BESIDE).T
    places = np.column_stack(
        [columns + _vertex(left, peak, right), rows + _vertex(above, peak, below)]
    )
    top = np.maximum(values[rows, columns] - ground, 1)
    found = Points(
        places + 0.5,
        around(values, _CORE).sum(1) - _CORE.shape[1] * ground,
        peak,
        peak / noise[rows, columns],
        (around(values, _BESIDE).mean(1) - ground) / top,
    )[alone]
    return found[np.argsort(-found.flux, kind="stable")]


def peaks_in_tiles(tiles: Values, significances: Numbers, heights: Numbers) -> Region:
    """Which pixels of grey tiles (N, TILE, TILE) pass their tile's significance and height."""
    contrast = _contrast(tiles)[1]
    needed = np.maximum(significances * _deviation(contrast.reshape(len(tiles), -1)), heights)
    return np.asarray(contrast > needed[:, None, None])


def _contrast(values: Values) -> tuple[Values, Values]:
    """The picture blurred to a star's width, and that less its surroundings."""
    padded = np.empty((*values.shape[:-2], *(side + 6 for side in values.shape[-2:])), np.float32)
    padded[..., 3:-3, 3:-3] = values  # and its edges repeated: `np.pad` takes longer than the blurs
    padded[..., 3:-3, :3], padded[..., 3:-3, -3:] = values[..., :1], values[..., -1:]
    padded[..., :3, :], padded[..., -3:, :] = padded[..., 3:4, :], padded[..., -4:-3, :]
    fine = blurred(padded, [1])
    return fine[..., 3:-3, 3:-3], (fine - blurred(fine, [2]))[..., 3:-3, 3:-3]


def _deviation(samples: Values) -> Values:
    """Along the last axis. From a quartile, as JPEG flattens much of a dark frame."""
    rank = 3 * samples.shape[-1] // 4
    quartile = np.partition(np.abs(samples), rank)[..., rank]
    return np.asarray(np.maximum(quartile / 1.15, _LEAST_NOISE), np.float32)


def _noise(contrast: Values) -> Values:
    """Each pixel's tile's deviation."""
    height, width = contrast.shape
    whole = np.pad(contrast, ((0, -height % TILE), (0, -width % TILE)), "symmetric")
    rows, columns = (side // TILE for side in whole.shape)
    tiles = whole.reshape(rows, TILE, columns, TILE)[:, ::2].swapaxes(1, 2)
    deviation = _deviation(tiles.reshape(rows, columns, -1))
    return deviation.repeat(TILE, 0).repeat(TILE, 1)[:height, :width]


def _vertex(before: Values, peak: Values, after: Values) -> Values:
    """Of the parabola through three values, in steps from the middle one."""
    return np.asarray((after - before) / (2 * (2 * peak - before - after)).clip(1e-6), np.float32)
