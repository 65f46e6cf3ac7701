"""What stands between the network and the row."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Self

from PIL import Image

from nephoscope.frames.decode import load_frame
from nephoscope.frames.frame import Frame
from nephoscope.geometry.site import Site
from nephoscope.inference.card import Card
from nephoscope.inference.margins import Margins
from nephoscope.inference.model import Logits, Model
from nephoscope.profiles.camera import Camera
from nephoscope.sky.cover import Pixels
from nephoscope.sky.readings import Weather

#: Fractions in a row are rounded to this many places.
DIGITS = 4

#: What a product found: values by their attribute of an observation.
Findings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Scene:
    """One decoded frame, when and by which camera it was taken, and what the network made of it."""

    frame: Frame
    #: UTC, if it is known.
    time: datetime | None
    camera: Camera | None
    card: Card
    #: (S, S, 3): the frame as the network saw it, stretched square.
    pixels: Pixels
    logits: Logits
    #: This and `mask`, (S, S) and within the camera's view, are None if the model gives no mask.
    margins: Margins | None
    mask: Pixels | None

    @classmethod
    def of(
        cls,
        frame: Frame,
        time: datetime | None,
        camera: Camera | None,
        model: Model,
        weather: Weather | None = None,
    ) -> Self:
        """Run `model` on `frame`."""
        pixels = frame.square(model.card.size)
        logits, margins, mask = model.run(pixels, weather), None, None
        if "mask" in logits:
            margins = Margins.from_logits(logits["mask"])
            mask = _draw(margins, camera, (model.card.size,) * 2)
        return cls(frame, time, camera, model.card, pixels, logits, margins, mask)

    @property
    def site(self) -> Site | None:
        """The profile's, else the one that the file states."""
        return (self.camera and self.camera.profile.site) or self.frame.site

    @property
    def midtime(self) -> datetime | None:
        """The middle of the exposure: in a minute, the sky turns by a quarter of a degree."""
        return self.time and self.time + timedelta(seconds=(self.frame.exposure or 0) / 2)

    @property
    def draw_mask(self) -> Callable[[tuple[int, int]], Pixels] | None:
        """Draws the mask at any (width, height). It holds on to no picture."""
        return partial(_draw, self.margins, self.camera) if self.margins else None

    def picture(self, at_least: int) -> Image.Image:
        """The frame with no side under `at_least` pixels, as far as it has them.

        A JPEG was decoded only as finely as its row needs, so that the row doesn't depend on who
        else looks. This is the one place that goes back to it for more; ask once and keep it.
        """
        enough = min(self.frame.image.size) >= at_least
        return self.frame.image if enough else load_frame(self.frame, at_least).image


def _draw(margins: Margins, camera: Camera | None, size: tuple[int, int]) -> Pixels:
    mask = margins.mask(size)
    return mask * camera.view(size) if camera else mask
