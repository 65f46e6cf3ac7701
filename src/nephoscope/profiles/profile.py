"""What a camera profile's file may say."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.celestial import celestial_vectors, horizon_matrix
from nephoscope.geometry.directions import Vectors, refracted, unit_vectors
from nephoscope.geometry.lens import CURVES, Projection
from nephoscope.geometry.site import Site
from nephoscope.settings import Settings

PROFILE_FORMAT = 2
#: Each adds a column for every lead. This is far more than a night's targets.
MAX_REGIONS = 64
# A name becomes part of a column's, so it must not be read as another column.
_REGION_NAME = re.compile(r"(?!basis$|.*_[\d.]+min$)[\w-]{1,40}", re.ASCII)
_SEXAGESIMAL = re.compile(
    r"([-+\u2212]?)(\d+)([ :hd°]) ?([0-5]?\d(?:\.\d+)?)"
    r"(?:[ :m'\u2032] ?([0-5]?\d(?:\.\d+)?))?[ms'\"\u2032\u2033]?"
)

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-360, le=360)]


class CircleSettings(Settings):
    """In pixels of a frame of `frame_size`."""

    x: float
    y: float
    radius: PositiveFloat


class Lens(Settings):
    projection: Projection
    #: Degrees across the circle.
    field_of_view: Annotated[float, Field(gt=0, le=280)] = 180

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.field_of_view > (widest := 2 * CURVES[self.projection].reach):
            raise ValueError(f"such a lens ({self.projection}) sees at most {widest} degrees")
        return self

    def model(self, circle: CircleSettings) -> CameraModel:
        """Pointing straight up, with north unknown."""
        edge = CURVES[self.projection].radius_at(np.radians([self.field_of_view / 2]))[0]
        return CameraModel(
            x=circle.x, y=circle.y, focal_length=circle.radius / edge, projection=self.projection
        )


class Target(Settings):
    """A disc of sky, in degrees: fixed by azimuth and elevation, or by J2000 `ra` and `dec`.

    Those two may also be text as catalogues have it: "00:42:44" in hours, and "+41:16:09".
    """

    azimuth: Longitude | None = None
    elevation: Latitude | None = None
    ra: Longitude | None = None
    dec: Latitude | None = None
    radius: Annotated[float, Field(gt=0, le=180)] = 10

    @field_validator("ra", "dec", mode="before")
    @classmethod
    def _in_degrees(cls, value: object, field: ValidationInfo) -> object:
        if not (isinstance(value, str) and (found := _SEXAGESIMAL.fullmatch(value.strip()))):
            return value
        sign, whole, unit, minutes, seconds = found.groups()
        size = int(whole) + float(minutes) / 60 + float(seconds or 0) / 3600
        in_hours = unit == "h" or (field.field_name == "ra" and unit not in "d°")
        return size * (15 if in_hours else 1) * (1 if sign in "+" else -1)

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        stated = {name for name, value in self if value is not None} - {"radius"}
        if stated not in ({"azimuth", "elevation"}, {"ra", "dec"}):
            raise ValueError("give azimuth and elevation, or else ra and dec")
        return self

    def centre(self, time: datetime | None, site: Site | None) -> Vectors | None:
        """As (east, north, up). None for one that moves, if the time or the site is unknown."""
        if self.azimuth is not None and self.elevation is not None:
            return unit_vectors(self.azimuth, self.elevation)
        if time is None or site is None or self.ra is None or self.dec is None:
            return None
        return refracted(horizon_matrix(time, site) @ celestial_vectors(self.ra, self.dec))


class Profile(Settings):
    """A new setting must default to None, so that earlier profiles keep their hashes."""

    format: Literal[1, 2] = 1
    name: str | None = None
    timezone: str | None = None
    frame_size: tuple[PositiveInt, PositiveInt] | None = None
    #: A picture beside the profile: black where the sky is hidden.
    horizon_mask: str | None = None
    circle: CircleSettings | None = None
    lens: Lens | None = None
    site: Site | None = None
    orientation: CameraModel | None = None
    regions: Annotated[dict[str, Target], Field(max_length=MAX_REGIONS)] | None = None

    @field_validator("regions")
    @classmethod
    def _well_named(cls, regions: dict[str, Target]) -> dict[str, Target]:
        for name in regions:
            if not _REGION_NAME.fullmatch(name):
                raise ValueError(
                    f"'{name}' can't name a column. Use up to 40 letters, digits, _ and -, "
                    "and neither 'basis' nor an ending like _5min"
                )
        return regions

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.lens and not self.circle:
            raise ValueError("[lens] needs [circle]")
        if (self.circle or self.orientation) and not self.frame_size:
            raise ValueError("[circle] and [orientation] need frame_size")
        if self.regions and not self.orientation:
            raise ValueError("[regions] need [orientation], which 'nephoscope camera' finds")
        if not self.site and any(each.ra is not None for each in (self.regions or {}).values()):
            raise ValueError("a region by ra and dec needs [site]")
        return self
