"""A scene's mask and directions, drawn on its picture."""

from PIL import Image

from nephoscope.pictures.arrow import draw_arrow
from nephoscope.pictures.marks import Marks
from nephoscope.pictures.overlay import OVERLAY_SIDE, overlay
from nephoscope.pipeline.observation import Observation
from nephoscope.products.scene import Scene
from nephoscope.products.sun import apparent_sun
from nephoscope.profiles.camera import Camera


def marked(picture: Image.Image, scene: Scene, sky: Observation) -> Image.Image:
    """Draw north, the sun, regions and motion on `picture`: the frame, or a layer over it.

    Nothing is drawn unless the camera is oriented and still points as its profile says.
    """
    if scene.camera and scene.camera.oriented and not sky.turned_by:
        regions = {
            name: (centre, target.radius)
            for name, target in scene.camera.regions.items()
            if (centre := target.centre(scene.midtime, scene.site)) is not None
        }
        Marks(picture, scene.camera.model(picture.size)).sky(apparent_sun(scene), regions)
        with_motion(picture, scene.camera, sky)
    return picture


def with_motion(picture: Image.Image, camera: Camera, sky: Observation) -> Image.Image:
    """Draw the cloud's motion on `picture`, if it is known."""
    if sky.motion_from is not None and sky.motion_rate:
        draw_arrow(picture, camera.model(picture.size), sky.motion_from, sky.motion_rate)
    return picture


def scene_overlay(
    image: Image.Image, scene: Scene, sky: Observation, side: int = OVERLAY_SIDE
) -> Image.Image:
    """`image` at most `side` pixels across, with the mask, the marks and a caption."""
    return marked(overlay(image, sky.draw_mask, sky.summary(), side), scene, sky)
