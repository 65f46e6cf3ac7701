"""The usual mistakes in a clock or a site, and how to name them."""

from nephoscope.calibration.gather import Shot
from nephoscope.calibration.orientation import LEVEL
from nephoscope.geometry.site import Site

#: Hours. A camera's lean passes for up to this much clock error, and few zones have half hours.
_NEARLY_WHOLE = 0.35


def mistyped_sites(site: Site) -> list[tuple[Site, str]]:
    """The sites that may have been meant, each with its slip in words."""
    north, east = site.latitude, (site.longitude + 180) % 360 - 180
    slips = (
        (east, north, "that latitude and longitude are swapped"),
        (-north, east, "the latitude's sign (north is positive)"),
        (north, -east, "the longitude's sign (east is positive)"),
        (-north, -east, "the sign of both latitude and longitude (north and east are positive)"),
    )
    return [
        (
            Site(latitude=latitude, longitude=longitude),
            f"{slip}: --latitude {latitude:.8g} --longitude {longitude:.8g} would fit",
        )
        for latitude, longitude, slip in slips
        if abs(latitude) <= 90
    ]


def _zone_hours(hours: float) -> float:
    return round(hours) if abs(hours - round(hours)) < _NEARLY_WHOLE else round(hours * 2) / 2


def _offset_text(hours: float) -> str:
    if not -12 <= hours <= 14:
        hours = (hours + 12) % 24 - 12
    whole, minutes = divmod(round(abs(hours) * 60), 60)
    return f"{'-' if hours < 0 else '+'}{whole:02}:{minutes:02}"


def clock_doubt(ahead: float, site: Site, shot: Shot) -> str:
    """In words, that the times of frames like `shot` are `ahead` hours later than the sky says."""
    hours = _zone_hours(ahead)
    if not shot.zone_known:
        return (
            "the frames state no time zone, and the sky suggests a clock at "
            f"UTC{_offset_text(hours)}. Add --timezone"
        )
    if shot.zone_offset is not None and hours:
        zone = _offset_text(shot.zone_offset + hours)
        cause = f"a wrong zone (summer time?) or clock: --timezone {zone} would fit"
    else:
        cause = f"a wrong clock: --clock-offset {round(-3600 * (hours or ahead), -1):.0f} would fit"
    other = "Or else the longitude is wrong"
    if abs((ahead * 15 - 2 * site.longitude + 180) % 360 - 180) < LEVEL:
        other = "Or else it is the longitude's sign: east is positive"
    return (
        f"the frames' times are about {abs(ahead):.1f} h {'ahead of' if ahead > 0 else 'behind'} "
        f"the sky. The likely cause is {cause}. {other}"
    )
