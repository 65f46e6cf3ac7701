from pathlib import Path
from typing import Annotated

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import tell
from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.frames.clock import Clock
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.station.limits import KEPT_ROWS, POLL_SECONDS, Limits


def serve(
    watch: Annotated[
        str | None,
        Option(
            metavar="PATH|URL",
            envvar="NEPHOSCOPE_WATCH",
            help="A folder tree, a file that gets replaced, or a camera's snapshot address.",
        ),
    ] = None,
    poll: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            min=0.1,
            max=86400,
            help=f"Between snapshots. By default {POLL_SECONDS}, or --max-age / 4 if that is less.",
        ),
    ] = None,
    host: Annotated[
        str, Option(metavar="H", help="0.0.0.0 lets the whole network in, with no password.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="For HTTP and Alpaca.")
    ] = 11111,
    state: Annotated[Path, Option(metavar="DIR", help="Where the history is kept.")] = Path(
        "nephoscope-state"
    ),
    keep: Annotated[int, Option(metavar="ROWS", min=1, help="Older rows are deleted.")] = KEPT_ROWS,
    mqtt: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="mqtt://[USER@]HOST[:PORT]. The password goes in NEPHOSCOPE_MQTT_PASSWORD.",
        ),
    ] = None,
    webhook: Annotated[
        str | None,
        Option(
            metavar="URL",
            envvar="NEPHOSCOPE_WEBHOOK",
            help="Each change of verdict is posted here, as JSON.",
        ),
    ] = None,
    max_cover: Annotated[
        float, Option(metavar="0..1", help="Safe only under this cover.")
    ] = Limits.max_cover,
    max_age: Annotated[
        float, Option(metavar="SECONDS", help="Unsafe once the newest picture is this old.")
    ] = Limits.max_age,
    settle: Annotated[
        float, Option(metavar="SECONDS", help="How long it must be clear before it is safe.")
    ] = Limits.settle,
    max_sun_elevation: Annotated[
        float | None,
        Option(metavar="DEGREES", help="Safe only with the sun below this, such as -12."),
    ] = None,
    region: Annotated[
        str | None,
        Option(metavar="NAME", help="Judge the cover in this region of the profile alone."),
    ] = None,
    forecast: options.Forecast = None,
    cloud_base: options.CloudBase = None,
    model: options.Model = "bundled",
    camera: options.Camera = None,
    timezone: options.Timezone = None,
    time_format: options.TimeFormat = None,
    clock_offset: options.ClockOffset = 0,
) -> None:
    """Run a live station: web page, HTTP API, ASCOM Alpaca, MQTT and a webhook.

    Without --watch, it is a page to drop photos on.

    Examples:
      nephoscope serve
      nephoscope serve --watch frames/ --host 0.0.0.0 --mqtt mqtt://sky@broker.local
      nephoscope serve --watch http://camera.local/snapshot.jpg --webhook http://roof.local/sky
    """
    with needs_extra("serve"):
        from nephoscope.station import server
        from nephoscope.station.addresses import Address
        from nephoscope.station.feed.folder import find_target
        from nephoscope.station.protocols.mqtt import Broker

    limits = Limits(max_cover, max_age, settle, max_sun_elevation, region)
    broker = Broker.parse(mqtt) if mqtt else None
    hook = Address.parse(webhook, "--webhook") if webhook else None
    watching = None
    if watch:
        target = Address.parse(watch, "--watch") if "://" in watch else find_target(Path(watch))
        watching = server.Watch(target, state, keep, limits, broker, hook, poll)
    elif broker or hook:
        option = "--mqtt" if broker else "--webhook"
        raise NephoscopeError(f"{option} needs --watch: uploads are never published.")
    elif forecast:
        raise NephoscopeError("--forecast needs --watch: one photo shows no motion.")
    clock = Clock(timezone, time_format, clock_offset)
    analyzer = Analyzer(model, camera, clock=clock, forecast=forecast, cloud_base=cloud_base)
    server.serve(analyzer, host, port, watching, tell)
