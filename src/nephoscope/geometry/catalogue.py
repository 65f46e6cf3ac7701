"""The bright stars."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.resources import files

import numpy as np

from nephoscope.geometry.celestial import celestial_vectors, horizon_matrix
from nephoscope.geometry.directions import Numbers, Vectors, refracted
from nephoscope.geometry.site import Site

#: Stars nearer each other than this, in degrees, are one point to an all-sky camera.
_BLENDED = 0.25
#: Only so many of the brightest are checked for such a neighbour: no fainter pair is ever sought.
_BRIGHT = 1000


@dataclass(frozen=True)
class Catalogue:
    """To magnitude 5.5, brightest first."""

    #: J2000, as `celestial_vectors` gives them.
    vectors: Vectors
    magnitudes: Numbers

    def seen_from(self, time: datetime, site: Site, count: int | None = None) -> Vectors:
        """Where the first `count` stars appear, as (east, north, up), those that are down too."""
        return refracted(self.vectors[:count] @ horizon_matrix(time, site).T)


@cache
def catalogue() -> Catalogue:
    lines = files(__package__).joinpath("bright_stars.csv").read_text("ascii").splitlines()
    _, ra, dec, magnitudes = np.loadtxt(lines, delimiter=",", unpack=True)
    vectors = celestial_vectors(ra, dec)
    close = vectors[:_BRIGHT] @ vectors.T > np.cos(np.radians(_BLENDED))
    single = ~np.triu(close, 1).any(0)
    return Catalogue(vectors[single], magnitudes[single])
