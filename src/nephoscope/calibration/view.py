"""Where a camera sees sky: what changes from frame to frame, and what the model calls sky."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from nephoscope.calibration.gather import Frames
from nephoscope.calibration.orientation import Orientation
from nephoscope.errors import NephoscopeError
from nephoscope.geometry.circle import Circle, Region, fit_circle
from nephoscope.geometry.directions import unit_vectors
from nephoscope.sky.cover import CLEAR, NO_SKY, cloud_cover

#: These thresholds were set by looking at the horizons found for real cameras, by day and night.
#: The sky's pattern must differ between frames by this share of its brightness.
MIN_CHANGE = 0.03
#: A median needs three.
MIN_FRAMES = 3
#: In less time than this, the sun and any shade that follows it seem fixed.
MIN_SPAN = timedelta(minutes=30)
#: What changes less than this share of what the sky does is standing still.
STILL = 0.15
#: An edge is fixed if its direction agrees this well across the frames, from 0 to 1.
FIXED_EDGE = 0.75
#: With this many frames under this cover, sky is clear in some of them.
FAIR_FRAMES, FAIR_COVER = 5, 0.4
#: What is usually this near to white all over is the sun's glare. A mast has a darker side.
_GLARE = 0.85
#: The horizon of a camera that leans by more degrees than this is far from a circle.
_CIRCULAR_TILT = 20


class TooFewFrames(NephoscopeError):
    """The frames can't tell what moves from what doesn't."""


@dataclass(frozen=True)
class View:
    sky: Region
    circle: Circle | None


def _share_near(region: Region, radius: float) -> NDArray[np.float32]:
    blurred = Image.fromarray(region).convert("L").filter(ImageFilter.BoxBlur(radius))
    return np.asarray(np.asarray(blurred) / 255, np.float32)


def _change(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each pixel's mean distance from its usual value."""
    change: NDArray[np.float32] = np.abs(values - np.median(values, 0)).mean(0)
    return change


def _is_one_run(patterns: NDArray[np.float32]) -> bool:
    """Whether most frames have a near twin among the others."""
    likeness = np.corrcoef(patterns) - np.eye(len(patterns))
    return bool(np.median(likeness.max(0)) > 0.7)


def _refuse_if_alike(frames: Frames, sky: Region) -> None:
    # Blurred and levelled, so that neither noise nor exposure passes for weather.
    small = np.array([Image.fromarray(each).convert("L").reduce(8) for each in frames.pixels])
    inside = np.asarray(Image.fromarray(sky).convert("L").reduce(8)) > 200
    patterns = small[:, inside].astype(np.float32) + 4
    if inside.any():
        patterns /= patterns.mean(1, keepdims=True)
    brief = frames.span is not None and frames.span < MIN_SPAN
    if (
        not inside.any()
        or np.median(_change(patterns)) < MIN_CHANGE
        or (brief and _is_one_run(patterns))
    ):
        raise TooFewFrames(
            "The frames are too alike to tell the sky from what never moves. "
            "Give frames from different hours and weathers."
        )


def _fixed_edges(grey: NDArray[np.float32]) -> Region:
    """Clouds' edges point any way and cancel out; a mast's or a window's don't."""
    total = np.zeros(grey.shape[1:], np.complex64)
    for frame in grey:
        down, across = np.gradient(np.log(frame + 12))
        slope = across + 1j * down
        total += slope / (np.abs(slope) + 0.015)
    needed = min(FIXED_EDGE + 0.5 / len(grey), 0.9)
    return _share_near(np.abs(total) / len(grey) > needed, 1) > 0.3


def _never_clear(frames: Frames) -> Region:
    """A pale wall changes with the light and can pass for cloud, but it stays on fine days."""
    fair = [mask == CLEAR for mask in frames.masks if (cloud_cover(mask) or 0) < FAIR_COVER]
    if len(fair) < FAIR_FRAMES:
        return np.zeros(frames.masks.shape[1:], bool)
    return np.asarray(np.mean(fair, 0) < 0.15)


def _glare_specks(grey: NDArray[np.float32], sky: Region) -> Region:
    """Islands in the sky that are burnt out. Darker ones stay: a mast's head on too thin a pole."""
    from scipy import ndimage

    islands, count = ndimage.label(ndimage.binary_fill_holes(sky) & ~sky)
    typical = np.median(grey, 0)
    labels = np.arange(1, count + 1)
    darkest = np.asarray(ndimage.minimum(typical, islands, labels)) if count else labels
    return np.isin(islands, labels[darkest >= _GLARE * 255])


