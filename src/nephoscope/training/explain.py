"""Grad-CAM heat maps (Selvaraju et al. 2017) of each level, and C-MoE's weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.frames.decode import load_frame
from nephoscope.networks.base import SkyNetwork
from nephoscope.networks.level_fusion import LevelFusion
from nephoscope.networks.weights import load_network
from nephoscope.pictures.charts import heat_overlay, picture_grid, save_chart
from nephoscope.pictures.overlay import shrunk
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.sky.cover import Pixels
from nephoscope.training.data.batches import as_images

#: A row each, in one picture; more could not be looked through.
MAX_ROWS = 60
#: As many as CloudY-Net has.
LEVELS = 4
SIDE = 320


@dataclass(frozen=True)
class Explanation:
    image: Path
    model: str
    picture: Image.Image
    #: The class that the maps are of.
    sky_type: str
    #: From 0 to 1, by level.
    heat: dict[str, NDArray[np.float32]]
    level_weights: dict[str, float]


def explain_all(images: Sequence[Path], models: Sequence[str]) -> list[Explanation]:
    """Image by image, so that the models' rows lie together."""
    if len(images) * len(models) > MAX_ROWS:
        raise NephoscopeError(f"One picture holds at most {MAX_ROWS} images times models.")
    by_model = [list(_explain_with(model, images)) for model in models]
    return [each for of_one_image in zip(*by_model, strict=True) for each in of_one_image]


def _explain_with(model: str, images: Sequence[Path]) -> Iterator[Explanation]:
    analyzer, network = Analyzer(model), load_network(model)
    classes, card = network.classes, analyzer.model.card
    if not classes or not network.heat_layers:
        raise NephoscopeError(f"{model} has no convolutional type branch to explain.")
    for image in images:
        try:
            frame = load_frame(image, max(card.size, SIDE))
        except UnreadableFrame as error:
            raise NephoscopeError(f"{image}: {error}") from None
        sky = analyzer.analyze(frame)
        target = classes.index(sky.sky_type) if sky.sky_type else None
        target, heat, weights = grad_cam(network, frame.square(card.size), target)
        name = classes[target] + ("" if sky.sky_type else " (not reported)")
        yield Explanation(image, card.name, shrunk(frame.image, SIDE), name, heat, weights)


def grad_cam(
    network: SkyNetwork, pixels: Pixels, target: int | None = None
) -> tuple[int, dict[str, NDArray[np.float32]], dict[str, float]]:
    """The class explained (the likeliest unless given), its heat maps, and the level weights."""
    outputs: dict[str, Tensor] = {}

    def keep(name: str, layer: nn.Module, inputs: object, output: Tensor) -> Tensor:
        outputs[name] = output
        return output.clone()  # the next layer may work in place

    fusion = next((each for each in network.modules() if isinstance(each, LevelFusion)), None)
    watched = network.heat_layers | ({"weights": fusion.weigh} if fusion else {})
    hooks = [layer.register_forward_hook(partial(keep, name)) for name, layer in watched.items()]
    logits = network(as_images(torch.tensor(pixels[None])), 0)["type"][0]
    for hook in hooks:
        hook.remove()
    shares = outputs.pop("weights", torch.zeros(0)).flatten().tolist()
    weights = dict(zip(outputs, shares, strict=False))
    if len(outputs) > LEVELS:  # the last layer at each of the smallest sizes
        by_size = {each.shape[-1]: name for name, each in outputs.items() if each.shape[-1] > 1}
        outputs = {name: outputs[name] for name in list(by_size.values())[-LEVELS:]}
    target = int(logits.argmax()) if target is None else target
    gradients = torch.autograd.grad(logits[target] - logits.mean(), list(outputs.values()))
    heat = {}
    for (name, maps), gradient in zip(outputs.items(), gradients, strict=True):
        evidence = (maps * gradient.mean((2, 3), keepdim=True)).sum(1)[0].detach().relu()
        heat[name] = (evidence / evidence.max().clamp(min=1e-12)).numpy()
    return target, heat, weights


def draw_explanations(explanations: Sequence[Explanation], path: Path) -> None:
    rows = []
    for each in explanations:
        row = [(each.picture, f"{each.image.name[-30:]}\n{each.model}: {each.sky_type}")]
        for name, heat in each.heat.items():
            weight = f"\nweight {each.level_weights[name]:.2f}" if each.level_weights else ""
            row.append((heat_overlay(each.picture, heat), name + weight))
        rows.append(row)
    save_chart(picture_grid(rows), path)
