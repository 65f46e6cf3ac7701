"""A live station: how soon a frame shows, its memory over many frames, and a crowd of uploads."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from common import NEPHOSCOPE, megabytes, seconds, skies

import nephoscope
from nephoscope.pictures.overlay import encoded


def feed(http: httpx.Client, folder: Path, frames: list[bytes], numbers: range) -> float:
    """Seconds from the last frame's last byte until the API gives its row."""
    for number in numbers:
        (folder / f"{number:06}.jpg").write_bytes(frames[number % len(frames)])
    started = time.perf_counter()
    while not http.get("/api/latest").json().get("path", "").endswith(f"{numbers[-1]:06}.jpg"):
        time.sleep(0.01 if len(numbers) == 1 else 0.1)
    taken = time.perf_counter() - started
    first, rows = f"{numbers[0]:06}.jpg", f"/api/history?limit={2 * len(numbers)}"
    while first not in http.get(rows).text:  # a burst is caught up with newest first
        time.sleep(0.1)
    for path in folder.iterdir():
        path.unlink()
    return taken


def measure(http: httpx.Client, process: int, folder: Path, count: int) -> None:
    frames = [
        encoded(s.rotate(turn), "JPEG", quality=90) for s in skies(None, 1024) for turn in range(9)
    ]
    delays = [feed(http, folder, frames, range(number, number + 1)) for number in range(20)]
    print(f"Frame to API: median {statistics.median(delays):.2f} s, most {max(delays):.2f} s")
    for start in range(20, count + 20, 100):
        feed(http, folder, frames, range(start, start + 100))
        if (start + 80) % (count // 5) == 0:
            print(f"After {start + 80:,} frames: {megabytes(process, 'VmRSS'):.0f} MB", flush=True)

    def upload(frame: bytes) -> int:
        return http.post("/api/analyze", content=frame).status_code

    nephoscope.analyze(frames[0])
    direct, sent = (seconds(lambda w=w: list(map(w, frames))) for w in (nephoscope.analyze, upload))
    print(f"An upload takes {sent / direct:.2f} times as long as a call in Python")
    waits = []
    with ThreadPoolExecutor(32) as crowd:
        answers = [crowd.submit(upload, frame) for frame in frames * 10]
        while not answers[-1].done():
            for path in ("/api/health", "/api/v1/safetymonitor/0/name"):
                waits.append(seconds(lambda path=path: http.get(path).raise_for_status()))
    print(f"32 clients: {dict(Counter(each.result() for each in answers))} by HTTP status")
    print(f"Health and Alpaca meanwhile: at most {max(waits):.2f} s")
    print(f"Peak memory: {megabytes(process, 'VmHWM'):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000)
    count = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "frames")).mkdir()
        serve = [*NEPHOSCOPE, "serve", "--watch", folder, "--port", "0"]
        with subprocess.Popen(serve, cwd=scratch, stderr=subprocess.PIPE, text=True) as process:
            address = next(line.split()[-1] for line in process.stderr if "Serving" in line)
            try:
                with httpx.Client(base_url=address, timeout=60, trust_env=False) as http:
                    measure(http, process.pid, folder, count)
            finally:
                process.terminate()


if __name__ == "__main__":
    main()
