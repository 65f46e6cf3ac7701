"""Encoders: modules that declare `strides` and `channels`, and give one map for each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import timm
import torch
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import Normalise
from nephoscope.networks.cloudrve import CloudRVEEncoder
from nephoscope.networks.settings import NetworkSettings
from nephoscope.networks.stem import replace_stem

LEVEL_STRIDES = (4, 8, 16, 32)


@contextmanager
def fetching(name: str, pretrained: bool) -> Iterator[None]:
    """Explain a failure to build someone else's network. Their libraries raise many kinds."""
    try:
        yield
    except Exception as error:
        remedy = " To start from random weights, add --set network.pretrained=false."
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise NephoscopeError(
            f"Can't build '{name}': {cause}.{remedy if pretrained else ''}"
        ) from error


def timm_model(name: str, pretrained: bool, size: int, **options: Any) -> Any:
    if not timm.is_model(name):
        raise NephoscopeError(f"timm has no model named '{name}'.")
    with fetching(name, pretrained):
        defaults = timm.get_pretrained_cfg(name)
        if defaults and defaults.fixed_input_size:
            options["img_size"] = size
        create: Callable[..., Any] = timm.create_model
        return create(name, pretrained=pretrained, **options)


def normalise_for(model: Any) -> Normalise:
    return Normalise(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])


class TimmEncoder(nn.Module):
    """Any timm model with maps at strides 4 to 32, picked by stride."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        own, size = settings.cloudy_net, settings.size
        name, pruned = own.encoder, own.pruned
        self.body = timm_model(name, settings.pretrained, size, features_only=True)
        self.normalise = normalise_for(self.body)
        info = self.body.feature_info
        self.positions = {stride: index for index, stride in enumerate(info.reduction())}
        if not set(LEVEL_STRIDES) <= self.positions.keys():
            raise NephoscopeError(
                f"'{name}' has maps at strides {info.reduction()}; CloudY-Net needs 4 to 32."
            )
        self.strides = tuple(self.positions)
        self.channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        with fetching(f"{name} without {', '.join(pruned)}" if pruned else name, False):
            for block in pruned:
                self.body.set_submodule(block, nn.Identity(), strict=True)
            if own.texture_stem:
                replace_stem(self.body)
            with torch.no_grad():
                maps = self.eval()(torch.zeros(1, 3, size, size))
        self.channels = tuple(each.shape[1] for each in maps)
        self.train()

    def forward(self, images: Tensor) -> list[Tensor]:
        every = self.body(self.normalise(images))
        maps = [every[index] for index in self.positions.values()]
        return [each.permute(0, 3, 1, 2) for each in maps] if self.channels_last else maps


Encoder = TimmEncoder | CloudRVEEncoder


def cloudrve_encoder(settings: NetworkSettings) -> CloudRVEEncoder:
    encoder = CloudRVEEncoder(settings.cloudrve)
    if settings.pretrained:
        repvgg = timm_model(f"repvgg_{settings.cloudrve.width}", True, settings.size)
        encoder.load_repvgg(repvgg.state_dict())
    return encoder


def build_encoder(settings: NetworkSettings) -> Encoder:
    if settings.cloudy_net.encoder == "cloudrve":
        return cloudrve_encoder(settings)
    return TimmEncoder(settings)
