"""How far cloud has moved between two maps, by cross-correlation.

Each map is reduced to its fine texture, less the mean of the last minutes' textures. That removes
whatever stands still, and what it leaves of a moving layer still moves with the layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import hypot

import numpy as np
from numpy.typing import NDArray

from nephoscope.geometry.circle import Region
from nephoscope.geometry.directions import Numbers
from nephoscope.products.blur import blurred
from nephoscope.products.forecast.layer import CELL, Field

Spectrum = NDArray[np.complex64]

#: Maps are paired to show a shift of this many cells, or else this many seconds apart. Less is
#: hard to measure, and over more, the benchmark's real cloud changes its shape.
GOOD_SHIFT, LONGEST_LAG = 3.3, 600
#: Texture of less contrast than this, two grey levels in a sky of 130, is not amplified: it is
#: mostly the sensor's noise.
FAINT = 0.015
#: Steps of `blurred`. Detail is what lies between blurs of 0.7 and 3.2 cells, and its contrast is
#: judged over 2.1.
_FINE, _COARSE, _AROUND_A_CLOUD = (1,), (2, 4), (1, 2, 2)
_MARGIN = sum(_FINE + _COARSE)
#: Textures are multiples of this, so that a running sum of them is exact.
_GRAIN = 2.0**-10
#: Each round of `_without_wakes` leaves about a quarter of the error.
_WAKE_STEPS, _WAKE_ROUNDS = 128, 4
_AROUND = np.arange(-1, 2)
_NO_VOTES = np.zeros((0, 4))


def texture_of(field: Field, seen: Region) -> Field:
    """The detail of a few cells' size, at even contrast; 0 where `field` isn't `seen`."""
    # The second of the pair tells how much of each blur was seen. Blurs take zeros from the margin.
    pair = np.zeros((2, *(side + 2 * _MARGIN for side in field.shape)), np.float32)
    inner = (slice(_MARGIN, -_MARGIN),) * 2
    np.copyto(pair[0][inner], field, where=seen)
    pair[1][inner] = seen
    fine = blurred(pair, _FINE)
    coarse = blurred(fine, _COARSE)
    detail = (fine[0] / (fine[1] + 1e-7) - coarse[0] / (coarse[1] + 1e-7)) * pair[1]
    # Even contrast everywhere, so that nothing small and bright outvotes the cloud.
    detail /= np.sqrt(blurred(detail * detail, _AROUND_A_CLOUD) + FAINT**2)
    return np.asarray(np.rint(detail[inner] / _GRAIN) * _GRAIN)


@lru_cache(4)
def _taper(shape: tuple[int, int]) -> Field:
    """Falls to 0 at the map's edge, so that the edge is no feature."""
    down, across = (np.linspace(-1, 1, side) for side in shape)
    return np.asarray(
        np.cos(np.pi / 2 * np.hypot(down[:, None], across).clip(0, 1) ** 2), np.float32
    )


@dataclass(frozen=True)
class Match:
    """One map, and what it says of the motion."""

    seconds: float
    texture: Field
    #: Of what moves in it, scaled to unit power. None for the first map.
    spectrum: Spectrum | None
    #: Seconds: of each map in the background that was taken from it.
    ages: Numbers
    #: (N, 4): east and north in heights a second, the correlation, and the shift in cells.
    votes: Numbers


def match_with(earlier: Sequence[Match], total: Field, texture: Field, seconds: float) -> Match:
    """Set a map's texture beside those of the last minutes, whose sum is `total`."""
    ages = seconds - np.array([each.seconds for each in earlier])
    if not earlier:
        return Match(seconds, texture, None, ages, _NO_VOTES)
    spectrum = _spectrum((texture - total / len(ages)) * (texture != 0))
    match = Match(seconds, texture, spectrum, ages, _NO_VOTES)
    partners = [each for each in earlier if each.spectrum is not None]
    if not partners or not (rough := _peak(_correlation(_cross(match, partners[-1])))):
        return match
    # Slow cloud needs a longer wait, to move far enough to measure.
    pace = np.array(rough[:2]) / (seconds - partners[-1].seconds)
    wanted = min(GOOD_SHIFT / max(hypot(*pace), 1e-9), LONGEST_LAG)
    partner = next(
        (each for each in partners[::-1] if seconds - each.seconds >= wanted), partners[0]
    )
    if _power(texture) < _power(partner.texture) / 5:
        return match  # the texture has gone, and its wake alone would match
    return replace(match, votes=_votes(match, partner, pace))


