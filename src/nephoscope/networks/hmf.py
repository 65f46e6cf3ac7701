"""HMF (Liu et al., IEEE Access 7, 85688, 2019), as read from summaries of the paper."""

import torch
from torch import Tensor, nn

from nephoscope.networks.base import Outputs, SkyNetwork, convolutions_of
from nephoscope.networks.encoders import normalise_for, timm_model
from nephoscope.networks.settings import NetworkSettings, Tasks
from nephoscope.networks.weather import WIDTH, WeatherEncoder, dense

FUSED_WIDTH = 256


class HierarchicalFusion(SkyNetwork):
    """A low-level fusion joins picture and weather; a high-level one joins that with both again."""

    type_layer = "classifier"

    def __init__(self, settings: NetworkSettings, tasks: Tasks) -> None:
        super().__init__()
        name = settings.hmf.encoder
        encoder = timm_model(name, settings.pretrained, settings.size, num_classes=0)
        self.encoder, self.normalise = encoder, normalise_for(encoder)
        self.weather = WeatherEncoder(tasks.weather) if tasks.weather else None
        width = encoder.head_hidden_size + (WIDTH if tasks.weather else 0)
        self.low_level = dense(width, FUSED_WIDTH)
        self.high_level = dense(FUSED_WIDTH + width, FUSED_WIDTH)
        self.dropout = nn.Dropout(settings.dropout)
        self.classifier = nn.Linear(FUSED_WIDTH, len(tasks.classes))
        self.heat_layers = convolutions_of(encoder)

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        both = self.encoder(self.normalise(images))
        if self.weather is not None:
            both = torch.cat([both, self.weather(weather, images.shape[0])], 1)
        fused = self.high_level(torch.cat([self.low_level(both), both], 1))
        return {"type": self.classifier(self.dropout(fused))}
