"""A scene's mask and directions, drawn on its picture."""

from PIL import Image

from nephoscope.pictures.marks import Marks
from nephoscope.pictures.overlay import OVERLAY_SIDE, overlay
from nephoscope.pipeline.observation import Observation
from nephoscope.products.scene import Scene
from nephoscope.products.sun import apparent_sun


def marked(picture: Image.Image, scene: Scene, sky: Observation) -> Image.Image:
    """Draw north, the sun and the regions on `picture`: the frame at any size, or a layer over it.

    Nothing is drawn unless the camera is oriented and still points as its profile says.
    """
    if scene.camera and scene.camera.oriented and not sky.turned_by:
        regions = {
            name: (centre, target.radius)
            for name, target in scene.camera.regions.items()
            if (centre := target.centre(scene.midtime, scene.site)) is not None
        }
        Marks(picture, scene.camera.model(picture.size)).sky(apparent_sun(scene), regions)
    return picture


def scene_overlay(
    image: Image.Image, scene: Scene, sky: Observation, side: int = OVERLAY_SIDE
) -> Image.Image:
    """`image` at most `side` pixels across, with the mask, the marks and a caption."""
    return marked(overlay(image, sky.draw_mask, sky.summary(), side), scene, sky)
