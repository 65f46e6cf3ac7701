from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nephoscope.cli import options
from nephoscope.cli.terminal import tell
from nephoscope.errors import needs_extra
from nephoscope.files import refuse_to_overwrite


def report(
    results: Annotated[
        Path, Argument(metavar="RESULTS", help="A file that analyze wrote, or a station's history.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page.")] = Path(
        "report.html"
    ),
    start: Annotated[
        str | None,
        Option("--from", metavar="WHEN", help="A year, month, day or time, on the camera's clock."),
    ] = None,
    end: Annotated[
        str | None, Option("--to", metavar="WHEN", help="The same. A day is included whole.")
    ] = None,
    clear_cover: Annotated[
        float | None,
        Option(metavar="FRACTION", help="The most cover that counts as clear.  [default: 0.1]"),
    ] = None,
    model: Annotated[
        str, Option(metavar="M", help="The rows' model, to check frames and draw their masks.")
    ] = "bundled",
    camera: options.Camera = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make one HTML page of results, which opens offline.

    Examples:
      nephoscope report results.csv -o report.html
      nephoscope report results.csv --from 2024-06 --to 2024-08 --camera camera.toml
    """
    with needs_extra("report"):
        from nephoscope.climatology.series import CLEAR_COVER
        from nephoscope.report.page import write_report

    if not overwrite:
        refuse_to_overwrite(output)
    clear_cover = CLEAR_COVER if clear_cover is None else clear_cover
    write_report(results, output, model, camera, start, end, clear_cover)
    tell(f"Wrote {output}")
