"""The optimiser and its learning-rate schedule."""

import math
from collections.abc import Callable

import torch
from torch import nn

from nephoscope.networks.base import SkyNetwork
from nephoscope.training.recipe import TrainingSettings

DECAYS: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "trapezoid": lambda done: min(1, (1 - done) / 0.4),
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


def rate_factor(step: int, steps: int, settings: TrainingSettings) -> float:
    """The share of the peak rate at `step`, counted from 0: a linear rise, then the decay."""
    rising = int(settings.warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return float(DECAYS[settings.schedule]((step - rising) / (steps - rising)))


def build_optimiser(network: SkyNetwork, settings: TrainingSettings) -> torch.optim.AdamW:
    """Each group's `peak` is its highest rate. Biases and norms don't decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    encoder = set(network.encoder_parameters())
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            share = settings.decoder_rate if name.startswith("decoder.") else 1
            share = settings.encoder_rate if parameter in encoder else share
            decay = settings.weight_decay if parameter.ndim > 1 else 0
            groups.setdefault((share * settings.learning_rate, decay), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": some, "peak": peak, "weight_decay": d} for (peak, d), some in groups.items()],
        fused=True,
    )
