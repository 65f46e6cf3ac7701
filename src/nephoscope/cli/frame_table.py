"""Rows as a table for people, printed as they come."""

import os
import shutil

from nephoscope.cli.terminal import harmless, show
from nephoscope.pipeline.columns import Row

_LINE = "{:<{width}}  {:<19}  {:<13}  {:>5}  {:>5}  {:>5}"
_FIXED_WIDTH = 57


class FrameTable:
    def __init__(self, root: str) -> None:
        self.root = root.rstrip(os.sep) + os.sep
        self.width = min(max(shutil.get_terminal_size().columns - _FIXED_WIDTH, 20), 60)
        self.begun = False

    def __call__(self, row: Row) -> None:
        if not self.begun:
            self.begun = True
            self._line("Frame", "Camera's clock", "Sky type", "Conf.", "Cover", "Oktas")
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
            *("" if each is None else f"{each:.0%}" for each in shares),
            "" if row["oktas"] is None else f"{row['oktas']}/8",
        )

    def _line(self, *cells: str) -> None:
        show(_LINE.format(*cells, width=self.width).rstrip())
