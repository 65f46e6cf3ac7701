"""The kinds of value that the columns hold."""

from typing import Literal

#: Of results in any file type, and of the job file beside them.
RESULTS_FORMAT = 1

Kind = Literal["text", "integer", "number", "flag", "time"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("frame", "oktas"), "integer"),
    **dict.fromkeys(("confidence", "cloud_cover", "sky_fraction", "solar_zenith_angle"), "number"),
    **dict.fromkeys(("time", "local_time"), "time"),
    "daylight": "flag",
}


def kind_of(column: str) -> Kind:
    return "number" if column.startswith("p_") else _KINDS.get(column, "text")
