"""A run between epochs, in one file that replaces the last in a single step."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from torch import nn

from nephoscope.networks.weights import State, load_tensors, save_tensors
from nephoscope.settings import Settings
from nephoscope.training.recipe import TrainingSettings

CHECKPOINT_FORMAT = 2

#: One epoch's figures, by name.
Epoch = dict[str, float]


class _About(Settings):
    format: Literal[1, 2] = 2
    history: list[Epoch]
    kept_epoch: int
    scaler: dict[str, Any]


@dataclass
class Checkpoint:
    history: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0
    scaler: dict[str, Any] = field(default_factory=dict)
    #: By part: `network`, `average`, `kept`, and `optimiser:NAME` for each parameter.
    states: dict[str, State] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        flat = {f"{part}/{k}": v for part, state in self.states.items() for k, v in state.items()}
        about = _About(history=self.history, kept_epoch=self.kept_epoch, scaler=self.scaler)
        save_tensors(path, flat, about.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        flat, values = load_tensors(path, CHECKPOINT_FORMAT)
        about = _About.parse(values, path)
        checkpoint = cls(about.history, about.kept_epoch, about.scaler)
        for name, tensor in flat.items():
            part, _, key = name.partition("/")
            checkpoint.states.setdefault(part, {})[key] = tensor
        return checkpoint


def numbered_as_in_format_1(network: nn.Module, settings: TrainingSettings) -> list[str]:
    """That format numbered the parameters, grouped by the rate and decay that they had then."""
    shares = dict.fromkeys(("encoder", "body"), settings.encoder_rate)
    shares["decoder"] = settings.decoder_rate
    groups: dict[tuple[float, bool], list[str]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            decays = bool(settings.weight_decay) and parameter.ndim > 1
            groups.setdefault((shares.get(name.partition(".")[0], 1), decays), []).append(name)
    return [name for group in groups.values() for name in group]
