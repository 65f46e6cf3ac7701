"""Sky type, cloud mask and cloud cover from ground-based sky cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Clock
from nephoscope.pipeline.analyzer import Analyzer, analyze
from nephoscope.pipeline.observation import Observation
from nephoscope.profiles.camera import Camera
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY
from nephoscope.sky.types import SKY_TYPES
from nephoscope.version import __version__

if TYPE_CHECKING:
    from nephoscope import climatology
    from nephoscope import networks as networks  # not in __all__: a star import needs no torch
    from nephoscope.climatology import read_results
    from nephoscope.datasets.api import DatasetReport, check
    from nephoscope.evaluation.api import evaluate
    from nephoscope.evaluation.schema import Scores
    from nephoscope.sky.readings import Reading
    from nephoscope.training.api import train

#: Imported on first use, so that analysing a frame pays for none of them: each name's module.
_LATE = {
    "DatasetReport": "datasets.api",
    "Reading": "sky.readings",
    "Scores": "evaluation.schema",
    "check": "datasets.api",
    "climatology": "climatology",
    "evaluate": "evaluation.api",
    "networks": "networks",
    "read_results": "climatology",
    "train": "training.api",
}

__all__ = [
    "CLEAR",
    "CLOUD",
    "NO_SKY",
    "SKY_TYPES",
    "Analyzer",
    "Camera",
    "Clock",
    "DatasetReport",
    "NephoscopeError",
    "Observation",
    "Reading",
    "Scores",
    "__version__",
    "analyze",
    "check",
    "climatology",
    "evaluate",
    "read_results",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'nephoscope' has no attribute '{name}'")
    module = import_module(f"nephoscope.{_LATE[name]}")
    return module if name == _LATE[name] else getattr(module, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LATE})
