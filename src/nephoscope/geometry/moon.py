"""Where the moon is, without refraction."""

from datetime import UTC, datetime
from math import degrees, radians

from nephoscope.geometry.directions import Vectors, unit_vectors
from nephoscope.geometry.site import Site


def moon_direction(time: datetime, site: Site) -> tuple[Vectors, float]:
    """As (east, north, up) from the site, and the share of its disc that is lit."""
    import ephem

    observer = ephem.Observer()
    observer.lat, observer.lon = radians(site.latitude), radians(site.longitude)
    observer.date, observer.pressure = time.astimezone(UTC).replace(tzinfo=None), 0
    moon = ephem.Moon(observer)
    return unit_vectors(degrees(moon.az), degrees(moon.alt)), moon.moon_phase
