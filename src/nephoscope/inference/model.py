"""A model file, loaded into ONNX Runtime."""

import base64
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nephoscope.errors import NephoscopeError
from nephoscope.files import content_name
from nephoscope.inference.batcher import Batcher, Inputs, Outputs
from nephoscope.inference.card import SEEN_KEY, parse_card
from nephoscope.parallel import usable_cores
from nephoscope.sky.cover import Pixels
from nephoscope.sky.readings import Weather, in_order

BUNDLED = Path(__file__).with_name("bundled")
MODEL_FILE, WEIGHTS_FILE = "model.onnx", "weights.safetensors"
#: The input is (batch, S, S, 3) bytes. Files from the first release take one frame only.
INPUT_NAME, BATCH_NAME = "pixels", "batch"
#: A second input, (batch, readings), of a model whose card names readings. NaN is missing.
WEATHER_NAME = "weather"
#: An output, and the label that teaches it. That label names no class.
OBSCURED = "lens_obscured"
PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "CPUExecutionProvider")
#: Enough to hide the cost of a call, and few enough for the memory of their frames.
GPU_BATCH = 16

ModelName = str | os.PathLike[str]
Logits = dict[str, NDArray[np.float32]]


def model_path(model: ModelName) -> Path:
    """`model` is a file, a run's folder or "bundled"."""
    path = BUNDLED if model == "bundled" else Path(model)
    path = path / MODEL_FILE if path.is_dir() else path
    if not path.is_file():
        raise NephoscopeError(
            f"No model at {path}. Give a model file, a finished run or 'bundled'."
        )
    return path


def open_session(content: bytes, batch: int | None = 1) -> Any:
    """For `batch` frames at a time, or with None for any number. A known one folds more away."""
    # It is read once, at import, and the default is to phone home.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # A frame on each core is faster than every core on each frame.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if batch:
        options.add_free_dimension_override_by_name(BATCH_NAME, batch)
    # Named one by one: the list of those available also holds one that calls a web service.
    providers = [each for each in PROVIDERS if each in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(content, options, providers=providers)


class Model:
    """Safe to share between threads. On a GPU, their frames run in batches of up to `batch`."""

    def __init__(self, content: bytes, source: object, batch: int | None = None) -> None:
        self._content = content
        try:
            self._session = open_session(content)
            on_gpu = self._session.get_providers()[0] != PROVIDERS[-1]
            batch = batch or (GPU_BATCH if on_gpu else 1)
            if batch > 1:
                self._session = open_session(content, None)
        except Exception as error:  # ONNX Runtime's errors share no base
            raise NephoscopeError(f"{source} is not a usable ONNX model: {error}") from None
        self._run: Callable[[Inputs], Outputs] = partial(self._session.run, None)
        #: How many threads keep it busy: one a core, and those that wait for their batch.
        self.workers = usable_cores()
        if batch > 1 and self._session.get_inputs()[0].shape[0] == BATCH_NAME:
            self._run, self.workers = Batcher(self._run, batch), self.workers + batch
        self._metadata = self._session.get_modelmeta().custom_metadata_map
        self.card = parse_card(self._metadata, source)
        self.name = content_name(self.card.name, content)
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._content, self.name)

    @classmethod
    def load(cls, model: ModelName) -> "Model":
        path = model_path(model)
        return cls(path.read_bytes(), path)

    def run(self, pixels: Pixels, weather: Weather | None = None) -> Logits:
        """(S, S, 3) to logits, as far as the model has them.

        `type` is (classes,), `mask` is (3, S, S), and `daylight` and `lens_obscured` are (1,).
        """
        inputs: dict[str, NDArray[Any]] = {INPUT_NAME: pixels[None]}
        if readings := self.card.weather:
            inputs[WEATHER_NAME] = np.array([in_order(weather or {}, readings)], np.float32)
        results = self._run(inputs)
        return {name: batch[0] for name, batch in zip(self.outputs, results, strict=True)}

    def seen(self) -> set[bytes]:
        return {base64.b64decode(each) for each in self._metadata.get(SEEN_KEY, "").split()}
