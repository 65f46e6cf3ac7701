"""Every column, declared once. Files, NetCDF attributes, the API and MQTT follow from this."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

#: Of results in any file type, and of the job file beside them.
RESULTS_FORMAT = 1

Cell = str | int | float | bool | None
Row = dict[str, Cell]
Kind = Literal["text", "integer", "number", "flag", "time"]


@dataclass(frozen=True)
class Column:
    #: A word in capitals stands for any name, as in `p_TYPE`.
    name: str
    kind: Kind
    meaning: str
    #: As UDUNITS spells it; "1" is a fraction.
    unit: str | None = None
    #: From the CF conventions' table.
    standard_name: str | None = None
    #: A flag's false and true, in one word each.
    states: tuple[str, str] = ("no", "yes")


#: In the order of a row. New ones go last, so that the earlier ones keep their places.
COLUMNS = (
    Column("path", "text", "The file's absolute path, or archive/member"),
    Column("frame", "integer", "The index in a video or a file of pages"),
    Column("time", "time", "UTC, only where the zone is known", standard_name="time"),
    Column("local_time", "time", "The camera's clock"),
    Column("status", "text", "ok, no_sky or unreadable"),
    Column("detail", "text", "The cause of a status, or what is in doubt"),
    Column("sky_type", "text", "The likeliest sky type", standard_name="cloud_type"),
    Column("confidence", "number", "The sky type's probability", "1"),
    Column("p_TYPE", "number", "The probability of TYPE", "1"),
    Column("cloud_cover", "number", "Cloud over visible sky", "1", "cloud_area_fraction"),
    Column("cover_basis", "text", "solid_angle where a profile states the lens, else pixels"),
    Column("oktas", "integer", "Cloud cover in eighths, by WMO code table 2700"),
    Column("sky_fraction", "number", "How much of the frame is visible sky", "1"),
    Column("daylight", "flag", "Whether the sun is up", states=("night", "day")),
    Column(
        "solar_zenith_angle",
        "number",
        "The sun's angle from straight up",
        "degree",
        "solar_zenith_angle",
    ),
    Column("mask", "text", "The mask's file, if it was saved"),
    Column("model", "text", "The model's name and content hash"),
    Column("camera", "text", "The camera profile's name and content hash"),
    Column(
        "solar_azimuth_angle",
        "number",
        "The sun's bearing, from north through east",
        "degree",
        "solar_azimuth_angle",
    ),
    Column("sun_x", "number", "The sun's place, seen or not, in pixels from the frame's left"),
    Column("sun_y", "number", "The sun's place, seen or not, in pixels from the frame's top"),
    Column(
        "sun_visible",
        "flag",
        "Whether the sun shines, also through thin cloud",
        states=("hidden", "shining"),
    ),
    Column("stars_seen", "number", "The share of the bright stars found in their places", "1"),
    Column(
        "lens_obscured",
        "flag",
        "Whether drops, dew, frost, snow or an object on the lens hide the sky",
        states=("clean", "obscured"),
    ),
    Column("cover_NAME", "number", "Cloud cover in the region NAME", "1"),
    Column(
        "motion_from", "number", "Where the cloud comes from, from north through east", "degree"
    ),
    Column("motion_rate", "number", "The cloud's speed over its height", "s-1"),
    Column("motion_speed", "number", "The cloud's speed, at the stated cloud base", "m s-1"),
    Column("sun_chance_LEADmin", "number", "The chance that the sun shines in LEAD min", "1"),
    Column("cloud_cover_LEADmin", "number", "Cloud cover in LEAD min", "1"),
    Column("cover_NAME_LEADmin", "number", "Cloud cover in the region NAME in LEAD min", "1"),
)
_FIXED = {each.name: each for each in COLUMNS if each.name.islower()}
_FORECAST = re.compile(r"(sun_chance|cloud_cover|cover_.+)_([0-9]{1,4})min")
_CAPITALS = re.compile("[A-Z]+")
# The longest first, so that a narrower family is tried before a wider one.
_FAMILIES = [
    (re.compile(_CAPITALS.sub(r"(?P<\g<0>>.+)", each.name).replace("LEAD>.", r"LEAD>\d")), each)
    for each in sorted(COLUMNS, key=lambda each: -len(each.name))
    if each.name not in _FIXED
]


@lru_cache(1024)
def describe(name: str) -> Column:
    """The declaration of the column `name`. One that is not ours is text."""
    if name in _FIXED:
        return _FIXED[name]
    for pattern, family in _FAMILIES:
        if found := pattern.fullmatch(name):
            subjects, meaning = found.groupdict(), family.meaning
            for capitals, subject in subjects.items():
                meaning = meaning.replace(capitals, subject)
            return replace(family, name=name, meaning=meaning)
    return Column(name, "text", name)


def column_names(
    classes: Iterable[str],
    regions: Collection[str] = (),
    leads: Collection[int] = (),
    has_speed: bool = False,
) -> list[str]:
    """A row's columns, for a model's sky types, a profile's regions and a forecast's leads."""
    members = {
        "p_TYPE": [f"p_{each}" for each in classes],
        "cover_NAME": [f"cover_{each}" for each in regions],
        "sun_chance_LEADmin": [f"sun_chance_{lead}min" for lead in leads],
        "cloud_cover_LEADmin": [f"cloud_cover_{lead}min" for lead in leads],
        "cover_NAME_LEADmin": [f"cover_{each}_{lead}min" for each in regions for lead in leads],
    }
    for name, given in (
        ("motion_from", leads),
        ("motion_rate", leads),
        ("motion_speed", has_speed),
    ):
        members[name] = [name] if given else []
    return [name for each in COLUMNS for name in members.get(each.name, [each.name])]


def split_lead(name: str) -> tuple[str, int] | None:
    """("cloud_cover", 5) for `cloud_cover_5min`; None for a column that is no forecast."""
    found = _FORECAST.fullmatch(name)
    return (found[1], int(found[2])) if found else None


def is_forecast(name: str) -> bool:
    """Whether the column is one of those that only a forecast adds."""
    return name.startswith("motion_") or split_lead(name) is not None
