from pathlib import Path
from typing import Annotated, Any

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import TrainingProgress
from nephoscope.errors import needs_extra
from nephoscope.settings import merged


def train(
    datasets: options.DatasetPaths,
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run's folder.")],
    arch: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="cloudy-net (the default), cloudrve, cloudnet, heinle-knn, red-blue, "
            "timm:NAME or torchvision:NAME.",
        ),
    ] = None,
    init: Annotated[
        str | None, Option(metavar="M", help="Start from this run, or from 'bundled'.")
    ] = None,
    size: Annotated[int | None, Option(metavar="PX", help="The input's side.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="30 unless set.")] = None,
    recipe: Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML.")] = None,
    assignments: options.Assignments = None,
    mask_values: options.MaskValues = None,
    resume: Annotated[bool, Option("--resume", help="Go on from RUN's last epoch.")] = False,
) -> None:
    """Train a model, and write RUN/model.onnx.

    Examples:
      nephoscope train my-masks/ --init bundled -o runs/my-camera
      nephoscope train MGCD/ --arch cloudrve --size 128 --epochs 40 -o runs/rve
      nephoscope train MGCD/ --recipe recipes/papers/cloudy-net.toml -o runs/y --resume
    """
    with needs_extra("train"):
        from nephoscope.training import run
        from nephoscope.training.recipe import read_recipe, with_assignments
        from nephoscope.training.run_folder import RunFolder
        from nephoscope.training.start import complete_recipe

    def stated(**values: Any) -> dict[str, Any]:
        return {key: value for key, value in values.items() if value is not None}

    flags = stated(
        init=init,
        network=stated(arch=arch, size=size),
        training=stated(epochs=epochs),
        datasets=options.dataset_settings(mask_values, datasets),
    )
    values = RunFolder(output).stored_recipe() if resume else {}
    values = merged(merged(values, read_recipe(recipe) if recipe else {}), flags)
    complete = complete_recipe(with_assignments(values, assignments or ()), recipe or "Settings")
    run.train(complete, datasets, output, TrainingProgress(), resume)