def _power(values: Field) -> float:
    return float(np.einsum("ij,ij", values, values))


def _spectrum(moving: Field) -> Spectrum:
    even = moving * _taper(moving.shape)
    height, width = (side + side % 2 for side in even.shape)
    even *= height * width / (_power(even) ** 0.5 + 1e-6)
    # With its default norm, NumPy takes half as long again.
    return np.asarray(np.fft.rfft2(even, (height, width), norm="forward"), np.complex64)


def _cross(match: Match, partner: Match) -> Spectrum:
    assert match.spectrum is not None and partner.spectrum is not None
    return match.spectrum * partner.spectrum.conj()


def _correlation(cross: Spectrum) -> Field:
    return np.asarray(np.fft.irfft2(cross), np.float32)


@lru_cache(4)
def _frequencies(shape: tuple[int, int]) -> tuple[Field, Field]:
    """Radians a cell, down and across, of a spectrum's waves."""
    down, across = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(2 * shape[1] - 2)
    return (2 * np.pi * down).astype(np.float32), (2 * np.pi * across).astype(np.float32)


def _phases(spectrum: Spectrum, shift: Numbers) -> Field:
    """The radians by which a shift, in rows and columns, delays each wave of `spectrum`."""
    down, across = _frequencies(spectrum.shape)
    rows, columns = shift.tolist()
    return np.asarray(rows * down + columns * across)


def _without_wakes(cross: Spectrum, match: Match, partner: Match, pace: Numbers) -> Spectrum:
    """Moving cloud leaves a wake in each map's background. Unless both backgrounds are of the same
    ages, that shifts the correlation's peak. Given the cells a second, this shifts it back."""
    phases = _phases(cross, pace)
    step = float(np.abs(phases).max()) / _WAKE_STEPS + 1e-12
    table = np.arange(-_WAKE_STEPS, _WAKE_STEPS + 1, dtype=np.float32)[:, None] * step
    own, other = (
        1 - np.cos(angles).mean(1) - 1j * np.sin(angles).mean(1)
        for angles in (table * each.ages.astype(np.float32) for each in (match, partner))
    )
    undo = own.conj() * other
    undo /= np.abs(undo) + 1e-6
    return np.asarray(cross * undo[np.rint(phases / step).astype(int) + _WAKE_STEPS])


def _votes(match: Match, partner: Match, pace: Numbers) -> Numbers:
    """For the layer that matches best, and then for the best in what that one leaves."""
    cross, lag = _cross(match, partner), match.seconds - partner.seconds
    alike = np.array_equal(match.ages, partner.ages)
    for _ in range(_WAKE_ROUNDS):
        surface = _correlation(cross if alike else _without_wakes(cross, match, partner, pace))
        if not (first := _peak(surface)):
            return _NO_VOTES
        before, pace = pace, np.array(first[:2]) / lag
        if alike or hypot(*(pace - before)) < 0.02 * hypot(*pace):
            break
    phases = _phases(cross, pace * lag)
    waves, sizes = np.empty_like(cross), np.abs(cross)
    waves.real, waves.imag = sizes * np.cos(phases), -sizes * np.sin(phases)
    alone = _correlation(waves)
    second = _peak(surface - alone * (surface.max() / alone.max()))
    if second and hypot(*(second[:2] - pace * lag)) < hypot(*pace * lag) / 4:
        second = None  # the first layer's own unevenness
    return np.array(
        [
            (across * CELL / lag, -down * CELL / lag, top, hypot(down, across))
            for down, across, top in filter(None, (first, second))
        ]
    )


def _peak(surface: Field) -> tuple[float, float, float] | None:
    """The summit of a surface that wraps round: its row and column from 0, and its height."""
    height, width = surface.shape
    row, column = divmod(int(surface.argmax()), width)
    patch = surface[(row + _AROUND[:, None]) % height, (column + _AROUND) % width]
    (nw, north, ne), (west, top, east), (sw, south, se) = patch.tolist()
    # That of the quadric through the nine cells.
    down, across = (south - north) / 2, (east - west) / 2
    bend_down, bend_across = south + north - 2 * top, east + west - 2 * top
    twist = (se + nw - ne - sw) / 4
    if top <= 0 or (determinant := bend_down * bend_across - twist**2) <= 0:
        return None
    rows = (twist * across - bend_across * down) / determinant
    columns = (twist * down - bend_down * across) / determinant
    if max(abs(rows), abs(columns)) > 1.5:
        return None
    return (
        rows + (row + height // 2) % height - height // 2,
        columns + (column + width // 2) % width - width // 2,
        top,
    )
