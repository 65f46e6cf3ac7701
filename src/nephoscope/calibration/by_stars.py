"""Orienting a camera from the stars. One clear frame is enough."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from nephoscope.calibration.gather import Shot
from nephoscope.calibration.mistakes import clock_doubt, mistyped_sites
from nephoscope.calibration.orientation import (
    LEVEL,
    TURNED_SINCE,
    Attempt,
    Orientation,
    misses,
    sky_uncertainty,
)
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.celestial import horizon_matrix
from nephoscope.geometry.directions import Numbers, Vectors, angles, separation, unit_vectors
from nephoscope.geometry.fitting import Fit, fit_model
from nephoscope.geometry.plate_solving import lens_priors
from nephoscope.geometry.site import Site
from nephoscope.products.stars import bright_stars
from nephoscope.sky.cover import cloud_cover

#: Frames whose stars are this many degrees apart were taken with the camera pointed differently.
#: With one pointing, the benchmark's frames are at most 0.13 apart.
SAME_POINTING = 0.5
#: A frame with more cover than this, and fewer of the bright stars, is too cloudy to be trusted.
MAX_COVER, MIN_SHARE = 0.6, 0.6
#: Only so many frames get every guess at the lens. A failure takes about a second.
_THOROUGH = 6
#: Degrees, over the whole sky. A clear frame gives under a tenth of it.
MAX_UNCERTAINTY = 0.5
#: No level camera's frames show a lean of this many degrees, if its site is right.
_STEEP = 15
#: Half of LEVEL. A lean of more degrees than this may stand in for a wrong centre.
_SUSPECT_LEAN = 3


@dataclass(frozen=True)
class _Solved:
    shot: Shot
    time: datetime
    model: CameraModel
    vectors: Vectors
    places: Numbers
    cloudy: bool


def _recentred(model: CameraModel, zenith: Vectors) -> CameraModel | None:
    """The lens with its axis at the zenith, if it leans."""
    x, y = model.project(zenith).tolist()
    if not (np.isfinite(x) and separation(model.attitude()[2], zenith) > _SUSPECT_LEAN):
        return None
    return CameraModel(x=x, y=y, focal_length=model.focal_length)


def _solve(
    shot: Shot, size: tuple[int, int], site: Site, lens: CameraModel | None, thorough: bool
) -> _Solved | None:
    if not (shot.stars and shot.time):
        return None
    across, down = np.divide(size, shot.stars.size).tolist()
    if not (found := shot.stars.solve(lens and lens.resized(1 / across, 1 / down), thorough)):
        return None
    # In a frame cropped to one side, a wrong centre with a lean can fit a part of the sky.
    if not lens and (level := _recentred(found[0].model, horizon_matrix(shot.time, site)[2])):
        again = shot.stars.solve(level, thorough=False)
        found = max(found, again or found, key=lambda each: each[0].pairs.evidence)
    solution, places = found
    model = solution.model.resized(across, down)
    # Stars are expected around the lens's axis, which holds even if the clock is wrong.
    expected = bright_stars(catalogue().vectors, model, model.attitude()[2], shot.mask > 0, size)
    share = float(np.isin(expected, solution.pairs.stars).mean()) if len(expected) else 1
    cloudy = share < MIN_SHARE and (cloud_cover(shot.mask) or 0) > MAX_COVER
    model = model.pointed(model.attitude() @ horizon_matrix(shot.time, site).T)
    vectors = catalogue().seen_from(shot.time, site)[solution.pairs.stars]
    return _Solved(
        shot, shot.time, model, vectors, places[solution.pairs.points] * (across, down), cloudy
    )


def _site_mistake(site: Site, found: Vectors) -> str:
    """`found` points from the Earth's centre to where the stars put the camera."""
    for other, slip in mistyped_sites(site):
        if separation(unit_vectors(other.longitude, other.latitude), found) < LEVEL:
            return slip
    return "a wrong site (north and east are positive), or a wrong clock or zone as well"


