import os
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest
from PIL import Image
from support import NEPHOSCOPE, eventually, rows_in, run, started

from nephoscope.batch.formats import read_results
from nephoscope.pictures.rendered import render_sky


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


def test_rows_with_another_clock_are_not_mixed(frames, tmp_path):
    command = "analyze", frames, "-o", tmp_path / "a.csv", "--resume"
    run(*command, "--clock-offset", 30)
    assert "clock offset" in run(*command, status=2).err
    assert "time format" in run(*command, "--clock-offset", 30, "--time-format", "%s", status=2).err


def test_a_video_goes_on_only_from_the_same_start(frames, tmp_path):
    first, *rest = map(Image.open, sorted(frames.iterdir()))
    first.save(video := tmp_path / "a.tif", save_all=True, append_images=rest)
    results = tmp_path / "a.csv"
    command = "analyze", video, "-o", results, "--resume", "--interval", 30, "--start"
    run(*command, "2024-06-28T12:00")
    whole = results.read_text()
    results.write_text("".join(whole.splitlines(keepends=True)[:3]))
    assert "another --start" in run(*command, "2024-06-28T13:00", status=2).err
    run(*command, "2024-06-28T12:00")
    assert results.read_text() == whole


@pytest.mark.parametrize("how", ["moved", "copied", "renamed inside", "archive"])
def test_a_folder_found_elsewhere_keeps_its_rows(frames, tmp_path, how):
    old, new = tmp_path / "old", tmp_path / "mnt/new"
    shutil.move(frames, old / "day")
    if how == "archive":
        shutil.make_archive(old / "day", "tar", old / "day")
        shutil.rmtree(old / "day")
    options = "-o", tmp_path / "a.csv", "--resume", "--masks", tmp_path / "masks"
    run("analyze", old, *options)
    before = rows_in(tmp_path / "a.csv")
    if how == "renamed inside":
        new = (old / "day").rename(old / "june").parent
    else:
        (shutil.copytree if how == "copied" else shutil.move)(old, new)
    Image.new("RGB", (64, 64), "skyblue").save(new / "later.jpg")
    for _ in range(2):
        assert "keep their rows" in run("analyze", new, *options).err
        *kept, added = rows_in(tmp_path / "a.csv")
        assert (kept, added["path"]) == (before, str(new / "later.jpg"))
    assert added["mask"] in ("", str(tmp_path / "masks/later.jpg.mask.png"))


def test_another_folder_with_the_same_names_is_no_move(frames, tmp_path):
    run("analyze", frames, "-o", tmp_path / "a.csv")
    other = frames.rename(tmp_path / "other")
    for seed, path in enumerate(other.iterdir()):
        render_sky(0.6, seed, 128).image.save(path)
    run("analyze", other, "-o", tmp_path / "a.csv", "--resume")
    assert len(rows_in(tmp_path / "a.csv")) == 12


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_an_unreadable_frame_is_tried_again_and_its_row_replaced(frames, tmp_path, name):
    run("analyze", frames, "-o", expected := tmp_path / f"whole-{name}")
    whole = (half_written := sorted(frames.iterdir())[2]).read_bytes()
    half_written.write_bytes(whole[:2000])
    command = "analyze", frames, "-o", tmp_path / name, "--resume"
    for _ in range(2):
        assert "5 ok, 1 unreadable" in run(*command, status=1).err
    half_written.write_bytes(whole)
    assert "Frames: 6 ok (5 from before)" in run(*command).err
    assert list(read_results(tmp_path / name)) == list(read_results(expected))


def test_a_half_copied_archive_leaves_no_row_of_its_own_behind(frames, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "day", "zip", frames))
    whole = archive.read_bytes()
    archive.write_bytes(whole[:5000])
    command = "analyze", archive, "-o", tmp_path / "a.csv", "--resume"
    run(*command, status=1)
    archive.write_bytes(whole)
    run(*command)
    assert rows_in(tmp_path / "a.csv") == run("analyze", archive).rows


def test_a_frame_too_big_for_memory_is_not_called_damaged(tmp_path):
    Image.new("RGB", (10_000, 10_000), "skyblue").save(tmp_path / "a.png", compress_level=1)
    script = """
        import resource
        import imagecodecs
        from nephoscope import Analyzer
        analyzer, _ = Analyzer(), (imagecodecs.deflate_decode, imagecodecs.png_decode)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20),) * 2)
        print(analyzer.analyze("a.png").detail)
    """
    said = subprocess.check_output([sys.executable, "-Wignore", "-c", dedent(script)], cwd=tmp_path)
    assert b"not enough memory" in said and b"damaged" not in said


@pytest.mark.parametrize("room", [6000, 20_000, 100_000])
def test_netcdf_on_a_full_disk_says_so_and_keeps_the_rows(frames, tmp_path, room):
    fill_up = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    command = "analyze", frames, "-o", tmp_path / "a.nc", "--resume", "--timezone", "UTC"
    stopped = subprocess.run([*NEPHOSCOPE, *command], preexec_fn=fill_up, capture_output=True)
    assert stopped.returncode == 2 and len(stopped.stderr.splitlines()) == 1
    assert b"File too large" in stopped.stderr and b"--resume" in stopped.stderr
    assert "6 from before" in run(*command).err
    assert len(list(read_results(tmp_path / "a.nc"))) == 6
