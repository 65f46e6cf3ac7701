"""Many threads' frames, gathered into batches for a device that likes them."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: By name, each with a first axis that counts frames.
Inputs = Mapping[str, NDArray[Any]]
Outputs = Sequence[NDArray[np.float32]]


class Batcher:
    """Whoever finds the device free runs all that have arrived, so a lone frame never waits."""

    def __init__(self, run: Callable[[Inputs], Outputs], size: int) -> None:
        self._run, self._size = run, size
        self._waiting: deque[tuple[Inputs, Future[Outputs]]] = deque()
        self._device = Lock()

    def __call__(self, inputs: Inputs) -> Outputs:
        """As `run`, for one frame."""
        answer: Future[Outputs] = Future()
        self._waiting.append((inputs, answer))
        while not answer.done():
            with self._device:
                if not answer.done():
                    self._run_next()
        return answer.result()

    def _run_next(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._size))]
        # A GPU plans its work anew for each shape, so a batch is filled up to a power of two.
        full = [each for each, _ in taken]
        full += full[-1:] * (min(1 << (len(full) - 1).bit_length(), self._size) - len(full))
        try:
            outputs = self._run(
                {name: np.concatenate([each[name] for each in full]) for name in full[0]}
            )
        except BaseException as error:  # none of the waiting threads may be left without an answer
            for _, answer in taken:
                answer.set_exception(error)
            raise
        for index, (_, answer) in enumerate(taken):
            answer.set_result([each[index : index + 1].copy() for each in outputs])
