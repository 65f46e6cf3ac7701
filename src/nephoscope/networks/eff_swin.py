"""Eff-Swin-T (Li et al. 2022), as read from summaries of the paper."""

import warnings

from torch import Tensor, nn

from nephoscope.networks.base import Outputs, SkyNetwork, convolutions_of
from nephoscope.networks.encoders import normalise_for, timm_model
from nephoscope.networks.settings import NetworkSettings, Tasks

EFFICIENTNET, SWIN = "efficientnet_b0.ra_in1k", "swin_tiny_patch4_window7_224.ms_in1k"
WINDOW = 7


class EffSwin(SkyNetwork):
    """Each cell of EfficientNet-B0's last map is a token for Swin-T's four stages."""

    type_layer = "classifier"

    def __init__(self, settings: NetworkSettings, tasks: Tasks) -> None:
        super().__init__()
        maps = timm_model(
            EFFICIENTNET, settings.pretrained, settings.size, num_classes=0, global_pool=""
        )
        swin = timm_model(SWIN, settings.pretrained, 224, strict_img_size=False, drop_path_rate=0)
        for depth, stage in enumerate(swin.layers):
            side = -(-settings.size // (32 << depth))
            for block in stage.blocks:  # a window no larger than its map, or it is mostly padding
                with warnings.catch_warnings(action="ignore"):  # of timm's own indexing
                    block.set_input_size((side, side), (WINDOW, WINDOW))
        self.normalise = normalise_for(maps)
        stages = nn.Sequential(swin.layers, swin.norm)
        self.encoder = nn.ModuleDict({"maps": maps, "stages": stages})
        width = swin.embed_dim
        self.embed = nn.Sequential(nn.Linear(maps.num_features, width), nn.LayerNorm(width))
        self.dropout = nn.Dropout(settings.dropout)
        self.classifier = nn.Linear(swin.num_features, len(tasks.classes))
        self.heat_layers = convolutions_of(maps)

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        tokens = self.embed(self.encoder["maps"](self.normalise(images)).permute(0, 2, 3, 1))
        summary = self.encoder["stages"](tokens).mean((1, 2))
        return {"type": self.classifier(self.dropout(summary))}
