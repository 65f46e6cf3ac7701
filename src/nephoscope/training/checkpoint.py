"""A run between epochs, in one file that replaces the last in a single step."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nephoscope.settings import Settings
from nephoscope.training.weights import State, load_tensors, save_tensors

CHECKPOINT_FORMAT = 1

#: One epoch's figures, by name.
Epoch = dict[str, float]


class _About(Settings):
    format: Literal[1] = 1
    history: list[Epoch]
    kept_epoch: int
    scaler: dict[str, Any]


@dataclass
class Checkpoint:
    history: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0
    scaler: dict[str, Any] = field(default_factory=dict)
    #: By part: `network`, `average`, `kept`, and `optimiser:N` for each parameter.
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
