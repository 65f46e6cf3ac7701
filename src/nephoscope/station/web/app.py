"""The web application: the page, and every route."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.types import ASGIApp

from nephoscope import web as shared
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.station import clocks
from nephoscope.station.protocols.alpaca import alpaca_routes
from nephoscope.station.station import Station
from nephoscope.station.web.latest import latest_routes
from nephoscope.station.web.past import history_routes
from nephoscope.station.web.uploads import upload_routes
from nephoscope.version import __version__
from nephoscope.web.serving import guarded, names_this_machine

WEB = Path(__file__).with_name("static")


def _foreign_host(_: str, headers: Headers) -> str | None:
    advice = "Ask for localhost, or start the station with --host."
    return None if names_this_machine(headers) else advice


def build_app(analyzer: Analyzer, station: Station | None, loopback: bool) -> ASGIApp:
    """With no `station`, it takes only uploads. On `loopback`, it refuses other host names."""
    # FastAPI's own docs pages load their scripts from the internet.
    app = FastAPI(title="Nephoscope", version=__version__, docs_url=None, redoc_url=None)
    app.mount("/web", StaticFiles(directory=WEB))
    app.mount("/shared", StaticFiles(directory=shared.FOLDER))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(WEB / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(WEB / "docs.html")

    @app.get("/api/health")
    async def health() -> dict[str, Any]:
        """`status` is `ok`, or `degraded` with the `faults`. Stopped frames are one."""
        faults = station.faults.texts() if station else []
        if station and (stale := station.status().staleness):
            early = clocks.steady() - station.started < station.limits.max_age
            faults += [] if early and stale.kind == "waiting" else [stale.text]
        return {
            "status": "degraded" if faults else "ok",
            "faults": faults,
            "watching": station is not None,
            "region": station.limits.region if station else None,
            "model": analyzer.model.name,
            "version": __version__,
        }

    app.include_router(upload_routes(analyzer))
    if station:
        for routes in (latest_routes, history_routes, alpaca_routes):
            app.include_router(routes(station))
    return guarded(app, _foreign_host if loopback else lambda *_: None)
