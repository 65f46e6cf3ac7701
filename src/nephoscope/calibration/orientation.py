"""What an attempt to orient a camera gives, and how it is measured."""

from dataclasses import dataclass, field

import numpy as np

from nephoscope.calibration.gather import Shot
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.directions import Indices, Numbers, Vectors, separation, unit_vectors
from nephoscope.geometry.fitting import Fit

#: Cameras that were meant to be level lean up to this many degrees. An hour's wrong clock looks
#: like a lean of 7.5 degrees at latitude 60, and of 15 at the equator.
LEVEL = 6
#: Why frames from before the newest pointing are left out.
TURNED_SINCE = "the camera has been turned since, or its clock has been set"
_SKY = unit_vectors(np.arange(0, 360, 20), np.array([[20], [35], [50], [70]])).reshape(-1, 3)


@dataclass(frozen=True)
class Orientation:
    #: At the profile's frame size.
    model: CameraModel
    #: "stars", "sun" or "moon".
    source: str
    shots: list[Shot]
    #: What was matched: (N, 3) directions, (N, 2) places, and each one's index in `shots`.
    vectors: Vectors
    places: Numbers
    owners: Indices
    #: In degrees: the median miss on sightings left out of the fit, and how far the model may be
    #: off over the whole sky.
    error: float
    uncertainty: float

    @property
    def rated_model(self) -> CameraModel:
        """With its accuracy, which a profile keeps to a hundredth of a degree."""
        return self.model.model_copy(update={"accuracy": max(self.error, self.uncertainty, 0.01)})


@dataclass
class Attempt:
    orientation: Orientation | None = None
    #: Why frames were left out, by name.
    left_out: dict[str, str] = field(default_factory=dict)
    #: Why there is no orientation.
    doubt: str | None = None
    #: The lights were recognised, and contradict the clock or the site.
    contradicted: bool = False


def misses(model: CameraModel, vectors: Vectors, places: Numbers) -> Numbers:
    """Degrees between each direction and the one that `model` gives its place."""
    return np.nan_to_num(separation(model.unproject(*places.T), vectors), nan=180)


def sky_uncertainty(fit: Fit, size: tuple[int, int]) -> float:
    """The mean in degrees, over the sky that is in the frame and 20 degrees up or more."""
    places = fit.model.project(_SKY)
    inside = ((places > 0) & (places < size)).all(1)
    return float(fit.uncertainty(_SKY[inside] if inside.any() else _SKY).mean())
