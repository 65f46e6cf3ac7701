"""How many rows a second a Dask client can handle: the ceiling for a cluster of any size.

Two cores can't analyse thousands of frames a second, so this counts the client's own processor
time, on all its threads, while real workers in other processes do the analysing. The client lists
the folder, sends the tasks and writes the CSV.
"""

import argparse
import os
import resource
import tempfile
from pathlib import Path

from common import command, skies, write_frames
from distributed import LocalCluster


def client_seconds(*arguments: object) -> float:
    """The workers still run, so they are not among the children that are counted."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command("analyze", *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--model", default="bundled", help="the client's work is the same for any")
    arguments = parser.parse_args()
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as scratch, LocalCluster(**options) as cluster:
        originals = sorted(write_frames(Path(scratch, "few"), skies(None, 256), 40).iterdir())
        (folder := Path(scratch, "frames")).mkdir()
        for index in range(arguments.frames):
            day, minute = divmod(index, 1440)
            name = f"ccd1_{2000 + day}0628_{minute // 60:02}{minute % 60:02}00.jpg"
            os.link(originals[index % len(originals)], folder / name)
        job = "-o", Path(scratch, "a.csv"), "--overwrite", "--timezone", "UTC"
        job += "--model", arguments.model, "--scheduler", cluster.scheduler_address
        start = min(client_seconds(originals[0], *job) for _ in range(2))
        whole = client_seconds(folder, *job)
    print(f"Client's processor time: {whole:.2f} s, of which {start:.2f} s is starting up")
    print(f"{arguments.frames / (whole - start):,.0f} rows a second after that")


if __name__ == "__main__":
    main()
