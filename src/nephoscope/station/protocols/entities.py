"""The declared columns as Home Assistant's entities, and their values as one state."""

from collections.abc import Sequence
from typing import Any

from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import Column, describe
from nephoscope.station.station import Status

#: These tell of the file or the model, and not of the sky.
_UNPUBLISHED = {
    *("path", "frame", "time", "local_time", "status", "detail", "confidence", "cover_basis"),
    *("sky_fraction", "mask", "model", "camera", "sun_x", "sun_y"),
}
_NEED_SITE = {"solar_zenith_angle", "solar_azimuth_angle"}
_NEED_ORIENTATION = {"sun_visible", "stars_seen"}
_UNITS = {"1": "%", "degree": "°", "s-1": "1/s", "m s-1": "m/s"}
#: Home Assistant's limit on a state is 255 characters.
_LONGEST_TEXT = 250

Entities = dict[tuple[str, str], dict[str, Any]]

_VERDICT: Entities = {
    ("sensor", "reason"): {
        "name": "Why unsafe",
        "entity_category": "diagnostic",
        "value_template": "{{ value_json.reason }}",
    },
    # For this class, Home Assistant shows "on" as unsafe.
    ("binary_sensor", "safe"): {
        "name": "Sky",
        "device_class": "safety",
        "value_template": "{{ 'OFF' if value_json.safe else 'ON' }}",
    },
}


def published_columns(analyzer: Analyzer) -> list[Column]:
    """Those of the sky that this station can have a value for."""
    camera, left_out = analyzer.camera, set(_UNPUBLISHED)
    if not (camera and camera.profile.site):
        left_out |= _NEED_SITE
    if not (camera and camera.oriented):
        left_out |= _NEED_ORIENTATION
    names = (name for name in analyzer.columns if not name.startswith("p_"))
    return [describe(name) for name in names if name not in left_out]


def entities(columns: Sequence[Column]) -> Entities:
    """Each one's own settings, by its component and its key in the state."""
    found: Entities = {}
    for column in columns:
        key = column.name
        value = f"value_json.{key}" if key.isidentifier() else f"value_json['{key}']"
        entity = {"name": key.replace("_", " ").capitalize()}
        if column.kind == "flag":
            value = f"None if {value} is none else 'ON' if {value} else 'OFF'"
        elif column.kind in ("number", "integer"):
            entity["state_class"] = "measurement"
        if column.unit:
            entity["unit_of_measurement"] = _UNITS.get(column.unit, column.unit)
        component = "binary_sensor" if column.kind == "flag" else "sensor"
        found[component, key] = entity | {"value_template": f"{{{{ {value} }}}}"}
    return found | _VERDICT


def state_of(status: Status, columns: Sequence[Column]) -> dict[str, Any]:
    """Fractions are in percent. All but the verdict is null unless the frame is recent and `ok`."""
    row, state = status.current.row() if status.current else {}, {}
    for column in columns:
        value = row.get(column.name)
        percent = column.unit == "1" and value is not None
        state[column.name] = round(100 * float(value or 0), 1) if percent else value
    reason = status.reason and status.reason[:_LONGEST_TEXT]
    return state | {"safe": status.objection is None, "reason": reason}
