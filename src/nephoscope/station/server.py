"""Starting and stopping a station's parts."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from nephoscope.errors import NephoscopeError
from nephoscope.inference.model import Model
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import is_forecast
from nephoscope.profiles.camera import Camera
from nephoscope.station.addresses import Address
from nephoscope.station.announcer import Announcer
from nephoscope.station.feed.snapshot import Poller
from nephoscope.station.feed.watcher import Watcher
from nephoscope.station.forecast.follower import NO_TIME
from nephoscope.station.history import History
from nephoscope.station.limits import Limits
from nephoscope.station.memory import return_large_blocks
from nephoscope.station.protocols.alpaca import discovery
from nephoscope.station.protocols.mqtt import Broker, Publisher
from nephoscope.station.protocols.webhook import Webhook
from nephoscope.station.station import Station
from nephoscope.station.web.app import build_app
from nephoscope.web.serving import reserve, run_until_stopped

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Watch:
    """A camera to follow, and who is to hear of it: the options of `serve --watch`."""

    target: Path | Address
    state: Path
    keep: int
    limits: Limits
    broker: Broker | None = None
    webhook: Address | None = None
    #: Seconds between a camera's snapshots.
    poll: float | None = None


def _check_model(model: Model) -> None:
    if "mask" not in model.outputs:
        raise NephoscopeError(f"{model.name} gives no mask, and a station needs cover.")
    if names := ", ".join(each.name for each in model.card.weather):
        log.warning(
            "This model also takes readings of %s. A station has none, so it judges by the "
            "picture alone, and each row's detail says so.",
            names,
        )


def _check_profile(camera: Camera | None, limits: Limits) -> None:
    regions = camera.regions if camera and camera.oriented else {}
    if limits.region and limits.region not in regions:
        raise NephoscopeError(
            f"--region needs an oriented --camera profile with [regions.{limits.region}]."
            + (f" This one has {', '.join(regions)}." if regions else "")
        )
    if limits.max_sun_elevation is not None and not (camera and camera.profile.site):
        log.warning(
            "--max-sun-elevation needs the site. Unless the frames are FITS files that state it, "
            "give --camera a profile with a [site], or the station will never be safe."
        )


def _open_station(stack: ExitStack, analyzer: Analyzer, watch: Watch) -> Station:
    _check_profile(analyzer.camera, watch.limits)
    regions = list(analyzer.camera.regions) if analyzer.camera else []
    forecasts = list(filter(is_forecast, analyzer.columns))
    history = History(watch.state, analyzer.model.card.classes, watch.keep, regions, forecasts)
    return Station(analyzer, stack.enter_context(closing(history)), watch.limits)


def _start_parts(stack: ExitStack, station: Station, watch: Watch, listener: socket.socket) -> None:
    if station.follower:
        stack.enter_context(station.follower)
    protocols: list[Publisher | Webhook] = []
    if watch.broker:
        protocols.append(Publisher(watch.broker, station))
    if watch.webhook:
        protocols.append(Webhook(watch.webhook, station.faults, station.history.station_id))
    for protocol in protocols:
        stack.enter_context(protocol)
    # Before the feed, which may take a while to list years of frames, and is the first to stop.
    stack.enter_context(Announcer(station, [protocol.hear for protocol in protocols]))
    if isinstance(watch.target, Address):
        stack.enter_context(Poller(watch.target, station, watch.poll))
    else:
        stack.enter_context(Watcher(watch.target, station))
    if station.follower and isinstance(watch.target, Path) and station.follower.lacks_times:
        raise NephoscopeError(f"Stopped, since {NO_TIME}.")
    try:
        stack.enter_context(discovery(listener))
    except (OSError, ValueError) as error:
        log.warning("Alpaca discovery is off (%s). Give clients the address.", error)


def serve(
    analyzer: Analyzer, host: str, port: int, watch: Watch | None, say: Callable[[str], None]
) -> None:
    """Runs until Ctrl-C or SIGTERM. With no `watch` it takes only uploads; `say` tells the user."""
    _check_model(analyzer.model)
    with ExitStack() as stack:
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        listener = stack.enter_context(reserve(host, port))
        station = _open_station(stack, analyzer, watch) if watch else None
        return_large_blocks()  # it can't be undone, so only after the refusals
        if station and watch:
            _start_parts(stack, station, watch, listener)
        address, port = listener.getsockname()[:2]
        app = build_app(analyzer, station, ipaddress.ip_address(address).is_loopback)
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        try:
            run_until_stopped(app, listener, lambda: say(f"Serving on {url}"))
        except KeyboardInterrupt:
            say("Stopped.")
