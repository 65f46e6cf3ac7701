"""Each feature that needs an oriented camera or a server: small, and ten times as large."""

import argparse
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from common import NEPHOSCOPE, command, seconds

from nephoscope import Analyzer
from nephoscope.batch.sample_run import write_run
from nephoscope.pictures.starry import write_night

SITE = "--latitude", 48.2, "--longitude", 16.4, "--timezone", "UTC"
REGIONS = "[regions.up]\nazimuth=0\nelevation=90\nradius=50\n[regions.m42]\nra=84\ndec=-5\n"


def repeated(source: Path, folder: Path, count: int, step: timedelta, every: timedelta) -> Path:
    """The frames of `source`, `step` apart, again and again: each time `every` later."""
    folder.mkdir()
    frames = sorted(source.iterdir())
    start = datetime.strptime(frames[0].stem, "%Y%m%d_%H%M%S").replace(tzinfo=UTC)
    for index in range(count):
        turn, place = divmod(index, len(frames))
        name = f"{start + turn * every + place * step:%Y%m%d_%H%M%S}{frames[place].suffix}"
        os.link(frames[place], folder / name)
    return folder


def until_served(route: str, done: Callable[[httpx.Response], bool], *arguments: object) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [*NEPHOSCOPE, *map(str, arguments), "--port", str(port)]
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(words, stderr=quiet) as server:
        try:
            while server.poll() is None and time.perf_counter() < started + 600:
                with suppress(httpx.TransportError):
                    if done(httpx.get(f"http://127.0.0.1:{port}{route}", trust_env=False)):
                        return time.perf_counter() - started
                time.sleep(0.25)
        finally:
            server.terminate()
    raise RuntimeError(f"{arguments} never finished")


def timings(home: Path, out: Path, count: int) -> dict[str, Callable[[], float]]:
    minute, sidereal_day = timedelta(minutes=1), timedelta(seconds=86164)
    days = repeated(home / "run/frames", out / "days", count, minute, timedelta(days=1))
    nights = repeated(home / "night", out / "nights", count, minute, sidereal_day)
    day, night = ("--camera", home / "run/camera.toml"), ("--camera", home / "night.toml")
    ahead = *day, "--forecast", "2,5,10,15"
    python = Analyzer(camera=day[1], forecast=[2, 5, 10, 15])

    def run(*arguments: object) -> Callable[[], float]:
        return lambda: command(*arguments)[0]

    def caught_up(answer: httpx.Response) -> bool:
        return answer.text.count("\n") > count

    station = "serve", "--watch", days, "--state", out / "state", *day
    return {
        "analyze, no profile": run("analyze", days),
        "sun and regions": run("analyze", days, *day),
        "stars and regions": run("analyze", nights, *night),
        "forecast": run("analyze", days, *ahead, "-o", out / "rows.csv"),
        "forecast in Python": lambda: seconds(lambda: list(python.analyze_many(days))),
        "movie": run("analyze", days, *ahead, "--movie", out / "day.mp4"),
        "report": run("report", out / "rows.csv", "-o", out / "report.html", *day),
        "camera, by the sun": run("camera", days, "-o", out / "sun.toml", *SITE),
        "camera, by the stars": run("camera", nights, "-o", out / "stars.toml", *SITE),
        "label, to its page": lambda: until_served(
            "/", lambda answer: answer.is_success, "label", days, "-o", out / "set", "--no-browser"
        ),
        "station, catching up": lambda: until_served("/api/history.csv", caught_up, *station),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=60, help="in the small job")
    parser.add_argument("--only", nargs="+", default=[""], help="words in the jobs' names")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home, taken = Path(scratch), {}
        write_run(home / "run")
        write_night(home / "night")
        command("camera", home / "night", "-o", home / "night.toml", *SITE)
        for profile in (home / "run/camera.toml", home / "night.toml"):
            profile.write_text(profile.read_text() + REGIONS)
        for count in (arguments.frames, 10 * arguments.frames):
            (out := home / "out").mkdir()
            for name, job in timings(home, out, count).items():
                if any(word in name for word in arguments.only):
                    took = job()
                    growth = took / taken.setdefault(name, took)
                    print(f"{name:24}{count:6} frames{took:7.1f} s{growth:6.1f} x", flush=True)
            shutil.rmtree(out)


if __name__ == "__main__":
    main()
