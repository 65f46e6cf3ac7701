"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nephoscope.errors import NephoscopeError

Sources = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="Frames, folders, globs, zip or tar files, videos or URLs."),
]
DatasetPath = Annotated[Path, Argument(metavar="DATASET", help="A dataset's folder or manifest.")]
DatasetPaths = Annotated[
    list[Path], Argument(metavar="DATASET", help="Each dataset's folder or manifest.")
]
Model = Annotated[str, Option("--model", metavar="M", help="A model file, a run or 'bundled'.")]
Camera = Annotated[Path | None, Option("--camera", metavar="FILE", help="A camera profile.")]
Timezone = Annotated[
    str | None,
    Option(metavar="ZONE", help="The camera clock's zone: Europe/Vienna, UTC or +08:00."),
]
TimeFormat = Annotated[
    str | None,
    Option(metavar="PATTERN", help="How names hold the time, for strptime: %d-%m-%Y_%Hh%M."),
]
Start = Annotated[
    str | None,
    Option(metavar="TIME", help="When a video's first frame was taken: 2024-06-28T15:30:00."),
]
Interval = Annotated[
    float | None, Option(metavar="SECONDS", help="The real time between a video's frames.")
]
ClockOffset = Annotated[
    float, Option(metavar="SECONDS", help="Added to each time: -90 if the clock is 90 s fast.")
]
Forecast = Annotated[
    str | None,
    Option(metavar="MINUTES", help="Add cloud motion, and a forecast for these leads: 2,5,10,15."),
]
CloudBase = Annotated[
    float | None, Option(metavar="METRES", help="Above the camera. It gives the motion in m/s.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is there.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
MaskValues = Annotated[
    list[str] | None,
    Option(
        metavar="[NAME:]MAP",
        help="What a dataset's mask values mean, such as 0=no_sky,100=clear,255=cloud. "
        "With several datasets, put the folder's name and a colon in front.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any recipe setting, such as training.seed=1."),
]


def dataset_settings(
    mask_values: Sequence[str] | None, paths: Sequence[Path]
) -> dict[str, dict[str, Any]]:
    """`--mask-values`, by dataset name."""
    from nephoscope.datasets.dataset import dataset_name

    names = [dataset_name(path) for path in paths]
    settings = {}
    for given in mask_values or ():
        name, _, mapping = given.rpartition(":")
        name = name or (names[0] if len(names) == 1 else mapping)
        if name not in names:
            raise NephoscopeError(
                f"Say which dataset --mask-values '{given}' is for, as NAME:{mapping}. "
                f"The names are {', '.join(names)}."
            )
        settings[name] = {"mask_values": mapping}
    return settings


def only_mask_values(mask_values: Sequence[str] | None, path: Path) -> str | None:
    settings = dataset_settings(mask_values, [path])
    return next((str(each["mask_values"]) for each in settings.values()), None)
