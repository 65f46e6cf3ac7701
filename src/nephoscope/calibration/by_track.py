"""Orienting a camera from the track of the sun or the moon.

A track is one arc, which leaves much unsaid. So the image circle holds the centre and the scale
near where they should be, and the camera is taken to be about level.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from PIL import Image

from nephoscope.calibration.gather import Shot
from nephoscope.calibration.mistakes import clock_doubt, mistyped_sites
from nephoscope.calibration.orientation import (
    TURNED_SINCE,
    Attempt,
    Orientation,
    misses,
    sky_uncertainty,
)
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.circle import Circle, Region
from nephoscope.geometry.directions import (
    Indices,
    Numbers,
    Vectors,
    refracted,
    rotation,
    separation,
)
from nephoscope.geometry.fitting import FREE, Fit, fit_model
from nephoscope.geometry.moon import moon_direction
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.products.discs import MAX_DISCS, find_discs

#: Two fix a level camera, and two more check it. The other thresholds here were set on the day
#: cameras of `benchmarks/orientation.py`, and on rendered ones.
MIN_SIGHTINGS = 4
#: In degrees: the shortest track, how far a disc may lie from it, and the limits on the result.
MIN_ARC, NEAR, MAX_ERROR, MAX_UNCERTAINTY = 5, 4, 2.5, 5
#: A level fit's centre and scale lie about this share of the circle's radius from the circle's.
_CENTRE_SPREAD, _SCALE_SPREAD = 0.05, 0.1
#: Another clock or mirror sense must cost this much less to be believed: odds of about 150 to 1.
_CLEARLY = 10
#: Glare's shape changes slowly, so more sightings than this add little.
_INDEPENDENT = 12
#: Degrees by which thin cloud moves the middle of the glare.
_GLARE = 1.5
#: A fit that expects a level camera and still leans by this many degrees was forced to.
_FORCED_TILT = 4
#: If only a fifth of the discs are right, one of so many pairs still is, 998 times in 1,000.
_TRIED_PAIRS = 150
#: Lower down, refraction is unsure and the horizon cuts the glare.
_LOWEST = np.sin(np.radians(3))
#: A moon less lit than this is up only in twilight, and burns nothing out.
_THIN_MOON = 0.15
_IF_LEANING = ". If the camera does lean, add --tilted"


@dataclass(frozen=True)
class Rim:
    """The circle where a lens of a known projection ends, `angle` degrees from its axis."""

    circle: Circle
    lens: CameraModel
    angle: float
    #: At any size: where in the circle lights are sought. Burnt-in text can be whiter than the sun.
    sky: Region | None = None


@dataclass(frozen=True)
class _Track:
    model: CameraModel
    #: Which frames show the disc where it should be, and its place in each of those.
    seen: Indices
    places: Numbers
    #: Twice the negative log likelihood, roughly.
    cost: float


def _level_track(vectors: Vectors, discs: Numbers, rim: Rim, mirror: bool) -> _Track | None:
    """Two sightings fix a level camera. The pair that most others agree with is taken."""
    unit = rim.lens.model_copy(update={"x": 0, "y": 0, "focal_length": 1, "mirror": mirror})
    ideal = np.where(vectors[:, 2] > _LOWEST, unit.project(vectors) @ [1, 1j], np.nan)
    lights = discs @ [1, 1j]
    frames, ranks = np.nonzero(np.isfinite(lights * ideal[:, None]))
    if len(set(frames)) < MIN_SIGHTINGS:
        return None
    likely = 1 / (1 + ranks) ** 2
    one, other = np.random.default_rng(0).choice(
        len(frames), (2, _TRIED_PAIRS), p=likely / likely.sum()
    )
    # The circle's centre is a third, looser sighting: of the zenith. It steadies a short pair.
    centre = complex(rim.circle.x, rim.circle.y)
    known = np.stack([ideal[frames[one]], ideal[frames[other]], np.zeros(_TRIED_PAIRS)])
    found = np.stack(
        [
            lights[frames[one], ranks[one]],
            lights[frames[other], ranks[other]],
            np.full(_TRIED_PAIRS, centre),
        ]
    )
    weights = np.array([[1], [1], [0.03]]) / 2.03
    middle, seen_middle = (weights * known).sum(0), (weights * found).sum(0)
    turn = (weights * (known - middle).conj() * (found - seen_middle)).sum(0) / (
        weights * np.abs(known - middle) ** 2
    ).sum(0)
    shift = seen_middle - turn * middle
    apart = np.abs((shift[:, None] + turn[:, None] * ideal)[..., None] - lights)
    apart = np.nan_to_num(np.degrees(apart / rim.lens.focal_length), nan=np.inf)
    costs = np.square(apart.min(2).clip(max=NEAR) / _GLARE).sum(1) * min(
        1, 2 * _INDEPENDENT / len(ideal)
    )
    costs += (np.abs(shift - centre) / rim.circle.radius / _CENTRE_SPREAD) ** 2
    costs += (np.log(np.abs(turn) / rim.lens.focal_length + 1e-9) / _SCALE_SPREAD) ** 2
    best = costs.argmin()
    seen = np.flatnonzero(apart[best].min(1) < NEAR)
    placed = {"x": shift[best].real, "y": shift[best].imag, "focal_length": abs(turn[best])}
    model = unit.model_copy(update=placed | {"roll": np.degrees(np.angle(turn[best])) % 360})
    return _Track(model, seen, discs[seen, apart[best, seen].argmin(1)], float(costs[best]))


def _tracks(vectors: Vectors, discs: Numbers, rim: Rim) -> list[_Track]:
    """For each mirror sense, the likelier first."""
    found = (_level_track(vectors, discs, rim, mirror) for mirror in (False, True))
    return sorted(filter(None, found), key=lambda each: each.cost)


def _earlier(vectors: Vectors, hours: float, site: Site) -> Vectors:
    """The sky turned back about its pole."""
    to_pole = rotation(0, 90 - site.latitude)
    return vectors @ (to_pole.T @ rotation(2, 15 * hours) @ to_pole).T


def fit_track(
    start: CameraModel, vectors: Vectors, places: Numbers, rim: Rim, tilted: bool = False
) -> Fit:
    """Fit a few sightings of the sun, the moon or named stars. `start` gives roll and mirror."""
    guess = rim.lens.model_copy(update={"roll": start.roll, "mirror": start.mirror})
    centre, lean = 0.02 * rim.circle.radius, 20 if tilted else 2
    priors = {"x": centre, "y": centre, "scale": 0.2, "roll": FREE, "k1": 0.05}
    priors |= {"lean_east": lean, "lean_north": lean}
    scatter = np.clip(np.median(misses(start, vectors, places)), 0.5, MAX_ERROR)
    noise = np.radians(scatter) * guess.focal_length * max(1, len(places) / _INDEPENDENT) ** 0.5
    edge = rim.angle, rim.circle.radius, 0.05 * rim.circle.radius
    return fit_model(guess, vectors, places, noise, priors, start, edge)


def _direction(body: str, time: datetime, site: Site) -> Vectors:
    if body == "sun":
        return sun_direction(time, site)
    moon, lit = moon_direction(time, site)
    return moon if lit > _THIN_MOON else np.full(3, np.nan)


def _discs(shot: Shot, size: tuple[int, int], rim: Rim) -> Numbers:
    """(MAX_DISCS, 2) at `size`, filled up with NaN."""
    across, down = np.divide(size, shot.image.size).tolist()
    where = rim.circle.distances(shot.mask.shape, (across, down)) < 0.98
    if rim.sky is not None:
        where &= np.asarray(Image.fromarray(rim.sky).resize(shot.image.size))
    found = find_discs(shot.image, where)
    return np.pad(
        found * (across, down), ((0, MAX_DISCS - len(found)), (0, 0)), constant_values=np.nan
    )


def _supports(track: _Track, vectors: Vectors, rim: Rim) -> bool:
    """Whether the discs really follow the track. A lamp or a white wall stays where it is."""
    # Among many frames, a few line up by chance: lit cumulus did in half of eight `tsi` frames.
    chances = int((vectors[:, 2] > 0).sum())
    if len(track.seen) < max(MIN_SIGHTINGS, min(chances // 2 + 1, 2 * MIN_SIGHTINGS)):
        return False
    model, circle = track.model, rim.circle
    arc = separation(vectors[track.seen, None], vectors[track.seen]).max()
    return bool(
        arc >= max(MIN_ARC, 5 * np.median(misses(model, vectors[track.seen], track.places)))
        and np.hypot(model.x - circle.x, model.y - circle.y) < 0.25 * circle.radius
        and 0.7 < model.focal_length / rim.lens.focal_length < 1.4
    )


def _best_rival(
    rivals: Iterable[tuple[Vectors, str]], discs: Numbers, rim: Rim
) -> tuple[float, str]:
    """Of other places that the body may have had, the cost and words of those that fit best."""
    fitting = (
        (found[0].cost, words)
        for other, words in rivals
        if (found := _tracks(other, discs, rim)) and _supports(found[0], other, rim)
    )
    return min(fitting, default=(np.inf, ""))


def _likeliest_mistake(
    body: str, shots: Sequence[Shot], true: Vectors, discs: Numbers, site: Site, rim: Rim
) -> tuple[float, str]:
    """The wrong clock or site that explains the discs best: its cost, and a doubt in words."""
    shot = min(reversed(shots), key=lambda each: each.zone_known)
    clocks = (
        (_earlier(true, hours, site), clock_doubt(hours, site, shot))
        for hours in np.arange(-12, 12, 0.5).tolist()
        if abs(hours) >= 1 or not shot.zone_known
    )
    # The longitude's sign alone shifts the track as a clock does, and is named with it.
    sites = (
        (np.array([_direction(body, each.time, other) for each in shots if each.time]), slip)
        for other, slip in mistyped_sites(site)
        if shot.zone_known and abs(other.latitude - site.latitude) > _FORCED_TILT
    )
    (by_clock, doubt), (by_site, slip) = (_best_rival(each, discs, rim) for each in (clocks, sites))
    if by_site < by_clock - _CLEARLY:
        doubt = f"the {body}'s track is that of another site. The likely cause is {slip}"
    elif by_site < by_clock + _CLEARLY:
        doubt += f". It may also be {slip}"
    return min(by_clock, by_site), doubt


def orient_by_track(
    body: str, shots: Sequence[Shot], size: tuple[int, int], site: Site, rim: Rim, tilted: bool
) -> Attempt:
    """`body` is "sun" or "moon", and `rim` is at `size`.

    If the camera was turned between frames, the newest pointing is the one that is given.
    """
    attempt = _by_commonest_track(body, shots, size, site, rim, tilted)
    if not (found := attempt.orientation):
        return attempt
    last = max(each.time for each in found.shots if each.time)
    later = [each for each in shots if each.time and each.time > last]
    again = orient_by_track(body, later, size, site, rim, tilted)
    newer = again.orientation
    if not newer or np.median(misses(found.model, newer.vectors, newer.places)) < NEAR:
        return attempt
    earlier = (each.name for each in shots if each.time and each.time <= last)
    return replace(again, left_out=dict.fromkeys(earlier, TURNED_SINCE) | again.left_out)


def _by_commonest_track(
    body: str, shots: Sequence[Shot], size: tuple[int, int], site: Site, rim: Rim, tilted: bool
) -> Attempt:
    timed = sorted(((each.time, each) for each in shots if each.time), key=lambda pair: pair[0])
    shots = [each for _, each in timed]
    if len(shots) < MIN_SIGHTINGS:
        return Attempt()
    true = np.array([_direction(body, time, site) for time, _ in timed])
    vectors, discs = refracted(true), np.array([_discs(each, size, rim) for each in shots])
    tracks = _tracks(vectors, discs, rim)
    zone_known = all(each.zone_known for each in shots)
    believed = zone_known and bool(tracks) and _supports(tracks[0], vectors, rim)
    cost, mistake = _likeliest_mistake(body, shots, true, discs, site, rim)
    own_cost = tracks[0].cost if zone_known and tracks else np.inf
    if cost < own_cost - _CLEARLY and not (believed and tilted):
        # A camera that is known to lean looks just like this, so then it is only a doubt.
        hint = _IF_LEANING if zone_known and not tilted else ""
        return Attempt(doubt=mistake + hint, contradicted=not tilted)
    if not believed:
        return Attempt()
    if len(tracks) > 1 and tracks[1].cost < tracks[0].cost + _CLEARLY / 2:
        return Attempt(doubt=f"the {body}'s track is too short or straight to tell east from west")
    attempt = _refined(body, shots, size, vectors, discs, tracks[0], rim, tilted)
    if attempt.contradicted and cost < own_cost:
        attempt.doubt = mistake + _IF_LEANING
    return attempt


def _refined(
    body: str,
    shots: Sequence[Shot],
    size: tuple[int, int],
    vectors: Vectors,
    discs: Numbers,
    track: _Track,
    rim: Rim,
    tilted: bool,
) -> Attempt:
    model = fit_track(track.model, vectors[track.seen], track.places, rim, tilted).model
    apart = np.nan_to_num(
        separation(model.unproject(discs[..., 0], discs[..., 1]), vectors[:, None]), nan=180
    )
    apart[~(vectors[:, 2] > _LOWEST)] = 180
    nearest = apart.min(1)
    seen = np.flatnonzero(nearest < np.clip(3 * np.median(nearest[track.seen]), 1, NEAR))
    left_out = {
        shot.name: f"the {body} is hidden"
        if vectors[index, 2] > _LOWEST
        else f"the {body} is not up"
        for index, shot in enumerate(shots)
        if index not in seen
    }
    attempt = Attempt(left_out=left_out, doubt=f"the {body} was placed too roughly or too seldom")
    if len(seen) < MIN_SIGHTINGS:
        return attempt
    vectors, places = vectors[seen], discs[seen, apart[seen].argmin(1)]
    fit, folds = fit_track(model, vectors, places, rim, tilted), np.arange(len(seen)) % 4
    unseen = [
        misses(
            fit_track(model, vectors[~out], places[~out], rim, tilted).model,
            vectors[out],
            places[out],
        )
        for out in folds == np.arange(4)[:, None]
    ]
    error, uncertainty = float(np.median(np.concatenate(unseen))), sky_uncertainty(fit, size)
    if error > MAX_ERROR or uncertainty > MAX_UNCERTAINTY:
        return attempt
    if fit.model.tilt > _FORCED_TILT and not tilted:
        doubt = (
            f"the {body}'s track doesn't fit a level camera. The likely cause is a wrong clock, "
            f"zone or site{_IF_LEANING}"
        )
        return Attempt(doubt=doubt, contradicted=True)
    used = [shots[index] for index in seen.tolist()]
    found = Orientation(
        fit.model, body, used, vectors, places, np.arange(len(seen)), error, uncertainty
    )
    return replace(attempt, orientation=found, doubt=None)
