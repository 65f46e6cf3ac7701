"""How time and memory grow with the job: analyze, check and evaluate."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import command, skies, write_frames
from PIL import Image

import nephoscope
from nephoscope.pictures.noise import fractal


def analyze(scratch: Path, count: int, model: str) -> tuple[float, float]:
    originals = sorted(write_frames(scratch / "originals", skies(None, 256), 100).iterdir())
    for index in range(count):
        (day := scratch / f"frames/{index // 1440}").mkdir(parents=True, exist_ok=True)
        os.link(originals[index % 100], day / f"{index}.jpg")
    return command("analyze", scratch / "frames", "-o", scratch / "rows.csv", "--model", model)


def _dataset(scratch: Path, count: int) -> Path:
    rng = np.random.default_rng(0)
    for index in range(count):
        (folder := scratch / "set" / nephoscope.SKY_TYPES[index % 7]).mkdir(
            parents=True, exist_ok=True
        )
        pattern = (fractal(rng, 64, 8) * 40 + 128).clip(0, 255).astype(np.uint8)
        Image.fromarray(pattern).resize((256, 256)).save(folder / f"{index}.jpg")
    return scratch / "set"


JOBS = {
    "check": (lambda scratch, count: command("check", _dataset(scratch, count)), 20_000),
    "evaluate": (lambda scratch, count: command("evaluate", _dataset(scratch, count)), 4000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["analyze", *JOBS])
    parser.add_argument("--model", default="bundled", help="for analyze")
    arguments = parser.parse_args()
    jobs = {"analyze": (partial(analyze, model=arguments.model), 100_000), **JOBS}
    for name in arguments.jobs:
        (job, largest), first = jobs[name], None
        for count in (largest // 10, largest):
            with tempfile.TemporaryDirectory() as scratch:
                taken, peak = job(Path(scratch), count)
            first = first or taken
            print(
                f"{name:9}{count:9,}{taken:8.1f} s{taken / first:6.1f} x{peak:6.0f} MB", flush=True
            )


if __name__ == "__main__":
    main()
