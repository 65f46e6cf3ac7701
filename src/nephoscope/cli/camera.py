from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import tell
from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Clock
from nephoscope.geometry.directions import separation
from nephoscope.geometry.lens import Projection
from nephoscope.geometry.site import Site
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.profiles.profile import Lens

if TYPE_CHECKING:
    from nephoscope.calibration.calibrate import Calibration

NAMED_FRAMES = 3
#: A lean of more degrees than this is worth a word, as a small error of clock or site gives one.
NOTED_TILT = 2
#: Degrees. An hour's error of the clock hides in a track as short as this.
SHORT_TRACK = 20


def camera(
    sources: options.Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The profile.")] = Path(
        "camera.toml"
    ),
    latitude: Annotated[float | None, Option(metavar="N", help="Degrees north.")] = None,
    longitude: Annotated[float | None, Option(metavar="E", help="Degrees east.")] = None,
    timezone: options.Timezone = None,
    tilted: Annotated[
        bool, Option("--tilted", help="The camera leans. Else a lean is blamed on clock or site.")
    ] = False,
    lens: Annotated[
        Projection | None, Option(help="The lens's projection, if the stars can't measure it.")
    ] = None,
    field_of_view: Annotated[
        float, Option(metavar="DEGREES", help="Across the lens's circle.")
    ] = 180,
    time_format: options.TimeFormat = None,
    clock_offset: options.ClockOffset = 0,
    start: options.Start = None,
    interval: options.Interval = None,
    model: options.Model = "bundled",
    overwrite: options.Overwrite = False,
) -> None:
    """Find where a camera looks and what hides its sky, and write its profile.

    With a site and timed frames it orients itself: from one clear night frame, or else from the
    track of the sun or moon. Frames from different hours and weathers give the best horizon.

    Examples:
      nephoscope camera frames/ -o camera.toml --latitude 48.2 --longitude 16.4 --timezone UTC
      nephoscope camera frames/ --lens equidistant
    """
    from nephoscope.calibration.calibrate import calibrate
    from nephoscope.calibration.profile_files import ProfileFiles
    from nephoscope.profiles.editing import read_document

    files = ProfileFiles(output)
    if not overwrite:
        files.refuse_if_present()
    earlier = read_document(output).unwrap()
    stated_lens = lens and Lens.parse(
        {"projection": lens, "field_of_view": field_of_view}, "--lens"
    )
    given = {"latitude": latitude, "longitude": longitude}
    given = {name: value for name, value in given.items() if value is not None}
    if len(given) == 1:
        raise NephoscopeError("Give both --latitude and --longitude.")
    place = given or earlier.get("site")
    site = Site.parse(place, "The site") if place else None
    clock = Clock(timezone or earlier.get("timezone"), time_format, clock_offset, start, interval)
    calibration = calibrate(sources, Analyzer(model, clock=clock), site, stated_lens, tilted)
    files.write(calibration, stated_lens, timezone)
    _describe(calibration, site_given=site is not None)
    if calibration.attempt.orientation and (clock_offset or time_format):
        tell("A profile keeps no --clock-offset or --time-format: give them to 'analyze' too.")
    tell(f"Wrote {output}. Look at {files.preview}; to correct it, paint {files.horizon}.")


def _describe(calibration: "Calibration", site_given: bool) -> None:
    gathered, view, found = calibration.gathered, calibration.view, calibration.attempt.orientation
    circle = "a sky circle" if view.circle else "no sky circle"
    tell(
        f"From {len(gathered.shots)} of {gathered.total:,} frames: {circle}; "
        f"sky in {view.sky.mean():.0%} of the frame."
    )
    if (site := calibration.site) and not site_given:
        tell(
            f"The frames state the site: latitude {site.latitude:g}, longitude {site.longitude:g}."
        )
    if found:
        lens = found.model
        used = (
            f"{len(found.places):,} stars"
            if found.source == "stars"
            else f"the {found.source}'s track"
        )
        tell(
            f"Oriented from {used} in {len(found.shots)} frame(s). "
            f"Error: {found.error:.2f} degrees on sightings left out of the fit."
        )
        if found.uncertainty > found.error:
            tell(f"Away from them, directions may be off by about {found.uncertainty:.1f} degrees.")
        tell(
            f"North is {lens.roll:.1f} degrees clockwise from the top{', mirrored' * lens.mirror}; "
            f"the lens leans by {lens.tilt:.1f} degrees."
        )
        if separation(found.vectors[:1], found.vectors).max() < SHORT_TRACK:
            tell("So short a track can't show a wrong clock or site. Check both.")
        if lens.tilt > NOTED_TILT:
            tell(
                "If the camera is level, the clock, its zone or the site is likely a little wrong."
            )
    else:
        tell(f"Not oriented: {calibration.attempt.doubt}.")
        tell("To try again with the same profile, add --overwrite.")
    names = defaultdict(list)
    for name, reason in (gathered.left_out | calibration.attempt.left_out).items():
        names[reason].append(Path(name).name)
    for reason, some in names.items():
        listed = ", ".join(sorted(some)[:NAMED_FRAMES]) + ", ..." * (len(some) > NAMED_FRAMES)
        tell(f"Left out {len(some)}, {reason}: {listed}")
