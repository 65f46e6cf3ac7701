"""What a station's owner can set."""

import math
from dataclasses import dataclass

from nephoscope.errors import NephoscopeError
from nephoscope.sky.cover import OPEN_ROOF

#: A little over a year of one frame a minute.
KEPT_ROWS = 550_000
#: Between the snapshots of a camera's address: a dozen tries before the default `max_age` is up.
POLL_SECONDS = 15


@dataclass(frozen=True)
class Limits:
    """What the sky must keep to for the station to be safe.

    Examples:
        >>> at_night_only = Limits(max_cover=0.2, settle=600, max_sun_elevation=-12)
    """

    #: Cloud cover, from 0 to 1, that the sky must be under.
    max_cover: float = OPEN_ROOF
    #: Seconds for which a picture counts: three of an all-sky camera's usual minute-long frames.
    max_age: float = 180
    #: Seconds for which all must have been well, so that a passing gap doesn't open the roof.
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
