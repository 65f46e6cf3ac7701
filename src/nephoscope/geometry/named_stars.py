"""The stars that people know by name."""

from functools import cache
from importlib.resources import files

import numpy as np

from nephoscope.geometry.celestial import celestial_vectors
from nephoscope.geometry.directions import Vectors


@cache
def named_stars() -> dict[str, Vectors]:
    """J2000, as `celestial_vectors` gives them, roughly from the brightest down."""
    names, stars = (
        files(__package__).joinpath(name).read_text("ascii").splitlines()
        for name in ("star_names.csv", "bright_stars.csv")
    )
    places = {int(number): (ra, dec) for number, ra, dec, _ in np.loadtxt(stars, delimiter=",")}
    rows = (line.split(",") for line in names if not line.startswith("#"))
    return {name: celestial_vectors(*places[int(number)]) for number, name in rows}
