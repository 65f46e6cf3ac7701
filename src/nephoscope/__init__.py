"""Sky type, cloud mask and cloud cover from ground-based sky cameras."""

from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Clock
from nephoscope.pipeline.analyzer import Analyzer, analyze
from nephoscope.pipeline.observation import Observation
from nephoscope.profiles.camera import Camera
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY
from nephoscope.sky.types import SKY_TYPES
from nephoscope.version import __version__

__all__ = [
    "CLEAR",
    "CLOUD",
    "NO_SKY",
    "SKY_TYPES",
    "Analyzer",
    "Camera",
    "Clock",
    "NephoscopeError",
    "Observation",
    "__version__",
    "analyze",
]
