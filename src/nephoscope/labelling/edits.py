"""What the page can do to a mask. Places are shares of the frame's width and height."""

from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field

from nephoscope.settings import Fraction, Settings
from nephoscope.sky.cover import Pixels

#: Twice what the page puts in one part of a stroke.
MAX_POINTS = 4000

Ink = Literal["cloud", "clear", "no_sky", "unlabelled"]
#: A stroke may wander off the frame.
_Share = Annotated[float, Field(ge=-20, le=20)]


class _Edit(Settings):
    #: The page sends an edit again until it is answered. This keeps it from counting twice.
    id: Annotated[str, Field(max_length=64)] = ""


class Stroke(_Edit):
    kind: Literal["stroke"]
    ink: Ink
    points: Annotated[list[tuple[_Share, _Share]], Field(min_length=1, max_length=MAX_POINTS)]
    #: As a share of the width.
    radius: Annotated[float, Field(gt=0, le=2)]

    def drawn_on(self, mask: Pixels, value: int) -> Pixels:
        picture = Image.fromarray(mask).copy()
        # Pillow counts from the first pixel's middle, and the page from its corner.
        points = np.floor(np.multiply(self.points, picture.size)).tolist()
        radius = max(0, round(self.radius * picture.width - 0.5))
        draw = ImageDraw.Draw(picture)
        draw.line(points, value, 2 * radius + 1)
        for point in points:
            draw.circle(point, radius, value)
            draw.point(point, value)
        return np.asarray(picture)


class Fill(_Edit):
    kind: Literal["fill"]
    ink: Ink
    point: tuple[Fraction, Fraction]
    #: From 0, which stops at the faintest edge, to 1.
    reach: Fraction = 0.5


class Accept(_Edit):
    """Take the model's mask for all that is not painted, or take that back."""

    kind: Literal["accept"]
    accepted: bool


class Step(_Edit):
    kind: Literal["undo", "redo"]


class SkyType(_Edit):
    kind: Literal["type"]
    #: Empty for none.
    label: Annotated[str, Field(max_length=200)]


Edit = Annotated[Stroke | Fill | Accept | Step | SkyType, Field(discriminator="kind")]
