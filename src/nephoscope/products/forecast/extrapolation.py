"""Maps moved along a motion."""

from math import floor

import numpy as np
from numpy.typing import ArrayLike

from nephoscope.products.forecast.layer import CELL, Field
from nephoscope.products.forecast.motion import Motion

Box = tuple[slice, slice]


def overlap(box: Box, rows: int, columns: int, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """The part of `box` that a map moved down and right still covers, and where that comes from."""

    def along(span: slice, shift: int, side: int) -> tuple[slice, slice]:
        start = max(span.start, shift)
        stop = max(min(span.stop, side + shift), start)
        return slice(start, stop), slice(start - shift, stop - shift)

    down, across = along(box[0], rows, shape[0]), along(box[1], columns, shape[1])
    return (down[0], across[0]), (down[1], across[1])


def extrapolate(
    field: ArrayLike, motion: Motion | None, seconds: float, cell: float = CELL
) -> Field:
    """`field`, a map as `to_layer` makes it, as it will be in `seconds` if it keeps its shape.

    Args:
        field: (rows, columns), with north at the top and east on the right.
        motion: As `estimate_motion` gives it. None is not known, and makes all the result NaN.
        seconds: The lead.
        cell: The side of a cell in cloud heights, or in metres if `motion` is in m/s.

    Returns:
        A map of the same shape. What comes from beyond it, or from where nothing was seen, is NaN.

    Examples:
        >>> later = extrapolate(fields[-1], estimate_motion(fields, seconds), 300)
    """
    values = np.asarray(field, np.float32)
    if motion is None:
        return np.full_like(values, np.nan)
    whole = slice(0, values.shape[0]), slice(0, values.shape[1])
    down, right = -motion.north * seconds / cell, motion.east * seconds / cell
    result = np.zeros_like(values)
    for rows in (floor(down), floor(down) + 1):
        for columns in (floor(right), floor(right) + 1):
            if (share := (1 - abs(down - rows)) * (1 - abs(right - columns))) > 1e-6:
                target, source = overlap(whole, rows, columns, values.shape)
                moved = np.full_like(values, np.nan)
                moved[target] = values[source]
                result += share * moved
    return result
