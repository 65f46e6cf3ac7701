"""Orienting a camera from where a person says that the sun, the moon or named stars are."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from nephoscope.calibration.by_track import MAX_ERROR, MAX_UNCERTAINTY, Rim, fit_track
from nephoscope.calibration.orientation import LEVEL, misses, sky_uncertainty
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.celestial import horizon_matrix
from nephoscope.geometry.directions import Numbers, Vectors, refracted
from nephoscope.geometry.fitting import FREE, Fit, fit_model
from nephoscope.geometry.lens import Projection
from nephoscope.geometry.moon import moon_direction
from nephoscope.geometry.named_stars import named_stars
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction

#: With no image circle, the centre and scale are unknown too. Then this many leave some to check.
WITHOUT_CIRCLE = 5
#: The other mirror sense is ruled out once it misses by this many degrees more.
_RULED_OUT = 3
#: Degrees by which a careful click misses.
_CLICK = 0.5
#: The sun is this far down, as a sine, before any star shows.
_STARS_OUT = np.sin(np.radians(-4))
_MORE = "on a frame some hours away, or on a star in another part of the sky"


@dataclass(frozen=True)
class Answer:
    model: CameraModel
    #: In degrees: each click's miss, and how far the model may be off over the whole sky.
    misses: Numbers
    uncertainty: float


@dataclass(frozen=True)
class Clicked:
    #: None, one, or one for each mirror sense if the clicks can't tell which is true.
    answers: tuple[Answer, ...]
    #: What more is needed, or would help.
    advice: str


def bodies_up(time: datetime, site: Site) -> dict[str, Vectors]:
    """By name, where each appears that could be seen at `time`."""
    sun = sun_direction(time, site)
    bodies = {"Sun": sun, "Moon": moon_direction(time, site)[0]}
    if sun[2] < _STARS_OUT:
        turn = horizon_matrix(time, site)
        bodies |= {name: turn @ star for name, star in named_stars().items()}
    return {name: refracted(each) for name, each in bodies.items() if each[2] > 0}


def orient_by_clicks(
    vectors: Vectors, places: Numbers, size: tuple[int, int], rim: Rim | None, tilted: bool
) -> Clicked:
    """`vectors` (N, 3) were clicked at `places` (N, 2), in a frame of `size`."""
    if rim is None and len(places) < WITHOUT_CIRCLE:
        return Clicked(
            (),
            f"No image circle shows the lens's scale, so this takes {WITHOUT_CIRCLE} clicks, far "
            f"apart. Click {WITHOUT_CIRCLE - len(places)} more, {_MORE}.",
        )
    best, other = sorted(
        (_answer(vectors, places, size, rim, tilted, mirror) for mirror in (False, True)),
        key=lambda each: float(np.square(each.misses).sum()),
    )
    if best.misses.max() > MAX_ERROR or not _plausible(best.model, rim, tilted):
        lean = "" if tilted else " If the camera leans, start again with --tilted."
        return Clicked(
            (),
            "No camera with this view sees the sky like that. Check each click and its name, "
            f"then the clock, its zone and the site.{lean}",
        )
    if best.uncertainty > MAX_UNCERTAINTY:
        return Clicked(
            (),
            f"This leaves directions uncertain by {min(best.uncertainty, 180):.0f} degrees. "
            f"Click again, well away from overhead: {_MORE}.",
        )
    if other.misses.max() < best.misses.max() + _RULED_OUT and _plausible(other.model, rim, tilted):
        return Clicked(
            tuple(sorted((best, other), key=lambda each: each.model.mirror)),
            "This can't show a wrong clock, nor whether the picture is mirrored. Say which it is, "
            f"or click again, {_MORE}.",
        )
    return Clicked((best,), "More clicks, far apart, make it more exact.")


def _plausible(model: CameraModel, rim: Rim | None, tilted: bool) -> bool:
    """A wrong clock or site can be made to fit, by leaning the camera or by changing its scale."""
    scale = model.focal_length / rim.lens.focal_length if rim else 1
    return (tilted or model.tilt < LEVEL) and 0.75 < scale < 1.3


def _answer(
    vectors: Vectors,
    places: Numbers,
    size: tuple[int, int],
    rim: Rim | None,
    tilted: bool,
    mirror: bool,
) -> Answer:
    if rim:
        start = _turned_to(rim.lens.model_copy(update={"mirror": mirror}), vectors, places)
        fits = [fit_track(start, vectors, places, rim, tilted)]
    else:
        lenses: tuple[Projection, ...] = "equidistant", "rectilinear"
        fits = [_fit_freely(vectors, places, size, each, tilted, mirror) for each in lenses]
    fit = min(fits, key=lambda each: misses(each.model, vectors, places).max())
    uncertainty = sky_uncertainty(fit, size)
    rated = fit.model.model_copy(update={"accuracy": uncertainty})
    return Answer(rated, misses(fit.model, vectors, places), uncertainty)


def _turned_to(lens: CameraModel, vectors: Vectors, places: Numbers) -> CameraModel:
    """A level `lens`, rolled and scaled about its centre to suit the clicks."""
    centre = complex(lens.x, lens.y)
    ideal = lens.project(vectors, bounded=False) @ [1, 1j] - centre
    turn = np.vdot(ideal, places @ [1, 1j] - centre) / (np.vdot(ideal, ideal).real + 1e-9)
    scale = float(np.clip(abs(turn), 0.05, 20))
    roll = float(np.degrees(np.angle(turn))) % 360
    return lens.model_copy(update={"roll": roll, "focal_length": scale * lens.focal_length})


def _fit_freely(
    vectors: Vectors,
    places: Numbers,
    size: tuple[int, int],
    projection: Projection,
    tilted: bool,
    mirror: bool,
) -> Fit:
    from scipy.spatial.transform import Rotation

    width, height = size
    lens = CameraModel(
        x=width / 2, y=height / 2, focal_length=width / 2, projection=projection, mirror=mirror
    )
    if tilted:
        seen = np.nan_to_num(lens.unproject(*places.T))
        turn = Rotation.align_vectors(seen, vectors)[0].as_matrix()
        guess = lens.pointed(lens.attitude() @ turn)
    else:
        guess = _turned_to(lens, vectors, places)
    lean, centre = 30 if tilted else 2, 0.05 * width
    priors = {"x": centre, "y": centre, "scale": 1, "roll": FREE, "k1": 0.05}
    priors |= {"lean_east": lean, "lean_north": lean}
    # A wide first pass, or the robust loss would give up on clicks that start far off.
    rough = fit_model(guess, vectors, places, 0.05 * width, priors).model
    noise = np.radians(_CLICK) * rough.focal_length
    return fit_model(guess, vectors, places, noise, priors, rough)
