"""CloudRVE (Atmos. Meas. Tech. 17, 979, 2024): RepVGG-A with a second 1x1 branch and NECA."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from nephoscope.networks.base import Normalise, Outputs, SkyNetwork
from nephoscope.networks.rep_block import RepBlock
from nephoscope.networks.settings import CloudRVESettings, NetworkSettings, Tasks
from nephoscope.networks.weather import WeatherFusion

WIDTH_MULTIPLIERS = {"a0": (0.75, 2.5), "a1": (1.0, 2.5), "a2": (1.5, 2.75)}
BLOCKS_PER_STAGE = (2, 4, 14, 1)


class CloudRVEEncoder(nn.Module):
    """Gives the maps at strides 2 to 32."""

    strides = (2, 4, 8, 16, 32)

    def __init__(self, settings: CloudRVESettings) -> None:
        super().__init__()
        a, b = WIDTH_MULTIPLIERS[settings.width]
        self.channels = tuple(int(c) for c in (min(64, 64 * a), 64 * a, 128 * a, 256 * a, 512 * b))
        self.normalise = Normalise()
        self.stem = RepBlock(3, self.channels[0], 2, settings)
        self.stages = nn.ModuleList(
            nn.Sequential(
                RepBlock(inputs, outputs, 2, settings),
                *(RepBlock(outputs, outputs, 1, settings) for _ in range(count - 1)),
            )
            for inputs, outputs, count in zip(
                self.channels, self.channels[1:], BLOCKS_PER_STAGE, strict=False
            )
        )
        self._start_shallow()

    @torch.no_grad()
    def _start_shallow(self) -> None:
        """Begin each block near its identity: 22 random layers learn little from a small set."""
        for block in self.modules():
            if isinstance(block, RepBlock) and "identity" in block.branches:
                for name in block.branches.keys() - {"identity"}:
                    block.get_parameter(f"branches.{name}.bn.weight").fill_(0.1)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(self.normalise(images))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps

    @torch.no_grad()
    def load_repvgg(self, weights: Mapping[str, Tensor]) -> None:
        """Take over timm's RepVGG of the same width. The extra branch starts at zero."""
        for path, block in self.named_modules():
            if not isinstance(block, RepBlock):
                continue
            for name, branch in block.branches.items():
                if name == "extra_1x1":
                    branch.get_parameter("bn.weight").zero_()
                    continue
                theirs = {
                    key: key.removeprefix("bn.") if name == "identity" else key
                    for key in branch.state_dict()
                }
                branch.load_state_dict(
                    {key: weights[f"{path}.{name}.{there}"] for key, there in theirs.items()}
                )


class CloudRVE(SkyNetwork):
    type_layer = "classifier"

    def __init__(self, encoder: CloudRVEEncoder, settings: NetworkSettings, tasks: Tasks) -> None:
        super().__init__()
        self.encoder = encoder
        self.dropout = nn.Dropout(settings.dropout)
        self.classifier = nn.Linear(width := encoder.channels[-1], len(tasks.classes))
        self.weather = WeatherFusion(tasks.weather, width) if tasks.weather else None
        self.heat_layers = {
            f"stride {stride}": stage
            for stride, stage in zip(encoder.strides[1:], encoder.stages, strict=True)
        }

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        summary = self.encoder(images)[-1].mean((2, 3))
        if self.weather is not None:
            summary = self.weather(summary, weather)
        return {"type": self.classifier(self.dropout(summary))}
