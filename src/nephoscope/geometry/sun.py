"""Where the sun is."""

from datetime import UTC, datetime
from math import acos, asin, atan2, cos, degrees, radians, sin

#: Sunset: the sun's upper limb on the horizon, with refraction.
SUNSET_ZENITH = 90.833
_J2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)


def solar_zenith_angle(time: datetime, latitude: float, longitude: float) -> float:
    """Degrees from straight up, without refraction; north and east are positive.

    The Astronomical Almanac's short series (Michalsky 1988), good to about 0.01 degrees.
    """
    days = (time - _J2000).total_seconds() / 86400
    anomaly = radians(357.528 + 0.9856003 * days)
    ecliptic = radians(280.460 + 0.9856474 * days + 1.915 * sin(anomaly) + 0.020 * sin(2 * anomaly))
    obliquity = radians(23.439 - 4e-7 * days)
    right_ascension = atan2(cos(obliquity) * sin(ecliptic), cos(ecliptic))
    declination = asin(sin(obliquity) * sin(ecliptic))
    hour_angle = radians(280.46061837 + 360.98564736629 * days + longitude) - right_ascension
    north = radians(latitude)
    height = sin(north) * sin(declination) + cos(north) * cos(declination) * cos(hour_angle)
    return degrees(acos(max(-1.0, min(1.0, height))))
