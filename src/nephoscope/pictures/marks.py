"""Directions drawn on a picture: the compass, rings of elevation, the sun and regions."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.directions import Indices, Numbers, Vectors, angles, unit_vectors
from nephoscope.pictures.overlay import font

COMPASS, SUN, REGION, MATCHED = "white", "#ff4040", "#40ffd0", "#60ff60"
_AROUND = np.linspace(0, 360, 121)


class Marks:
    """Draws on `picture`, which `model` must be sized for."""

    def __init__(self, picture: Image.Image, model: CameraModel) -> None:
        self.size, self.model, self.draw = picture.size, model, ImageDraw.Draw(picture)
        self.letter = max(10, min(picture.size) // 28)
        self.width = 1 + min(picture.size) // 700

    def _inside(self, places: Numbers, margin: float = 0) -> Indices:
        return np.flatnonzero(
            ((places >= margin) & (places <= np.subtract(self.size, margin))).all(1)
        )

    def _label(self, place: Numbers, text: str, colour: str, scale: float = 1) -> None:
        letters = font(round(self.letter * scale))
        self.draw.text(
            place.tolist(), text, colour, letters, "mm", stroke_width=1, stroke_fill="black"
        )

    def line(self, vectors: Vectors, colour: str) -> None:
        """Through the directions in turn, wherever they are above the horizon."""
        places = self.model.project(vectors)
        drawn = np.flatnonzero(np.isfinite(places[:, 0]) & (vectors[:, 2] > -1e-6))
        for run in np.split(drawn, np.flatnonzero(np.diff(drawn) > 1) + 1):
            self.draw.line(places[run].ravel().tolist(), colour, self.width)

    def compass(self, letters: str = "NESW") -> None:
        """Each letter as low in its direction as the frame reaches."""
        for letter in letters:
            places = self.model.project(unit_vectors(90 * "NESW".index(letter), np.arange(4, 80)))
            if len(inside := self._inside(places, 0.7 * self.letter)):
                self._label(places[inside[0]], letter, COMPASS)

    def rings(self) -> None:
        for elevation in (0, 30, 60, 89):
            self.line(unit_vectors(_AROUND, elevation), "yellow")
        for elevation in (30, 60):
            places = self.model.project(unit_vectors([45, 135, 225, 315], elevation))
            if len(inside := self._inside(places, self.letter)):
                self._label(places[inside[0]], f"{elevation}°", "yellow", 0.7)

    def disc(self, centre: Vectors, radius: float, colour: str, name: str = "") -> None:
        """A circle on the sky, of `radius` degrees."""
        azimuth, elevation = angles(centre)
        facing = self.model.model_copy(update={"tilt": 90 - elevation, "tilt_azimuth": azimuth})
        self.line(unit_vectors(_AROUND, 90 - radius) @ facing.attitude(), colour)
        if name and centre[2] > 0 and len(self._inside(place := self.model.project(centre[None]))):
            self._label(place[0], name, colour)

    def sky(self, sun: Vectors | None, regions: Mapping[str, tuple[Vectors, float]]) -> None:
        """North, the sun, and regions by name with their centres and radii."""
        self.compass("N")
        if sun is not None:
            self.disc(sun, 4, SUN)
        for name, (centre, radius) in regions.items():
            self.disc(centre, radius, REGION, name)

    def spots(self, places: Numbers) -> None:
        for place in places.tolist():
            self.draw.circle(place, 0.25 * self.letter, outline=MATCHED)
