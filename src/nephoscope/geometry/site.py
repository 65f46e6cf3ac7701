"""Where a camera stands, in degrees north and east."""

from typing import Annotated

from pydantic import AfterValidator, Field

from nephoscope.settings import Settings


def _on_earth(latitude: float) -> float:
    if abs(latitude) > 90:
        raise ValueError("it must be from -90 to 90. Are latitude and longitude swapped?")
    return latitude


class Site(Settings):
    latitude: Annotated[float, AfterValidator(_on_earth)]
    longitude: Annotated[float, Field(ge=-180, le=360)]
