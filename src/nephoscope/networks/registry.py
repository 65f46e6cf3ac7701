"""Networks by name."""

from collections.abc import Callable

import torch

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import SkyNetwork
from nephoscope.networks.classical import HeinleNeighbours, RedBlueThreshold
from nephoscope.networks.classifiers import (
    clouda,
    cloudnet,
    timm_classifier,
    torchvision_classifier,
)
from nephoscope.networks.cloudrve import CloudRVE
from nephoscope.networks.cloudy_net import CloudYNet
from nephoscope.networks.eff_swin import EffSwin
from nephoscope.networks.encoders import cloudrve_encoder, fetching
from nephoscope.networks.hmf import HierarchicalFusion
from nephoscope.networks.own import OwnNetwork, takes_weather
from nephoscope.networks.pointwise import slice_narrow_pointwise
from nephoscope.networks.settings import NetworkSettings, Tasks

ARCHITECTURES: dict[str, Callable[[NetworkSettings, Tasks], SkyNetwork]] = {
    "cloudy-net": CloudYNet,
    "cloudrve": lambda s, tasks: CloudRVE(cloudrve_encoder(s), s, tasks),
    "cloudnet": cloudnet,
    "clouda": clouda,
    "eff-swin-t": EffSwin,
    "hmf": HierarchicalFusion,
    "heinle-knn": lambda s, tasks: HeinleNeighbours(
        len(tasks.classes), s.neighbours, s.red_blue_threshold
    ),
    "red-blue": lambda s, tasks: RedBlueThreshold(s.red_blue_threshold),
}
LIBRARIES = {"timm": timm_classifier, "torchvision": torchvision_classifier}
#: These descend no gradient, so they have no learning rate.
FITTED = ("heinle-knn", "red-blue")
WITH_WEATHER = ("cloudy-net", "cloudrve", "hmf")


def is_own(arch: str) -> bool:
    """Whether it is a user's `module:Class`."""
    return arch.rpartition(":")[0] not in ("", *LIBRARIES)


def fuses_weather(arch: str) -> bool:
    return takes_weather(arch) if is_own(arch) else arch in WITH_WEATHER


def learnable(settings: NetworkSettings, labelled: Tasks) -> Tasks:
    """The part of what a dataset labels that the network can learn."""
    arch = settings.arch
    weather = labelled.weather if labelled.classes and fuses_weather(arch) else ()
    if arch == "cloudy-net":
        return labelled.model_copy(update={"weather": weather})
    if arch == "red-blue":
        return Tasks(masks=True)
    if is_own(arch):
        offline = settings.model_copy(update={"pretrained": False})
        outputs = OwnNetwork(offline, labelled.model_copy(update={"weather": weather})).outputs
        classes = labelled.classes if "type" in outputs else ()
        return Tasks(classes=classes, masks="mask" in outputs, weather=weather)
    if not labelled.classes:
        raise NephoscopeError(f"'{arch}' learns sky types, and no training image has a label.")
    return Tasks(classes=labelled.classes, weather=weather)


def build_network(settings: NetworkSettings, tasks: Tasks) -> SkyNetwork:
    """`arch` is one of ours, `module:Class`, `torchvision:NAME`, or a timm name, `timm:` or not."""
    network = _build(settings, tasks)
    slice_narrow_pointwise(network)
    network.classes, network.readings, network.size = tasks.classes, tasks.weather, settings.size
    return network


def _build(settings: NetworkSettings, tasks: Tasks) -> SkyNetwork:
    if settings.arch in ARCHITECTURES:
        return ARCHITECTURES[settings.arch](settings, tasks)
    if is_own(settings.arch):
        return OwnNetwork(settings, tasks)
    library, _, name = settings.arch.rpartition(":")
    try:
        network = LIBRARIES[library or "timm"](name, settings, len(tasks.classes))
        with torch.no_grad(), fetching(f"{name} at {settings.size} px", False):
            network.eval()(torch.zeros(1, 3, settings.size, settings.size))
        return network.train()
    except NephoscopeError as error:
        if error.__cause__:
            raise
        raise NephoscopeError(
            f"No architecture is named '{settings.arch}'. Choose from {', '.join(ARCHITECTURES)}, "
            "timm:NAME, torchvision:NAME and your own module:Class."
        ) from None
