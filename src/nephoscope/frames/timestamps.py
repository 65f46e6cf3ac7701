"""Reading a camera's clock from a file's name or its EXIF."""

import re
from datetime import datetime

from PIL import ExifTags, Image

_STAMP = re.compile(
    r"""(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.:]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)
    [-_.T ]?(?P<hour>\d\d)(?P<colon>[-_.:]?)(?P<minute>\d\d)(?P=colon)(?P<second>\d\d)
    (?:(?:\.|-(?=\d{6}(?:Z|[+-]\d\d)))(?P<fraction>\d{1,6})(?!\d))?
    (?:(?P<utc>Z|[-_ ]?UTC?)(?![A-Za-z])
      |(?P<sign>\+|(?<=T\d\d.\d\d.\d\d)-|(?<=[-.]\d{6})-|(?<=T\d{6})-)
       (?P<hours>0\d|1[0-4])[-_:]?(?P<minutes>00|30|45))?(?!\d)""",
    re.VERBOSE,
)


def stamp_in(text: str) -> datetime | None:
    """The first real date and time in `text`, with a zone only if one is written there."""
    for found in _STAMP.finditer(text):
        iso = "{year}-{month}-{day}T{hour}:{minute}:{second}".format_map(found.groupdict())
        iso += f".{found['fraction']}" if found["fraction"] else ""
        iso += "Z" if found["utc"] else ""
        iso += f"{found['sign']}{found['hours']}:{found['minutes']}" if found["sign"] else ""
        try:
            return datetime.fromisoformat(iso)
        except ValueError:
            continue
    return None


def exif_stamp(exif: Image.Exif) -> datetime | None:
    """When the picture was taken. EXIF's plain DateTime is when it was last edited."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    taken = str(tags.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 ")
    offset = str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 ")
    return stamp_in(taken.replace(" ", "T") + offset)
