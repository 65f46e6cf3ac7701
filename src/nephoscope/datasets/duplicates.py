"""Finding the same photo twice, though it was resized, recompressed or toned."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from nephoscope.parallel import chunks
from nephoscope.sky.cover import Pixels

SIDE = 32
#: Correlations of fine detail: a near-duplicate, and the very same picture. Among 204 of CCSN's
#: training photos, unrelated pairs stay under 0.6; 99% of copies that were shrunk, darkened and
#: recompressed pass NEAR; and half of those merely saved again as JPEG pass SAME, which is strict
#: because it stops a run.
NEAR, SAME = 0.9, 0.995
#: Grey levels of detail under which a picture is too plain to recognise. None of those photos is.
PLAIN = 0.35
_BANDS = 20
# Each halving parts a pair right at NEAR one time in seven, so it takes many rounds.
_NEIGHBOURHOOD, _ROUNDS = 512, 16
#: Pairs for each picture. One links it to its group; all would grow as the square of a still scene.
_KEPT = 8

Vectors = NDArray[np.float32]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Likeness:
    first: int
    second: int
    correlation: float


def thumbnail(image: Image.Image) -> Pixels:
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR).convert("L"))


def _signatures(thumbnails: Sequence[Pixels]) -> Vectors:
    """Unit vectors of each picture's middle frequencies; zero for a plain one."""
    stack = np.stack(thumbnails).astype(np.float32)
    # A lens rim or a skyline is in every frame of a camera, and would make them all alike.
    place = np.linspace(-1, 1, SIDE, dtype=np.float32)
    window = np.clip(1 - (place**2 + place[:, None] ** 2) / 0.8, 0, None)
    waves = np.arange(_BANDS, dtype=np.float32)
    cosines = np.cos(np.pi * waves[:, None] * (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE)
    detail = stack[:, 1:-1, 1:-1] * 4 - stack[:, 2:, 1:-1] - stack[:, :-2, 1:-1]
    detail -= stack[:, 1:-1, 2:] + stack[:, 1:-1, :-2]
    detail = np.pad(detail, ((0, 0), (1, 1), (1, 1)))
    # Capped, so that the sun or a mast counts for no more than any wisp of cloud.
    detail = np.tanh(detail / 8) * 8 * window
    vectors = (cosines @ detail @ cosines.T * (2 / SIDE**2)).reshape(len(stack), -1)
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(norms > PLAIN, vectors / norms.clip(1e-6), 0).astype(np.float32)


def _neighbourhoods(vectors: Vectors, rng: Generator) -> list[Indices]:
    """Halved again and again across a random direction, which seldom parts two near vectors."""
    parts = [np.arange(len(vectors))]
    while len(parts[0]) > _NEIGHBOURHOOD:
        along = vectors @ rng.standard_normal(vectors.shape[1], np.float32)
        parts = [half for part in parts for half in np.array_split(part[along[part].argsort()], 2)]
    return parts


def _near_pairs(vectors: Vectors) -> Iterator[Likeness]:
    """Comparing every pair would take the square of the time."""
    closest: dict[int, dict[int, float]] = defaultdict(dict)
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDS if len(vectors) > _NEIGHBOURHOOD else 1):
        for part in _neighbourhoods(vectors, rng):
            part.sort()
            scores = np.tril(vectors[part] @ vectors[part].T, -1)
            for row in np.flatnonzero(scores.max(1) >= NEAR):
                found = closest[int(part[row])]
                for column in scores[row].argsort()[-_KEPT:]:
                    if scores[row, column] >= NEAR:
                        found[int(part[column])] = float(scores[row, column])
                for earlier in sorted(found, key=found.__getitem__)[:-_KEPT]:
                    del found[earlier]
    for index, found in sorted(closest.items()):
        for earlier in sorted(found, key=found.__getitem__, reverse=True):
            yield Likeness(earlier, index, found[earlier])


def find_likenesses(thumbnails: Sequence[Pixels], digests: Sequence[bytes]) -> Iterator[Likeness]:
    """For each picture: its first exact copy, and its few closest earlier near-duplicates."""
    if not thumbnails:
        return
    vectors = np.concatenate([_signatures(some) for some in chunks(thumbnails, _NEIGHBOURHOOD)])
    first_seen: dict[bytes, int] = {}
    for index, digest in enumerate(digests):
        if (first := first_seen.setdefault(digest, index)) != index:
            vectors[index] = 0
            yield Likeness(first, index, 1.0)
    yield from _near_pairs(vectors)
