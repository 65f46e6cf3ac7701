"""What one frame shows: the row of every output."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Literal

from nephoscope.sky.cover import Pixels

Cell = str | int | float | bool | None
Row = dict[str, Cell]


@dataclass(frozen=True, kw_only=True)
class Observation:
    """Only an `ok` one carries results, and only those that its model has ground for."""

    path: str | None = None
    frame: int = 0
    time: datetime | None = None
    local_time: datetime | None = None
    status: Literal["ok", "no_sky", "unreadable"] = "ok"
    detail: str | None = None
    sky_type: str | None = None
    confidence: float | None = None
    #: By class. Each is also an attribute, such as `p_cumulus`.
    probabilities: Mapping[str, float | None] = field(default_factory=dict)
    cloud_cover: float | None = None
    cover_basis: Literal["pixels", "solid_angle"] | None = None
    oktas: int | None = None
    sky_fraction: float | None = None
    daylight: bool | None = None
    solar_zenith_angle: float | None = None
    #: Where the mask was saved, if it was. This is the `mask` column.
    mask_path: str | None = None
    model: str = ""
    camera: str | None = None
    #: Width and height of the upright frame.
    size: tuple[int, int] | None = None
    #: Draws the mask at any (width, height).
    draw_mask: Callable[[tuple[int, int]], Pixels] | None = field(
        default=None, repr=False, compare=False
    )

    @property
    def mask(self) -> Pixels | None:
        """(height, width): 0 no sky, 1 clear, 2 cloud. Drawn anew each time that it is read."""
        return self.draw_mask(self.size) if self.draw_mask and self.size else None

    def __getattr__(self, name: str) -> float | None:
        if name.startswith("p_") and name[2:] in self.probabilities:
            return self.probabilities[name[2:]]
        raise AttributeError(f"An observation has no '{name}'.")

    def summary(self) -> str:
        """A few words, for a caption."""
        if self.status != "ok":
            return self.status.replace("_", " ")
        cover = self.cloud_cover is not None and f"{self.cloud_cover:.0%} cloud, {self.oktas}/8"
        return ", ".join(part for part in (self.sky_type, cover) if part)

    def row(self) -> Row:
        """Plain values by column, with times in ISO 8601."""
        row: Row = {}
        for name in _ROW_FIELDS:
            value = getattr(self, name)
            if name == "probabilities":
                row.update((f"p_{each}", chance) for each, chance in value.items())
            else:
                cell = value.isoformat() if isinstance(value, datetime) else value
                row["mask" if name == "mask_path" else name] = cell
        return row


_ROW_FIELDS = [each.name for each in fields(Observation) if each.name not in ("size", "draw_mask")]


def columns(classes: Sequence[str]) -> list[str]:
    return list(Observation(probabilities=dict.fromkeys(classes)).row())
