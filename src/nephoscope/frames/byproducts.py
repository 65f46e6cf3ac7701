"""What camera programs write beside their frames."""

import re

_BYPRODUCT = re.compile(
    r"thumb|keogram|star_?-?trail|panorama|time_?-?lapse|(^|[/_ -])(darks?|bpm|tmp|temp)([/.]|$)"
    r"|\.(part|partial|filepart|tmp)\b"
)


def is_byproduct(inner: str) -> bool:
    """`inner` is a file's or folder's path below the folder that the user named, with slashes."""
    return bool(_BYPRODUCT.search(inner.lower()))
