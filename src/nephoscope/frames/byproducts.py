"""What camera programs write beside their frames.

Some names, such as `keogram`, are never a frame's. Others, such as `fits/` or `image.jpg`, may be
the user's own, and count only where the tree shows what they are a by-product of.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Self

from nephoscope.frames.folders import is_clutter, is_folder, named_like_image
from nephoscope.frames.timestamps import stamp_in

#: The names in a folder, given by its path in the tree. A folder's name ends in a slash.
Listing = Callable[[str], Collection[str]]

#: The newest frame again, under a fixed name.
LATEST_COPIES = "copies of the latest frame"
_RAW_COPIES, _TIMELAPSES, _DARKS = "raw copies", "timelapses", "dark frames"

_ALWAYS = {
    "keograms": r"keogram(?:s|thumbnails?)?(?![a-z])[^/]*$|(?:^|/)keograms?/",
    "star trails": r"star[-_ ]?trails?(?![a-z])[^/]*$",
    "thumbnails": r"(?<![a-z])thumb(?:nail)?s?(?![a-z])[^/]*$|(?:^|/)(?:thumbs?|\w*thumbnails?)/",
    "panoramas": r"(?:^|/)panorama_ccd\d[^/]*$",
    _DARKS: r"(?:^|/)(?:dark|bpm)_ccd\d[^/]*$",
    "display pictures": r"(?:^|/)(?:mask_base|circular_display)\.\w+$|(?:^|/)config/overlay/",
    "unfinished files": r"\.(?:part|partial|filepart|crdownload|tmp)(?:\.\w+)?$",
}
#: By-products where their folder also holds frames named by their times.
_FILES = {
    LATEST_COPIES: r"(?:latest|current|image|live)(?:[-_]resized?)?\.\w+",
    "panoramas": r"(?:latest_)?panorama(?:-\d{8})?\.\w+",
    _TIMELAPSES: r"(?:allsky-\d{8}|.*time[-_]?lapse.*)\.(?:mp4|webm|mkv|mov|avi|gif)",
}
_FOLDERS = {
    _RAW_COPIES: "fits|export",
    "panoramas": "panoramas?",
    _TIMELAPSES: "time[-_]?lapses?",
    "star trails": "star[-_]?trails?",
    _DARKS: "darks?|bpm",
    "scratch files": "tmp|temp|scratch",
}
# Earlier versions of indi-allsky put it in the hour's folder, beside its picture.
_INDI_RAW = r"(?:^|/)\d\d_\d\d/ccd\d+_\d{8}_\d{6}\.(?:fits?(?:\.gz)?|dng)$"
# One search clears nearly every real frame.
_SUSPECT = re.compile(
    "|".join(
        [
            *_ALWAYS.values(),
            _INDI_RAW,
            f"(?:^|/)(?:{'|'.join(_FILES.values())})$",
            f"(?:^|/)(?:{'|'.join(_FOLDERS.values())})/",
        ]
    )
)
#: indi-allsky's folder for a camera, and the one for frames inside that.
_INDI_FOLDER = re.compile(r"ccd_[0-9a-f-]+/|exposures/")
#: Deeper than any camera program's tree. It also ends a loop of links.
_SEARCH_DEPTH = 6


def _kind_of(name: str, kinds: dict[str, str]) -> str | None:
    return next((kind for kind, rule in kinds.items() if re.fullmatch(rule, name.lower())), None)


class Byproducts:
    """Tells the by-products in one tree.

    Args:
        listing: Lists a folder of the tree.
        root: The name of the tree's own folder.
        live: The tree is still being written, and a raw copy may come before its frame. A folder
            with a by-product's name then needs only other frames beside it.
    """

    def __init__(self, listing: Listing, root: str = "", live: bool = False) -> None:
        self._root, self._live = root, live
        self._listing = listing if live else lru_cache(64)(listing)
        self._stamps_in = self._read_stamps if live else lru_cache(8)(self._read_stamps)
        self._holds_frames: dict[tuple[str, bool], bool] = {}

    @classmethod
    def in_folder(cls, folder: Path, live: bool = False) -> Self:
        """For a folder on this machine."""
        return cls(partial(_list_folder, folder), folder.name, live)

    @classmethod
    def among(cls, paths: Callable[[], Iterable[str]], root: str = "") -> Self:
        """For an archive or a URL. `paths` gives all its files, and is called only if need be."""
        return cls(_PathListing(paths), root)

    def kind(self, inner: str) -> str | None:
        """What a file is, in the plural, such as "thumbnails"; None if it may be a frame.

        `inner` is its path below the tree's own folder, with slashes.
        """
        lower = inner.lower()
        if not _SUSPECT.search(lower):
            return None
        if kind := next((kind for kind, rule in _ALWAYS.items() if re.search(rule, lower)), None):
            return kind
        *folders, name = inner.split("/")
        for depth, folder in enumerate(folders):
            kind = _kind_of(folder, _FOLDERS)
            if kind and self._is_beside_frames(folders[:depth], folders[depth:], name):
                return kind
        if (kind := _kind_of(name, _FILES)) and self._has_frames("/".join(folders), dated=True):
            return kind
        if re.search(_INDI_RAW, lower) and self._has_twin(folders, name):
            return _RAW_COPIES
        return None

    def _is_beside_frames(self, above: list[str], below: list[str], name: str) -> bool:
        parent, folder = "/".join(above), below[0].lower()
        names = self._listing(parent)
        is_programs = (
            any(map(_INDI_FOLDER.fullmatch, [f"{[self._root, *above][-1]}/", *names]))
            or any(part.startswith("ccd_") for part in above)
            or (folder in ("tmp", "darks") and "images/" in names)  # Allsky's own folder
        )
        if is_programs or self._live or folder in ("darks", "bpm") or _kind_of(name, _FILES):
            return self._has_frames(parent)
        return self._has_twin([*above, *below[1:]], name)

    def _has_twin(self, folders: list[str], name: str) -> bool:
        """Whether the folder holds a finished picture of the same instant."""
        return stamp_in(name) in self._stamps_in("/".join(folders))

    def _read_stamps(self, folder: str) -> set[datetime]:
        pictures = (n for n in self._listing(folder) if n.lower().endswith((".jpg", ".png")))
        return set(filter(None, map(stamp_in, pictures)))

    def _has_frames(self, folder: str, dated: bool = False) -> bool:
        known = self._holds_frames.get((folder, dated))
        if known is None or (self._live and not known):
            known = any(not dated or stamp_in(name) for name in self._plain_frames(folder))
            self._holds_frames[folder, dated] = known
        return known

    def _plain_frames(self, folder: str, depth: int = _SEARCH_DEPTH) -> Iterator[str]:
        """The names of the pictures under `folder` that nothing speaks against."""
        for name in self._listing(folder):
            if is_clutter(name.rstrip("/")) or _SUSPECT.search(name.lower()):
                continue
            if name.endswith("/") and depth:
                yield from self._plain_frames(posixpath.join(folder, name[:-1]), depth - 1)
            elif named_like_image(name):
                yield name


def _list_folder(root: Path, inner: str) -> list[str]:
    try:
        with os.scandir(root / inner) as entries:
            return [each.name + "/" * is_folder(each) for each in entries]
    except OSError:
        return []


class _PathListing:
    def __init__(self, paths: Callable[[], Iterable[str]]) -> None:
        self._paths = paths

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        folders = defaultdict(set)
        for path in self._paths():
            parts = path.split("/")
            for depth, part in enumerate(parts):
                folders["/".join(parts[:depth])].add(part + "/" * (depth < len(parts) - 1))
        return folders

    def __call__(self, folder: str) -> Collection[str]:
        return self._folders.get(folder, ())


def is_byproduct(inner: str) -> bool:
    """By its name alone, so that a whole folder can be left unread. `inner` is as for `kind`."""
    lower = inner.lower()
    return any(re.search(rule, each) for rule in _ALWAYS.values() for each in (lower, lower + "/"))
