import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

import typer
from typer import Option

from nephoscope.batch.formats import Format, format_named_by
from nephoscope.batch.job import Job, Tally
from nephoscope.batch.pictures import PictureFolders
from nephoscope.batch.results_file import ResultsFile
from nephoscope.batch.row_writer import LineWriter
from nephoscope.cli import options
from nephoscope.cli.frame_table import FrameTable
from nephoscope.cli.terminal import progress, tell
from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Clock
from nephoscope.frames.sources import OTHER_FILES
from nephoscope.frames.zones import parse_zone
from nephoscope.parallel import MAX_WORKERS
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.columns import Row
from nephoscope.pipeline.weather_log import describe_log
from nephoscope.products.forecast.forecaster import LONG_GAP

SOME_UNREADABLE, INTERRUPTED = 1, 130


def analyze(
    sources: options.Sources,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .csv, .jsonl, .parquet or .nc file."),
    ] = None,
    kind: Annotated[
        Format | None,
        Option("--format", case_sensitive=False, help="Else a table in a terminal, CSV in a pipe."),
    ] = None,
    masks: Annotated[Path | None, Option(metavar="DIR", help="Save each frame's mask.")] = None,
    overlays: Annotated[
        Path | None, Option(metavar="DIR", help="Save each frame with its mask drawn on.")
    ] = None,
    movie: Annotated[
        Path | None, Option(metavar="FILE", help="Save the run as a time-lapse: .mp4 or .gif.")
    ] = None,
    forecast: options.Forecast = None,
    cloud_base: options.CloudBase = None,
    weather: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV of readings, for a model that takes them.")
    ] = None,
    model: options.Model = "bundled",
    camera: options.Camera = None,
    timezone: options.Timezone = None,
    time_format: options.TimeFormat = None,
    start: options.Start = None,
    interval: options.Interval = None,
    clock_offset: options.ClockOffset = 0,
    resume: Annotated[bool, Option("--resume", help="Add only what FILE lacks.")] = False,
    overwrite: options.Overwrite = False,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, max=MAX_WORKERS, help="Else one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Give each frame's sky type, cloud mask and cloud cover.

    Examples:
      nephoscope analyze frame.jpg
      nephoscope analyze frames/ -o results.csv --overlays overlays/
      nephoscope analyze 2024.tar --timezone Europe/Vienna -o 2024.nc --resume
      nephoscope analyze day/ --camera camera.toml --forecast 2,5,10,15 --movie day.mp4
    """
    started = time.monotonic()
    output = None if str(output) == "-" else output
    is_stream = output is None or output.is_char_device() or output.is_fifo()
    if resume and (overwrite or is_stream):
        raise NephoscopeError("--resume needs -o FILE, and can't go with --overwrite.")
    if kind and (not kind.streams if is_stream else kind == Format.TABLE):
        raise NephoscopeError(f"--format {kind} {'needs' if is_stream else 'excludes'} -o FILE.")
    if movie and output and movie.resolve() == output.resolve():
        raise NephoscopeError("--movie and -o need different names.")
    clock = Clock(timezone, time_format, clock_offset, start, interval)
    analyzer = Analyzer(
        model, camera, clock=clock, forecast=forecast, cloud_base=cloud_base, weather=weather
    )
    for note in describe_log(analyzer.weather, analyzer.model.card.weather):
        tell(note)
    stated = analyzer.camera and analyzer.camera.profile.timezone
    if timezone and stated and parse_zone(timezone) != parse_zone(stated):
        tell(f"--timezone {timezone} is used in place of the profile's {stated}.")
    job = Job(analyzer, sources, PictureFolders(masks, overlays, movie), workers, scheduler)
    try:
        if output is None:
            sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
            tally = _to_stream(job, sys.stdout, kind, overwrite)
        elif is_stream:
            with output.open("w", encoding="utf-8", newline="") as stream:
                tally = _to_stream(job, stream, kind, overwrite)
        else:
            results = ResultsFile(output, kind or format_named_by(output), analyzer)
            with progress("Analysing", lambda: None if resume else job.sources.count()) as step:
                tally = job.run_to_file(results, resume, overwrite, step)
    except KeyboardInterrupt:
        tell("Stopped." + ("" if is_stream else " Run it with --resume to go on."))
        raise typer.Exit(INTERRUPTED) from None
    tell(_summary(tally, time.monotonic() - started))
    for note in _notes(tally, analyzer.clock):
        tell(note)
    if analyzer.forecast and not tally.any_forecast:
        tell(f"No forecast was made. It takes frames of sky at most {LONG_GAP // 60} min apart.")
    raise typer.Exit(SOME_UNREADABLE if tally.statuses["unreadable"] else 0)


def _to_stream(job: Job, stream: IO[str], kind: Format | None, overwrite: bool) -> Tally:
    kind = kind or (Format.TABLE if stream.isatty() else Format.CSV)
    write = (
        FrameTable(job.root, job.analyzer.forecast)
        if kind == Format.TABLE
        else LineWriter(stream, kind)
    )
    # In a terminal, the rows themselves show the progress.
    with progress("Analysing", job.sources.count, bar=not stream.isatty()) as step:

        def emit(row: Row) -> None:
            write(row)
            step()

        return job.run(emit, overwrite)


def _summary(tally: Tally, seconds: float) -> str:
    statuses = ", ".join(f"{count:,} {status}" for status, count in tally.statuses.items())
    earlier = f" ({tally.earlier:,} from before)" if tally.earlier else ""
    passed = f" Files passed over: {tally.describe_passed_over()}." if tally.passed_over else ""
    return f"Frames: {statuses}{earlier}, in {seconds:.1f} s.{passed}"


def _notes(tally: Tally, clock: Clock) -> Iterator[str]:
    if tally.unreadable:
        yield f"The first unreadable one is {tally.unreadable}."
    if tally.out_of_place:
        yield (
            f"In {tally.out_of_place:,} frame(s) the sun or the stars are out of place. Check the "
            "clock, --timezone and the profile."
        )
    for move in tally.moves:
        yield f"The frames of {move.old} are now in {move.new}, and keep their rows."
    if tally.passed_over.keys() - {OTHER_FILES}:
        yield "To analyse a thumbnail, keogram or the like, name it, or give a glob of only such."
    if tally.any_clock or tally.statuses.keys() == {"unreadable"}:
        return
    if tally.any_video:
        remedy = "For a video, give --start and --interval."
    elif clock.time_format:
        remedy = f"No name fits --time-format '{clock.time_format}'."
    else:
        remedy = "If the names hold it, say how with --time-format, such as %d-%m-%Y_%Hh%M."
    yield f"No frame's time could be read. {remedy}"
