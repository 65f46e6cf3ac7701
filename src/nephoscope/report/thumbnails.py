"""Small overlays of the frames that rows name, where those can still be found on this machine."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from nephoscope.errors import NephoscopeError
from nephoscope.frames.decode import load_frame
from nephoscope.frames.frame import Frame
from nephoscope.frames.locations import is_url
from nephoscope.frames.sources import Sources
from nephoscope.pictures.overlay import encoded, overlay, resized_mask
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import Row
from nephoscope.sky.cover import Pixels

SIDE = 240


def _content(row: Row) -> bytes | Frame | None:
    """A report never asks the network for a frame."""
    path, index = Path(str(row.get("path"))), row.get("frame") or 0
    holder = next((each for each in (path, *path.parents) if each.is_file()), None)
    if holder is None or is_url(str(row.get("path"))):
        return None
    entries = Sources(
        [str(holder)], lambda at, n: n == index and (holder == path or at == str(path))
    )
    return next((entry.read() for entry in entries), None)


def _mask(row: Row, frame: Frame, analyzer: Analyzer) -> Callable[[tuple[int, int]], Pixels] | None:
    """The saved one; else drawn again, but only by the model and profile that made the row."""
    if row.get("mask") and Path(str(row["mask"])).is_file():
        with Image.open(str(row["mask"]), formats=["PNG"]) as saved:
            return resized_mask(np.asarray(saved)) if saved.mode == "P" else None
    makers = analyzer.model.name, analyzer.camera.name if analyzer.camera else None
    same = (row.get("model"), row.get("camera")) == makers
    return analyzer.analyze(frame).draw_mask if same else None


def thumbnail(row: Row, analyzer: Analyzer) -> bytes | None:
    """A JPEG."""
    try:
        if (content := _content(row)) is None:
            return None
        frame = load_frame(content, SIDE)
        draw_mask = _mask(row, frame, analyzer)
        caption = "" if draw_mask else "no mask"
        picture = overlay(frame.image, draw_mask, caption, SIDE)
    except (NephoscopeError, OSError, ValueError):
        return None
    return encoded(picture, "JPEG", quality=80)
