"""The blends' fixed weights. `benchmarks/forecast.py --fit` writes this file."""

from nephoscope.products.forecast.blend import Weights

SUN_WEIGHTS = Weights(
    short=(2.67, 0.45, 0.29, -0.38, -1.49, 1.12, 0.31),
    long=(1.31, 0.39, 0.05, -0.69, -0.34, 0.89, 0.44),
)
COVER_WEIGHTS = Weights(
    short=(0.93, 0.2, 0.62),
    long=(0.69, 0.89, 0.44),
)
