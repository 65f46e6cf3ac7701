"""Weights to train on: fp16 safetensors, with the settings that rebuild their network."""

import json
import sys
from pathlib import Path
from typing import Literal

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from nephoscope.errors import NephoscopeError
from nephoscope.files import replacing
from nephoscope.inference.model import WEIGHTS_FILE, ModelName, model_path
from nephoscope.networks.base import FittedNetwork, SkyNetwork
from nephoscope.networks.registry import build_network, is_own
from nephoscope.networks.settings import NetworkSettings, Tasks
from nephoscope.settings import Settings, check_format

WEIGHTS_FORMAT = 1
_KEY = "nephoscope"

State = dict[str, Tensor]


class Blueprint(Settings):
    format: Literal[1] = 1
    network: NetworkSettings
    tasks: Tasks


def save_tensors(path: Path, tensors: State, about: str) -> None:
    with replacing(path) as draft:
        save_file(
            {k: v.detach().cpu().contiguous() for k, v in tensors.items()}, draft, {_KEY: about}
        )
        draft.chmod(0o644)


def load_tensors(path: Path, newest_format: int) -> tuple[State, object]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})[_KEY])
            check_format(about, newest_format, path)
            return {name: file.get_tensor(name) for name in file.keys()}, about  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise NephoscopeError(f"Can't read Nephoscope's weights from {path}: {error}") from None


def save_weights(path: Path, network: SkyNetwork, blueprint: Blueprint) -> None:
    def small(name: str, tensor: Tensor) -> Tensor:
        # Variances span more than fp16 can hold.
        exact = "running_" in name or isinstance(network, FittedNetwork)
        return tensor if exact or not tensor.is_floating_point() else tensor.to(torch.float16)

    tensors = {name: small(name, tensor) for name, tensor in network.state_dict().items()}
    save_tensors(path, tensors, blueprint.model_dump_json())


def read_weights(model: ModelName) -> tuple[State, Blueprint]:
    """The weights that `model` names, or that lie in or beside it."""
    path = Path(model) if Path(model).suffix == ".safetensors" else Path(model, WEIGHTS_FILE)
    if model == "bundled" or not path.is_file():
        path = model_path(model).with_name(WEIGHTS_FILE)
    tensors, about = load_tensors(path, WEIGHTS_FORMAT)
    return tensors, Blueprint.parse(about, path)


def refuse_unnamed_code(arch: str, source: object) -> None:
    """A file may come from anyone, so it never chooses a module to run."""
    module = arch.rpartition(":")[0]
    if is_own(arch) and module not in sys.modules:
        raise NephoscopeError(
            f"{source} is made of '{arch}'. If you trust that code, add --arch {arch}; "
            f"in Python, import {module} first."
        )


def load_network(model: ModelName) -> SkyNetwork:
    """A trained network, in evaluation mode.

    Args:
        model: A run's folder, its `model.onnx` or `weights.safetensors`, or "bundled".

    Examples:
        >>> network = load_network("runs/rve")
        >>> network(torch.rand(1, 3, network.size, network.size))["type"]
    """
    tensors, blueprint = read_weights(model)
    refuse_unnamed_code(blueprint.network.arch, model)
    offline = blueprint.network.model_copy(update={"pretrained": False})
    network = build_network(offline, blueprint.tasks)
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise NephoscopeError(f"The weights of {model} don't fit {offline.arch}: {error}") from None
    return network.eval()
