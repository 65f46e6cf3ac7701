import os
import resource
import shutil
import signal
import subprocess
from functools import partial

import pytest
from support import NEPHOSCOPE, eventually, rows_in, run, started

from nephoscope.batch.formats import read_results


@pytest.fixture
def many(frames):
    first = next(frames.iterdir())
    for index in range(144):
        os.link(first, frames / f"{index:03}.jpg")
    return frames


@pytest.mark.parametrize(
    ("stop", "name", "growing"),
    [
        (signal.SIGKILL, "a.csv", "a.csv"),
        (signal.SIGINT, "a.jsonl", "a.jsonl"),
        (signal.SIGKILL, "a.parquet", "a.parquet.partial"),
    ],
)
def test_a_stopped_job_finishes_with_each_frame_once(many, tmp_path, stop, name, growing):
    command, growing = ("analyze", many, "-o", tmp_path / name, "--resume"), tmp_path / growing
    # A shell's background jobs, such as a test run, inherit an ignored Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with started(*NEPHOSCOPE, *command, preexec_fn=heed) as process:
        eventually(lambda: growing.exists() and growing.stat().st_size > 2000)
        process.send_signal(stop)
        assert process.wait() in (130, -9)
    assert "from before" in run(*command).err
    paths = [row["path"] for row in read_results(tmp_path / name)]
    assert paths == sorted(map(str, many.iterdir()))


def test_a_full_disk_loses_nothing(many, tmp_path):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    command = "analyze", many, "-o", tmp_path / "a.csv", "--resume"
    stopped = subprocess.run([*NEPHOSCOPE, *command], preexec_fn=fill_up, capture_output=True)
    assert stopped.returncode == 2 and b"Traceback" not in stopped.stderr
    run(*command)
    assert rows_in(tmp_path / "a.csv") == run("analyze", many).rows


@pytest.mark.parametrize("kept", [0, 10, 270, 500, -1])
def test_a_file_cut_anywhere_is_mended(frames, tmp_path, kept):
    run("analyze", frames, "-o", results := tmp_path / "a.csv")
    whole = results.read_bytes()
    results.write_bytes(whole[:kept])
    run("analyze", frames, "-o", results, "--resume")
    assert results.read_bytes() == whole


@pytest.mark.parametrize("name", ["a.csv", "a.nc"])
def test_a_grown_folder_adds_only_what_is_new_from_anywhere(frames, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    run("analyze", "frames", "-o", name, "--resume", "--timezone", "UTC")
    shutil.copy(next(frames.iterdir()), frames / "a_20240101_000000.jpg")
    monkeypatch.chdir(frames)
    ran = run("analyze", ".", "-o", f"../{name}", "--resume", "--timezone", "UTC")
    assert "6 from before" in ran.err
    assert len(list(read_results(tmp_path / name))) == 7


def test_rows_made_another_way_are_not_mixed(frames, tmp_path, types_only):
    (tmp_path / "camera.toml").write_text("name = 'roof'")
    command = "analyze", frames, "-o", tmp_path / "a.jsonl", "--resume"
    run(*command)
    before = (tmp_path / "a.jsonl").read_bytes()
    assert "time zone" in run(*command, "--timezone", "UTC", status=2).err
    assert "model" in run(*command, "--model", types_only, status=2).err
    assert "camera" in run(*command, "--camera", tmp_path / "camera.toml", status=2).err
    assert (tmp_path / "a.jsonl").read_bytes() == before
