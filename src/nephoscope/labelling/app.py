"""The routes. A frame is asked for by its name among the chosen ones, never by a path."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.types import ASGIApp

from nephoscope import web as shared
from nephoscope.errors import NephoscopeError
from nephoscope.frames.entry import printable
from nephoscope.labelling.desk import Desk
from nephoscope.labelling.edits import Edit
from nephoscope.labelling.orienting import Orienting
from nephoscope.labelling.record import ChosenFrame
from nephoscope.settings import Fraction
from nephoscope.web.serving import HEADERS, guarded, names_this_machine

STATIC = Path(__file__).with_name("static")
#: The longest stroke takes a fifth of this.
MAX_BODY_BYTES = 1 << 20
#: No other site may frame the page, and so borrow the user's clicks, or show its pictures.
_PRIVATE = {
    "Content-Security-Policy": f"{HEADERS['Content-Security-Policy']}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
}

Target = Literal["labels", "horizon"]
Json = dict[str, Any]
Place = tuple[Fraction, Fraction]


def _objection(method: str, headers: Headers) -> str | None:
    if not names_this_machine(headers):
        return "Ask for localhost."
    if method in ("GET", "HEAD"):
        return None
    own = f"http://{headers.get('host')}"
    if headers.get("origin", own) != own or "site" in headers.get("sec-fetch-site", ""):
        return "Only the labelling page itself may change anything."
    # A form can't send this type, and a script on another site can't without asking first.
    if headers.get("content-type", "").partition(";")[0] != "application/json":
        return "Send application/json."
    length = headers.get("content-length", "")
    if not (length.isdecimal() and int(length) <= MAX_BODY_BYTES):
        return f"State the length, and keep it to {MAX_BODY_BYTES:,} bytes."
    return None


def build_app(desk: Desk, orienting: Orienting | None) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    app.mount("/web", StaticFiles(directory=STATIC))
    app.mount("/shared", StaticFiles(directory=shared.FOLDER))

    @app.exception_handler(NephoscopeError)
    async def refuse(_: Request, error: NephoscopeError) -> Response:
        return JSONResponse({"detail": printable(str(error))}, 400)

    @app.exception_handler(OSError)
    async def fail(_: Request, error: OSError) -> Response:
        """The page keeps the edit and tries again: a full disk can be mended."""
        return JSONResponse({"detail": printable(str(error))}, 507)

    @app.get("/")
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/state")
    def state() -> Json:
        with desk.lock:
            return desk.describe()

    def same_dataset(dataset: str) -> None:
        if dataset != desk.folder.record.id:
            raise HTTPException(409, "This page belongs to another dataset. Reload it.")

    routes = APIRouter(prefix="/api/{dataset}", dependencies=[Depends(same_dataset)])
    _add_routes(routes, desk, orienting)
    app.include_router(routes)
    return guarded(app, _objection, HEADERS | _PRIVATE)


def _add_routes(routes: APIRouter, desk: Desk, orienting: Orienting | None) -> None:
    def chosen(name: str) -> ChosenFrame:
        if name not in desk.frames or not desk.folder.image(desk.frames[name]).is_file():
            raise HTTPException(404, "No chosen frame has that name.")
        return desk.frames[name]

    @routes.get("/frames/{name}/picture")
    def picture(name: str) -> Response:
        return FileResponse(desk.folder.image(chosen(name)))

    @routes.get("/frames/{name}/thumbnail")
    def thumbnail(name: str) -> Response:
        return Response(desk.thumbnail(chosen(name)), media_type="image/jpeg")

    @routes.get("/frames/{name}/layers/{target}")
    def layer(name: str, target: Target) -> Response:
        with desk.lock:
            return Response(desk.layer(chosen(name), target == "horizon"), media_type="image/png")

    @routes.post("/frames/{name}/layers/{target}")
    def edit(name: str, target: Target, edit: Annotated[Edit, Body()]) -> Json:
        with desk.lock:
            desk.edit(chosen(name), edit, target == "horizon")
            return desk.describe()

    @routes.get("/frames/{name}/compared/{when}")
    def compared(name: str, when: Literal["before", "after"]) -> Response:
        return Response(desk.compared(chosen(name), when == "after"), media_type="image/png")

    @routes.post("/adapting")
    def adapt(running: Annotated[bool, Body(embed=True)]) -> Json:
        with desk.lock:
            (desk.adapting.start if running else desk.adapting.stop)()
            return desk.describe()

    if not orienting:
        return

    @routes.get("/frames/{name}/orientation")
    def orientation(name: str) -> Json:
        with desk.lock:
            return orienting.describe(chosen(name))

    @routes.post("/frames/{name}/sightings")
    def sight(
        name: str, body: Annotated[str, Body()], place: Annotated[Place | None, Body()] = None
    ) -> Json:
        """Without a `place`, the click is taken back."""
        with desk.lock:
            orienting.sight(chosen(name), body, place)
            return desk.describe()

    @routes.post("/orientation")
    def save(mirror: Annotated[bool, Body(embed=True)]) -> Json:
        with desk.lock:
            orienting.save(mirror)
            return desk.describe()
