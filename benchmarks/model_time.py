"""The bundled network's time on one core, beside another model's.

python benchmarks/model_time.py OTHER
"""

import sys
import time

import numpy as np

from nephoscope.inference.model import Model
from nephoscope.pictures.rendered import render_sky

ROUNDS, FRAMES = 30, 10


def milliseconds(model: Model, pixels: np.ndarray) -> float:
    started = time.process_time()
    for _ in range(FRAMES):
        model.run(pixels)
    return 1000 * (time.process_time() - started) / FRAMES


if __name__ == "__main__":
    models = Model.load("bundled"), Model.load(sys.argv[1])
    frames = [np.asarray(render_sky(0.4, side=each.card.size).image) for each in models]
    # In turns, so that both meet the same load.
    own, other = np.median([list(map(milliseconds, models, frames)) for _ in range(ROUNDS)], 0)
    print(f"{models[0].name}: {own:.2f} ms; {models[1].name}: {other:.2f} ms; {own / other:.2f}")
