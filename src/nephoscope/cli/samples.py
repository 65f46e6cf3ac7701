from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nephoscope.cli.terminal import tell
from nephoscope.files import refuse_to_overwrite


def samples(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    run: Annotated[
        bool, Option("--run", help="An hour of drifting cloud, with its camera's profile.")
    ] = False,
) -> None:
    """Render a few skies to try the other commands on.

    Examples:
      nephoscope samples skies/
      nephoscope samples run/ --run
    """
    from nephoscope.batch.sample_run import write_run
    from nephoscope.pictures.rendered import write_samples

    refuse_to_overwrite(folder, "empty it")
    (write_run if run else write_samples)(folder)
    tell(f"Wrote sample skies to {folder}. They are rendered, not photographed.")
