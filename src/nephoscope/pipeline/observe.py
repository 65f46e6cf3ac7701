"""A scene to its row: the products that need one frame only."""

from dataclasses import replace

from nephoscope.pipeline.observation import Observation
from nephoscope.products.forecast.snapshot import Snapshot
from nephoscope.products.regions import cover_measure, region_covers
from nephoscope.products.scene import Findings, Scene
from nephoscope.products.stars import stars_seen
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
    details = "; ".join(filter(None, (found.pop("detail", None), placed.detail)))
    sky = replace(placed, size=scene.frame.size, detail=details or None, **found)
    is_usable = sky.time and not (sky.turned_by or sky.lens_obscured)
    if sky.outlooks and is_usable and sky.cloud_cover is not None:
        return replace(
            sky, snapshot=Snapshot.of(scene, sky.cloud_cover, sky.regions, sky.sun_visible)
        )
    return sky


def _directions(scene: Scene, found: Findings) -> Findings:
    """What an oriented profile adds; nothing of it, if the frame shows the profile to be wrong."""
    stars, sun = stars_seen(scene), place_sun(scene)
    if not sun.get("sun_visible") and (turn := turned_by(scene, stars, found.get("cloud_cover"))):
        details = found.get("detail"), turned_words(turn)
        return {"turned_by": turn, "detail": "; ".join(filter(None, details))}
    return sun | {
        "stars_seen": stars,
        "regions": region_covers(scene),
        "measure_cover": cover_measure(scene),
    }
