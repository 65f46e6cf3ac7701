"""What any frame tells, with or without a profile: its status, cover, daylight and sky type."""

from nephoscope.products.cover import measure_cover
from nephoscope.products.daylight import is_daylight
from nephoscope.products.scene import Findings, Scene
from nephoscope.products.sky_type import name_sky
from nephoscope.products.view import no_sky_cause


def describe_weather(scene: Scene) -> Findings:
    """The findings have a `status` only if it is not `ok`."""
    if cause := no_sky_cause(scene.pixels, scene.frame.size, scene.card.rules):
        return {"status": "no_sky", "detail": cause}
    cover = measure_cover(scene)
    if scene.mask is not None and not cover:
        return {"status": "no_sky", "detail": "too little sky is visible"}
    daylight = is_daylight(scene)
    return cover | {"daylight": daylight} | name_sky(scene, cover.get("cloud_cover"), daylight)
