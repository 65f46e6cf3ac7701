"""Which of a camera's frames are worth a person's time: varied ones that the model is unsure of."""

import hashlib
import heapq
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nephoscope.frames.entry import Entry
from nephoscope.frames.sources import Sources
from nephoscope.parallel import ordered_map
from nephoscope.pictures.overlay import encoded, shrunk
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.products.scene import Scene
from nephoscope.sky.cover import CLOUD

#: Looking at so many takes seconds, and a weather of one hour in a hundred is among them.
CANDIDATES = 400
#: The long side of a frame that is kept without labels. A network sees less than this.
_SMALL_SIDE = 512
#: Of 255: a frame that spans less than this, about the noise of a JPEG, shows nothing to paint.
_BLANK = 4
#: The surest frame counts for this much, beside 1 for the least sure. This weight, the next
#: and those in `_described` are judgements, not measurements: they only order the frames.
_SURE_WORTH = 0.3
#: Most frames that show no sky are cards or faults, but an odd sensor's may be called that too.
_NO_SKY_WORTH = 0.15

#: A frame's path, and its index in that file.
Key = tuple[str, int]


@dataclass(frozen=True)
class Candidate:
    key: Key
    #: Its light and its cloud, as numbers in which a distance of 1 is a plain difference.
    look: NDArray[np.float64]
    #: 0 to 1: the mean doubt of the model's mask.
    doubt: float
    worth: float
    small_jpeg: bytes


def draw_keys(sources: Sequence[str], skip: Callable[[str], bool], count: int) -> list[Key]:
    """An even draw, by name alone, so that no frame is read and memory stays flat."""
    lowest: list[tuple[bytes, Key]] = []

    def note(path: str, frame: int) -> bool:
        lot = hashlib.blake2s(os.fsencode(f"{path} {frame}")).digest()
        if (len(lowest) < count or lot > lowest[0][0]) and not skip(path):
            push = heapq.heappush if len(lowest) < count else heapq.heappushpop
            push(lowest, (lot, (path, frame)))
        return False

    for _ in Sources(sources, note):
        pass
    return sorted({key for _, key in lowest})


def entries_of(sources: Sequence[str], keys: Collection[Key]) -> Iterator[Entry]:
    """Files on disk are opened by name, to spare another walk through years of folders."""
    left = set(keys)

    def wanted(path: str, frame: int) -> bool:
        found = (path, frame) in left
        left.discard((path, frame))
        return found

    if files := sorted({path for path, _ in left if os.path.isfile(path)}):
        yield from Sources(files, wanted)
    if left:
        yield from Sources(sources, wanted)


def look_at(entries: Iterable[Entry], analyzer: Analyzer) -> Iterator[Candidate | str]:
    """A candidate for each entry, or why it can't be read."""

    def look(entry: Entry) -> Candidate | str:
        sky, scene = analyzer.analyze_entry(entry)
        if scene is None:
            return f"{entry.path}: {sky.detail}"
        blank = np.ptp(scene.pixels, axis=(0, 1)).max() < _BLANK
        worth = 0 if blank else 1 if sky.status == "ok" else _NO_SKY_WORTH
        small = encoded(shrunk(scene.frame.image, _SMALL_SIDE), "JPEG", quality=92)
        return Candidate((entry.path, entry.frame), *_described(scene, sky.daylight), worth, small)

    return ordered_map(look, entries)


def _described(scene: Scene, daylight: bool | None) -> tuple[NDArray[np.float64], float]:
    logits = scene.logits["mask"][:, ::4, ::4]
    chances = np.exp(logits - logits.max(0))
    chances /= chances.sum(0)
    edge = len(scene.pixels) // 4
    red, green, blue = np.log(scene.pixels[edge:-edge:4, edge:-edge:4].mean((0, 1)) + 2)
    patches = [
        patch.mean()
        for strip in np.array_split(chances[CLOUD], 4)
        for patch in np.array_split(strip, 4, axis=1)
    ]
    night = {True: 0, None: 1, False: 2}[daylight]
    look = [night, green, 3 * (red - green), 3 * (blue - green), *np.multiply(patches, 0.6)]
    return np.array(look), float(1.5 * (1 - chances.max(0)).mean())


def by_worth(candidates: Sequence[Candidate], had: Sequence[Candidate]) -> list[Candidate]:
    """Each next one is far from all before it, and from those `had`, and is in much doubt."""
    looks = np.array([each.look for each in candidates])
    ranks = np.argsort(np.argsort([each.doubt for each in candidates])) / len(candidates)
    worth = (_SURE_WORTH + (1 - _SURE_WORTH) * ranks) * [each.worth for each in candidates]
    # Beyond this, further is no better. Otherwise a few freak frames would always win.
    apart = np.full(len(candidates), 2.0)
    for each in had:
        apart = np.minimum(apart, np.linalg.norm(looks - each.look, axis=1))
    order: list[int] = []
    for _ in candidates:
        merit = (apart + 1e-6) * worth
        merit[order] = -1
        order.append(int(merit.argmax()))
        apart = np.minimum(apart, np.linalg.norm(looks - looks[order[-1]], axis=1))
    return [candidates[index] for index in order]
