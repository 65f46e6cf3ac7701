"""From the celestial sphere to a site's sky. Times have a zone, and angles are in degrees.

Every direction here is geometric; `directions.refracted` gives the one that a camera sees.
"""

from datetime import UTC, datetime
from math import cos, radians, sin

import numpy as np
from numpy.typing import ArrayLike

from nephoscope.geometry.directions import Numbers, Vectors, rotation, unit_vectors
from nephoscope.geometry.site import Site

_J2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)


def days_since_2000(time: datetime) -> float:
    return (time - _J2000).total_seconds() / 86400


def celestial_vectors(ra: ArrayLike, dec: ArrayLike) -> Vectors:
    """Unit vectors for right ascension and declination: x to the equinox, z to the north pole."""
    return unit_vectors(90 - np.asarray(ra), dec)


def horizon_of_date(days: float, site: Site) -> Numbers:
    """As `horizon_matrix`, for vectors on the equator and equinox of that day."""
    sidereal = radians(280.46061837 + 360.98564736629 * days + site.longitude)
    across, along = sin(sidereal), cos(sidereal)
    rise, level = sin(radians(site.latitude)), cos(radians(site.latitude))
    east = -across, along, 0
    return np.array(
        [east, (-rise * along, -rise * across, level), (level * along, level * across, rise)]
    )


def horizon_matrix(time: datetime, site: Site) -> Numbers:
    """Turns J2000 celestial vectors into (east, north, up), as `vectors @ matrix.T`.

    With precession (Lieske 1977). Nutation and aberration, left out, are under 0.01 degrees.
    """
    centuries = days_since_2000(time) / 36525
    swing, dip = 2306.2181 / 3600 * centuries, 2004.3109 / 3600 * centuries
    precession = rotation(2, swing) @ rotation(1, -dip) @ rotation(2, swing)
    return horizon_of_date(days_since_2000(time), site) @ precession
