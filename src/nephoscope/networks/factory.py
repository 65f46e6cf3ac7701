"""A network in one line."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import SkyNetwork
from nephoscope.networks.registry import (
    ARCHITECTURES,
    build_network,
    fuses_weather,
    is_own,
    learnable,
)
from nephoscope.networks.settings import NetworkSettings, Tasks
from nephoscope.networks.weights import load_network, read_weights
from nephoscope.settings import merged
from nephoscope.sky.readings import USUAL_READINGS, Heading, Reading
from nephoscope.sky.types import SKY_TYPES

BUNDLED = "bundled"
_GIVE_MASKS = ("cloudy-net", "red-blue")


def list_networks() -> list[str]:
    """The names that `create_network` knows, besides those with a colon.

    Examples:
        >>> "cloudrve" in list_networks()
        True
    """
    return [*ARCHITECTURES, BUNDLED]


def create_network(
    name: str,
    classes: int | Sequence[str] | None = None,
    *,
    pretrained: bool = False,
    masks: bool = True,
    weather: bool | Sequence[str | Reading] | None = None,
    **settings: Any,
) -> SkyNetwork:
    """A torch module from RGB in 0..1, (N, 3, S, S), to logits by name. See `SkyNetwork`.

    Args:
        name: One of `list_networks()`, `timm:NAME`, `torchvision:NAME` or your `module:Class`.
            "bundled" comes with its trained weights, and in evaluation mode.
        classes: How many, or their names; else the seven sky types. 0 leaves a network with
            masks alone. For "bundled", classes get a new last layer.
        pretrained: Download ImageNet weights for the encoder.
        masks: False leaves out CloudY-Net's decoder.
        weather: The readings to take in: True for temperature (°C), humidity (%), pressure (hPa)
            and wind speed (m/s), which is HMF's default. A `Reading` states the mean and
            deviation of any other; a bare name is taken to be scaled already.
        settings: Any of a recipe's `[network]`, such as `size=128` or `cloudrve={"width": "a2"}`.

    Examples:
        >>> network = create_network("cloudy-net", classes=7)
        >>> outputs = network(torch.rand(2, 3, 224, 224))
        >>> outputs["type"].shape, outputs["mask"].shape
        (torch.Size([2, 7]), torch.Size([2, 3, 224, 224]))
    """
    wanted = Tasks(classes=_class_names(classes), masks=masks, weather=_readings(weather, name))
    if name == BUNDLED:
        as_it_is = classes is None and masks and not (weather or settings)
        return load_network(name) if as_it_is else _adapted(wanted, settings)
    chosen = NetworkSettings.parse({"arch": name, "pretrained": pretrained, **settings}, name)
    if wanted.weather and not fuses_weather(name):
        raise NephoscopeError(f"'{name}' takes no weather readings.")
    if not wanted.classes and not (masks and (name in _GIVE_MASKS or is_own(name))):
        raise NephoscopeError(f"'{name}' would give nothing with no classes. Give at least one.")
    return build_network(chosen, learnable(chosen, wanted))


def _adapted(wanted: Tasks, settings: dict[str, Any]) -> SkyNetwork:
    """The bundled network for other tasks, with each of its weights that still fits."""
    weights, blueprint = read_weights(BUNDLED)
    values = merged(blueprint.network.model_dump(), {"pretrained": False, **settings})
    changes = {"classes": wanted.classes, "masks": wanted.masks, "weather": wanted.weather}
    tasks = blueprint.tasks.model_copy(update=changes)
    network = build_network(NetworkSettings.parse(values, BUNDLED), tasks)
    network.take_over(weights, same_classes=tasks.classes == blueprint.tasks.classes)
    return network.eval()


def _class_names(classes: int | Sequence[str] | None) -> tuple[str, ...]:
    if classes is None:
        return tuple(SKY_TYPES)
    # Counts and names often come from NumPy: labels.max() + 1, or np.unique(labels).
    if isinstance(classes, int | np.integer) and classes >= 0:
        return tuple(SKY_TYPES if classes == len(SKY_TYPES) else map(str, range(classes)))
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise NephoscopeError(f"classes is a count or a list of names, not {classes!r}.")
    names = tuple(map(str, classes))
    if len(set(names)) < len(names):
        raise NephoscopeError("classes names a class more than once.")
    return names


def _readings(weather: bool | Sequence[str | Reading] | None, arch: str) -> tuple[Reading, ...]:
    if weather is None or isinstance(weather, bool):
        return USUAL_READINGS if weather or (weather is None and arch == "hmf") else ()
    usual = {each.name: each for each in USUAL_READINGS}

    def named(text: str) -> Reading:
        return usual.get(name := Heading.of(text).name) or Reading(name=name)

    given = [weather] if isinstance(weather, str) else weather
    return tuple(named(each) if isinstance(each, str) else each for each in given)
