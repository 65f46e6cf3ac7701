"""A scene to its row: the products that need one frame only."""

from dataclasses import replace

from nephoscope.pipeline.observation import Observation
from nephoscope.products.forecast.snapshot import Snapshot
from nephoscope.products.regions import cover_measure, region_covers
from nephoscope.products.scene import Findings, Scene
from nephoscope.products.stars import stars_seen
from nephoscope.products.stray_sun import stray_sun, stray_sun_words
from nephoscope.products.sun import locate_sun, place_sun
from nephoscope.products.turned import turned_by, turned_words
from nephoscope.products.weather import describe_weather


def observe(scene: Scene, placed: Observation) -> Observation:
    """`placed` holds what is known without the picture: its name, its time and their makers."""
    found = describe_weather(scene)
    if "status" not in found:
        found |= locate_sun(scene)
        if scene.camera and scene.camera.oriented:
            found |= _directions(scene, found)
    details = _joined(found.pop("detail", None), placed.detail)
    sky = replace(placed, size=scene.frame.size, detail=details, **found)
    is_usable = sky.time and not (sky.turned_by or sky.lens_obscured)
    if sky.outlooks and is_usable and sky.cloud_cover is not None:
        return replace(
            sky, snapshot=Snapshot.of(scene, sky.cloud_cover, sky.regions, sky.sun_visible)
        )
    return sky


def _directions(scene: Scene, found: Findings) -> Findings:
    """What an oriented profile adds; nothing of it, if the frame shows the profile to be wrong."""
    stars, sun, cover = stars_seen(scene), place_sun(scene), found.get("cloud_cover")
    if cover is not None and not sun.get("sun_visible"):
        if turn := turned_by(scene, stars, cover):
            return {"turned_by": turn, "detail": _joined(found.get("detail"), turned_words(turn))}
        if apart := stray_sun(scene, cover):
            detail = _joined(found.get("detail"), stray_sun_words(apart))
            sun |= {"sun_visible": None, "detail": detail}
    return sun | {
        "stars_seen": stars,
        "regions": region_covers(scene),
        "measure_cover": cover_measure(scene),
    }


def _joined(*details: str | None) -> str | None:
    return "; ".join(filter(None, details)) or None
