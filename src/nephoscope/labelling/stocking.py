"""Filling a dataset with the frames to label."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.frames.entry import Entry, printable
from nephoscope.labelling.choosing import (
    CANDIDATES,
    Candidate,
    by_worth,
    draw_keys,
    entries_of,
    look_at,
)
from nephoscope.labelling.folder import LabelFolder
from nephoscope.pipeline.analyzer import Analyzer

#: As many as adapting looks at.
UNLABELLED_FRAMES = 64

Track = Callable[[Iterable[Entry], int, str], Iterable[Entry]]


def stock(
    folder: LabelFolder,
    sources: Sequence[str],
    analyzer: Analyzer,
    count: int,
    say: Callable[[str], None],
    track: Track,
) -> None:
    """Add frames from `sources` until there are `count`, unlike those that are there."""
    root, had = folder.root.resolve(), folder.frames
    known = {(_spelt_once(each.source), each.frame) for each in folder.record.frames}
    drawn = draw_keys(
        sources, lambda path: Path(path).resolve().is_relative_to(root), max(CANDIDATES, 3 * count)
    )
    keys = [key for key in drawn if (_spelt_once(printable(key[0])), key[1]) not in known]
    seen = list(look_at(track(entries_of(sources, keys), len(keys), "Looking"), analyzer))
    candidates = [each for each in seen if isinstance(each, Candidate)]
    faults = [each for each in seen if isinstance(each, str)]
    if not (candidates or had):
        cause = f" The first: {faults[0]}" if faults else ""
        raise NephoscopeError(f"None of the {len(faults)} frame(s) found can be read.{cause}")
    if candidates:
        there = [str(folder.image(each)) for each in had]
        looked = look_at(entries_of(there, [(path, 0) for path in there]), analyzer)
        ranked = by_worth(candidates, [each for each in looked if isinstance(each, Candidate)])
        ranked = [each for each in ranked if each.worth] or ranked
        chosen, others = ranked[: count - len(had)], ranked[count - len(had) :]
        folder.keep_unlabelled([each.small_jpeg for each in others[:UNLABELLED_FRAMES]])
        entries = entries_of(sources, [each.key for each in chosen])
        for entry in track(entries, len(chosen), "Copying"):
            try:
                folder.add(entry)
            except UnreadableFrame as error:  # a camera may have replaced it meanwhile
                faults.append(f"{entry.path}: {error}")
    say(f"Chose {len(folder.frames) - len(had)} of the {len(seen)} new frame(s) looked at.")
    if faults:
        say(f"Passed over {len(faults)} that can't be read. The first: {faults[0]}")


def _spelt_once(path: str) -> str:
    return path if "://" in path else os.path.abspath(path)
