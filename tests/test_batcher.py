from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from support import eventually

from nephoscope.inference.batcher import Batcher


def test_frames_that_wait_go_together_and_each_gets_its_own_answer():
    sizes, busy = [], Event()

    def run(inputs):
        sizes.append(len(inputs["x"]))
        busy.wait()
        return [2 * inputs["x"]]

    batcher = Batcher(run, 8)
    with ThreadPoolExecutor(12) as threads:
        asked = [threads.submit(batcher, {"x": np.array([[0]])})]
        eventually(lambda: sizes)
        asked += [threads.submit(batcher, {"x": np.array([[n]])}) for n in range(1, 12)]
        eventually(lambda: len(batcher._waiting) == 11)
        busy.set()
    assert [each.result()[0].tolist() for each in asked] == [[[2 * n]] for n in range(12)]
    assert sizes == [1, 8, 4]


def test_a_failure_reaches_every_thread():
    batcher = Batcher(lambda inputs: 1 / 0, 4)
    with ThreadPoolExecutor(6) as threads:
        for each in [threads.submit(batcher, {"x": np.zeros((1, 1))}) for _ in range(20)]:
            with pytest.raises(ZeroDivisionError):
                each.result(60)
