"""What every page's server has: its socket, its guard and its way to run."""

import ipaddress
import os
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nephoscope.errors import NephoscopeError

#: A quarter of the 1,024 files that a process may usually have open. A browser takes six.
MAX_CONNECTIONS = 256
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

#: From a request's method and headers, why it is refused, if it is.
Objection = Callable[[str, Headers], str | None]


def reserve(host: str, port: int) -> socket.socket:
    """Bound but not yet listening, so that an open port means a server that is ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise NephoscopeError(f"Can't listen on {host}, port {port}: {error.strerror}") from None
    # Accepted sockets inherit this. Without it, each small answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def names_this_machine(headers: Headers) -> bool:
    """A web site can reach a loopback server by pointing its own name at it. This shows that."""
    try:
        name = urlsplit(f"//{headers.get('host', '')}").hostname or "localhost"
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def guarded(app: ASGIApp, objection: Objection, headers: dict[str, str] = HEADERS) -> ASGIApp:
    """`app`, with `headers` on every answer, and 403 for what there is an objection to."""

    async def guarded_app(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        refusal = objection(scope["method"], Headers(scope=scope))
        await (PlainTextResponse(refusal, 403) if refusal else app)(scope, receive, with_headers)

    return guarded_app


def run_until_stopped(app: ASGIApp, listener: socket.socket, ready: Callable[[], None]) -> None:
    """`ready` is called once the port is open. Ctrl-C comes out as KeyboardInterrupt."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        lifespan="off",
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    listener.listen()
    ready()
    uvicorn.Server(config).run([listener])
