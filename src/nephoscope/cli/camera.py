from pathlib import Path
from typing import Annotated

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import tell
from nephoscope.frames.zones import parse_zone
from nephoscope.geometry.lens import Projection
from nephoscope.geometry.site import Site
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.profiles.camera import Lens


def camera(
    sources: options.Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The profile.")] = Path(
        "camera.toml"
    ),
    lens: Annotated[
        Projection | None, Option(help="The lens's projection. Cover is then by solid angle.")
    ] = None,
    field_of_view: Annotated[float, Option(help="Degrees across the circle.")] = 180,
    latitude: Annotated[float | None, Option(help="Degrees north.")] = None,
    longitude: Annotated[float | None, Option(help="Degrees east.")] = None,
    timezone: options.Timezone = None,
    model: options.Model = "bundled",
    overwrite: options.Overwrite = False,
) -> None:
    """Find a camera's sky circle and horizon, and write its profile.

    Give it frames from different hours and weathers, most of them by day.

    Examples:
      nephoscope camera frames/ -o camera.toml
      nephoscope camera frames/ --lens equidistant --latitude 48.2 --longitude 16.4
    """
    from nephoscope.calibration.gather import gather_frames
    from nephoscope.calibration.profile_files import ProfileFiles
    from nephoscope.calibration.view import find_view

    files = ProfileFiles(output)
    if not overwrite:
        files.refuse_if_present()
    stated_lens = lens and Lens.parse(
        {"projection": lens, "field_of_view": field_of_view}, "--lens"
    )
    place = {"latitude": latitude, "longitude": longitude}
    site = None if latitude is None and longitude is None else Site.parse(place, "The site")
    if timezone:
        parse_zone(timezone)
    frames = gather_frames(sources, Analyzer(model))
    view = find_view(frames)
    files.write(frames, view, stated_lens, site, timezone)
    circle = "a sky circle" if view.circle else "no sky circle"
    tell(f"From {len(frames.pixels)} frames: {circle}; sky in {view.sky.mean():.0%} of the frame.")
    tell(f"Wrote {output}. Look at {files.preview}; to correct it, paint {files.horizon}.")
