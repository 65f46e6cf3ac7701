"""labelme's JSON shapes, drawn as a mask."""

import base64
import json
import math
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from nephoscope.frames.decode import load_frame
from nephoscope.frames.frame import check_size

#: In pixels, as labelme's own export draws them.
LINE_WIDTH = 10
POINT_RADIUS = 5


def draw_labelme(path: Path) -> tuple[Image.Image, list[str]]:
    """An image of indices into the list of names; 0 is the background. Later shapes lie on top."""
    document = json.loads(path.read_text(encoding="utf-8-sig"))
    size = int(document["imageWidth"]), int(document["imageHeight"])
    check_size(*size)
    canvas = Image.new("L", size)
    names = ["background"]
    for shape in document["shapes"]:
        if shape["label"] not in names:
            names.append(shape["label"])
        _draw(canvas, shape, names.index(shape["label"]))
    return canvas, names


def _draw(canvas: Image.Image, shape: dict[str, Any], value: int) -> None:
    draw = ImageDraw.Draw(canvas)
    points = [(float(x), float(y)) for x, y in shape["points"]]
    xs, ys = zip(*points, strict=True)
    match shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            draw.polygon(points, value)
        case "rectangle":
            draw.rectangle((min(xs), min(ys), max(xs), max(ys)), value)
        case "circle":
            draw.circle(points[0], math.dist(points[0], points[1]), value)
        case "line" | "linestrip":
            draw.line(points, value, LINE_WIDTH)
        case "point" | "points":
            for point in points:
                draw.circle(point, POINT_RADIUS, value)
        case "mask":
            patch = load_frame(base64.b64decode(shape["mask"])).image.convert("L")
            canvas.paste(value, (int(min(xs)), int(min(ys))), patch.point(lambda v: 255 * (v > 0)))
        case unknown:
            raise ValueError(f"unknown shape '{unknown}'")
