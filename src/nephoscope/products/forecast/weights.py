"""The blends' fixed weights. `benchmarks/forecast.py --fit` writes this file."""

from nephoscope.products.forecast.blend import Weights

SUN_WEIGHTS = Weights(
    short=(2.65, 0.45, 0.3, -0.46, -1.39, 1.08, 0.33),
    long=(1.32, 0.38, 0.07, -0.61, -0.34, 0.93, 0.42),
)
COVER_WEIGHTS = Weights(
    short=(0.92, 0.05, 0.78),
    long=(0.63, 0.81, 0.52),
)
