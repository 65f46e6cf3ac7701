"""Photos that people send. They are analysed and forgotten."""

import asyncio
import base64
import io
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import JSONResponse
from PIL import Image
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

from nephoscope.errors import UnreadableFrame
from nephoscope.frames.decode import load_frame
from nephoscope.pictures.overlay import OVERLAY_SIDE, encoded, mask_png, shrunk, tint_png
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.station.memory import FULL_SIZE
from nephoscope.station.web.schema import answering, row_schema

#: Room for a phone's 50-megapixel JPEG. static/uploads.js has it too.
MAX_BYTES = 20 << 20
#: They are analysed one at a time, so more would only wait.
MAX_AT_ONCE = 4
#: `MAX_BYTES` at 3 Mbit/s.
MAX_SECONDS = 60
#: A baseline JPEG is decoded at reduced size, so a phone's 50 megapixels fit. The others take their
#: full memory, which has room for the 12.3 megapixels of the Raspberry Pi's HQ camera.
MAX_JPEG_PIXELS, MAX_OTHER_PIXELS = 51_000_000, 13_000_000

_FILE = {"type": "string", "format": "binary"}
_BODIES = {
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
    "application/octet-stream": {"schema": _FILE},
}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    413: {"description": f"Over {MAX_BYTES >> 20} MiB."},
    422: {"description": "Not a whole picture, or too many pixels. `detail` gives the cause."},
    503: {"description": f"Busy with {MAX_AT_ONCE} uploads. Try again."},
}


def _capped(request: Request) -> Request:
    too_large = HTTPException(413, f"The upload is over the limit of {MAX_BYTES >> 20} MiB.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        if (size := size + len(message.get("body", b""))) > MAX_BYTES:
            raise too_large
        return message

    return Request(request.scope, receive)


@asynccontextmanager
async def _spooled(request: Request) -> AsyncIterator[tuple[IO[bytes], str | None]]:
    """The picture and its name. A large one waits for its turn on disk."""
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        async with request.form(max_files=1, max_fields=8) as form:
            upload = next((each for each in form.values() if isinstance(each, UploadFile)), None)
            if upload is None:
                raise HTTPException(422, "The form holds no file.")
            yield upload.file, upload.filename
    else:
        with SpooledTemporaryFile(1 << 20) as file:
            async for part in request.stream():
                file.write(part)
            yield file, None


def _is_baseline_jpeg(content: bytes) -> bool:
    with suppress(Exception):  # decoding will name the fault
        return not Image.open(io.BytesIO(content), formats=["JPEG"]).info.get("progressive")
    return False


def _answer(
    analyzer: Analyzer, file: IO[bytes], name: str | None, pictures: bool
) -> dict[str, Any]:
    file.seek(0)
    content = file.read()
    if _is_baseline_jpeg(content):
        return _row(analyzer, content, name, pictures, MAX_JPEG_PIXELS)
    with FULL_SIZE:
        return _row(analyzer, content, name, pictures, MAX_OTHER_PIXELS)


def _row(
    analyzer: Analyzer, content: bytes, name: str | None, pictures: bool, limit: int
) -> dict[str, Any]:
    try:
        frame = load_frame(content, analyzer.model.card.size, limit)
    except UnreadableFrame as error:
        return analyzer.unreadable(name, str(error)).row()
    sky = analyzer.analyze(frame, name)
    if not pictures:
        return sky.row()
    shown = shrunk(load_frame(frame, 600).image, OVERLAY_SIDE)
    files = {"frame": encoded(shown, "JPEG", quality=85)}
    if sky.draw_mask:
        mask = sky.draw_mask(shown.size)
        files |= {"mask": mask_png(mask), "tint": tint_png(mask)}
    return {**sky.row(), "pictures": {k: base64.b64encode(v).decode() for k, v in files.items()}}


def upload_routes(analyzer: Analyzer) -> APIRouter:
    """/api/analyze."""
    router, answer = APIRouter(), answering(row_schema(analyzer.columns))
    slots = asyncio.Semaphore(MAX_AT_ONCE)
    # One at a time bounds the memory, and leaves a core for the camera's own frames.
    worker = ThreadPoolExecutor(1)

    @router.post(
        "/api/analyze",
        responses=_ANSWERS | {200: {"description": "The frame's row.", **answer[200]}},
        openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
    )
    async def analyze(
        request: Request,
        pictures: Annotated[
            bool, Query(description="Add the frame, its mask and its tint, in base64.")
        ] = False,
    ) -> JSONResponse:
        """Analyse one picture, sent as a form's file or as the whole body."""
        request = _capped(request)
        try:
            async with asyncio.timeout(MAX_SECONDS):
                if slots.locked():
                    async for _ in request.stream():  # or the client sees only a broken pipe
                        pass
                    raise HTTPException(503, "The station is busy.", {"Retry-After": "1"})
                async with slots, _spooled(request) as (file, name):
                    work = _answer, analyzer, file, name, pictures
                    row = await asyncio.wrap_future(worker.submit(*work))
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"The upload took over {MAX_SECONDS} s.") from None
        return JSONResponse(row, 422 if row["status"] == "unreadable" else 200)

    return router
