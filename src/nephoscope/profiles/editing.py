"""Writing a profile's file, and keeping whatever its owner wrote there."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from nephoscope.errors import NephoscopeError
from nephoscope.files import replacing
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.profiles.profile import PROFILE_FORMAT, Profile

_HEADING = """\
# A Nephoscope camera profile. Edit it freely: comments are kept when it is written again.
# Pixels count from the top left corner of a frame of frame_size, and angles are in degrees.
#
# An oriented profile can name regions of the sky, each of which gets a column cover_NAME:
#   [regions.south]                 [regions.m31]
#   azimuth = 180                   ra = 10.68
#   elevation = 45                  dec = 41.27
#   radius = 20                     radius = 10

"""
_NOTES = {
    "timezone": "The zone of the camera's clock.",
    "frame_size": "Frames of the same shape may have any size.",
    "horizon_mask": "Black hides the sky. Edit it in any paint program.",
    "circle": "Nothing outside it is sky.",
    "lens": "For cover by solid angle, where there is no [orientation].",
    "site": "Degrees north and east.",
    "orientation": "Where the camera looks.",
}
_PLACES = {"distortion": 5, "stretch": 5}


def read_document(path: Path) -> tomlkit.TOMLDocument:
    """The profile at `path` with its comments, or a new one if there is no file."""
    try:
        return tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return tomlkit.parse(_HEADING)
    except (OSError, UnicodeDecodeError, TOMLKitError) as error:
        raise NephoscopeError(
            f"Can't read {path}: {error}. Its comments and regions would be lost, so mend or "
            "delete it first. It must be TOML, in UTF-8."
        ) from None


def orientation_table(model: CameraModel) -> dict[str, Any]:
    """Rounded to a hundredth of a pixel or degree."""

    def rounded(value: Any, places: int) -> Any:
        if isinstance(value, tuple):
            return [rounded(each, places) for each in value]
        return round(float(value), places) if isinstance(value, float) else value

    table = {
        name: rounded(value, _PLACES.get(name, 2)) for name, value in model if value is not None
    }
    return {name: value for name, value in table.items() if (name, value) != ("stretch", 1)}


def changed_profile(path: Path, changes: Mapping[str, Any]) -> str:
    """The text of the profile at `path` with these settings and tables in place of its own.

    A change to None leaves that setting as it is. Raises NephoscopeError if the result is invalid.
    """
    document = read_document(path)
    for name, value in {"format": PROFILE_FORMAT, **changes}.items():
        if value is None:
            continue
        if isinstance(value, dict) and isinstance(table := document.get(name), dict):
            for key in table.keys() - value.keys():
                del table[key]
            table.update(value)
        elif name in document or name not in _NOTES:
            document[name] = value
        else:
            document[name] = tomlkit.item(value).comment(_NOTES[name])
    Profile.parse(document.unwrap(), path)
    return document.as_string()


def write_profile(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
