"""`nephoscope.train`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nephoscope.datasets.dataset import dataset_name
from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.inference.model import ModelName
from nephoscope.settings import merged
from nephoscope.training.progress import Printing, Progress

Place = str | os.PathLike[str]


def train(
    datasets: Place | Sequence[Place],
    output: Place,
    *,
    arch: str | type | None = None,
    init: ModelName | None = None,
    size: int | None = None,
    epochs: int | None = None,
    weather: bool | str | Sequence[str] | None = None,
    recipe: Place | None = None,
    settings: Mapping[str, Any] | None = None,
    mask_values: str | None = None,
    resume: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Train a model. Gives the run's folder, which `Analyzer` and `evaluate` take as a model.

    Args:
        datasets: One or several, each a folder or a manifest.
        output: The run's folder.
        arch: A name, as for `create_network`, or your own subclass of `torch.nn.Module`.
        init: A run to start from, or "bundled".
        size: The input's side, in pixels.
        epochs: 30 unless set.
        weather: The columns of weather readings to take in. True is those of temperature,
            humidity, pressure and wind speed that the datasets have.
        recipe: A TOML file, which the other arguments win over.
        settings: Any of a recipe's, nested or dotted: `{"training.seed": 1}`. These win over all.
        mask_values: What every dataset's mask values mean: "0=no_sky,100=clear,255=cloud".
        resume: Go on from the run's last epoch.
        progress: Has `say(text)` and `track(items, total, title)`. Else lines go to stderr.

    Examples:
        >>> run = nephoscope.train("my-set/", "runs/rve", arch="cloudrve", size=128, epochs=40)
        >>> nephoscope.evaluate("my-set/", run)["type"]["top1"]
    """
    with needs_extra("train"):
        from nephoscope.networks.own import name_of
        from nephoscope.training import run
        from nephoscope.training.recipe import nested, read_recipe
        from nephoscope.training.run_folder import RunFolder
        from nephoscope.training.start import complete_recipe

    paths = [Path(e) for e in ([datasets] if isinstance(datasets, str | os.PathLike) else datasets)]
    if not paths:
        raise NephoscopeError("Give a dataset to train on.")
    if not isinstance(arch, str | type | None):
        kind = type(arch).__name__
        raise NephoscopeError(f"arch is a name or a class, not an instance of {kind}.")
    arguments = {
        "init": init and os.fspath(init),
        "network.arch": name_of(arch) if isinstance(arch, type) else arch,
        "network.size": size,
        "network.weather": weather,
        "training.epochs": epochs,
        "datasets": {dataset_name(p): {"mask_values": mask_values} for p in paths if mask_values},
    }
    values = RunFolder(Path(output)).stored_recipe() if resume else {}
    values = merged(values, read_recipe(Path(recipe)) if recipe else {})
    values = merged(values, nested({k: v for k, v in arguments.items() if v is not None}))
    complete = complete_recipe(merged(values, nested(settings or {})), recipe or "Settings")
    run.train(complete, paths, Path(output), progress or Printing(), resume)
    return Path(output)
