"""Starting and stopping a station's parts."""

import ipaddress
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from nephoscope.errors import NephoscopeError
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.station.alpaca import discovery
from nephoscope.station.app import build_app
from nephoscope.station.arrivals import Arrivals
from nephoscope.station.history import History
from nephoscope.station.limits import Limits
from nephoscope.station.mqtt import Broker, Publisher
from nephoscope.station.station import Station
from nephoscope.station.watcher import Watcher

MAX_CONNECTIONS = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Watch:
    target: Path
    state: Path
    keep: int
    limits: Limits
    broker: Broker | None


def _reserve(host: str, port: int) -> socket.socket:
    """Bound but not yet listening, so that an open port means a station that is ready."""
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


def _start_station(
    stack: ExitStack, analyzer: Analyzer, watch: Watch, listener: socket.socket
) -> Station:
    arrivals = Arrivals(watch.target)
    history = History(watch.state, analyzer.model.card.classes, watch.keep)
    station = Station(analyzer, stack.enter_context(closing(history)), watch.limits)
    stack.enter_context(Watcher(arrivals, station))
    if watch.broker:
        stack.enter_context(Publisher(watch.broker, station))
    try:
        stack.enter_context(discovery(listener))
    except (OSError, ValueError) as error:
        log.warning("Alpaca discovery is off (%s). Give clients the address.", error)
    return station


def serve(
    analyzer: Analyzer, host: str, port: int, watch: Watch | None, say: Callable[[str], None]
) -> None:
    """Runs until Ctrl-C or SIGTERM."""
    if "mask" not in analyzer.model.outputs:
        raise NephoscopeError(f"{analyzer.model.name} gives no mask, and a station needs cover.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        listener = stack.enter_context(_reserve(host, port))
        station = _start_station(stack, analyzer, watch, listener) if watch else None
        address, port = listener.getsockname()[:2]
        config = uvicorn.Config(
            build_app(analyzer, station, ipaddress.ip_address(address).is_loopback),
            log_level="warning",
            lifespan="off",
            ws="none",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        listener.listen()
        say(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}/")
        try:
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:
            say("Stopped.")
