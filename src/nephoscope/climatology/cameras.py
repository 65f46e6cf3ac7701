"""Which camera each row is from."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from nephoscope.climatology.pace import gaps_and_holds
from nephoscope.climatology.table import Indices, Labels, Numbers, Table
from nephoscope.errors import NephoscopeError
from nephoscope.parallel import chunks

#: Each has its own part of the page. More than this mostly means a column of something else.
MAX_CAMERAS = 200
#: Two folders overlap once each has this many frames between frames of another. One may be a
#: stray, filed under the wrong day.
SHARED_FRAMES = 2
_DATE = re.compile(r"(?<!\d)(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d([-_T]?\d{6})?(?!\d)")


def split_cameras(table: Table) -> dict[str, Indices]:
    """Each camera's rows, by its name: from the `camera` column, or else from its folder.

    The name is empty for the one camera of a table that names none.
    """
    column = table.labels("camera")
    _check_count(len(column.values) - 1, table)
    profiles = {column.values[code]: rows for code, rows in groups(column.codes)}
    unnamed = profiles.pop(None, None)
    names = Counter(str(profile).partition("@")[0] for profile in profiles)
    cameras = {
        short if names[short := str(profile).partition("@")[0]] == 1 else str(profile): rows
        for profile, rows in profiles.items()
    }
    if unnamed is not None:
        for folders, rows in _Folders(table).split(unnamed, 0):
            name = "/".join(folders) or ("no profile" if profiles else "")
            while name in cameras:
                name += "/"
            cameras[name] = rows
    _check_count(len(cameras), table)
    return dict(sorted(cameras.items()))


def _check_count(count: int, table: Table) -> None:
    if count > MAX_CAMERAS:
        raise NephoscopeError(
            f"{table.source} seems to hold {count} cameras, over the limit of {MAX_CAMERAS}. "
            "Name each row's camera in the camera column, or split the file."
        )


def groups(codes: np.ndarray) -> list[tuple[int, Indices]]:
    """Each code, and where it stands."""
    order = np.argsort(codes, kind="stable")
    found, starts = np.unique(codes[order], return_index=True)
    return list(zip(found.tolist(), np.split(order, starts[1:]), strict=True))


class _Folders:
    """Looks for cameras one level at a time, so that both CAMERA/DATE and DATE/CAMERA work."""

    def __init__(self, table: Table) -> None:
        folders = Labels()
        for paths in chunks(table.paths("path"), 4096):
            folders.extend([folder_and_name(path)[0] for path in paths])
        self.codes = folders.codes
        self.parts = [re.split(r"[/\\]", _DATE.sub("*", each or "")) for each in folders.values]
        utc, local = table.numbers("time"), table.numbers("local_time")
        self.times = np.where(np.isnan(local), utc, local)
        # Cameras in two zones overlap by UTC, which only the hour of a clock change may lack. That
        # is under 1% of any five days.
        if np.isfinite(utc).sum() >= 0.99 * np.isfinite(self.times).sum():
            self.times = utc

    def split(self, rows: Indices, level: int) -> Iterator[tuple[list[str], Indices]]:
        present = np.unique(self.codes[rows])
        for depth in range(level, max(len(self.parts[code]) for code in present)):
            names = Labels()
            names.extend(["".join(self.parts[code][depth : depth + 1]) for code in present])
            if len(np.unique(names.codes)) < 2:
                continue
            codes, values = names.codes[np.searchsorted(present, self.codes[rows])], names.values
            named = [(values[code] or ".", rows[at]) for code, at in groups(codes)]
            every = np.sort(self.times[rows])
            overlaps = [_others_among(self.times[own], every) >= SHARED_FRAMES for _, own in named]
            if sum(overlaps) < 2:
                continue
            cameras = [group for group, overlap in zip(named, overlaps, strict=True) if overlap]
            rest = [group for group, overlap in zip(named, overlaps, strict=True) if not overlap]
            if len(rest) > 1:
                rest = [("other folders", np.sort(np.concatenate([own for _, own in rest])))]
            for name, own in cameras + rest:
                for below, camera in self.split(own, depth + 1):
                    yield [name, *below], camera
            return
        yield [], rows


def _others_among(own: Numbers, every: Numbers) -> int:
    """How many of the sorted `every`, other than `own`, fall where `own` runs without a gap."""
    own = own[np.isfinite(own)]
    if not len(instants := np.unique(own)):
        return 0
    gaps = gaps_and_holds(instants)[0]
    starts, ends = instants[np.append(True, gaps[:-1])], instants[np.append(gaps[:-1], True)]
    inside = np.searchsorted(every, ends, "right") - np.searchsorted(every, starts)
    return int(inside.sum()) - len(own)


def folder_and_name(path: str | None) -> tuple[str, str]:
    """Results may come from another system than this one, so either slash divides."""
    path = path or ""
    cut = max(path.rfind("/"), path.rfind("\\"))
    return path[: cut + 1], path[cut + 1 :]
