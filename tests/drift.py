"""Rendered runs with known motion."""

from datetime import UTC, datetime, timedelta

from nephoscope.batch.sample_run import true_profile
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.site import Site
from nephoscope.pictures.drifting import DriftingSky
from nephoscope.pipeline.columns import is_forecast

SITE = Site(latitude=47, longitude=11)
#: The first night has no moon, and the second a full one.
DAY, NIGHT, MOONLIT = (
    datetime(2024, *each, tzinfo=UTC) for each in ((6, 6, 10), (6, 6, 23), (12, 15, 23))
)
LEADS = "2,5,10,15"
REGIONS = """
[regions.zenith]
azimuth = 0
elevation = 90
radius = 30

[regions.pole]
ra = 0
dec = 85
radius = 20
"""


def drifting(*decks, start=DAY, side=256, **lens):
    model = CameraModel(x=side / 2, y=side / 2, focal_length=side / 3.2, **lens)
    return DriftingSky(model, SITE, (side, side), start, decks)


def after(sky, seconds):
    return [sky.start + timedelta(seconds=int(each)) for each in seconds]


def write_camera(sky, folder):
    (folder / "camera.toml").write_text(true_profile(sky) + REGIONS)
    return folder / "camera.toml"


def write_frames(sky, folder, seconds):
    folder.mkdir(exist_ok=True)
    for time in after(sky, seconds):
        sky.frame(time).save(folder / f"{time:%Y%m%d_%H%M%S}.jpg", quality=90)
    return folder


def forecasts(rows):
    """Each row's time and forecast, without what names its file."""
    return [{k: v for k, v in row.items() if is_forecast(k) or k == "time"} for row in rows]
