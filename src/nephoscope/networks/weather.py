"""Weather readings to features, and their fusion with a picture's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError
from nephoscope.sky.readings import MAX_DEVIATIONS, Reading

WIDTH = 64
#: In training, so often is one reading hidden, and so often all of them. Sensors fail. It is a
#: usual rate of dropout, and was not tuned.
HIDDEN_SHARE = 0.1


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU())


class WeatherEncoder(nn.Module):
    """(N, readings) in their own units, NaN where missing, to (N, 64)."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, readings: Sequence[Reading]) -> None:
        super().__init__()
        self.names = [each.name for each in readings]
        for name in ("mean", "deviation"):
            values = torch.tensor([float(getattr(each, name)) for each in readings])
            self.register_buffer(name, values, persistent=False)
        self.layers = nn.Sequential(dense(2 * len(readings), WIDTH), dense(WIDTH, WIDTH))

    def forward(self, weather: Tensor | None, count: int) -> Tensor:
        if weather is None:
            weather = self.mean.new_full((count, len(self.names)), torch.nan)
        if weather.shape[1:] != self.mean.shape:
            raise NephoscopeError(f"weather needs a column for each of {', '.join(self.names)}.")
        scaled = (weather.to(self.mean) - self.mean) / self.deviation
        known = scaled.abs() <= MAX_DEVIATIONS  # NaN is not
        if self.training:
            chance = torch.rand_like(scaled).minimum(torch.rand_like(scaled[:, :1]))
            known = known & (chance > HIDDEN_SHARE)
        features: Tensor = self.layers(torch.cat([scaled.where(known, 0), known.to(scaled)], 1))
        return features


class WeatherFusion(nn.Module):
    """Adds to a picture's features, (N, width), what they and the readings say together."""

    def __init__(self, readings: Sequence[Reading], width: int) -> None:
        super().__init__()
        self.encoder = WeatherEncoder(readings)
        self.picture = nn.Sequential(nn.Linear(width, WIDTH), nn.LayerNorm(WIDTH))
        self.together = dense(2 * WIDTH, WIDTH)
        self.widen = nn.Linear(2 * WIDTH, width)

    def forward(self, features: Tensor, weather: Tensor | None) -> Tensor:
        readings = self.encoder(weather, features.shape[0])
        both = self.together(torch.cat([self.picture(features), readings], 1))
        added: Tensor = self.widen(torch.cat([both, readings], 1))
        return features + added
