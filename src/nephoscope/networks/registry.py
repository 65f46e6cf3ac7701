"""Networks by name."""

from collections.abc import Callable

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import SkyNetwork
from nephoscope.networks.classical import HeinleNeighbours, RedBlueThreshold
from nephoscope.networks.classifiers import cloudnet, timm_classifier, torchvision_classifier
from nephoscope.networks.cloudrve import CloudRVE
from nephoscope.networks.cloudy_net import CloudYNet
from nephoscope.networks.encoders import cloudrve_encoder
from nephoscope.networks.settings import NetworkSettings, Tasks

ARCHITECTURES: dict[str, Callable[[NetworkSettings, Tasks], SkyNetwork]] = {
    "cloudy-net": CloudYNet,
    "cloudrve": lambda s, tasks: CloudRVE(cloudrve_encoder(s), s, len(tasks.classes)),
    "cloudnet": lambda s, tasks: cloudnet(s, len(tasks.classes)),
    "heinle-knn": lambda s, tasks: HeinleNeighbours(
        len(tasks.classes), s.neighbours, s.red_blue_threshold
    ),
    "red-blue": lambda s, tasks: RedBlueThreshold(s.red_blue_threshold),
}
LIBRARIES = {"timm": timm_classifier, "torchvision": torchvision_classifier}


def learnable(arch: str, labelled: Tasks) -> Tasks:
    """The part of what a dataset labels that `arch` can learn."""
    if arch == "cloudy-net":
        return labelled
    if arch == "red-blue":
        return Tasks(masks=True)
    if not labelled.classes:
        raise NephoscopeError(f"'{arch}' learns sky types, and no training image has a label.")
    return Tasks(classes=labelled.classes)


def build_network(settings: NetworkSettings, tasks: Tasks) -> SkyNetwork:
    """`arch` is one of ours, `torchvision:NAME`, or a timm name with or without `timm:`."""
    if settings.arch in ARCHITECTURES:
        return ARCHITECTURES[settings.arch](settings, tasks)
    library, _, name = settings.arch.rpartition(":")
    try:
        return LIBRARIES[library or "timm"](name, settings, len(tasks.classes))
    except (KeyError, NephoscopeError) as error:
        if isinstance(error, NephoscopeError) and error.__cause__:
            raise
        raise NephoscopeError(
            f"No architecture is named '{settings.arch}'. Choose from {', '.join(ARCHITECTURES)}, "
            "timm:NAME and torchvision:NAME."
        ) from None
