"""A user's own network, named as `module:Class`."""

import importlib
import inspect
import os
import re
import sys

import torch
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import MASK_CLASSES, Outputs, SkyNetwork, convolutions_of, last_layer
from nephoscope.networks.encoders import fetching
from nephoscope.networks.settings import NetworkSettings, Tasks

#: Classes handed in as such, which may have no importable name: a notebook's, or a function's.
_HANDED_IN: dict[str, type] = {}


def name_of(network: type) -> str:
    arch = f"{network.__module__}:{network.__name__}"
    _HANDED_IN[arch] = network
    return arch


def import_class(arch: str) -> type[nn.Module]:
    """From Python's path, or else from the working folder."""
    module, _, name = arch.rpartition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    with fetching(arch, False):
        found = _HANDED_IN.get(arch) or getattr(importlib.import_module(module), name)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise NephoscopeError(f"'{arch}' is not a subclass of torch.nn.Module.")
    return found


def takes_weather(arch: str) -> bool:
    return "weather" in inspect.signature(import_class(arch).forward).parameters


def _construct(settings: NetworkSettings, tasks: Tasks) -> nn.Module:
    """It gets those of our values that it names. Unnamed, the classes are its first argument."""
    build, count = import_class(settings.arch), len(tasks.classes)
    wanted = inspect.signature(build).parameters
    counted = [name for name in wanted if re.fullmatch(r"(n|num)?_?class(es)?", name)]
    required = [
        p.name
        for p in wanted.values()
        if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
    ]
    ours = {
        "size": settings.size,
        "pretrained": settings.pretrained,
        "readings": len(tasks.weather),
    }
    ours = dict.fromkeys(counted or required[:1], count) | ours
    named = {name: value for name, value in ours.items() if name in wanted} | settings.options
    with fetching(settings.arch, False):
        return build(**named)


class OwnNetwork(SkyNetwork):
    """Holds the module to the outputs that it was built for, and to their shapes."""

    #: Much code calls `view`, which fails on channels-last maps.
    memory_format = torch.contiguous_format

    def __init__(self, settings: NetworkSettings, tasks: Tasks) -> None:
        super().__init__()
        self.body, side = _construct(settings, tasks), settings.size
        self.readings = tasks.weather
        self.takes_weather = takes_weather(settings.arch)
        shapes: dict[str, tuple[int, ...]] = (
            {"type": (2, len(tasks.classes))} if tasks.classes else {}
        )
        shapes |= {"mask": (2, MASK_CLASSES, side, side)} if tasks.masks else {}
        with torch.no_grad(), fetching(settings.arch, False):
            given = self.eval()._answers(torch.zeros(2, 3, side, side), None)
        self.train()
        self.outputs = [name for name in shapes if name in given]
        if not self.outputs:
            raise NephoscopeError(
                f"'{settings.arch}' gives {', '.join(given)}; the labels teach {', '.join(shapes)}."
            )
        for name in self.outputs:
            if (shape := tuple(given[name].shape)) != shapes[name]:
                raise NephoscopeError(
                    f"'{settings.arch}' gives a {name} of shape {shape} for two images, "
                    f"not {shapes[name]}."
                )
        if "type" in self.outputs:
            self.type_layer = last_layer(self, len(tasks.classes))
            self.heat_layers = convolutions_of(self.body)

    def encoder_parameters(self) -> list[nn.Parameter]:
        return [p for name, p in self.body.named_parameters() if name.startswith("encoder.")]

    def _answers(self, images: Tensor, weather: Tensor | None) -> Outputs:
        images = images.contiguous()
        if self.takes_weather and weather is None:
            weather = images.new_full((images.shape[0], len(self.readings)), torch.nan)
        answers = self.body(images, weather=weather) if self.takes_weather else self.body(images)
        if isinstance(answers, Tensor):
            return {"mask" if answers.ndim == 4 else "type": answers}
        if not isinstance(answers, dict):
            raise TypeError("forward must return logits, or a dict with 'type' or 'mask'")
        return answers

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        answers = self._answers(images, weather)
        outputs = {name: answers[name] for name in self.outputs}
        if "mask" in outputs and segment is not None:
            masks = outputs.pop("mask")
            outputs |= {"mask": masks[:segment]} if segment else {}
        return outputs
