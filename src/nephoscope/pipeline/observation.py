"""What one frame shows: the row of every output."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, Self

from PIL import Image

from nephoscope.pictures.overlay import encoded
from nephoscope.pipeline.columns import Row, column_names, split_lead
from nephoscope.products.forecast.forecaster import Outlook
from nephoscope.products.forecast.snapshot import Snapshot
from nephoscope.profiles.profile import Target
from nephoscope.sky.cover import Pixels


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What one frame shows. Only an `ok` one has results, and what can't be told is None.

    Each column is an attribute, such as `status`, `time`, `sky_type`, `cloud_cover`, `oktas`,
    `daylight`, `sun_visible` and `lens_obscured`. Fractions run from 0 to 1; angles are degrees.
    `mask` is the array, and the column of that name is `mask_path`.

    Examples:
        >>> sky = nephoscope.analyze("frame.jpg")
        >>> print(sky.status, sky.p_cumulus, (sky.mask == nephoscope.CLOUD).sum())
    """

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
    solar_azimuth_angle: float | None = None
    sun_x: float | None = None
    sun_y: float | None = None
    sun_visible: bool | None = None
    stars_seen: float | None = None
    lens_obscured: bool | None = None
    #: Cloud cover by region. Each is also an attribute, such as `cover_zenith`.
    regions: Mapping[str, float | None] = field(default_factory=dict)
    motion_from: float | None = None
    motion_rate: float | None = None
    #: Metres above the camera, as the user stated it.
    cloud_base: float | None = None
    #: The forecast by lead, in minutes. Each value is also an attribute, as `sun_chance_5min`.
    outlooks: Mapping[int, Outlook] = field(default_factory=dict)
    #: What a run needs of this frame to make its forecast. The run takes it away.
    snapshot: Snapshot | None = field(default=None, repr=False, compare=False)
    #: Degrees, if the stars or the sun show that the camera no longer points as its profile says.
    turned_by: float | None = None
    #: Width and height of the upright frame.
    size: tuple[int, int] | None = None
    #: Draws the mask at any (width, height).
    draw_mask: Callable[[tuple[int, int]], Pixels] | None = field(
        default=None, repr=False, compare=False
    )
    draw_overlay: Callable[["Observation"], Image.Image] | None = field(
        default=None, repr=False, compare=False
    )
    measure_cover: Callable[[Target], float | None] | None = field(
        default=None, repr=False, compare=False
    )

    def cover_toward(
        self,
        azimuth: float | None = None,
        elevation: float | None = None,
        radius: float = 10,
        *,
        ra: float | None = None,
        dec: float | None = None,
    ) -> float | None:
        """Cloud cover, 0 to 1, within `radius` degrees of any direction.

        Give `azimuth` and `elevation`, or J2000 `ra` and `dec`, in degrees. None without an
        oriented profile, and where the camera sees too little of that sky.

        Examples:
            >>> sky.cover_toward(180, 45)
            >>> sky.cover_toward(ra=10.68, dec=41.27, radius=5)
        """
        place = {"azimuth": azimuth, "elevation": elevation, "ra": ra, "dec": dec}
        target = Target.parse(place | {"radius": radius}, "The direction")
        return self.measure_cover(target) if self.measure_cover else None

    @property
    def mask(self) -> Pixels | None:
        """(height, width): 0 no sky, 1 clear, 2 cloud. Drawn anew each time that it is read."""
        return self.draw_mask(self.size) if self.draw_mask and self.size else None

    @property
    def motion_speed(self) -> float | None:
        """Metres a second."""
        if self.motion_rate is None or self.cloud_base is None:
            return None
        return round(self.motion_rate * self.cloud_base, 2)

    def __getattr__(self, name: str) -> float | None:
        if (forecast := split_lead(name)) and (outlook := self.outlooks.get(forecast[1])):
            if not forecast[0].startswith("cover_"):
                return outlook.sun_chance if forecast[0] == "sun_chance" else outlook.cloud_cover
            if (region := forecast[0].removeprefix("cover_")) in self.regions:
                return outlook.regions.get(region)
        family, _, member = name.partition("_")
        if family == "p" and member in self.probabilities:
            return self.probabilities[member]
        if family == "cover" and member in self.regions:
            return self.regions[member]
        raise AttributeError(f"An observation has no '{name}'.")

    def without_mask(self) -> Self:
        """The row alone, small enough to keep by the thousand or to send between machines."""
        return replace(self, draw_mask=None, measure_cover=None, draw_overlay=None)

    def _repr_png_(self) -> bytes | None:
        """A notebook shows this: the frame with its mask drawn on."""
        return encoded(self.draw_overlay(self), "PNG") if self.draw_overlay else None

    def summary(self) -> str:
        """A few words, for a caption."""
        if self.status != "ok":
            return self.status.replace("_", " ")
        cover = self.cloud_cover is not None and f"{self.cloud_cover:.0%} cloud, {self.oktas}/8"
        return ", ".join(part for part in (self.sky_type, cover) if part)

    def row(self) -> Row:
        """Plain values by column, with times in ISO 8601."""
        row: Row = {}
        families = self.probabilities, self.regions, self.outlooks
        for name in column_names(*families, self.cloud_base is not None):
            value = getattr(self, "mask_path" if name == "mask" else name)
            row[name] = value.isoformat() if isinstance(value, datetime) else value
        return row
