"""Where a camera stands, in degrees north and east."""

from typing import Annotated

from pydantic import Field

from nephoscope.settings import Settings


class Site(Settings):
    latitude: Annotated[float, Field(ge=-90, le=90)]
    longitude: Annotated[float, Field(ge=-180, le=360)]