def _lens_circle(grey: NDArray[np.float32], sky: Region) -> Circle | None:
    """The edge of the lit disc if the sky fills much of it, or else the sky's own edge."""
    typical = np.percentile(grey, 75, axis=0)
    black, bright = np.percentile(typical, 2), np.median(typical[sky])
    for region in (typical > black + 0.08 * (bright - black), sky):
        if circle := fit_circle(region):
            distances = circle.distances(sky.shape)
            inside = distances <= 1
            if inside[sky].mean() <= 0.95:
                continue
            # A lit housing has the lens's centre, but is far wider than the sky ever reaches.
            if (reach := float(np.percentile(distances[sky], 99))) < 0.88:
                circle = fit_circle(sky) or circle._replace(radius=1.03 * reach * circle.radius)
            if sky[circle.distances(sky.shape) <= 1].mean() > 0.45:
                return circle
    return None


def find_view(frames: Frames) -> View:
    """Raises TooFewFrames."""
    if len(frames.masks) < MIN_FRAMES:
        raise TooFewFrames(
            f"{len(frames.masks)} frame(s) show sky, and at least {MIN_FRAMES} are needed to tell "
            "what moves. Give frames from different hours and weathers."
        )
    votes = (frames.masks != NO_SKY).mean(0)
    _refuse_if_alike(frames, votes > 0.5)
    grey = frames.pixels.mean(3, dtype=np.float32)
    change = np.maximum(*(_change(frames.pixels[..., c].astype(np.float32)) for c in (0, 2)))
    still = change < STILL * np.median(change[votes > 0.5])
    edges = _fixed_edges(grey)
    # Among fixed edges, the model's doubt is enough: windows, railings, twigs.
    doubted = (votes < 0.85) & (_share_near(edges, 5) > 0.15)
    # Real sky at the horizon may never be clear either, but it is never taken for no sky.
    doubted |= _never_clear(frames) & (_share_near(votes < 1, 3) > 0.3)
    sky = _share_near((votes > 0.5) & ~still & ~doubted, 2) > 0.5
    sky &= ~edges & (_share_near(sky, 12) > 0.2)
    if not sky.any():
        raise TooFewFrames("No part of these frames is sky in most of them.")
    sky |= _glare_specks(grey, sky)
    circle = _lens_circle(grey, sky)
    return View(sky & (circle.distances(sky.shape) <= 1) if circle else sky, circle)


def rough_view(frames: Frames) -> View:
    """From the model's masks alone. What it calls no sky is believed only if joined to the edge."""
    from scipy import ndimage

    sky = ndimage.binary_fill_holes((frames.masks != NO_SKY).mean(0) >= 0.5)
    circle = _lens_circle(frames.pixels.mean(3, dtype=np.float32), sky) if sky.any() else None
    return View(sky, circle)


def within_horizon(view: View, found: Orientation, size: tuple[int, int]) -> View:
    """The view of an oriented camera: its circle is the horizon, and what it matched is in sky."""
    height, width = view.sky.shape
    scales = np.divide((width, height), size)
    model = found.model.resized(*scales)
    sky = view.sky
    columns, rows = np.minimum(found.places * scales, (width - 1, height - 1)).astype(int).T
    if found.source == "stars" and sky[rows, columns].mean() < 0.8:  # too dark a sky for the model
        sky = np.ones_like(sky)
    if found.source != "stars":  # models call the disc no sky, and the track is where it shone
        drawn = Image.fromarray(sky)
        for place in zip(columns.tolist(), rows.tolist(), strict=True):
            ImageDraw.Draw(drawn).circle(place, np.radians(2) * model.focal_length, True)
        sky = np.asarray(drawn)
    rays = model.unproject(np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5)
    horizon = model.project(unit_vectors(np.arange(0, 360, 5), 0))
    if not np.isfinite(horizon).all() or model.tilt > _CIRCULAR_TILT:
        return View(sky & (rays[..., 2] >= 0), None)
    x, y = horizon.mean(0).tolist()
    return View(
        sky & (rays[..., 2] >= 0), Circle(x, y, float(np.hypot(*(horizon - (x, y)).T).max()))
    )
