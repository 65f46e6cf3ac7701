from pathlib import Path
from typing import Annotated

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import TrainingProgress
from nephoscope.errors import needs_extra


def train(
    datasets: options.DatasetPaths,
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run's folder.")],
    arch: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="cloudy-net (the default), cloudrve, cloudnet, clouda, eff-swin-t, hmf, "
            "heinle-knn, red-blue, timm:NAME, torchvision:NAME or your own module:Class.",
        ),
    ] = None,
    init: Annotated[
        str | None, Option(metavar="M", help="Start from this run, or from 'bundled'.")
    ] = None,
    size: Annotated[int | None, Option(metavar="PX", help="The input's side.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="30 unless set.")] = None,
    weather: Annotated[
        str | None,
        Option(
            metavar="COLUMNS",
            help="Weather readings to take in, such as temperature,humidity. 'all' is those two, "
            "pressure and wind speed, as far as the datasets have them.",
        ),
    ] = None,
    recipe: Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML.")] = None,
    assignments: options.Assignments = None,
    mask_values: options.MaskValues = None,
    resume: Annotated[bool, Option("--resume", help="Go on from RUN's last epoch.")] = False,
) -> None:
    """Train a model, and write RUN/model.onnx.

    Examples:
      nephoscope train my-masks/ --init bundled -o runs/my-camera
      nephoscope train MGCD/ --arch cloudrve --size 128 --epochs 40 -o runs/rve
      nephoscope train MGCD/ --weather all -o runs/fused
      nephoscope train MGCD/ --recipe recipes/papers/cloudy-net.toml -o runs/y --resume
    """
    with needs_extra("train"):
        from nephoscope.training import api
        from nephoscope.training.recipe import with_assignments

    masks = {"datasets": options.dataset_settings(mask_values, datasets)}
    api.train(
        datasets,
        output,
        arch=arch,
        init=init,
        size=size,
        epochs=epochs,
        weather=weather,
        recipe=recipe,
        settings=with_assignments(masks, assignments or ()),
        resume=resume,
        progress=TrainingProgress(),
    )
