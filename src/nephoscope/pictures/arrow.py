"""The cloud's motion, drawn on a picture."""

import numpy as np
from PIL import Image, ImageDraw

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.directions import ZENITH, unit_vectors

ARROW = "#ff50e0"
#: The arrow is the way that cloud goes in this many seconds, within these limits in cloud heights.
ARROW_SECONDS, _LENGTHS = 180, (0.35, 2)


def draw_arrow(picture: Image.Image, model: CameraModel, bearing: float, rate: float) -> None:
    """Through the zenith, from `bearing` in degrees. `rate` is speed over height, per second."""
    length = np.clip(rate * ARROW_SECONDS, *_LENGTHS)
    way = ZENITH + np.linspace(0.5, -0.5, 17)[:, None] * length * unit_vectors(bearing, 0)
    places = model.project(way / np.linalg.norm(way, axis=1, keepdims=True))
    path = places[np.isfinite(places[:, 0])] @ (1, 1j)
    if len(path) < 2:
        return
    width = max(2, min(picture.size) // 140)
    heading = (path[-1] - path[-2]) / abs(path[-1] - path[-2])
    head = path[-1] + width * heading * np.array([3, -1.5 + 2.2j, -1.5 - 2.2j])
    shaft, point = ([(each.real, each.imag) for each in part.tolist()] for part in (path, head))
    draw = ImageDraw.Draw(picture)
    draw.line(shaft, "black", width + 2, "curve")
    draw.polygon(point, ARROW, "black")
    draw.line(shaft, ARROW, width, "curve")
