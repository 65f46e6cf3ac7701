from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nephoscope.cli.terminal import tell
from nephoscope.errors import NephoscopeError
from nephoscope.files import refuse_to_overwrite


def samples(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    run: Annotated[
        bool, Option("--run", help="An hour of drifting cloud, with its camera's profile.")
    ] = False,
    night: Annotated[bool, Option("--night", help="One frame with the real stars.")] = False,
    dataset: Annotated[bool, Option("--dataset", help="Skies with types and masks.")] = False,
) -> None:
    """Render a few skies to try the other commands on.

    Examples:
      nephoscope samples skies/
      nephoscope samples run/ --run
    """
    from nephoscope.batch.sample_run import write_run
    from nephoscope.pictures.rendered import write_dataset, write_samples
    from nephoscope.pictures.starry import write_night

    if run + night + dataset > 1:
        raise NephoscopeError("Give only one of --run, --night and --dataset.")
    refuse_to_overwrite(folder, "empty it")
    if dataset:
        write_dataset(folder)
    else:
        (write_run if run else write_night if night else write_samples)(folder)
    tell(f"Wrote sample skies to {folder}. They are rendered, not photographed.")
