"""A quick blur, for pictures too small to repay a call to SciPy, or its import."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def blurred(values: NDArray[np.float32], steps: Sequence[int]) -> NDArray[np.float32]:
    """By 1, 2, 1 along the last two axes, once for each step, with the taps that far apart.

    A step adds half its square to the variance. Within `sum(steps)` of an edge the result is
    mixed with the opposite edge, so pad `values` by that much and crop the result.
    """
    # Flat, because NumPy adds one long row several times as fast as many short ones.
    flat, width = values.ravel(), values.shape[-1]
    for step in steps:
        for shift in (step, step, step * width, step * width):
            flat = flat[:-shift] + flat[shift:]
    result, lost = np.zeros(values.size, np.float32), sum(steps) * (width + 1)
    np.multiply(flat, 16.0 ** -len(steps), out=result[lost:-lost])
    return result.reshape(values.shape)
