"""ASCOM Alpaca's HTTP protocol and its discovery."""

import json
import socket
import socketserver
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse

from nephoscope.station.protocols.alpaca_devices import (
    AlpacaError,
    BadRequest,
    Call,
    ObservingConditions,
    SafetyMonitor,
)
from nephoscope.station.station import Station
from nephoscope.version import __version__

#: Alpaca fixes it.
DISCOVERY_PORT = 32227
#: A real form has three short fields.
MAX_FORM_BYTES = 4096


async def _call(request: Request) -> Call:
    form = b""
    async for part in request.stream():
        if len(form := form + part) > MAX_FORM_BYTES:
            raise BadRequest("The form is too long.")
    query, fields = (
        parse_qsl(each, keep_blank_values=True)
        for each in (request.url.query, form.decode("latin-1"))
    )
    host = request.client.host if request.client else ""
    return Call(host, {name.lower(): value for name, value in query}, dict(fields))


def alpaca_routes(station: Station) -> APIRouter:
    """The management API, and both devices' members."""
    router = APIRouter(include_in_schema=False)
    devices = {kind.kind.lower(): kind(station) for kind in (ObservingConditions, SafetyMonitor)}
    transactions = count(1)
    management = {
        "apiversions": [1],
        "v1/description": {
            "ServerName": "Nephoscope",
            "Manufacturer": "Nephoscope",
            "ManufacturerVersion": __version__,
            "Location": station.analyzer.camera.name if station.analyzer.camera else "",
        },
        "v1/configureddevices": [
            {
                "DeviceName": device.name,
                "DeviceType": device.kind,
                "DeviceNumber": 0,
                "UniqueID": str(uuid.uuid5(uuid.UUID(station.history.station_id), device.kind)),
            }
            for device in devices.values()
        ],
    }

    def value_of(request: Request, call: Call) -> Any:
        names = request.path_params
        if names.get("topic") in management:
            return management[names["topic"]]
        if names.get("kind") not in devices or names["number"] != "0":
            raise BadRequest("There is no such device or topic. Both devices are number 0.")
        device = devices[names["kind"]]
        return (device.get if request.method == "GET" else device.put)(names["member"], call)

    @router.get("/management/{topic:path}")
    @router.api_route("/api/v1/{kind}/{number}/{member}", methods=["GET", "PUT"])
    async def answer(request: Request) -> Response:
        reply: dict[str, Any] = {"ErrorNumber": 0, "ErrorMessage": ""}
        try:
            call = await _call(request)
            if (value := value_of(request, call)) is not None:
                reply["Value"] = value
        except AlpacaError as error:
            reply = {"ErrorNumber": error.number, "ErrorMessage": str(error)}
        except BadRequest as error:
            return PlainTextResponse(str(error), 400)
        theirs = call.get("ClientTransactionID") or ""
        reply["ClientTransactionID"] = int(theirs) if theirs.isdecimal() and len(theirs) < 11 else 0
        return JSONResponse(reply | {"ServerTransactionID": next(transactions) % 2**32})

    @router.get("/setup{rest:path}")
    async def setup() -> Response:
        return RedirectResponse("/")

    return router


@contextmanager
def discovery(listener: socket.socket) -> Iterator[None]:
    """Answer on the address that the HTTP server listens on, and no other."""
    host, port = listener.getsockname()[:2]

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            message, channel = self.request
            if message.startswith(b"alpacadiscovery1"):
                channel.sendto(json.dumps({"AlpacaPort": port}).encode(), self.client_address)

    class Server(socketserver.UDPServer):
        address_family = listener.family
        allow_reuse_address = allow_reuse_port = True  # every Alpaca server shares this port

    with Server((host, DISCOVERY_PORT), Handler) as server:
        Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
