"""A movie's picture: the frame, and beside it its readings and the cover curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from PIL import Image, ImageDraw

from nephoscope.pictures.overlay import font

#: Of the frame's square, and of the whole picture.
SIDE, SIZE = 640, (1120, 640)
_LEFT, _RIGHT, _TOP, _BOTTOM = SIDE + 62, SIZE[0] - 28, 330, 540
_PAPER, _INK, _FAINT, _GRID = "#14181f", "#f0f3f7", "#a4adba", "#343c48"
_COVER, _SUN = "#7fb8ff", "#ffd24a"

#: A place along the chart's axis, and a fraction. A None breaks the line.
Point = tuple[float, float | None]


@dataclass(frozen=True)
class Curves:
    """Now is at 0 on the axis, and the past is negative."""

    cover: Sequence[Point]
    shining: Sequence[Point]
    cover_ahead: Sequence[Point]
    sun_ahead: Sequence[Point]
    #: The axis's first and last place, and its ticks with their labels.
    span: tuple[float, float]
    ticks: Sequence[tuple[float, str]]


def movie_picture(
    frame: Image.Image | None, title: str, readings: Sequence[tuple[str, str]], curves: Curves
) -> Image.Image:
    picture = Image.new("RGB", SIZE, _PAPER)
    if frame:
        picture.paste(frame, ((SIDE - frame.width) // 2, (SIDE - frame.height) // 2))
    draw = ImageDraw.Draw(picture)
    draw.text((SIDE + 24, 24), title, _INK, font(26))
    for index, (name, value) in enumerate(readings):
        draw.text((SIDE + 24, 82 + 32 * index), name, _FAINT, font(20))
        draw.text((SIDE + 150, 82 + 32 * index), value, _INK, font(20))
    _chart(draw, curves)
    return picture


def _chart(draw: ImageDraw.ImageDraw, curves: Curves) -> None:
    def at(place: float, fraction: float | None) -> tuple[float, float]:
        x = float(np.interp(place, curves.span, (_LEFT, _RIGHT)))
        return x, _BOTTOM - (fraction or 0) * (_BOTTOM - _TOP)

    def line(points: Sequence[Point], colour: str, width: int) -> None:
        for known, run in groupby(points, lambda point: point[1] is not None):
            if known:
                draw.line([at(*each) for each in run], colour, width)

    letters = font(15)
    for fraction in (0, 0.5, 1):
        line([(end, fraction) for end in curves.span], _GRID, 1)
        draw.text((_LEFT - 8, at(0, fraction)[1]), f"{fraction:.0%}", _FAINT, letters, "rm")
    for place, label in curves.ticks:
        line([(place, 0), (place, 1)], _GRID if place else _FAINT, 1)
        draw.text((at(place, 0)[0], _BOTTOM + 20), label, _FAINT, letters, "mt")
    for (start, shone), (end, _) in zip(curves.shining, curves.shining[1:], strict=False):
        if shone:
            draw.rectangle((at(start, 0)[0], _BOTTOM + 4, at(end, 0)[0], _BOTTOM + 11), _SUN)
    line(curves.cover, _COVER, 4)  # video halves its colours' resolution, which pales a thinner one
    for points, colour in ((curves.sun_ahead, _SUN), (curves.cover_ahead, _COVER)):
        line(points, colour, 1)
        for point in points:
            if point[1] is not None:
                draw.circle(at(*point), 3.5, colour)
    draw.text((_LEFT, _BOTTOM + 54), "Cloud cover", _COVER, letters)
    if any(shone is not None for _, shone in curves.shining):
        words = "Sunshine" + ", and its chance" * bool(curves.sun_ahead)
        draw.text((_LEFT + 110, _BOTTOM + 54), words, _SUN, letters)
