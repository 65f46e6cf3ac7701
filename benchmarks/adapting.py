"""Adapting to swinseg's 20 `train` nights: what it gains there, and what wsiseg's days lose.

    python benchmarks/adapting.py DATA [--init MODEL] [--busy 2]

It adapts once to the whole masks and once to six simulated strokes a frame, each by the plain
command, and scores `test`. `--busy` keeps so many other processes spinning meanwhile.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from common import command
from strokes import simulated_strokes

from nephoscope.datasets.dataset import Dataset, open_dataset
from nephoscope.evaluation.api import evaluate
from nephoscope.frames.decode import load_frame
from nephoscope.inference.judgement import Judgement
from nephoscope.pictures.overlay import mask_png
from nephoscope.spreadsheet import write_table


def write_training_set(swinseg: Dataset, folder: Path, strokes: bool) -> Path:
    (folder / "masks").mkdir(parents=True)
    rows, rng = [("image", "mask", "group")], np.random.default_rng(0)
    for each in (each for each in swinseg.samples if each.split == "train"):
        mask = swinseg.read_mask(each.mask, load_frame(each.image))
        name = f"masks/{each.image.stem}.png"
        (folder / name).write_bytes(mask_png(simulated_strokes(mask, rng) if strokes else mask))
        rows.append((str(each.image.resolve()), name, each.group))
    write_table(folder / "manifest.csv", rows)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds swinseg and wsiseg")
    parser.add_argument("--init", default="bundled")
    parser.add_argument("--busy", type=int, default=0)
    given = parser.parse_args()
    swinseg = open_dataset(given.data / "swinseg")

    def accuracies(model: Path | str) -> np.ndarray:
        scores = (
            evaluate(given.data / name, model, "test", mask_values=values)
            for name, values in (("swinseg", None), ("wsiseg", "wsiseg"))
        )
        return np.array([100 * each["mask"]["pixel_accuracy"] for each in scores])

    before, gains = accuracies(given.init), []
    print("| Adapted to | swinseg | wsiseg | Set aside: before, after | Seconds | CPU seconds |")
    print("|---|---|---|---|---|---|")
    print("| Nothing | {:.1f} | {:.1f} | | | |".format(*before), flush=True)
    for name, strokes in (("20 masks", False), ("Six strokes a frame", True)):
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            dataset = write_training_set(swinseg, scratch / "set", strokes)
            for _ in range(given.busy):
                spinner = stack.enter_context(
                    subprocess.Popen([sys.executable, "-c", "while 1: 0"])
                )
                stack.callback(spinner.kill)
            used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            seconds, _ = command("train", dataset, "--init", given.init, "-o", scratch / "run")
            used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
            after, aside = (
                accuracies(scratch / "run"),
                Judgement.load(scratch / "run").means("mask"),
            )
        gains.append(after[0] - before[0])
        print(
            f"| {name} | {after[0]:.1f} | {after[1]:.1f} | {100 * aside[0]:.1f}, "
            f"{100 * aside[1]:.1f} | {seconds:.0f} | {used:.0f} |",
            flush=True,
        )
    print(f"\nStrokes win {gains[1] / gains[0]:.0%} of the masks' gain.")


if __name__ == "__main__":
    main()
