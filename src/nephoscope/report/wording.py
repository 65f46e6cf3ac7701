"""Figures and names as the page writes them."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from nephoscope.climatology.series import Series
from nephoscope.errors import NephoscopeError
from nephoscope.frames.zones import parse_zone
from nephoscope.profiles.camera import Camera

NOTHING = "\N{EN DASH}"


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{int(share * 100 + 0.5)}%"


def number(value: float | None, places: int = 0) -> str:
    return NOTHING if value is None else f"{value:,.{places}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(hours: float | None) -> str:
    """In its two largest units."""
    if hours is None:
        return NOTHING
    units = {"d": 86400, "h": 3600, "min": 60, "s": 1}
    large, small = ("d", "h") if hours >= 48 else ("h", "min") if hours >= 1 else ("min", "s")
    counts = divmod(round(hours * 3600 / units[small]), units[large] // units[small])
    parts = [
        f"{count:,} {unit}" for count, unit in zip(counts, (large, small), strict=True) if count
    ]
    return " ".join(parts) or "0 s"


def series_name(series: Series) -> str:
    if series.dated:
        return series.camera or "Rows with a time"
    return f"{series.camera}, without a time" if series.camera else "Rows without a time"


def stated_zones(results: Path, camera: Camera | None) -> list[str]:
    """Rows hold offsets only. The zone's name is in the job's record, or in the profile."""
    zones = [camera.profile.timezone if camera else None]
    with suppress(OSError, ValueError, AttributeError):
        zones.insert(0, json.loads(Path(f"{results}.job").read_bytes()).get("timezone"))
    return [zone for zone in zones if isinstance(zone, str)]


def zone_of(series: Series, zones: list[str]) -> str | None:
    """The first IANA name among `zones` that gives the offsets that the rows have."""
    samples = np.linspace(0, len(series) - 1, 200).astype(int)
    for zone in (each for each in zones if series.zoned and "/" in each):
        with suppress(NephoscopeError, OSError):
            rules = parse_zone(zone)
            if all(
                datetime.fromtimestamp(time, rules).utcoffset() == timedelta(seconds=offset)
                for time, offset in zip(series.times[samples], series.offsets[samples], strict=True)
            ):
                return str(rules)
    return None


def clock_name(series: Series, zone: str | None) -> str:
    if not series.zoned:
        return "the camera's clock (zone unknown)"
    if np.isnan(series.table.numbers("local_time", series.rows)).all():
        return "UTC"
    offsets = [
        f"UTC{'-' if each < 0 else '+'}{abs(each) // 3600:02}:{abs(each) // 60 % 60:02}"
        for each in np.unique(series.offsets).astype(int)
    ]
    name = " and ".join(offsets) if len(offsets) <= 2 else f"{offsets[0]} to {offsets[-1]}"
    name = "UTC" if name == "UTC+00:00" else name
    return f"the camera's clock ({zone}, {name})" if zone else f"the camera's clock ({name})"
