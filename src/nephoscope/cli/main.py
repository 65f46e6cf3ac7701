"""The `nephoscope` command. Each command imports its own work late, to start quickly."""

import inspect
import io
import logging
import sys
import warnings
from typing import Annotated, Any

import typer
from PIL import Image
from typer.core import TyperArgument, TyperCommand

from nephoscope.cli.analyze import analyze
from nephoscope.cli.camera import camera
from nephoscope.cli.check import check
from nephoscope.cli.compare import compare
from nephoscope.cli.evaluate import evaluate
from nephoscope.cli.explain import explain
from nephoscope.cli.label import label
from nephoscope.cli.report import report
from nephoscope.cli.samples import samples
from nephoscope.cli.serve import serve
from nephoscope.cli.terminal import tell
from nephoscope.cli.train import train
from nephoscope.errors import NephoscopeError
from nephoscope.version import __version__

NOTHING_DONE = 2


class _Command(TyperCommand):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for each in self.params:
            if isinstance(each, TyperArgument):
                # Typer would follow its name with its Python type, such as <list[str]>.
                each.display_type_rich = lambda ctx: ""  # type: ignore[method-assign]


app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    analyze,
    report,
    camera,
    label,
    serve,
    samples,
    check,
    train,
    evaluate,
    compare,
    explain,
):
    summary, _, examples = (inspect.getdoc(command) or "").partition("Examples:")
    # The backspace keeps the help's formatter from joining the lines.
    app.command(cls=_Command, help=summary, epilog=f"\b\nExamples:{examples}")(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"nephoscope {__version__}")
        raise typer.Exit


@app.callback(epilog="\b\nExamples:\n  nephoscope analyze frames/ -o results.csv")
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Sky type, cloud mask and cloud cover from ground-based sky cameras."""


def main() -> None:
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # frames have their own limit
    logging.getLogger("timm").setLevel(logging.ERROR)
    for decoder in ("tifffile", "imagecodecs"):  # a frame's row gives what is wrong with it
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a name's letters
    try:
        app(prog_name="nephoscope")
    except NephoscopeError as error:
        tell(f"Error: {error}")
        sys.exit(NOTHING_DONE)
    except OSError as error:
        tell(
            f"Error: {': '.join(map(str, filter(None, (error.filename, error.strerror)))) or error}"
        )
        sys.exit(NOTHING_DONE)
