import os
import sys
from pathlib import Path

from support import NEPHOSCOPE, eventually, free_port, listening, rows_in, run, started

DASK = Path(sys.executable).with_name("dask")
LOCAL = "--host", "127.0.0.1", "--no-dashboard"


def test_a_cluster_gives_the_same_rows_though_a_worker_is_lost(frames, tmp_path):
    first = next(frames.iterdir())
    for index in range(200):
        os.link(first, frames / f"{index:03}.jpg")
    (frames / "empty.jpg").touch()
    port, results = free_port(), tmp_path / "a.csv"
    address = f"tcp://127.0.0.1:{port}"
    worker = DASK, "worker", address, *LOCAL, "--nthreads", 1, "--no-nanny"
    job = "analyze", frames, "--masks", tmp_path / "masks"
    with (
        started(DASK, "scheduler", "--port", port, *LOCAL, "--dashboard-address", "127.0.0.1:0"),
        started(*worker) as doomed,
    ):
        eventually(lambda: listening(port))
        with started(*NEPHOSCOPE, *job, "-o", results, "--scheduler", address) as client:
            eventually(lambda: results.exists() and results.stat().st_size > 2000)
            doomed.kill()
            assert client.poll() is None
            with started(*worker):
                assert client.wait(180) == 1
    assert len(list((tmp_path / "masks").iterdir())) == 206
    assert rows_in(results) == run(*job, "--overwrite", status=1).rows
