"""Every other way to analyse frames, as a share of the speed on a folder of 1024 px JPEGs."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from astropy.io import fits
from common import command, seconds, skies, write_frames
from distributed import LocalCluster

import nephoscope


def timings(scratch: Path, source: Path | None, count: int) -> Iterator[tuple[str, float]]:
    """Seconds a frame, without the time that the process takes to start."""
    images = skies(source, 1024)
    folder = write_frames(scratch / "jpeg", images, count)
    paths = sorted(folder.iterdir())
    start = min(command("analyze", paths[0])[0] for _ in range(3))

    def analyze(frames: int, *arguments: object) -> float:
        return (command("analyze", *arguments)[0] - start) / frames

    yield "Folder", analyze(count, folder)
    yield "--masks", analyze(count, folder, "--masks", scratch / "masks")
    yield "--overlays", analyze(count, folder, "--overlays", scratch / "overlays")
    for kind in ("tar", "zip"):
        yield kind, analyze(count, shutil.make_archive(str(scratch / "day"), kind, folder))
    analyzer = nephoscope.Analyzer()
    yield "analyze_many", seconds(lambda: all(analyzer.analyze_many(paths))) / count
    yield "analyze in a loop", seconds(lambda: all(map(analyzer.analyze, paths))) / count
    yield "64 px JPEG", analyze(count, write_frames(scratch / "small", skies(source, 64), count))
    few = count // 4
    huge = write_frames(scratch / "huge", [images[3].resize((6000, 4000))], few // 4)
    yield "24-megapixel JPEG", analyze(few // 4, huge)
    yield "PNG", analyze(few, write_frames(scratch / "png", images, few, "png"))
    (scratch / "fits").mkdir()
    for index in range(few):
        grey = np.asarray(images[index % len(images)].convert("L"), np.uint16)
        fits.writeto(scratch / f"fits/{index}.fits", grey * 200 + index)
    yield "16-bit FITS", analyze(few, scratch / "fits")
    with av.open(scratch / "day.mp4", "w") as video:
        stream = video.add_stream("libx264", 25, {"preset": "ultrafast"}, width=1024, height=1024)
        for index in range(few):
            video.mux(stream.encode(av.VideoFrame.from_image(images[3].rotate(index))))
        video.mux(stream.encode(None))
    yield "H.264 video", analyze(few, scratch / "day.mp4")
    with LocalCluster(threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield (
            "Dask, on this machine",
            analyze(count, folder, "--scheduler", cluster.scheduler_address),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--source", type=Path, help="photos to make the frames from")
    arguments = parser.parse_args()
    plain = None
    with tempfile.TemporaryDirectory() as scratch:
        for name, taken in timings(Path(scratch), arguments.source, arguments.frames):
            plain = plain or taken
            print(f"{name:24}{1 / taken:8.1f} frames/s{plain / taken:7.2f}", flush=True)


if __name__ == "__main__":
    main()
