"""What a file says of how and where it was taken."""

import math
import re
from collections.abc import Mapping
from typing import Any

from PIL import ExifTags, Image

from nephoscope.geometry.site import Site

_SITE_KEYWORDS = (
    ("SITELAT", "SITELONG"),
    ("OBSGEO-B", "OBSGEO-L"),
    ("OBSLAT", "OBSLONG"),
    ("LAT-OBS", "LONG-OBS"),
    ("GLAT", "GLON"),
)


def _seconds(value: Any) -> float | None:
    try:
        return float(value) if 0 < float(value) < math.inf else None
    except (TypeError, ValueError):
        return None


def exif_exposure(exif: Image.Exif) -> float | None:
    return _seconds(exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ExposureTime))


def fits_exposure(header: Mapping[str, Any]) -> float | None:
    return _seconds(header.get("EXPTIME", header.get("EXPOSURE")))


def _degrees(value: Any) -> float:
    """Decimal, or degrees, minutes and seconds."""
    text = str(value).strip()
    parts = (abs(float(part)) / 60**place for place, part in enumerate(re.split("[ :]+", text)))
    return sum(parts) * (-1 if text.startswith("-") else 1)


def fits_site(header: Mapping[str, Any]) -> Site | None:
    for north, east in _SITE_KEYWORDS:
        try:
            site = Site(latitude=_degrees(header[north]), longitude=_degrees(header[east]))
        except (KeyError, ValueError):
            continue
        if site.latitude or site.longitude:  # programs write zeros until they are told the place
            return site
    return None
