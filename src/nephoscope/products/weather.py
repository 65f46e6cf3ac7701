"""What any frame tells, with or without a profile: its status, cover, daylight and sky type."""

from nephoscope.inference.model import OBSCURED
from nephoscope.products.cover import measure_cover
from nephoscope.products.daylight import is_daylight
from nephoscope.products.scene import Findings, Scene
from nephoscope.products.sky_type import name_sky
from nephoscope.products.view import no_sky_cause

#: The network's log odds over which the lens is obscured. Under 1% of `val`'s clean frames pass it.
OBSCURED_ODDS = 0
#: Pixels across. Enlarged, the grain of a smaller frame passes for dew: SKIPP'D's 64 mostly do.
SMALLEST_TO_JUDGE = 96


def describe_weather(scene: Scene) -> Findings:
    """The findings have a `status` only if it is not `ok`."""
    if cause := no_sky_cause(scene):
        return {"status": "no_sky", "detail": cause}
    cover = measure_cover(scene)
    if scene.mask is not None and not cover:
        return {"status": "no_sky", "detail": "too little sky is visible"}
    daylight, obscured = is_daylight(scene), _is_obscured(scene)
    found = cover | {"daylight": daylight, "lens_obscured": obscured}
    if obscured:
        return found | {"detail": "no type: something on the lens hides the sky"}
    return found | name_sky(scene, cover.get("cloud_cover"), daylight)


def _is_obscured(scene: Scene) -> bool | None:
    odds = scene.logits.get(OBSCURED)
    if odds is None or min(scene.frame.size) < SMALLEST_TO_JUDGE:
        return None
    return bool(odds[0] > OBSCURED_ODDS)
