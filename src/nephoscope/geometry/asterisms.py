"""Recognising a patch of stars among points of light, with no idea where the camera looks.

Seen from one bright point, its neighbours lie at the distances and bearings that a star's do, but
for one turn and one scale. So each pairing of neighbours votes for a turn and a scale, and only the
right star gathers many votes in one place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from nephoscope.geometry.catalogue import catalogue
from nephoscope.geometry.directions import Indices, Numbers, Vectors

#: These were set on the night cameras of `benchmarks/orientation.py`.
#: The brightest stars and points that are tried as a patch's middle, and as its other members.
_MIDDLE_STARS, _MIDDLE_POINTS = 170, 14
#: A clear sky is nearly always recognised from one of the first so many.
_FEW_POINTS = 5
_MEMBER_STARS, _MEMBER_POINTS = 500, 150
_NEIGHBOURS = 24
#: In radians. Nearer, a bearing is too rough; further, an unknown lens bends the patch too much.
_NEAREST, _FURTHEST = np.radians([3, 42])
#: A vote's cell, in radians of turn and in the logarithm of scale: 2.5 degrees and 4.4%.
_TURNS = 144
_CELL = 2 * np.pi / _TURNS
_SCALES = 18
#: Chance alone often gathers five, and now and then six, which the fit then refuses.
_MIN_VOTES = 6


@dataclass(frozen=True)
class Asterism:
    """Pairs of a point and a catalogue star, by their indices. A few may be wrong."""

    points: Indices
    stars: Indices
    mirror: bool
    #: The points' distances over the stars'.
    scale: float


def _neighbours(middles: Vectors, members: Vectors) -> tuple[Indices, Numbers, Numbers]:
    """Each middle's brightest neighbours, with their log distances and bearings; NaN for none."""
    distances = np.arccos((middles @ members.T).clip(-1, 1))
    near = (distances > _NEAREST) & (distances < _FURTHEST)
    chosen = np.argsort(~near, 1, kind="stable")[:, :_NEIGHBOURS]
    across = np.cross(middles, [0.36, 0.48, 0.8])  # any fixed direction will do
    along = np.cross(middles, across)
    bearings = np.arctan2(along @ members.T, across @ members.T)
    spans = np.log(np.where(near, distances, np.nan))
    return chosen, np.take_along_axis(spans, chosen, 1), np.take_along_axis(bearings, chosen, 1)


@cache
def _star_patches() -> tuple[Indices, Numbers, Numbers]:
    stars = catalogue().vectors
    return _neighbours(stars[:_MIDDLE_STARS], stars[:_MEMBER_STARS])


def find_asterisms(rays: Vectors, thorough: bool) -> Iterator[Asterism]:
    """Likely matches for `rays` (N, 3): points, brightest first, through a roughly known lens.

    The lens's scale may be wrong by 40%, and its sense mirrored.
    """
    stars, star_spans, star_bearings = _star_patches()
    patches = _neighbours(
        rays[: _MIDDLE_POINTS if thorough else _FEW_POINTS], rays[:_MEMBER_POINTS]
    )
    for middle, (points, spans, bearings) in enumerate(zip(*patches, strict=True)):
        scales = (spans[:, None] - star_spans[:, None]) / _CELL + _SCALES / 2
        star, own, theirs = np.nonzero((scales >= 0) & (scales < _SCALES))
        row = scales[star, own, theirs].astype(int)
        best: tuple[int, Asterism] | None = None
        for sense in (1, -1):
            turn = (sense * bearings[own] - star_bearings[star, theirs]) / _CELL
            column = np.floor(turn).astype(int) % _TURNS
            cells = (star * _SCALES + row) * _TURNS + column
            votes = np.bincount(cells, minlength=len(stars) * _SCALES * _TURNS).astype(np.int8)
            votes = votes.reshape(len(stars), _SCALES, _TURNS)
            votes = votes[:, 1:] + votes[:, :-1]  # two cells each way, as votes fall on borders
            votes += np.roll(votes, -1, 2)
            winner, low, left = np.unravel_index(votes.argmax(), votes.shape)
            voted = (star == winner) & (row - low >= 0) & (row - low < 2)
            voted &= (column - left) % _TURNS < 2
            count = min(len(set(own[voted])), len(set(theirs[voted])))
            if count >= _MIN_VOTES and (best is None or count > best[0]):
                paired = np.append(points[own[voted]], middle)
                named = np.append(stars[winner, theirs[voted]], winner)
                scale = float(np.exp((low + 1 - _SCALES / 2) * _CELL))
                best = count, Asterism(paired, named, sense < 0, scale)
        if best:
            yield best[1]
