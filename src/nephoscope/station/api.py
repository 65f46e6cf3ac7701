"""The watched camera over HTTP."""

import time
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import StreamingResponse
from PIL import Image

from nephoscope.batch.text_formats import csv_line, json_line
from nephoscope.pictures.overlay import OVERLAY_SIDE, encoded, mask_png, shrunk, tint_png
from nephoscope.station.station import Station

MAX_LISTED = 5000
CHART_POINTS = 360

Hours = Annotated[float, Query(gt=0, le=24 * 366 * 10, description="How far back to go.")]


def latest_routes(station: Station) -> APIRouter:
    router = APIRouter(prefix="/api")

    def shown() -> Image.Image:
        if not (latest := station.status().latest) or latest.image is None:
            raise HTTPException(404, "There is no picture.")
        return shrunk(latest.image, OVERLAY_SIDE)

    def mask(size: tuple[int, int] | None = None) -> Any:
        latest = station.status().latest
        if not (latest and latest.sky.draw_mask and latest.sky.size):
            raise HTTPException(404, "There is no mask.")
        return latest.sky.draw_mask(size or latest.sky.size)

    @router.get("/latest")
    async def latest() -> dict[str, Any]:
        """The newest frame's row, with `safe`, the `reason` if it is not, and `age_seconds`.

        Before any frame, only those three are there. A frame found at start has no age.
        """
        status = station.status()
        frame = {**status.latest.sky.row(), "number": status.latest.number} if status.latest else {}
        age = None if status.age is None else round(status.age, 2)
        return frame | {
            "safe": not status.objection,
            "reason": status.objection,
            "age_seconds": age,
        }

    @router.get("/latest/frame.jpg", response_class=Response)
    def latest_frame() -> Response:
        """The newest frame, at most 960 px across."""
        return Response(encoded(shown(), "JPEG", quality=85), media_type="image/jpeg")

    @router.get("/latest/mask.png", response_class=Response)
    def latest_mask() -> Response:
        """Its mask, at full size: 0 no sky, 1 clear, 2 cloud."""
        return Response(mask_png(mask()), media_type="image/png")

    @router.get("/latest/tint.png", response_class=Response)
    def latest_tint() -> Response:
        """Its mask as a see-through layer."""
        return Response(tint_png(mask(shown().size)), media_type="image/png")

    return router


def history_routes(station: Station) -> APIRouter:
    router, history = APIRouter(prefix="/api"), station.history

    @router.get("/history")
    def recent_rows(
        hours: Hours = 24,
        limit: Annotated[int, Query(ge=1, le=MAX_LISTED, description="The most rows.")] = 1500,
    ) -> list[dict[str, Any]]:
        """The newest rows, oldest first."""
        return history.newest(limit, time.time() - 3600 * hours)

    @router.get("/history.csv", response_class=StreamingResponse)
    def history_csv() -> StreamingResponse:
        """Every row, as `analyze` writes CSV."""

        def pages() -> Iterator[str]:
            yield csv_line(history.columns)
            for page in history.every_row():
                yield "".join(csv_line(row.values()) for row in page)

        return StreamingResponse(pages(), media_type="text/csv")

    @router.get("/history.jsonl", response_class=StreamingResponse)
    def history_json_lines() -> StreamingResponse:
        """Every row, as `analyze` writes JSON Lines."""
        pages = ("".join(map(json_line, page)) for page in history.every_row())
        return StreamingResponse(pages, media_type="application/jsonl")

    @router.get("/chart")
    def chart(hours: Hours = 24) -> dict[str, Any]:
        """Mean cover over time, as [seconds since 1970, cover], by when frames were received."""
        now, step = time.time(), 3600 * hours / CHART_POINTS
        return {
            "now": now,
            "points": history.mean_covers(now - 3600 * hours, step),
            "gap_seconds": 2 * step + station.limits.max_age,
            "max_cover": station.limits.max_cover,
        }

    return router
