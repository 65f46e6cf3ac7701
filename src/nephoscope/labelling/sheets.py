"""What the brush paints on: a frame's labels, or the camera's horizon."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from nephoscope.datasets.mask_files import read_coded_mask
from nephoscope.datasets.mask_key import WORDS, parse_key
from nephoscope.errors import NephoscopeError
from nephoscope.frames.decode import load_frame
from nephoscope.labelling.edits import Fill, Stroke
from nephoscope.labelling.fill import WORKING_SIDE, flood
from nephoscope.labelling.folder import MASK_VALUES, write_file
from nephoscope.labelling.places import Size, pixel_at, within
from nephoscope.pictures.overlay import encoded, mask_png
from nephoscope.sky.cover import MEANINGS, UNLABELLED, Pixels

#: Each holds a mask's PNG in memory.
UNDO_STEPS = 200
#: The long side of the layer that the page shows. The saved mask has the frame's own size.
SHOWN_SIDE = 2048
#: RGBA for no sky, clear and cloud: as the model suggests them, as accepted, and as painted.
_COLOURS = [
    *(70, 0, 90, 110, 0, 0, 0, 0, 255, 170, 0, 60),
    *(110, 20, 150, 140, 0, 170, 255, 60, 255, 170, 0, 100),
    *(170, 60, 255, 170, 0, 200, 255, 170, 255, 120, 0, 170),
]
SUGGESTED, ACCEPTED, PAINTED = 0, 3, 6

#: Each file's content, or None where there is to be no file.
Contents = dict[Path, bytes | None]


def layer_png(codes: Pixels) -> bytes:
    """`codes` are mask values, plus SUGGESTED, ACCEPTED or PAINTED."""
    picture = Image.fromarray(codes)
    picture.putpalette(_COLOURS, "RGBA")
    return encoded(picture, "PNG", compress_level=1, compress_type=3)


def marked(mask: Pixels, edit: Stroke | Fill, value: int, image: Path, blank: int) -> Pixels:
    """`mask` after the edit. What is painted in another ink than `blank` fences a fill in."""
    if isinstance(edit, Stroke):
        return edit.drawn_on(mask, value)
    free = (mask == blank) | (mask == value) | (mask == mask[pixel_at(edit.point, mask.shape)])
    region = flood(load_frame(image, WORKING_SIDE).image, edit.point, edit.reach, free)
    return np.where(region, np.uint8(value), mask)


class Sheet(ABC):
    """Some files that change together, with undo."""

    def __init__(self) -> None:
        self.past: deque[Contents] = deque(maxlen=UNDO_STEPS)
        self.future: deque[Contents] = deque(maxlen=UNDO_STEPS)

    @abstractmethod
    def files(self) -> list[Path]: ...

    def revision(self) -> str:
        """It changes whenever a file does, by whatever program."""
        found = (each.stat() for each in self.files() if each.exists())
        return "-".join(f"{each.st_ino:x}.{each.st_mtime_ns:x}" for each in found)

    def change(self, contents: Contents) -> None:
        if (before := self._swap(contents)) != contents:
            self.past.append(before)
            self.future.clear()

    def step(self, back: bool) -> None:
        source, target = (self.past, self.future) if back else (self.future, self.past)
        if source:
            target.append(self._swap(source[-1]))
            source.pop()

    def _swap(self, contents: Contents) -> Contents:
        before = {path: path.read_bytes() if path.exists() else None for path in contents}
        # Writing comes first, so that a kill in between loses nothing that was painted.
        for path, content in sorted(contents.items(), key=lambda pair: pair[1] is None):
            if content is None:
                path.unlink(missing_ok=True)
            elif content != before[path]:
                write_file(path, content)
        return before


class FrameSheet(Sheet):
    """`mask` holds the labels. Once the model's mask is among them, `painted` holds the rest."""

    def __init__(
        self, image: Path, mask: Path, painted: Path, size: Size, suggest: Callable[[Size], Pixels]
    ) -> None:
        super().__init__()
        self.image, self.mask, self.painted = image, mask, painted
        self.size, self.suggest = size, suggest

    def files(self) -> list[Path]:
        return [self.mask, self.painted]

    @property
    def accepted(self) -> bool:
        return self.painted.exists() and self.mask.exists()

    def paint(self, edit: Stroke | Fill) -> None:
        before = self._strokes(self.size)
        strokes = marked(before, edit, MEANINGS[edit.ink], self.image, UNLABELLED)
        whole = None
        if self.accepted:
            whole = _read(self.mask, self.size)
            if edit.ink == "unlabelled":
                whole = np.where(strokes != before, self.suggest(self.size), whole)
        self._save(strokes, whole)

    def accept(self, accepted: bool) -> None:
        if accepted != self.accepted:
            self._save(self._strokes(self.size), self.suggest(self.size) if accepted else None)

    def layer(self) -> bytes:
        size = within(self.size, SHOWN_SIDE)
        under = (
            _read(self.mask, size) if self.accepted else np.full(size[::-1], UNLABELLED, np.uint8)
        )
        under = np.where(under == UNLABELLED, self.suggest(size) + SUGGESTED, under + ACCEPTED)
        strokes = self._strokes(size)
        return layer_png(np.where(strokes == UNLABELLED, under, strokes + PAINTED))

    def _strokes(self, size: Size) -> Pixels:
        return _read(self.painted if self.accepted else self.mask, size)

    def _save(self, strokes: Pixels, accepted: Pixels | None) -> None:
        empty = strokes == UNLABELLED
        if accepted is None:
            self.change({self.painted: None, self.mask: None if empty.all() else mask_png(strokes)})
        else:
            whole = np.where(empty, accepted, strokes)
            self.change({self.painted: mask_png(strokes), self.mask: mask_png(whole)})


def _read(path: Path, size: Size) -> Pixels:
    """Also a mask that a paint program has saved again."""
    if not path.exists():
        return np.full(size[::-1], UNLABELLED, np.uint8)
    coded, key = read_coded_mask(path), WORDS | parse_key(MASK_VALUES)
    if unknown := set(coded.names.values()) - key.keys():
        raise NephoscopeError(f"{path} holds the value {min(unknown)}, which means nothing here.")
    meanings = [key[coded.names[code]] if code in coded.names else 0 for code in range(256)]
    return np.asarray(coded.codes.resize(size, Image.Resampling.NEAREST).point(meanings))
