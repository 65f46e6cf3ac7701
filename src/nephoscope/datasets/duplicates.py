"""Finding the same photo twice, though it was resized, recompressed or toned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.sky.cover import Pixels

SIDE = 32
#: Correlations of fine detail: a near-duplicate, and the very same picture.
NEAR, SAME = 0.9, 0.995
#: Grey levels of detail under which a picture is too plain to recognise.
PLAIN = 0.35
_BANDS = 20
_BLOCK = 1024


@dataclass(frozen=True)
class Likeness:
    first: int
    second: int
    correlation: float


def thumbnail(image: Image.Image) -> Pixels:
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR).convert("L"))


def _signatures(thumbnails: Sequence[Pixels]) -> NDArray[np.float32]:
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


def find_likenesses(thumbnails: Sequence[Pixels], digests: Sequence[bytes]) -> Iterator[Likeness]:
    """For each picture: its first exact copy, and its few closest earlier near-duplicates."""
    if not thumbnails:
        return
    vectors = _signatures(thumbnails)
    first_seen: dict[bytes, int] = {}
    for index, digest in enumerate(digests):
        if (first := first_seen.setdefault(digest, index)) != index:
            vectors[index] = 0
            yield Likeness(first, index, 1.0)
    for start in range(0, len(vectors), _BLOCK):
        scores = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
        for index, row in enumerate(scores, start):
            near = np.flatnonzero(row[:index] >= NEAR)
            for earlier in near[np.argsort(-row[near])[:8]]:
                yield Likeness(int(earlier), index, float(row[earlier]))
