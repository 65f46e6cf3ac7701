import os
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import fsspec
import pytest
from distributed import LocalCluster
from PIL import Image
from support import NEPHOSCOPE, eventually, free_port, listening, rows_in, run, started

from nephoscope.batch.parcels import Enclosed, Referrer
from nephoscope.frames.locations import local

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


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    # Its nanny sets thread counts in this process's environment.
    with (
        patch.dict(os.environ),
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
    ):
        yield "--scheduler", cluster.scheduler_address


@pytest.fixture
def mixed(frames):
    first, *rest = map(Image.open, sorted(frames.iterdir()))
    first.save(frames / "a.tif", save_all=True, append_images=rest[:2])
    return frames


@pytest.mark.parametrize("remote", [False, True])
def test_workers_read_what_they_can_see(cluster, mixed, monkeypatch, remote):
    port = free_port()
    source = f"http://127.0.0.1:{port}/" if remote else mixed
    with started(sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", mixed, port):
        eventually(lambda: listening(port))
        expected = run("analyze", source).rows
        monkeypatch.delattr(Enclosed, "of")  # the client's one way to send content
        assert run("analyze", source, *cluster).rows == expected


def test_workers_are_sent_what_they_cannot_see(cluster, mixed):
    memory = fsspec.filesystem("memory")  # only this process has it
    for index in range(40):
        memory.pipe(f"/unshared/{index}.jpg", max(mixed.iterdir()).read_bytes())
    memory.pipe("/unshared/0.tif", (mixed / "a.tif").read_bytes())
    expected = run("analyze", "memory://unshared/").rows
    assert len(expected) == 43
    assert run("analyze", "memory://unshared/", *cluster).rows == expected


def test_another_file_with_the_same_path_is_never_scored(frames):
    path = min(frames.iterdir())
    reference = Referrer().to(local(str(path)))
    assert [entry.read() for entry in reference.entries()] == [path.read_bytes()]
    twin = Path(shutil.copy2(path, frames / "twin"))  # of the same size and time
    twin.replace(path)
    assert reference.entries() is None


def test_a_cluster_resumes_inside_a_file_of_pages(cluster, mixed, tmp_path):
    command = "analyze", mixed, "-o", tmp_path / "a.csv", "--resume", *cluster
    run(*command)
    whole = (tmp_path / "a.csv").read_text()
    (tmp_path / "a.csv").write_text("".join(whole.splitlines(keepends=True)[:2]))
    run(*command)
    assert (tmp_path / "a.csv").read_text() == whole
