"""Rows as a table for people, printed as they come."""

import os
import shutil
from collections.abc import Iterator

from nephoscope.cli.terminal import harmless, show
from nephoscope.pipeline.columns import Cell, Row

_LINE = "{:<{width}}  {:<19}  {:<13}  {:>5}  {:>5}  {:>5}"
_FIXED_WIDTH = 57


class FrameTable:
    def __init__(self, root: str, leads: tuple[int, ...] = ()) -> None:
        # The first and the last lead are all that a terminal has room for.
        self.leads = sorted({*leads[:1], *leads[-1:]})
        ahead = (f"Sun, cover +{lead}" for lead in self.leads)
        self.more = ["From", *ahead] if leads else []
        self.root = root.rstrip(os.sep) + os.sep
        self.width = min(
            max(
                shutil.get_terminal_size().columns
                - _FIXED_WIDTH
                - len("  ".join(self.more))
                - 2 * bool(leads),
                20,
            ),
            60,
        )
        self.begun = False

    def __call__(self, row: Row) -> None:
        if not self.begun:
            self.begun = True
            self._line("Frame", "Camera's clock", "Sky type", "Conf.", "Cover", "Oktas", *self.more)
        name = harmless(str(row["path"]).removeprefix(self.root))
        name += f" #{row['frame']}" if row["frame"] else ""
        name = name if len(name) <= self.width else "..." + name[3 - self.width :]
        clock = str(row["local_time"] or "")[:19].replace("T", " ")
        if row["status"] != "ok":
            self._line(name, clock, f"{row['status']}: {row['detail']}", "", "", "")
            return
        shares = (row["confidence"], row["cloud_cover"])
        self._line(
            name,
            clock,
            str(row["sky_type"] or ("(night)" if row["daylight"] is False else "")),
            *map(_percent, shares),
            "" if row["oktas"] is None else f"{row['oktas']}/8",
            *self._forecast(row),
        )

    def _forecast(self, row: Row) -> Iterator[str]:
        if self.leads:
            yield "" if row["motion_from"] is None else f"{row['motion_from']:.0f}"
        for lead in self.leads:
            shares = row[f"sun_chance_{lead}min"], row[f"cloud_cover_{lead}min"]
            yield "{:>4}  {:>5}".format(*map(_percent, shares))

    def _line(self, *cells: str) -> None:
        more = (f"  {cell:>{len(name)}}" for cell, name in zip(cells[6:], self.more, strict=False))
        show((_LINE.format(*cells, width=self.width) + "".join(more)).rstrip())


def _percent(share: Cell) -> str:
    return "" if share is None else f"{share:.0%}"
