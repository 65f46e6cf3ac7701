"""Where the sun is."""

from nephoscope.geometry.sun import solar_zenith_angle
from nephoscope.products.scene import Findings, Scene


def locate_sun(scene: Scene) -> Findings:
    if not ((site := scene.site) and scene.time):
        return {}
    zenith = solar_zenith_angle(scene.time, site.latitude, site.longitude)
    return {"solar_zenith_angle": round(zenith, 2)}
