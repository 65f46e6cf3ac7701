from pathlib import Path
from typing import Annotated

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import tell
from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.station.limits import KEPT_ROWS, Limits


def serve(
    watch: Annotated[
        Path | None, Option(metavar="PATH", help="A folder tree, or a file that gets replaced.")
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
    max_cover: Annotated[
        float, Option(metavar="0..1", help="Safe only under this cover.")
    ] = Limits.max_cover,
    max_age: Annotated[
        float, Option(metavar="SECONDS", help="Unsafe once the newest picture is this old.")
    ] = Limits.max_age,
    settle: Annotated[
        float, Option(metavar="SECONDS", help="How long it must be clear before it is safe.")
    ] = Limits.settle,
    model: options.Model = "bundled",
    camera: options.Camera = None,
    timezone: options.Timezone = None,
) -> None:
    """Run a live station: web page, HTTP API, ASCOM Alpaca and MQTT.

    Without --watch, it is a page to drop photos on.

    Examples:
      nephoscope serve
      nephoscope serve --watch frames/ --host 0.0.0.0 --mqtt mqtt://sky@broker.local
    """
    with needs_extra("serve"):
        from nephoscope.station import server
        from nephoscope.station.mqtt import Broker

    broker, limits = Broker.parse(mqtt) if mqtt else None, Limits(max_cover, max_age, settle)
    if broker and not watch:
        raise NephoscopeError("--mqtt needs --watch: uploads are never published.")
    watching = server.Watch(watch, state, keep, limits, broker) if watch else None
    server.serve(Analyzer(model, camera, timezone), host, port, watching, tell)
