"""The watched camera's newest frame, over HTTP."""

from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response

from nephoscope.errors import NephoscopeError
from nephoscope.geometry.directions import angles
from nephoscope.pictures.overlay import encoded, mask_png, tint
from nephoscope.pipeline.columns import Column
from nephoscope.pipeline.observation import Observation
from nephoscope.pipeline.overlays import marked
from nephoscope.products.scene import Scene
from nephoscope.products.turned import turned_words
from nephoscope.profiles.camera import HOW_TO_ORIENT
from nephoscope.profiles.profile import Target
from nephoscope.station import clocks
from nephoscope.station.station import Station, Status
from nephoscope.station.web.schema import REASON, SAFE, answering, row_schema

_BESIDE_THE_ROW = (
    SAFE,
    REASON,
    Column("age_seconds", "number", "Since the picture was taken", "s"),
    Column("number", "integer", "Rises with each frame"),
)


def _angle(meaning: str) -> Any:
    return Query(description=f"{meaning}, in degrees.")


def _no_cover(status: Status, below_horizon: bool) -> str:
    if not (sky := status.current):
        return status.why_not_current
    if sky.turned_by:
        return turned_words(sky.turned_by)
    return "it is below the horizon" if below_horizon else "the camera sees too little of it"


def latest_routes(station: Station) -> APIRouter:
    """/api/latest, its pictures, and /api/target."""
    router, columns = APIRouter(prefix="/api"), station.analyzer.columns

    def shown() -> tuple[Observation, Scene]:
        if not (latest := station.status().latest) or latest.scene is None:
            raise HTTPException(404, "There is no picture.")
        return latest.sky, latest.scene

    def mask(sky: Observation, size: tuple[int, int]) -> Any:
        if not sky.draw_mask:
            raise HTTPException(404, "There is no mask.")
        return sky.draw_mask(size)

    @router.get("/latest", responses=answering(row_schema(columns, *_BESIDE_THE_ROW)))
    async def latest() -> Any:
        """The newest frame's row, with `safe`, the `reason` if it is not, and `age_seconds`.

        Before any frame, only those three are there. A frame found at start has no age.
        """
        status = station.status()
        frame = {**status.latest.sky.row(), "number": status.latest.number} if status.latest else {}
        age = None if status.age is None else round(status.age, 2)
        return frame | {"safe": not status.objection, "reason": status.reason, "age_seconds": age}

    @router.get("/latest/frame.jpg", response_class=Response)
    def latest_frame() -> Response:
        """The newest frame, at most 960 px across."""
        picture = shown()[1].frame.image
        return Response(encoded(picture, "JPEG", quality=85), media_type="image/jpeg")

    @router.get("/latest/mask.png", response_class=Response)
    def latest_mask() -> Response:
        """Its mask, at full size: 0 no sky, 1 clear, 2 cloud."""
        sky, scene = shown()
        return Response(mask_png(mask(sky, scene.frame.size)), media_type="image/png")

    @router.get("/latest/tint.png", response_class=Response)
    def latest_tint() -> Response:
        """Its mask as a see-through layer, with north, the sun, regions and motion where known."""
        sky, scene = shown()
        layer = marked(tint(mask(sky, scene.frame.image.size)), scene, sky)
        return Response(encoded(layer, "PNG", compress_level=1), media_type="image/png")

    @router.get("/target")
    def target(
        azimuth: Annotated[float | None, _angle("From north through east")] = None,
        elevation: Annotated[float | None, _angle("Above the horizon")] = None,
        ra: Annotated[float | None, _angle("J2000 right ascension")] = None,
        dec: Annotated[float | None, _angle("J2000 declination")] = None,
        radius: Annotated[float, _angle("Around it")] = 10,
    ) -> dict[str, Any]:
        """Cloud cover toward any target: give `azimuth` and `elevation`, or `ra` and `dec`.

        It needs an oriented profile. Where `cloud_cover` is null, `detail` says why.
        """
        camera, status = station.analyzer.camera, station.status()
        if not (camera and camera.oriented):
            raise HTTPException(409, f"The station has no oriented profile. {HOW_TO_ORIENT}")
        place = {"azimuth": azimuth, "elevation": elevation, "ra": ra, "dec": dec}
        try:
            wanted = Target.parse(place | {"radius": radius}, "The target")
        except NephoscopeError as error:
            raise HTTPException(422, str(error)) from None
        centre = wanted.centre(datetime.fromtimestamp(clocks.wall(), UTC), station.site)
        if centre is None:
            raise HTTPException(409, "Right ascension needs the site, in the camera profile.")
        azimuth, elevation = (round(float(each), 2) for each in angles(centre))
        now = Target(azimuth=azimuth % 360, elevation=elevation, radius=radius)
        sky = status.current
        cover = sky.measure_cover(now) if sky and sky.measure_cover else None
        detail = _no_cover(status, elevation < 0) if cover is None else None
        return now.model_dump(exclude_none=True) | {"cloud_cover": cover, "detail": detail}

    return router
