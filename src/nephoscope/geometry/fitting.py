"""Fitting a camera model to known directions and the places where they were seen."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.directions import Numbers, Vectors

#: `scale` and `stretch` are logarithms, and the two leans are the tilt's parts in degrees.
PARAMETERS = ("x", "y", "scale", "roll", "lean_east", "lean_north", "k1", "k2", "stretch")
#: A spread so wide that it holds nothing.
FREE = 1e4
#: Keeps the error finite along a direction that nothing fixes.
_LEAST_STRENGTH = 1e-3

#: How far each parameter is expected to be from its first guess. The others are held.
Priors = Mapping[str, float]


@dataclass(frozen=True)
class Fit:
    model: CameraModel
    #: The model with each of the fit's independent errors added, at one deviation.
    variants: tuple[CameraModel, ...]

    def uncertainty(self, vectors: Vectors) -> Numbers:
        """By about how many degrees the model may misplace each of these directions."""
        place = self.model.project(vectors, bounded=False)
        shifts = [each.project(vectors, bounded=False) - place for each in self.variants]
        pixels: Numbers = np.sqrt(np.square(shifts).sum((0, -1)))
        return np.degrees(pixels / self.model.focal_length)


def _packed(model: CameraModel) -> Numbers:
    azimuth = np.radians(model.tilt_azimuth)
    lean = model.tilt * np.sin(azimuth), model.tilt * np.cos(azimuth)
    bends = (*model.distortion, 0, 0)[:2]
    scale, stretch = np.log([model.focal_length, model.stretch])
    return np.array([model.x, model.y, scale, model.roll, *lean, *bends, stretch])


def _unpacked(values: Numbers, like: CameraModel) -> CameraModel:
    x, y, scale, roll, east, north, *bends, stretch = values.tolist()
    return like.model_copy(
        update={
            "x": x,
            "y": y,
            "focal_length": float(np.exp(scale)),
            "roll": roll % 360,
            "tilt": float(np.hypot(east, north)),
            "tilt_azimuth": float(np.degrees(np.arctan2(east, north))) % 360,
            "distortion": tuple(np.trim_zeros(bends, "b")),
            "stretch": float(np.exp(stretch)),
        }
    )


def fit_model(
    guess: CameraModel,
    vectors: Vectors,
    places: Numbers,
    noise: float,
    priors: Priors,
    start: CameraModel | None = None,
    edge: tuple[float, float, float] | None = None,
) -> Fit:
    """Robust least squares, which a few wrong pairs don't pull.

    `vectors` (N, 3) were seen at `places` (N, 2), give or take `noise` pixels. `priors` hold the
    answer near `guess`. The search begins at `start`, if a better place is known. `edge` says
    that the lens puts an angle from its axis, in degrees, at a radius, give or take some pixels.
    """
    from scipy.optimize import least_squares

    expected = _packed(guess)
    free = [PARAMETERS.index(name) for name in priors]
    spreads = np.array(list(priors.values()))

    def model_at(changes: Numbers) -> CameraModel:
        values = expected.copy()
        values[free] += changes
        return _unpacked(values, guess)

    def misses(changes: Numbers) -> Numbers:
        model, loose = model_at(changes), changes / spreads
        if edge:
            loose = np.append(loose, (model.radius_at(np.radians([edge[0]])) - edge[1]) / edge[2])
        apart = (model.project(vectors, bounded=False) - places) / noise
        # Cauchy's loss on each pair's distance. The priors stay Gaussian.
        squared = np.maximum(np.square(apart).sum(1, keepdims=True) / 4, 1e-12)
        return np.append(apart * np.sqrt(np.log1p(squared) / squared), loose)

    first = (_packed(start or guess) - expected)[free]
    result = least_squares(misses, first, method="lm", x_scale="jac", ftol=1e-4, max_nfev=300)
    _, strengths, axes = np.linalg.svd(result.jac, full_matrices=False)
    errors = axes / np.maximum(strengths, _LEAST_STRENGTH)[:, None]
    return Fit(model_at(result.x), tuple(model_at(result.x + each) for each in errors))
