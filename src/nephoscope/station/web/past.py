"""The history over HTTP: rows, verdicts, and what the chart draws."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import StreamingResponse

from nephoscope.batch.text_formats import csv_line, json_line
from nephoscope.geometry.sun import SUNSET_ZENITH
from nephoscope.pipeline.observation import Observation
from nephoscope.station import clocks
from nephoscope.station.history import SAFE, VERDICT_COLUMNS, iso_time
from nephoscope.station.safety.daylight import sun_elevation
from nephoscope.station.station import Station
from nephoscope.station.web import schema

#: About 5 MB of JSON. The downloads have no limit.
MAX_LISTED = 5000
#: About one to a pixel of the chart.
CHART_POINTS = 720
#: A century, for an archive of any age.
MAX_HOURS = 24 * 366 * 100
#: Over a longer chart, nights are too narrow to see.
SHADED_SECONDS = 62 * 86400

Hours = Annotated[float, Query(gt=0, le=MAX_HOURS, description="How far back to go.")]
Limit = Annotated[int, Query(ge=1, le=MAX_LISTED, description="The most rows.")]
Verdicts = Annotated[bool, Query(description="Add `received`, `safe` and `reason`.")]
End = Annotated[
    float | None, Query(ge=0, lt=1e11, description="Seconds since 1970, in place of now.")
]


def _spans(marks: Iterable[tuple[float, bool]], gap: float) -> list[list[float]]:
    """From and to, for each run of true marks that no pause of over `gap` seconds breaks."""
    spans: list[list[float]] = []
    for inside, run in groupby(marks, lambda mark: mark[1]):
        for index, (time, _) in enumerate(run if inside else ()):
            if not index or time - spans[-1][1] > gap:
                spans.append([time, time])
            spans[-1][1] = time
    return spans


def _outlook(sky: Observation) -> list[tuple[float, float | None, float | None]]:
    """Time, cover and the chance of sun: as the frame shows them, and then at each lead."""
    if sky.time is None or all(each.cloud_cover is None for each in sky.outlooks.values()):
        return []
    now, ahead = sky.time.timestamp(), sky.outlooks.items()
    later = [(now + 60 * lead, each.cloud_cover, each.sun_chance) for lead, each in ahead]
    return [(now, sky.cloud_cover, None if sky.sun_visible is None else +sky.sun_visible), *later]


def history_routes(station: Station) -> APIRouter:
    """/api/history and its downloads, /api/verdicts and /api/chart."""
    router, history = APIRouter(prefix="/api"), station.history
    row = schema.row_schema(history.columns, schema.RECEIVED, schema.SAFE, schema.REASON)

    def columns(verdicts: bool) -> list[str]:
        return [*history.columns, *(VERDICT_COLUMNS if verdicts else ())]

    @router.get("/history", responses=schema.answering({"type": "array", "items": row}))
    def recent_rows(hours: Hours = 24, limit: Limit = 1500) -> Any:
        """The newest of the rows received in that time, oldest first, each with its verdict.

        `safe` is null for a frame that was caught up with, and so never judged.
        """
        return history.newest(limit, clocks.wall() - 3600 * hours)

    @router.get("/history.csv", response_class=StreamingResponse)
    def history_csv(verdicts: Verdicts = False) -> StreamingResponse:
        """Every row, as `analyze` writes CSV."""

        def pages() -> Iterator[str]:
            yield csv_line(columns(verdicts))
            for page in history.every_row(columns(verdicts)):
                yield "".join(csv_line(row.values()) for row in page)

        return StreamingResponse(pages(), media_type="text/csv")

    @router.get("/history.jsonl", response_class=StreamingResponse)
    def history_json_lines(verdicts: Verdicts = False) -> StreamingResponse:
        """Every row, as `analyze` writes JSON Lines."""
        pages = ("".join(map(json_line, page)) for page in history.every_row(columns(verdicts)))
        return StreamingResponse(pages, media_type="application/jsonl")

    @router.get("/verdicts")
    def changes(hours: Hours = 24, limit: Limit = 1500) -> list[dict[str, Any]]:
        """Each change of the verdict or of its kind of reason, oldest first, with its `time`.

        Changes that no frame brought are there too: a camera that stopped, or the station itself.
        """
        now = clocks.wall()
        return [
            {"time": iso_time(time), "safe": kind == SAFE, "kind": kind, "reason": reason}
            for time, kind, reason in history.changes(now - 3600 * hours, now, limit)
        ]

    @router.get("/chart")
    def chart(hours: Hours = 24, end: End = None) -> dict[str, Any]:
        """Mean cover by when frames were taken, with nights, verdicts and the newest outlook.

        Times are seconds since 1970.
        """
        now = clocks.wall()
        end = now if end is None else end
        start, step = max(end - 3600 * hours, 0), 3600 * hours / CHART_POINTS
        if not start < end:
            raise HTTPException(422, "The period is too short.")
        means = history.means(start, end, step)
        pauses = [later[0] - earlier[0] for earlier, later in pairwise(means)]
        # An archive may hold far fewer frames than the station now takes.
        gap = max(2 * step + station.limits.max_age, 3 * median(pauses) if len(pauses) > 4 else 0)
        if site := station.site:
            times = (start + index * step for index in range(CHART_POINTS + 1))
            dark = [(time, sun_elevation(site, time) < 90 - SUNSET_ZENITH) for time in times]
        else:
            dark = [(time, day < 0.5) for time, _, day in means if day is not None]
        return {
            "now": now,
            "points": [(time, cover) for time, cover, _ in means],
            "outlook": _outlook(latest.sky) if (latest := station.status().latest) else [],
            "nights": _spans(dark, max(gap, 3600)) if end - start <= SHADED_SECONDS else [],
            "verdicts": history.changes(start, end, CHART_POINTS),
            "extent": history.extent(),
            "gap_seconds": gap,
            "max_cover": station.limits.max_cover,
        }

    return router
