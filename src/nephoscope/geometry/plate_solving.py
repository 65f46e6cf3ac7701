"""From points of light to the lens and where among the stars it looks. No clock is needed."""

from dataclasses import dataclass
from math import lgamma, log

import numpy as np

from nephoscope.geometry.asterisms import Asterism, find_asterisms
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.directions import Indices, Numbers, Vectors
from nephoscope.geometry.fitting import FREE, Priors, fit_model

#: The brightest so many stars in view are sought within so many degrees, round after round.
_ROUNDS = ((30, 2.5), (50, 1.6), (50, 0.6), (100, 0.8), (150, 0.7), (300, 0.5), (300, 0.4))
#: No tolerance is under this many pixels.
_LEAST_PIXELS = 1.2
#: The fit can bend to this many pairs by itself, so they prove nothing.
_FREE_PAIRS = 6
#: Of `Pairs.evidence`. On real frames, wrong solutions stay under 9 and most right ones pass 200.
MIN_EVIDENCE = 16


@dataclass(frozen=True)
class Pairs:
    """Points and the stars that they are, by their indices."""

    points: Indices
    stars: Indices
    #: Minus the logarithm of the chance of as many pairs by accident.
    evidence: float


@dataclass(frozen=True)
class Solution:
    #: It projects celestial vectors, as if the north celestial pole were the zenith.
    model: CameraModel
    pairs: Pairs


def lens_priors(model: CameraModel) -> Priors:
    """What is free when stars fix a camera. Real lenses' distortions lie well within these."""
    centre = 0.2 * model.focal_length
    pointing = dict.fromkeys(("roll", "lean_east", "lean_north"), FREE)
    return pointing | {
        "x": centre,
        "y": centre,
        "scale": 0.4,
        "k1": 0.05,
        "k2": 0.01,
        "stretch": 0.04,
    }


def pair_up(
    model: CameraModel, stars: Vectors, places: Numbers, count: int, degrees: float
) -> Pairs:
    """Pair the brightest `count` stars that fall among `places` with points within `degrees`."""
    places = places[: 2 * count]
    expected = model.project(stars)
    reach = np.linalg.norm(places - (model.x, model.y), axis=1)
    inside = np.linalg.norm(expected - (model.x, model.y), axis=1) <= np.percentile(reach, 98)
    inside &= ((expected >= places.min(0)) & (expected <= places.max(0))).all(1)
    sought = np.flatnonzero(inside)[:count]
    if not len(sought):
        return Pairs(sought, sought, 0)
    tolerance = max(np.radians(degrees) * model.focal_length, _LEAST_PIXELS)
    apart = np.abs(expected[sought, None] @ [1, 1j] - places @ [1, 1j])
    nearest = apart.argmin(1)
    mutual = apart.argmin(0)[nearest] == np.arange(len(sought))
    found = mutual & (apart.min(1) < tolerance)
    # Judged from the points around each star, as they crowd in some parts of a frame.
    around = 0.15 * model.focal_length
    by_chance = float(((apart < around).sum() + len(sought)) * (tolerance / around) ** 2)
    extra = int(found.sum()) - _FREE_PAIRS
    surprise = by_chance - extra * log(by_chance) + lgamma(extra + 1) if extra > by_chance else 0
    return Pairs(nearest[found], sought[found], surprise)


def _best_turn(rays: Vectors, stars: Vectors, mirror: bool) -> Numbers:
    """The matrix that takes `stars` nearest to `rays` (Kabsch 1976)."""
    left, _, right = np.linalg.svd(rays.T @ stars)
    last = np.linalg.det(left @ right) * (-1 if mirror else 1)
    return np.asarray(left @ np.diag([1, 1, last]) @ right)


def _grown(asterism: Asterism, guess: CameraModel, places: Numbers) -> Solution | None:
    """Fit, take in more stars at a tighter tolerance, and fit again."""
    guess = guess.model_copy(update={"focal_length": guess.focal_length * asterism.scale})
    points, named = asterism.points, asterism.stars
    rays = np.nan_to_num(guess.unproject(*places[points].T))
    turn = _best_turn(rays, catalogue().vectors[named], asterism.mirror)
    stars = catalogue().vectors @ turn.T
    model, best = guess, None
    for number, (count, degrees) in enumerate(_ROUNDS):
        noise = max(np.radians(degrees) * model.focal_length / 4, _LEAST_PIXELS / 3)
        model = fit_model(
            guess, stars[named], places[points], noise, lens_priors(guess), model
        ).model
        pairs = pair_up(model, stars, places, count, degrees)
        points, named = pairs.points, pairs.stars
        if number >= 2 and pairs.evidence > (best.pairs.evidence if best else MIN_EVIDENCE):
            best = Solution(model.pointed(model.attitude() @ turn), pairs)
        if len(points) <= _FREE_PAIRS or (number >= 2 and pairs.evidence < MIN_EVIDENCE / 4):
            break
    return best


def solve_plate(places: Numbers, guess: CameraModel, thorough: bool = True) -> Solution | None:
    """Recognise the stars among `places` (N, 2), brightest first; None if they are not there.

    `guess` needs only a rough centre and focal length. Unless `thorough`, it gives up sooner.
    """
    guess = guess.model_copy(update={"roll": 0, "tilt": 0, "mirror": False})
    rays = guess.unproject(*places.T)
    usable = np.flatnonzero(rays[:, 2] > -0.2)
    if len(usable) < 2 * _FREE_PAIRS:
        return None
    # The middles of patches are better away from the rim, where lamps are and lenses differ.
    usable = usable[
        np.argsort(np.arange(len(usable)) + 20 * (rays[usable, 2] < 0.35), kind="stable")
    ]
    for found in find_asterisms(rays[usable], thorough):
        asterism = Asterism(usable[found.points], found.stars, found.mirror, found.scale)
        if solution := _grown(asterism, guess, places):
            return solution
    return None
