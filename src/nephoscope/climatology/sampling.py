"""Which rows' files to look at: those on this machine, spread over time."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from nephoscope.climatology.cameras import folder_and_name
from nephoscope.climatology.series import Series
from nephoscope.climatology.table import Flags, Indices, Labels, Table
from nephoscope.frames.archives import TAR_SUFFIXES
from nephoscope.frames.locations import is_url
from nephoscope.frames.video import VIDEO_SUFFIXES
from nephoscope.parallel import chunks

#: Frames or masks that are looked at for one report.
MAX_SAMPLES = 1000
#: Videos and tar files are read from their start, so only this many of them are opened.
MAX_STREAMS = 24
_STREAM_SUFFIXES = "|".join(map(re.escape, (*TAR_SUFFIXES, *VIDEO_SUFFIXES)))
_STREAM = re.compile(rf"(?:{_STREAM_SUFFIXES})(?=/|$)", re.IGNORECASE)


def holder_of(path: str) -> Path | None:
    """The file at `path`, or the archive that it lies in. The network is never asked."""
    if not path or is_url(path):
        return None
    return next(filter(os.path.isfile, (Path(path), *Path(path).parents)), None)


def _listing(folder: str) -> frozenset[str] | None:
    """The names in a folder, or None if it lies in an archive."""
    with suppress(OSError, ValueError):
        return frozenset(os.listdir(folder or "."))
    return None if holder_of(folder) else frozenset()


def within_reach(table: Table, column: str) -> Flags:
    """Whether the file that each row names in `column` is on this machine, and may be opened."""
    listing, streams = lru_cache(256)(_listing), Labels()

    def stream_of(path: str | None) -> str | None:
        """None if the file isn't there, and a dot if it lies in no video or tar file."""
        folder, name = folder_and_name(path)
        if not name or ((names := listing(folder)) is not None and name not in names):
            return None
        found = _STREAM.search(folder + name if names is None else name)
        return (folder + name)[: found.end() if names is None else None] if found else "."

    for paths in chunks(table.paths(column), 4096):
        streams.extend([stream_of(path) for path in paths])
    slow = np.flatnonzero([each not in (None, ".") for each in streams.values])
    opened = np.array([each == "." for each in streams.values])
    opened[slow[np.linspace(0, len(slow) - 1, min(len(slow), MAX_STREAMS)).astype(int)]] = True
    return opened[streams.codes]


def spread(series: Series, among: Flags, count: int) -> Indices:
    """The places of at most `count` of the rows `among`, as evenly over time as they allow."""
    places = np.flatnonzero(among)
    if len(places) <= count:
        return places
    # Find the rate of choosing, by the second, given that no row can be chosen twice.
    weights = series.weights[places] + 1e-6
    low, high = count / weights.sum(), 1e6
    for _ in range(30):
        rate = (low * high) ** 0.5
        low, high = (low, rate) if np.minimum(weights * rate, 1).sum() > count else (rate, high)
    turns = np.minimum(weights * low, 1).cumsum()
    return places[np.unique(np.searchsorted(turns, np.arange(0.5, turns[-1])))]
