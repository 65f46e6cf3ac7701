"""A scene to its row: the products that need one frame only."""

from dataclasses import replace

from nephoscope.pipeline.observation import Observation
from nephoscope.products.scene import Scene
from nephoscope.products.sun import locate_sun
from nephoscope.products.weather import describe_weather


def observe(scene: Scene, placed: Observation) -> Observation:
    """`placed` holds what is known without the picture: its name, its time and their makers."""
    found = describe_weather(scene)
    if "status" not in found:
        found |= locate_sun(scene)
    details = "; ".join(filter(None, (found.pop("detail", None), placed.detail)))
    return replace(placed, size=scene.frame.size, detail=details or None, **found)
