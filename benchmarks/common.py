"""Frames to time on, and ways to time."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from nephoscope.datasets.layouts import images_under
from nephoscope.frames.decode import load_frame
from nephoscope.parallel import ordered_map
from nephoscope.pictures.rendered import render_sky

NEPHOSCOPE = [sys.executable, "-m", "nephoscope"]


def skies(source: Path | None, side: int, count: int = 40) -> list[Image.Image]:
    """From a folder of photos, or else rendered."""
    if source:
        return [load_frame(p).image.resize((side, side)) for p in images_under(source)[:count]]
    return [render_sky(seed / 7, seed, 768).image.resize((side, side)) for seed in range(8)]


def write_frames(
    folder: Path, images: Sequence[Image.Image], count: int, kind: str = "jpg"
) -> Path:
    """Each is turned by its own angle, so that no two are the same."""
    folder.mkdir(parents=True)

    def write(index: int) -> None:
        turned = images[index % len(images)].rotate(359 * index / count)
        turned.save(folder / f"{index:06}.{kind}", quality=90, compress_level=1)

    list(ordered_map(write, range(count)))
    os.sync()  # or the disk would take its time from whatever is timed first
    return folder


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(*arguments: object) -> tuple[float, float]:
    """A whole `nephoscope` process: its seconds, and its peak megabytes (on Linux)."""
    started, peak = time.perf_counter(), 0.0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*NEPHOSCOPE, *map(str, arguments)], **quiet) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid, "VmHWM"))
            time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{arguments} ended with {process.returncode}")
    return time.perf_counter() - started, peak


def megabytes(process: int, field: str) -> float:
    status = Path(f"/proc/{process}/status")
    lines = status.read_text().splitlines() if os.path.exists(status) else []
    return next((int(line.split()[1]) / 1000 for line in lines if line.startswith(field)), 0)
