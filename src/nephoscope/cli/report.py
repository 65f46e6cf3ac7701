from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nephoscope.cli import options
from nephoscope.cli.terminal import tell
from nephoscope.errors import needs_extra
from nephoscope.files import refuse_to_overwrite


def report(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A file that analyze wrote.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page.")] = Path(
        "report.html"
    ),
    model: Annotated[
        str, Option(metavar="M", help="The rows' model, to draw masks that weren't saved.")
    ] = "bundled",
    camera: options.Camera = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make one HTML page of results, which opens offline.

    Examples:
      nephoscope report results.csv -o report.html
    """
    with needs_extra("report"):
        from nephoscope.report.page import write_report

    if not overwrite:
        refuse_to_overwrite(output)
    write_report(results, output, model, camera)
    tell(f"Wrote {output}")
