"""A rendered run, to try forecasts on."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import tomlkit

from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction
from nephoscope.pictures.drifting import Deck, DriftingSky
from nephoscope.profiles.editing import orientation_table
from nephoscope.profiles.profile import PROFILE_FORMAT


def true_profile(sky: DriftingSky) -> str:
    """The camera profile of its frames, as TOML."""
    settings = {"format": PROFILE_FORMAT, "timezone": "UTC", "frame_size": sky.size}
    tables = {"site": sky.site.model_dump(), "orientation": orientation_table(sky.model)}
    return tomlkit.dumps(settings | tables)


def write_run(folder: Path, minutes: int = 60) -> None:
    """An hour of frames, their camera's profile, and a made-up pyranometer's log."""
    lens = CameraModel(x=192, y=192, focal_length=120, roll=20)
    start, site = datetime(2024, 6, 28, 10, tzinfo=UTC), Site(latitude=48.2, longitude=16.4)
    sky = DriftingSky(lens, site, (384, 384), start, [Deck(250, 0.003, seed=3)])
    (folder / "frames").mkdir(parents=True, exist_ok=True)
    (folder / "camera.toml").write_text(true_profile(sky))
    log = ["time,ghi"]
    for time in (start + timedelta(minutes=each) for each in range(minutes)):
        sky.frame(time).save(folder / "frames" / f"{time:%Y%m%d_%H%M%S}.jpg", quality=90)
        watts = sun_direction(time, site)[2] * (1000 if sky.shines(time) else 350)
        log.append(f"{time.isoformat()},{watts:.0f}")
    (folder / "pyranometer.csv").write_text("\n".join(log) + "\n")
