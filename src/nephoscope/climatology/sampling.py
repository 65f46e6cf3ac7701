"""Which rows' files to look at: those on this machine, spread over time."""

import os
import re
from array import array
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nephoscope.climatology.cameras import folder_and_name, groups
from nephoscope.climatology.series import Series
from nephoscope.climatology.table import Flags, Indices, Labels, Table
from nephoscope.frames.archives import TAR_SUFFIXES
from nephoscope.frames.locations import is_url
from nephoscope.frames.video import VIDEO_SUFFIXES
from nephoscope.parallel import chunks

#: Frames or masks that are looked at for one report: about 20 kB each of the page, and a cover
#: from so many is good to 1.6 points or better.
MAX_SAMPLES = 1000
#: Videos and tar files are read from their start, so only this many of them are opened: two a
#: month, for a year.
MAX_STREAMS = 24
_STREAM_SUFFIXES = "|".join(map(re.escape, (*TAR_SUFFIXES, *VIDEO_SUFFIXES)))
_STREAM = re.compile(rf"(?:{_STREAM_SUFFIXES})(?=/|$)", re.IGNORECASE)


def holder_of(path: str) -> Path | None:
    """The file at `path`, or the archive that it lies in. The network is never asked."""
    if not path or is_url(path):
        return None
    return next(filter(os.path.isfile, (Path(path), *Path(path).parents)), None)


def _holds(folder: str, names: NDArray[np.int64]) -> Flags:
    """`names` are hashes. An archive is taken to hold all that it is asked for."""
    with suppress(OSError, ValueError):
        return np.isin(names, np.fromiter(map(hash, os.listdir(folder or ".")), np.int64))
    return np.full(len(names), holder_of(folder) is not None)


def within_reach(table: Table, column: str) -> Flags:
    """Whether the file that each row names in `column` is on this machine, and may be opened."""
    folders, streams, hashes = Labels(), Labels(), array("q")
    for paths in chunks(table.paths(column), 4096):
        parts = [folder_and_name(path) for path in paths]
        folders.extend([folder for folder, _ in parts])
        hashes.extend(hash(name) for _, name in parts)
        streams.extend(
            [path and (at := _STREAM.search(path)) and path[: at.end()] for path in paths]
        )
    there, names, values = (
        np.zeros(len(table), bool),
        np.frombuffer(hashes, np.int64),
        folders.values,
    )
    for code, rows in groups(folders.codes):
        there[rows] = _holds(values[code] or "", names[rows])
    slow = np.setdiff1d(streams.codes[there], [0])
    opened = slow[np.linspace(0, len(slow) - 1, min(len(slow), MAX_STREAMS)).astype(int)]
    return np.where(there, np.isin(streams.codes, [0, *opened]), False)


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
