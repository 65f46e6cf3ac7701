from pathlib import Path
from typing import Annotated

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import tell, track
from nephoscope.errors import needs_extra
from nephoscope.frames.clock import Clock
from nephoscope.geometry.site import Site


def label(
    sources: options.Sources,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="DATASET", help="A new folder, or one to go on with."),
    ],
    count: Annotated[
        int | None, Option(metavar="N", min=1, help="Frames to label: 20, or those it has.")
    ] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1.")] = 11112,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    model: options.Model = "bundled",
    camera: Annotated[
        Path | None, Option(metavar="FILE", help="A profile whose horizon or orientation to set.")
    ] = None,
    latitude: Annotated[float | None, Option(metavar="N", help="Degrees north.")] = None,
    longitude: Annotated[float | None, Option(metavar="E", help="Degrees east.")] = None,
    tilted: Annotated[bool, Option("--tilted", help="The camera leans.")] = False,
    timezone: options.Timezone = None,
    time_format: options.TimeFormat = None,
    clock_offset: options.ClockOffset = 0,
    start: options.Start = None,
    interval: options.Interval = None,
) -> None:
    """Paint masks in the browser, and adapt the model to your camera.

    It picks varied frames that the model is unsure of, and copies them into DATASET. With --camera
    you can also paint the horizon, and orient the camera by clicking on the sun or a star.

    Examples:
      nephoscope label frames/ -o my-labels
      nephoscope label frames/ -o my-labels --camera camera.toml --count 40
    """
    with needs_extra("serve"):
        from nephoscope.labelling.server import Sitting, serve_labelling

    given = {"latitude": latitude, "longitude": longitude}
    site = None if latitude is None and longitude is None else Site.parse(given, "The site")
    clock = Clock(timezone, time_format, clock_offset, start, interval)
    sitting = Sitting(
        sources, output, count, model, camera, clock, site, tilted, port, not no_browser
    )
    serve_labelling(sitting, tell, track)
