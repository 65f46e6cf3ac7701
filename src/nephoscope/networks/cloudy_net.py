"""CloudY-Net (Atmosphere 14, 1405, 2023): one encoder, a mask branch and a type branch."""

import torch
from torch import Tensor, nn

from nephoscope.networks.base import Outputs, SkyNetwork
from nephoscope.networks.decoder import Decoder
from nephoscope.networks.encoders import build_encoder
from nephoscope.networks.level_fusion import LevelFusion
from nephoscope.networks.settings import NetworkSettings, Tasks
from nephoscope.networks.stem import brightened
from nephoscope.networks.weather import WeatherFusion


class CloudYNet(SkyNetwork):
    type_layer = "classifier"

    def __init__(self, settings: NetworkSettings, tasks: Tasks) -> None:
        super().__init__()
        own = settings.cloudy_net
        self.brightens = own.brighten
        self.encoder = build_encoder(settings)
        channels = dict(zip(self.encoder.strides, self.encoder.channels, strict=True))
        self.decoder = Decoder(channels, own) if tasks.masks else None
        self.daylight = nn.Linear(channels[32], 1) if tasks.daylight else None
        self.lens_obscured = nn.Linear(2 * channels[32], 1) if tasks.lens_obscured else None
        self.fusion = LevelFusion(channels, own) if tasks.classes else None
        if self.fusion is not None:
            self.dropout = nn.Dropout(settings.dropout)
            self.classifier = nn.Linear(own.token_width, len(tasks.classes))
            self.weather = WeatherFusion(tasks.weather, own.token_width) if tasks.weather else None
            self.heat_layers = {
                f"stride {stride}": level.get_submodule("block")
                for stride, level in zip(self.fusion.strides, self.fusion.compress, strict=True)
            }

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        images = brightened(images) if self.brightens else images
        maps = dict(zip(self.encoder.strides, self.encoder(images), strict=True))
        outputs = {}
        if self.fusion is not None:
            summary = self.fusion(maps)
            informed = summary if self.weather is None else self.weather(summary, weather)
            outputs["type"] = self.classifier(self.dropout(informed))
            if self.training:  # for a teacher to shape
                outputs["summary"] = summary
        if self.daylight is not None:
            outputs["daylight"] = self.daylight(maps[32].mean((2, 3)))
        if self.lens_obscured is not None:  # drops may wet only a part of the lens
            pooled = torch.cat([maps[32].mean((2, 3)), maps[32].amax((2, 3))], 1)
            outputs["lens_obscured"] = self.lens_obscured(pooled)
        if self.decoder is not None and segment != 0:
            if segment is not None and segment < len(images):
                images = images[:segment]
                maps = {stride: each[:segment] for stride, each in maps.items()}
            outputs["mask"] = self.decoder(images, maps)
        return outputs
