"""Day or night."""

from nephoscope.geometry.sun import SUNSET_ZENITH, solar_zenith_angle
from nephoscope.products.scene import Scene


def is_daylight(scene: Scene) -> bool | None:
    """From the sun's height where the site and time are known, else from the picture."""
    if (site := scene.site) and scene.time:
        return solar_zenith_angle(scene.time, site.latitude, site.longitude) < SUNSET_ZENITH
    return bool(scene.logits["daylight"][0] > 0) if "daylight" in scene.logits else None
