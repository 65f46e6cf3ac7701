"""What a file says of how and where it was taken."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from PIL import ExifTags, Image

from nephoscope.frames.frame import Frame
from nephoscope.frames.timestamps import stamp_in
from nephoscope.geometry.site import Site

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SITE_KEYWORDS = (
    ("SITELAT", "SITELONG"),
    ("OBSGEO-B", "OBSGEO-L"),
    ("OBSLAT", "OBSLONG"),
    ("LAT-OBS", "LONG-OBS"),
    ("GLAT", "GLON"),
)
#: Keywords that together give the start of the exposure, the surest first.
_STAMP_KEYWORDS = (
    ("DATE-OBS",),
    ("TIMEUTC",),
    ("DATE-UTC",),
    ("DATE-BEG",),
    *(
        (date, time)
        for date in ("DATE-OBS", "OBSDATE")
        for time in ("TIMEUTC", "TIME-OBS", "UTSTART", "UT-START", "UT", "OBSSTART")
    ),
    ("OBSDATE",),
    ("DATE", "TIMEUTC"),
    ("DATE", "TIME-OBS"),
)
#: Each one's value at the start of 1970.
_JULIAN_KEYWORDS = {"MJD-OBS": 40587, "JD-OBS": 2440587.5, "JD": 2440587.5}
_DAYS_TO_2100 = 47482
_SAYS_UTC = re.compile(r"\b(?:UTC?|GMT|universal time)\b(?! ?[+-] ?\d)|^(?:TIMEUTC|UTSTART)$", re.I)


def upright(picture: Image.Image, size: tuple[int, int], exif: Image.Exif) -> Frame:
    """`picture` as stored, perhaps shrunk from `size`, with all that its EXIF says."""
    orientation = exif.get(ExifTags.Base.Orientation, 1)
    if (turn := _TURNS.get(orientation)) is not None:
        picture = picture.transpose(turn)
        size = (size[1], size[0]) if orientation >= 5 else size
    return Frame(picture, size, exif_stamp(exif), turn, exif_exposure(exif))


def _exif_tag(exif: Image.Exif, tag: int) -> Any:
    """A DNG may keep it among the main tags."""
    return exif.get_ifd(ExifTags.IFD.Exif).get(tag) or exif.get(tag, "")


def exif_stamp(exif: Image.Exif) -> datetime | None:
    """When the picture was taken. EXIF's plain DateTime is when it was last edited."""
    taken = str(_exif_tag(exif, ExifTags.Base.DateTimeOriginal)).strip("\0 ")
    offset = str(_exif_tag(exif, ExifTags.Base.OffsetTimeOriginal)).strip("\0 ")
    return stamp_in(taken.replace(" ", "T") + offset)


def fits_stamp(header: Mapping[str, Any], comments: Mapping[str, str]) -> datetime | None:
    """When the exposure began, preferring keywords that state their zone."""
    stamps = [_fits_time(header, comments, keywords) for keywords in _STAMP_KEYWORDS]
    written = min(filter(None, stamps), key=lambda each: not each.tzinfo, default=None)
    return written or _julian_time(header)


def _julian_time(header: Mapping[str, Any]) -> datetime | None:
    """Julian dates count in UTC. One with no fraction gives only the day."""
    for keyword, at_1970 in _JULIAN_KEYWORDS.items():
        days = header.get(keyword)
        if isinstance(days, float) and days % 0.5 and 0 < days - at_1970 < _DAYS_TO_2100:
            return datetime.fromtimestamp(round((days - at_1970) * 86400, 3), UTC)
    return None


def fits_saved(header: Mapping[str, Any], comments: Mapping[str, str]) -> datetime | None:
    """When the file was written, unless that was days after a `DATE-OBS` with no time."""
    saved = _fits_time(header, comments, ("DATE",))
    day = stamp_in(f"{str(header.get('DATE-OBS', '')).strip().replace('/', '-')}T12:00:00")
    # A night may bear its evening's date.
    return None if saved and day and abs((saved.date() - day.date()).days) > 1 else saved


def _fits_time(
    header: Mapping[str, Any], comments: Mapping[str, str], keywords: tuple[str, ...]
) -> datetime | None:
    values = [str(header.get(each, "")).strip() for each in keywords]
    if len(values) > 1 and stamp_in(values[0]):
        return None  # the first is more than a date
    text = "T".join(values).replace("/", "-")
    stamp = stamp_in(text)
    with suppress(ValueError):
        stamp = stamp or datetime.strptime(text, "%a %b %d %H:%M:%S %Y")
    if not stamp or stamp.tzinfo:
        return stamp
    # The standard says UTC, but cameras write local time, so only a file that says so is believed.
    notes = [comments.get(each, "") for each in keywords]
    words = [str(header.get("TIMESYS", "")), *keywords, *notes]
    is_utc = any(map(_SAYS_UTC.search, words)) and "local" not in " ".join(words).lower()
    return stamp.replace(tzinfo=UTC) if is_utc else stamp


def _seconds(value: Any) -> float | None:
    try:
        return float(value) if 0 < float(value) < math.inf else None
    except (TypeError, ValueError):
        return None


def exif_exposure(exif: Image.Exif) -> float | None:
    return _seconds(_exif_tag(exif, ExifTags.Base.ExposureTime))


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
