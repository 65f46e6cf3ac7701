"""The pictures that the page holds: frames spread over time, each with its mask and its row."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from nephoscope.climatology.frames import DrawMask, Finder, Found
from nephoscope.climatology.sampling import MAX_SAMPLES, spread
from nephoscope.climatology.series import Series
from nephoscope.climatology.sky_map import SkyMap, is_seen_by
from nephoscope.climatology.table import Indices, Numbers
from nephoscope.climatology.tables import Columns
from nephoscope.frames.decode import load_frame
from nephoscope.inference.model import ModelName
from nephoscope.pictures.overlay import OVERLAY_SIDE, TINTS, encoded, shrunk
from nephoscope.profiles.camera import Camera
from nephoscope.report.packing import as_json

#: What a sky usually takes as WebP. Starry noise takes more, and is then shrunk further.
BYTES_PER_PIXEL = 0.07
#: Pixels. A smaller picture shows no cloud, and is left out.
SMALLEST_SIDE = 64
#: A model's masks hold no finer detail than this.
MASK_SIDE = 320


@dataclass
class Album:
    """What was found of one series' frames."""

    #: In order of time, for the page's script.
    pictures: list[dict[str, Any]] = field(default_factory=list)
    #: Of the rows that were looked for: the states of `Found`, and `unmasked`.
    states: Counter[str] = field(default_factory=Counter)
    #: Where cloud is. None without an oriented profile.
    directions: Columns | None = None


def gather_albums(
    every: Sequence[Series], model: ModelName, camera: Camera | None, room: int
) -> list[Album]:
    """The pictures of all series together take at most `room` characters."""
    finder = Finder(every[0].table, model, camera)
    readable = [finder.has_frame[each.rows] & ~each.has_status("unreadable") for each in every]
    counts = _fair_shares([int(rows.sum()) for rows in readable], MAX_SAMPLES)
    each_room = room // max(sum(counts), 1)
    albums = []
    for series, among, count in zip(every, readable, counts, strict=True):
        sky_map = SkyMap(camera) if camera and is_seen_by(series, camera, every) else None
        places = spread(series, among, count)
        album, readings = _album(series, finder, places, each_room, sky_map)
        if sky_map:
            album.directions = sky_map.table(series, finder, readings)
        albums.append(album)
    return albums


def _fair_shares(wants: Sequence[int], total: int) -> list[int]:
    shares = list(wants)
    for done, index in enumerate(np.argsort(wants)):
        shares[index] = min(wants[index], total // (len(wants) - done))
        total -= shares[index]
    return shares


def _album(
    series: Series, finder: Finder, places: Indices, room: int, sky_map: SkyMap | None
) -> tuple[Album, dict[int, Numbers | None]]:
    def work(found: Found) -> tuple[int, str, dict[str, Any] | None, Numbers | None]:
        unmasked = found.frame and not found.draw_mask and found.row["cloud_cover"] is not None
        state = "unmasked" if unmasked else found.state
        return found.place, state, _picture(found, room), sky_map.read(found) if sky_map else None

    album, readings = Album(), {}
    place_of = dict(zip(series.rows[places].tolist(), places.tolist(), strict=True))
    for row, state, picture, readings[row] in finder.map(work, series.rows[places]):
        album.states[state] += 1
        if picture:
            album.pictures.append({"place": place_of[row], **picture})
    album.pictures.sort(key=lambda picture: picture["place"])
    return album, readings


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _tint(draw_mask: DrawMask, picture: Image.Image) -> str:
    scale = min(1, MASK_SIDE / max(picture.size))
    width, height = (max(round(side * scale), 1) for side in picture.size)
    layer = Image.fromarray(draw_mask((width, height)))
    layer.putpalette(TINTS, "RGBA")
    return _address("png", encoded(layer, "PNG", compress_level=4))


def _picture(found: Found, room: int) -> dict[str, Any] | None:
    if not found.frame:
        return None
    row = [[name, cell] for name, cell in found.row.items() if cell is not None]
    room -= len(as_json(row)) + 80
    side = min(OVERLAY_SIDE, int((max(room, 0) * 0.75 / BYTES_PER_PIXEL) ** 0.5))
    image = found.frame.image
    # Resizing costs more than all the rest, so a size near this that a decoder gives will do.
    if max(image.size) < (enough := int(0.7 * min(side, max(found.frame.size)))):
        image = load_frame(found.frame, max(enough * min(image.size) // max(image.size), 1)).image
    side = max(image.size) if side >= SMALLEST_SIDE and max(image.size) < 1.15 * side else side
    while side >= SMALLEST_SIDE:
        small = shrunk(image, side)
        plain = _address("webp", encoded(small, "WEBP", quality=65, method=0))
        tint = _tint(found.draw_mask, small) if found.draw_mask else ""
        if (size := len(plain) + len(tint)) <= room:
            return {"plain": plain, "tint": tint, "row": row}
        side = int(max(small.size) * 0.9 * (room / size) ** 0.5)
    return None
