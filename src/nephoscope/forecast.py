"""Cloud motion and extrapolation, as plain functions on arrays.

    from nephoscope.forecast import estimate_motion, extrapolate, to_layer

    fields = [to_layer(frame[..., 0], camera) for frame in frames]
    motion = estimate_motion(fields, seconds)
    in_five_minutes = extrapolate(fields[-1], motion, 300)

For rows with forecasts, give `Analyzer` its `forecast`. The page on forecasts has the method.
"""

from nephoscope.products.forecast.extrapolation import extrapolate
from nephoscope.products.forecast.layer import CELL, to_layer
from nephoscope.products.forecast.motion import Motion, estimate_motion

__all__ = ["CELL", "Motion", "estimate_motion", "extrapolate", "to_layer"]
