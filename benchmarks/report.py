"""The report of a year at one frame a minute: time and memory to make it, and time to open it."""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from common import command, skies, write_frames

import nephoscope
from nephoscope.batch.formats import SUFFIXES, Format
from nephoscope.batch.text_formats import csv_line, json_line
from nephoscope.geometry.sun import SUNSET_ZENITH, solar_zenith_angle
from nephoscope.pipeline.columns import Row

SITE, ZONE = (48.2, 16.4), ZoneInfo("Europe/Vienna")


def year_of_rows(scratch: Path, days: int, photos: Path | None) -> Iterator[Row]:
    """Rows of 40 analysed frames, in a random walk. Each row's frame is a link to its own."""
    originals = sorted(write_frames(scratch / "originals", skies(photos, 768), 40).iterdir())
    analysed = sorted((nephoscope.analyze(each).row() for each in originals), key=_cover)
    walk = np.random.default_rng(0).normal(0, 0.7, days * 1440).cumsum()
    for minute, level in enumerate(abs(walk % 119 - 59.5).clip(10, 49).astype(int) - 10):
        utc = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)
        local, zenith = utc.astimezone(ZONE).replace(tzinfo=None), solar_zenith_angle(utc, *SITE)
        row, path = analysed[level], scratch / f"frames/{utc:%Y%m%d/ccd1_%Y%m%d_%H%M%S}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(str(row["path"]))
        yield row | {
            "path": os.fspath(path),
            "time": utc.isoformat(),
            "local_time": local.isoformat(),
            "daylight": zenith < SUNSET_ZENITH,
            "solar_zenith_angle": round(zenith, 2),
            "sun_visible": _cover(row) < 0.5 if zenith < SUNSET_ZENITH else None,
        }


def _cover(row: Row) -> float:
    return float(row["cloud_cover"] or 0)


def write_rows(path: Path, rows: Iterator[Row]) -> None:
    kind, columns = SUFFIXES[path.suffix], nephoscope.Analyzer().columns
    if not kind.streams:
        kind.module().write(path, columns, rows)
        return
    with path.open("w") as file:
        if kind == Format.CSV:
            file.write(csv_line(columns))
        file.writelines(csv_line(r.values()) if kind == Format.CSV else json_line(r) for r in rows)


def seconds_to_open(page: Path, day: str) -> tuple[float, float]:
    """Until the chart and the map are drawn, and from typing a date until that day is shown."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("article[data-ready]")
        opened = time.perf_counter()
        tab.fill("input[type=date]", day)
        tab.wait_for_selector(f".shown:has-text('{day} 00:00')")
        return opened - started, time.perf_counter() - opened


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--type", default="csv", choices=["csv", "jsonl", "parquet", "nc"])
    parser.add_argument("--photos", type=Path, help="a folder of skies, in place of rendered ones")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        results, page = scratch / f"rows.{arguments.type}", scratch / "report.html"
        write_rows(results, year_of_rows(scratch, arguments.days, arguments.photos))
        for case in ("with its frames", "frames elsewhere"):
            made, peak = command("report", results, "-o", page, "--overwrite")
            opened, typed = seconds_to_open(page, "2025-01-02")
            print(
                f"{case:17} made in {made:4.1f} s and {peak:3.0f} MB; "
                f"{page.stat().st_size / 1e6:4.1f} MB opens in {opened:.1f} s; "
                f"a day in {typed:.1f} s"
            )
            shutil.rmtree(scratch / "frames", ignore_errors=True)


if __name__ == "__main__":
    main()
