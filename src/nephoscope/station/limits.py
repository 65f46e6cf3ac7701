"""What a station's owner can set."""

import math
from dataclasses import dataclass

from nephoscope.errors import NephoscopeError
from nephoscope.sky.cover import OPEN_ROOF

#: A little over a year of one frame a minute.
KEPT_ROWS = 550_000
#: Between the snapshots of a camera's address.
POLL_SECONDS = 15


@dataclass(frozen=True)
class Limits:
    max_cover: float = OPEN_ROOF
    max_age: float = 180
    settle: float = 300
    #: Degrees; -12 is nautical dusk. None lets the roof open by day.
    max_sun_elevation: float | None = None
    #: The profile's region whose cover counts, in place of the whole sky's.
    region: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.max_cover <= 1:
            raise NephoscopeError("--max-cover is a fraction from 0 to 1, such as 0.3.")
        if not (0 < self.max_age < math.inf and 0 <= self.settle < math.inf):
            raise NephoscopeError("--max-age must be over 0 seconds, and --settle 0 or more.")
        if not -90 <= (self.max_sun_elevation or 0) <= 90:
            raise NephoscopeError("--max-sun-elevation is in degrees from -90 to 90, such as -12.")
