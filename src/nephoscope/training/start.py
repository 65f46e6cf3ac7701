"""The network that a run starts from: new, or carrying on from an earlier model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from nephoscope.errors import NephoscopeError
from nephoscope.inference.model import Model
from nephoscope.networks.base import SkyNetwork
from nephoscope.networks.registry import build_network, fuses_weather, learnable
from nephoscope.networks.settings import Tasks
from nephoscope.networks.weights import Blueprint, read_weights, refuse_unnamed_code
from nephoscope.settings import merged
from nephoscope.training.adapting.defaults import INIT_DEFAULTS
from nephoscope.training.losses import FLAG_WEIGHTS
from nephoscope.training.recipe import Recipe

#: What suits each architecture, under whatever the user sets.
DEFAULTS: dict[str, dict[str, Any]] = {
    "cloudy-net": {"training": {"learning_rate": 2e-3, "encoder_rate": 0.25}},
    "cloudrve": {"network": {"pretrained": False}},
    "cloudnet": {"training": {"learning_rate": 1e-4}},
    "hmf": {
        "network": {"weather": True},
        "training": {"learning_rate": 1e-3, "encoder_rate": 0.25},
    },
}
LIBRARY_DEFAULTS = {"training": {"learning_rate": 3e-4}}


@dataclass(frozen=True)
class Start:
    network: SkyNetwork
    blueprint: Blueprint
    #: True if only the heads learn, so that the rest of the earlier model stays as it was.
    frozen: bool = False
    #: The outputs that it knows already, and that learning could spoil.
    known: tuple[str, ...] = ()


def complete_recipe(values: Mapping[str, Any], source: object = "The recipe") -> Recipe:
    """Fill in what is unsaid: from the model that it starts from, then for its architecture."""
    stated = Recipe.parse(values, source)
    if stated.init:
        earlier = {
            "network": read_weights(stated.init)[1].network.model_dump(),
            "rules": Model.load(stated.init).card.rules.model_dump(),
        }
        values = merged(INIT_DEFAULTS | earlier, values)
    network = Recipe.parse(values, source).network
    arch = network.arch
    if stated.init and arch == "heinle-knn":
        raise NephoscopeError(f"{source}: '{arch}' can't go on from a model. Train it anew.")
    if stated.init and arch != stated.network.arch:
        refuse_unnamed_code(arch, stated.init)
    if network.weather and not fuses_weather(arch):
        raise NephoscopeError(
            f"{source}: '{arch}' takes no weather readings. cloudy-net, cloudrve and hmf do."
        )
    return Recipe.parse(merged(DEFAULTS.get(arch, LIBRARY_DEFAULTS), values), source)


def start_network(recipe: Recipe, labelled: Tasks, resuming: bool) -> Start:
    torch.manual_seed(recipe.training.seed)
    settings = recipe.network
    if recipe.augment.obscured:
        labelled = labelled.model_copy(update={"lens_obscured": True})
    taught = learnable(settings, labelled)
    if recipe.init or resuming:  # the weights are on disk already
        settings = settings.model_copy(update={"pretrained": False})
    if not recipe.init:
        if len(taught.classes) == 1 and not taught.masks:
            raise NephoscopeError(f"Every training image is '{taught.classes[0]}'. Add a class.")
        tasks = (
            taught
            if len(taught.classes) > 1
            else taught.model_copy(update={"classes": (), "weather": ()})
        )
        return Start(build_network(settings, tasks), Blueprint(network=recipe.network, tasks=tasks))

    weights, earlier = read_weights(recipe.init)
    known = earlier.tasks if earlier.network.arch == settings.arch else Tasks()
    same_classes = {c.casefold() for c in taught.classes} <= {c.casefold() for c in known.classes}
    tasks = taught
    if same_classes:
        tasks = Tasks(
            classes=known.classes,
            masks=known.masks or taught.masks,
            daylight=known.daylight or taught.daylight,
            lens_obscured=known.lens_obscured or taught.lens_obscured,
            weather=labelled.weather if known.classes else (),
        )
    network = build_network(settings, tasks)
    own, fitting = network.state_dict(), network.take_over(weights, same_classes)
    body = [name for name in own if name.startswith("encoder.")] or list(own)
    # Pruning or a new stem changes a few tensors, and another encoder nearly all; 0.7 lies between.
    if sum(name in fitting for name in body) < 0.7 * len(body):
        raise NephoscopeError(f"The weights of {recipe.init} don't fit this network's settings.")

    # What the data doesn't teach again rests on the encoder, so the encoder must hold still.
    fewer_classes = len(taught.classes) < len(tasks.classes)
    frozen = fewer_classes or any(
        getattr(tasks, name) > getattr(taught, name) for name in ("masks", *FLAG_WEIGHTS)
    )
    if frozen:
        learning = (
            *(["decoder."] if taught.masks else []),
            *(f"{name}." for name in FLAG_WEIGHTS if getattr(taught, name)),
            *([f"{network.type_layer}."] if taught.classes else []),
            *([] if fewer_classes else ["fusion."]),
            *(["weather."] if taught.weather else []),
        )
        for name, parameter in network.named_parameters():
            parameter.requires_grad = name.startswith(learning)
    blueprint = Blueprint(network=recipe.network, tasks=tasks)
    reshaped = any(name.startswith("decoder.") and name not in fitting for name in own)
    at_stake = taught if frozen else tasks
    outputs = {
        "mask": known.masks and at_stake.masks and not reshaped,
        "type": same_classes and known.classes and at_stake.classes,
        **{name: getattr(known, name) and getattr(at_stake, name) for name in FLAG_WEIGHTS},
    }
    return Start(network, blueprint, frozen, tuple(name for name in outputs if outputs[name]))
