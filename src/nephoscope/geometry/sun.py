"""Where the sun is, without refraction."""

from datetime import datetime
from math import cos, radians, sin

import numpy as np

from nephoscope.geometry.celestial import days_since_2000, horizon_of_date
from nephoscope.geometry.directions import Vectors
from nephoscope.geometry.site import Site

#: Sunset: the sun's upper limb on the horizon, with refraction.
SUNSET_ZENITH = 90.833


def sun_direction(time: datetime, site: Site) -> Vectors:
    """As (east, north, up).

    The Astronomical Almanac's short series (Michalsky 1988), good to about 0.01 degrees.
    """
    days = days_since_2000(time)
    anomaly = radians(357.528 + 0.9856003 * days)
    ecliptic = radians(280.460 + 0.9856474 * days + 1.915 * sin(anomaly) + 0.020 * sin(2 * anomaly))
    obliquity = radians(23.439 - 4e-7 * days)
    celestial = cos(ecliptic), cos(obliquity) * sin(ecliptic), sin(obliquity) * sin(ecliptic)
    return horizon_of_date(days, site) @ celestial


def solar_zenith_angle(time: datetime, latitude: float, longitude: float) -> float:
    """Degrees from straight up; north and east are positive."""
    site = Site(latitude=latitude, longitude=longitude)
    return float(np.degrees(np.arccos(sun_direction(time, site)[2].clip(-1, 1))))


def is_day(time: datetime, site: Site, twilight: float = 0) -> bool | None:
    """Whether the sun is up; None while it is under `twilight` degrees below its setting."""
    below = solar_zenith_angle(time, site.latitude, site.longitude) - SUNSET_ZENITH
    return None if 0 < below < twilight else below < 0