def _doubt(solved: _Solved, site: Site, tilted: bool) -> str | None:
    """The stars say where the lens points among them. If it is level, that gives time and place."""
    horizon = horizon_matrix(solved.time, site)
    (axis_azimuth, latitude), (own_azimuth, _) = (
        angles(solved.model.attitude()[2] @ horizon),
        angles(horizon[2]),
    )
    ahead = float((axis_azimuth - own_azimuth + 180) % 360 - 180) / 15
    tilt, buried = solved.model.tilt, (solved.vectors[:, 2] < -0.02).sum() >= 3
    if not solved.shot.zone_known:
        return clock_doubt(ahead, site, solved.shot)
    if not buried and (tilted or tilt <= LEVEL):
        return None
    if abs(latitude - site.latitude) < max(0.4 * LEVEL, min(0.3 * tilt, LEVEL)):
        doubt = clock_doubt(ahead, site, solved.shot)
    elif buried or tilt > _STEEP or abs(ahead) * 15 < LEVEL / 2:
        east = (site.longitude - 15 * ahead + 180) % 360 - 180
        doubt = (
            f"the stars are those over latitude {latitude:.0f}, longitude {east:.0f}. "
            f"The likely cause is {_site_mistake(site, unit_vectors(east, latitude))}"
        )
    else:
        return None
    return (
        doubt if buried else f"{doubt}. If the camera does lean by {tilt:.0f} degrees, add --tilted"
    )


def _fitted(solved: Sequence[_Solved], kept: slice = slice(None)) -> Fit:
    guess = max(solved, key=lambda each: len(each.places)).model
    vectors = np.concatenate([each.vectors for each in solved])[kept]
    places = np.concatenate([each.places for each in solved])[kept]
    noise = max(np.radians(np.median(misses(guess, vectors, places))) * guess.focal_length, 0.1)
    priors = dict(lens_priors(guess))
    stretched = fit_model(guess, vectors, places, noise, priors)
    del priors["stretch"]
    square = fit_model(
        stretched.model.model_copy(update={"stretch": 1}), vectors, places, noise, priors
    )
    before, after = (np.median(misses(each.model, vectors, places)) for each in (square, stretched))
    return stretched if after < 0.85 * before else square


def _apart(one: _Solved, other: _Solved) -> float:
    return float(np.median(misses(one.model, other.vectors, other.places)))


def orient_by_stars(
    shots: Sequence[Shot], size: tuple[int, int], site: Site, tilted: bool
) -> Attempt:
    """If the camera was turned between frames, the newest pointing is the one that is given."""
    attempt, trusted, lens = Attempt(), [], None
    doubts: list[str] = []
    # The clearest first: its lens then makes the others quick.
    ranked = sorted(shots, key=lambda each: cloud_cover(each.mask) or 0 if each.stars else 2)
    for rank, shot in enumerate(ranked):
        if not (solved := _solve(shot, size, site, lens, rank < _THOROUGH)):
            attempt.left_out[shot.name] = "no stars recognised" if shot.stars else "taken by day"
        elif solved.cloudy:
            attempt.left_out[shot.name] = "too cloudy"
        elif doubt := _doubt(solved, site, tilted):
            attempt.left_out[shot.name] = "its stars contradict its time or the site"
            doubts.append(doubt)
        else:
            trusted.append(solved)
        lens = lens or (solved.model if solved and not solved.cloudy else None)
    if len(doubts) > len(trusted):
        attempt.doubt, attempt.contradicted = Counter(doubts).most_common(1)[0][0], True
        return attempt
    if not trusted:
        return attempt
    newest = max(trusted, key=lambda each: each.time)
    limit = max(SAME_POINTING, np.degrees(1.5 / newest.model.focal_length))
    used = []
    for each in trusted:
        if each is newest or _apart(newest, each) <= limit:
            used.append(each)
        else:
            attempt.left_out[each.shot.name] = TURNED_SINCE
    fit = _fitted(used)
    if (uncertainty := sky_uncertainty(fit, size)) > MAX_UNCERTAINTY:
        attempt.doubt = "the stars that were recognised lie in too small a part of the sky"
        return attempt
    vectors, places = (
        np.concatenate([each.vectors for each in used]),
        np.concatenate([each.places for each in used]),
    )
    halves = slice(0, None, 2), slice(1, None, 2)
    unseen = [
        misses(_fitted(used, one).model, vectors[other], places[other])
        for one, other in (halves, halves[::-1])
    ]
    owners = np.repeat(np.arange(len(used)), [len(each.places) for each in used])
    error = float(np.median(np.concatenate(unseen)))
    attempt.orientation = Orientation(
        fit.model,
        "stars",
        [each.shot for each in used],
        vectors,
        places,
        owners,
        error,
        uncertainty,
    )
    return attempt
