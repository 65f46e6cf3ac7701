"""A run as a time-lapse."""

import io
from collections import deque
from collections.abc import Iterator

from PIL import Image, ImageDraw

from nephoscope.pictures.marks import SUN
from nephoscope.pictures.movie_panel import SIDE, Curves, Point, movie_picture
from nephoscope.pictures.overlay import encoded
from nephoscope.pipeline.observation import Observation
from nephoscope.pipeline.overlays import scene_overlay, with_motion
from nephoscope.products.forecast.forecaster import LONG_GAP
from nephoscope.products.scene import Scene
from nephoscope.profiles.camera import Camera

#: The curve reaches back this many minutes, or frames if they have no times.
PAST = 60
_MOST_POINTS = 4096
#: There is room for this many outlooks in words.
_MOST_LEADS = 4


def still_of(scene: Scene, sky: Observation) -> bytes:
    """The frame with its mask and the sun, sized for a movie."""
    width, height = scene.frame.size
    scale = SIDE / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    image = scene.picture(min(size)).resize(size, Image.Resampling.BILINEAR, None, 2.0)
    return encoded(scene_overlay(image, scene, sky, SIDE), "JPEG", quality=92)


class TimeLapse:
    """Makes the pictures of frames that come in time order."""

    def __init__(self, camera: Camera | None) -> None:
        self._camera, self._count = camera, 0
        #: Each frame's minute or number, cover and sunshine.
        self._past: deque[tuple[float, float | None, bool | None]] = deque(maxlen=_MOST_POINTS)

    def picture(self, sky: Observation, still: bytes | None) -> Image.Image:
        self._count += 1
        frame: Image.Image | None = Image.open(io.BytesIO(still)) if still else None
        if frame and self._camera:
            frame = with_motion(frame, self._camera, sky)
        if frame and sky.size and sky.sun_x is not None and sky.sun_y is not None:
            scale = frame.width / sky.size[0]
            ImageDraw.Draw(frame).circle((sky.sun_x * scale, sky.sun_y * scale), 16, None, SUN, 3)
        title = f"{sky.local_time:%Y-%m-%d %H:%M:%S}" if sky.local_time else f"Frame {self._count}"
        return movie_picture(frame, title, list(_readings(sky)), self._curves(sky))

    def _curves(self, sky: Observation) -> Curves:
        time = sky.time or sky.local_time
        now = time.timestamp() / 60 if time else self._count
        if self._past and sky.outlooks and now - self._past[-1][0] > LONG_GAP / 60:
            self._past.append((self._past[-1][0], None, None))
        self._past.append((now, sky.cloud_cover, sky.sun_visible))
        past = [
            (at - now, cover, shone) for at, cover, shone in self._past if 0 <= now - at <= PAST
        ]
        cover_ahead: list[Point] = [(0, sky.cloud_cover)] * bool(sky.cloud_cover is not None)
        cover_ahead += [(lead, each.cloud_cover) for lead, each in sky.outlooks.items()]
        ahead, unit = max(sky.outlooks, default=0), " min" if time else ""
        ticks = [(-PAST, f"-{PAST}{unit}"), (-PAST / 2, f"-{PAST // 2}"), (0, "now")]
        return Curves(
            cover=[(place, cover) for place, cover, _ in past],
            shining=[(place, shone) for place, _, shone in past],
            cover_ahead=cover_ahead,
            sun_ahead=[(lead, each.sun_chance) for lead, each in sky.outlooks.items()],
            span=(-PAST, ahead),
            ticks=ticks + [(ahead, f"+{ahead}")] * (ahead >= 10),
        )


def _readings(sky: Observation) -> Iterator[tuple[str, str]]:
    yield "Sky", sky.summary()
    if sky.sun_visible is not None:
        yield "Sun", "shining" if sky.sun_visible else "hidden"
    if sky.motion_rate is not None:
        speed = f"{sky.motion_speed:.0f} m/s" if sky.cloud_base else f"{sky.motion_rate:.4f}/s"
        yield "Motion", f"from {sky.motion_from:.0f}°, {speed}"
    leads = list(sky.outlooks)
    if len(leads) > _MOST_LEADS:
        leads = [leads[each * (len(leads) - 1) // (_MOST_LEADS - 1)] for each in range(_MOST_LEADS)]
    for lead in leads:
        if (outlook := sky.outlooks[lead]).cloud_cover is not None:
            sun = "" if outlook.sun_chance is None else f", {outlook.sun_chance:.0%} chance of sun"
            yield f"In {lead} min", f"{outlook.cloud_cover:.0%} cloud{sun}"
