"""Night masks for free: where the catalogue's stars show it is clear, and elsewhere it is not."""

import cv2
import numpy as np
from PIL import Image

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.catalogue import catalogue
from nephoscope.products.points import star_picture
from nephoscope.products.stars import StarField, star_field
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED, Pixels

#: The brightest so many in view, about magnitude 4.5. Thin cloud lets only the brighter ones pass.
STARS = 300
#: Degrees from the lens's axis. Beyond, haze and a soft rim hide stars on a clear night too.
REACH = 72
#: Each star speaks for the sky within about so many degrees.
NEAR = 7
#: Of the stars near a place, the share seen. Set against lenghusky8's own training masks.
CLEAR_ABOVE, CLOUD_BELOW = 0.6, 0.05


def stars_in(image: Image.Image, mask: Pixels) -> StarField:
    return star_field(
        star_picture(image), lambda size: cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)
    )


def label_by_stars(
    field: StarField, model: CameraModel, image: Image.Image, mask: Pixels
) -> Pixels:
    """A mask like `mask`. `model` projects celestial vectors onto the field's picture."""
    scale = len(mask) / field.size[1]
    stars = catalogue().vectors
    places = model.project(stars[stars @ model.attitude()[2] > np.cos(np.radians(REACH))])
    places = places[((places >= 0) & (places < field.size)).all(1)]
    columns, rows = (places * scale).astype(int).T
    kept = np.flatnonzero(mask[rows, columns] != NO_SKY)[:STARS]
    apart = np.linalg.norm(places[kept, None] - field.points.places, axis=2)
    seen = apart.min(1, initial=np.inf) < max(1.5, np.radians(0.4) * model.focal_length)
    spread = np.radians(NEAR) * model.focal_length * scale

    def around(which: np.ndarray) -> np.ndarray:
        marks = np.zeros(mask.shape, np.float32)
        marks[rows[which], columns[which]] = 2 * np.pi * spread**2
        return cv2.GaussianBlur(marks, (0, 0), spread)

    expected = around(kept)
    share = around(kept[seen]) / (expected + 1e-6)
    burnt = np.asarray(image.convert("L")) > 240
    moonlit = burnt.mean() > 0.002  # then faint stars are missing from a clear sky too
    verdicts = [expected < 2.5, share > CLEAR_ABOVE, (share < CLOUD_BELOW) & ~moonlit]
    return np.select(verdicts, [UNLABELLED, CLEAR, CLOUD], UNLABELLED).astype(np.uint8)
