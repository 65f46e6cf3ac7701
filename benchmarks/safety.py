"""Stations at their default limits, in real time, on real frames: which become safe, and when.

It takes seven and a half minutes. DATA is the folder of the public sets, with `faults` beside it.
"""

import argparse
import io
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import httpx
import numpy as np
from astropy.io import fits
from common import NEPHOSCOPE, megabytes
from PIL import Image

from nephoscope.frames.decode import load_frame
from nephoscope.pictures.overlay import encoded
from nephoscope.station.limits import Limits

SECONDS = Limits.settle + 150
DAY = "sequences/wolf/frames/Wolf_20160530_094400_UTCp1.jpg"
OVERCAST = "wild/va-li/daedalus_2024-10-02T08-45-00-006416+00-00.jpg"
COVERED = "../faults/frames/covered-lens.jpg"
DARK_NIGHT, MOONLIT = "wild/indi-allsky/test_no_clouds.jpg", "nights/lowell/004.fits.bz2"


@dataclass(frozen=True)
class Case:
    name: str
    frame: str
    safe: bool = False
    interval: int = 20
    #: Whether it turns about the pole, a quarter of a degree a minute.
    turns: bool = False
    #: Sent once, stamped now, before the others.
    first: str | None = None
    #: Seconds by which the stamps are old; None for no stamps.
    late: float | None = None
    as_fits: bool = False
    options: tuple[str, ...] = ()


CASES = (
    Case("clear day", DAY, True, late=0, options=("--timezone", "UTC")),
    Case("dark night, every 120 s", DARK_NIGHT, True, 120, turns=True, late=-8 * 3600),
    Case("dark night, every 5 s", "nights/lowell/005.fits.bz2", True, 5, turns=True),
    Case("moonlit night, FITS", MOONLIT, True, 60, turns=True, as_fits=True),
    Case("moonlit night", "nights/magic/20180816_2101.fits.bz2", True, turns=True),
    Case("clear night after a covered lens", DARK_NIGHT, True, 30, turns=True, first=COVERED),
    Case("covered lens", COVERED),
    Case("overcast, hot clusters", "../faults/frames/overcast-night-hot-clusters.jpg"),
    Case("overcast, hot photosites", "../faults/frames/overcast-night-hot-photosites.jpg"),
    Case("overcast, sky as dark frame", "../faults/frames/overcast-night-sky-as-dark-frame.jpg"),
    Case("frozen night", MOONLIT),
    Case("twilight overcast under dew", "strangers/umd-masn/AllSkEyeLatest.jpg"),
    Case("six hours late", DAY, first=OVERCAST, late=6 * 3600, options=("--timezone", "UTC")),
    Case("six hours late, no zone", DAY, first=OVERCAST, late=6 * 3600),
)


def camera(case: Case, data: Path, folder: Path) -> Callable[[float], None]:
    """Writes the frame of so many seconds after the start."""
    source, rng = data / case.frame, np.random.default_rng(0)
    raw = fits.getdata(source).astype(np.float32) if case.as_fits else None
    image = load_frame(source).image if raw is None else Image.fromarray(raw)
    pole = image.width / 2, image.height / 2 - min(image.size) / 4

    def shoot(passed: float) -> None:
        turned = image.rotate(case.turns * passed / 240, Image.Resampling.BICUBIC, center=pole)
        pixels = np.asarray(turned, np.float32)
        pixels = pixels + 2 * rng.standard_normal(pixels.shape, np.float32)
        if case.as_fits:
            fits.writeto(buffer := io.BytesIO(), pixels.clip(0, 65535).astype(np.uint16))
            content = buffer.getvalue()
        else:
            picture = Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))
            content = encoded(picture, "JPEG", quality=92)
        name = f"{passed:04.0f}" if case.late is None else stamp(case.late)
        (folder / f"{name}.{'fits' if case.as_fits else 'jpg'}").write_bytes(content)

    return shoot


def stamp(late: float) -> str:
    return f"{datetime.fromtimestamp(time.time() - late, UTC):image-%Y%m%d%H%M%S}"


def follow(case: Case, data: Path, folder: Path, http: httpx.Client) -> tuple[bool, str]:
    shoot = camera(case, data, folder)
    if case.first:
        (folder / f"{stamp(0)}.jpg").write_bytes((data / case.first).read_bytes())
        time.sleep(case.interval)
    start, due, safe_at, lapsed = time.monotonic(), 0, None, False
    while (passed := time.monotonic() - start) < SECONDS:
        if passed >= due:
            shoot(passed)
            due += case.interval
        latest = http.get("/api/latest").json()
        safe_at = safe_at or (passed if latest["safe"] else None)
        lapsed = lapsed or bool(safe_at and not latest["safe"])
        time.sleep(1)
    if safe_at is None:
        return not case.safe, f"never safe ({latest['reason']})"
    right = case.safe and not lapsed and safe_at <= Limits.settle + 120
    return right, f"safe after {safe_at:.0f} s" + (", and then not" if lapsed else "")


def run(case: Case, data: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "frames")).mkdir()
        serve = [*NEPHOSCOPE, "serve", "--watch", folder, "--port", "0", *case.options]
        with subprocess.Popen(serve, cwd=scratch, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(line.split()[-1] for line in process.stderr if "Serving" in line)
                with httpx.Client(base_url=address, timeout=60, trust_env=False) as http:
                    right, words = follow(case, data, folder, http)
                peak = megabytes(process.pid, "VmHWM")
            finally:
                process.terminate()
    print(f"{'right' if right else 'WRONG'}  {case.name}: {words}; {peak:.0f} MB", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    with ThreadPoolExecutor(len(CASES)) as stations:
        raise SystemExit(not all(list(stations.map(lambda case: run(case, data), CASES))))


if __name__ == "__main__":
    main()
