"""Finding a job's earlier frames again, after their folder was moved or mounted elsewhere.

Names alone can't tell, as another day's folder may hold a frame1.jpg too. So a few earlier frames
are analysed again in the new place, and must give the rows that they gave before.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nephoscope.frames.archives import ARCHIVE_SUFFIXES
from nephoscope.frames.locations import Location, common_folder, is_url, locate
from nephoscope.frames.sources import Sources
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import Row

MOST_WITNESSES = 10_000
#: Of the likeliest moves, and of the frames for each.
MOVES_TRIED, WITNESSES_HEARD = 20, 5
#: Another processor's arithmetic moves a share by a few of a mask's pixels.
TOLERANCE = 0.001
_COMPARED = ("p_", "cloud_cover", "sky_fraction")
_ARCHIVE = re.compile(f".*?(?:{'|'.join(map(re.escape, ARCHIVE_SUFFIXES))})(?=/)", re.IGNORECASE)


class Move(NamedTuple):
    """What lay under the folder `old` now lies under `new`."""

    old: str
    new: str

    def back(self, path: str) -> str:
        return self.old + path[len(self.new) :] if _is_below(path, self.new) else path

    def forward(self, path: str) -> str:
        return Move(self.new, self.old).back(path)


def _is_below(path: str, folder: str) -> bool:
    return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/", os.sep)


def _file_of(row: Row) -> str:
    """The frame's own file, or its archive."""
    archive = _ARCHIVE.match(path := str(row["path"]))
    return archive[0] if archive else path


class Witnesses:
    """A few earlier rows from each folder."""

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._met: Counter[tuple[str, object]] = Counter()

    def consider(self, row: Row) -> None:
        kind = os.path.dirname(str(row["path"])), row["status"]
        count = self._met[kind] = self._met[kind] + 1
        # The 1st, 2nd, 4th and so on, as the oldest frames may have been deleted since.
        if not count & (count - 1) and (count == 1 or len(self._rows) < MOST_WITNESSES):
            self._rows.append(row)

    def moves(
        self, sources: Sequence[str], analyzer: Analyzer, has_row: Callable[[str], bool]
    ) -> list[Move]:
        root = common_folder(sources)
        by_name: dict[str, list[Row]] = defaultdict(list)
        for row in self._rows:
            file = _file_of(row)
            if not (_is_below(file, root) and (is_url(file) or os.path.exists(file))):
                by_name[os.path.basename(file)].append(row)
        cases: dict[Move, list[tuple[Row, Location]]] = defaultdict(list)
        for source in sources if by_name else ():
            folder = common_folder([source])
            for location in locate(source):
                rows = by_name.get(os.path.basename(location.path))
                if rows and not has_row(location.path):
                    for move, row in _likeliest(rows, location.path, folder):
                        cases[move].append((row, location))
        likeliest = sorted(cases, key=lambda move: -len(cases[move]))[:MOVES_TRIED]
        return [move for move in likeliest if _holds(move, cases[move], analyzer)]


def _likeliest(rows: list[Row], path: str, folder: str) -> list[tuple[Move, Row]]:
    """The moves that would leave most of `path` as it was. `folder` was moved as a whole."""
    moves = []
    for row in rows:
        old, new = _file_of(row), path
        while new != folder and os.path.basename(old) == os.path.basename(new) != "":
            old, new = os.path.dirname(old), os.path.dirname(new)
        moves += [(Move(old, new), row)] * (old != new)
    shortest = min((len(move.new) for move, _ in moves), default=0)
    return [each for each in moves if len(each[0].new) == shortest][:MOVES_TRIED]


def _holds(move: Move, case: list[tuple[Row, Location]], analyzer: Analyzer) -> bool:
    telling = [each for each in case if each[0]["status"] == "ok"] or case
    heard = [
        _gives_again(row, move, location, analyzer) for row, location in telling[:WITNESSES_HEARD]
    ]
    return 2 * sum(heard) > len(heard)


def _gives_again(row: Row, move: Move, location: Location, analyzer: Analyzer) -> bool:
    sought = move.forward(str(row["path"])), row["frame"]
    entry = next(Sources([], lambda *met: met == sought).in_file(location), None)
    if entry is None:
        return False
    now = analyzer.analyze_entry(entry)[0].row()
    pairs = [(row[name], now[name]) for name in row if name.startswith(_COMPARED)]
    return now["status"] == row["status"] and all(
        abs(one - other) <= TOLERANCE
        for one, other in pairs
        if isinstance(one, float) and isinstance(other, float)
    )
