"""Rows' frames and masks, where this machine still has them as they were analysed."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from PIL import Image

from nephoscope.climatology.sampling import holder_of, within_reach
from nephoscope.climatology.table import Flags, Indices, Table
from nephoscope.errors import NephoscopeError
from nephoscope.frames.decode import load_frame
from nephoscope.frames.entry import Entry
from nephoscope.frames.frame import Frame
from nephoscope.frames.sources import Sources
from nephoscope.inference.model import Model, ModelName
from nephoscope.parallel import ordered_map
from nephoscope.pictures.overlay import resized_mask
from nephoscope.pipeline.columns import Row
from nephoscope.products.cover import measure_cover
from nephoscope.products.scene import Scene
from nephoscope.products.sky_type import name_sky
from nephoscope.products.view import no_sky_cause
from nephoscope.profiles.camera import Camera
from nephoscope.sky.cover import Pixels

#: How near a frame's fractions must come to its row's. A spreadsheet may have rounded them to per
#: cent, but a file that was touched may be the next frame, and must match almost exactly.
ROUNDED, EXACT = 0.01, 0.0003

DrawMask = Callable[[tuple[int, int]], Pixels]
Made = TypeVar("Made")


@dataclass(frozen=True)
class Found:
    """What there is of one row."""

    #: In the table.
    place: int
    row: Row
    #: `changed`: the file is not the one analysed. `unsure`: it may not be, and nothing can tell.
    state: Literal["found", "missing", "changed", "unsure"]
    frame: Frame | None = None
    draw_mask: DrawMask | None = None


class Finder:
    """`model` and `camera` check the frames, and draw the masks, of the rows that they made."""

    def __init__(self, table: Table, model: ModelName, camera: Camera | None) -> None:
        self.table, self.model = table, Model.load(model)
        self._cameras: dict[object, Camera | None] = {
            each and each.name: each for each in (None, camera)
        }

    @cached_property
    def has_frame(self) -> Flags:
        """By row of the table."""
        return within_reach(self.table, "path")

    @cached_property
    def has_mask(self) -> Flags:
        return within_reach(self.table, "mask")

    def map(self, work: Callable[[Found], Made], places: Indices) -> Iterator[Made]:
        """`work` on every core, for the table's rows at `places`, in any order."""
        rows = dict(zip(places.tolist(), self.table.rows(places), strict=True))
        reused = self._reused(rows) if rows else set()
        return ordered_map(
            lambda each: work(self._find(each[0], rows[each[0]], each[1], each[0] in reused)),
            _entries(rows),
        )

    def _reused(self, rows: dict[int, Row]) -> set[int]:
        """Those whose file a later row names too, as where a camera writes latest.jpg."""
        paths = {row.get("path") for row in rows.values()}
        indices = np.nan_to_num(self.table.numbers("frame"))
        last = {
            (path, indices[place]): place
            for place, path in enumerate(self.table.paths("path"))
            if path in paths and not self.table.repeats[place]
        }
        return rows.keys() - last.values()

    def _find(self, place: int, row: Row, entry: Entry | None, reused: bool) -> Found:
        def without_frame(state: Literal["missing", "changed", "unsure"]) -> Found:
            return Found(place, row, state, draw_mask=self._saved_mask(row))

        if entry is None:
            return without_frame("missing")
        try:
            frame = load_frame(entry.read(), self.model.card.size)
        except NephoscopeError:
            return without_frame("changed")
        suspect = reused or self._touched_since(holder_of(str(row["path"])))
        if row.get("model") == self.model.name and row.get("camera") in self._cameras:
            time = datetime.fromisoformat(str(row["time"])) if row.get("time") else None
            scene = Scene.of(frame, time, self._cameras[row.get("camera")], self.model)
            if not _gives(scene, row, EXACT if suspect else ROUNDED):
                return without_frame("changed")
            draw_mask = None if row["cloud_cover"] is None else scene.draw_mask
            return Found(place, row, "found", frame, draw_mask)
        if suspect:
            return without_frame("unsure")
        return Found(place, row, "found", frame, self._saved_mask(row))

    def _touched_since(self, file: Path | None) -> bool:
        """Whether it was written, or moved into its place, after the results were."""
        if not isinstance(results := self.table.source, Path):
            return False
        # A running station's newest rows are in a file beside its history.
        written = [each for each in (results, Path(f"{results}-wal")) if each.exists()]
        with suppress(OSError):
            status = os.stat(file or "")
            last_written = max(each.stat().st_mtime for each in written)
            return max(status.st_mtime, status.st_ctime) > last_written
        return True

    def _saved_mask(self, row: Row) -> DrawMask | None:
        path = str(row.get("mask") or "")
        if os.path.isfile(path) and not self._touched_since(Path(path)):
            with (
                suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError),
                Image.open(path, formats=["PNG"]) as saved,
            ):
                return resized_mask(np.asarray(saved)) if saved.mode == "P" else None
        return None


def _gives(scene: Scene, row: Row, tolerance: float) -> bool:
    """Whether the network's figures are the row's. The other products are slow, and add nothing."""
    again = measure_cover(scene)
    shows_sky = (bool(again) or scene.mask is None) and not no_sky_cause(scene)
    if shows_sky != (str(row["status"]).lower() == "ok"):
        return False
    chances = name_sky(scene, again.get("cloud_cover"), daylight=True).get("probabilities", {})
    again |= {f"p_{name}": chance for name, chance in chances.items()}
    return all(
        abs(value - again[name]) <= tolerance
        for name, value in row.items()
        if name in again and isinstance(value, float)
    )


def _entries(rows: dict[int, Row]) -> Iterator[tuple[int, Entry | None]]:
    """Each archive or video is read once, and no further than its last wanted frame."""
    holders: dict[Path | None, dict[tuple[str, int], list[int]]] = defaultdict(dict)
    for place, row in rows.items():
        path = str(row.get("path") or "")
        holder = holder_of(path)
        key = os.path.abspath(path) if holder else "", int(row.get("frame") or 0)
        holders[holder].setdefault(key, []).append(place)
    for holder, wanted in holders.items():
        if holder:
            yield from _entries_in(holder, wanted)
        yield from ((place, None) for places in wanted.values() for place in places)


def _entries_in(
    holder: Path, wanted: dict[tuple[str, int], list[int]]
) -> Iterator[tuple[int, Entry]]:
    """Takes what it finds out of `wanted`."""
    with suppress(NephoscopeError):
        for entry in Sources([str(holder)], lambda path, index: (path, index) in wanted):
            yield from ((place, entry) for place in wanted.pop((entry.path, entry.frame), ()))
            if not wanted:
                return
