import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray
from PIL import Image
from support import rows_in, run

from nephoscope.batch.formats import read_results
from nephoscope.cli.main import app

COLUMNS = (
    "path frame time local_time status detail sky_type confidence p_cumulus p_altocumulus p_cirrus "
    "p_clear p_stratocumulus p_cumulonimbus p_mixed cloud_cover cover_basis oktas sky_fraction "
    "daylight solar_zenith_angle mask model camera "
    "solar_azimuth_angle sun_x sun_y sun_visible stars_seen lens_obscured"
)


def test_a_broken_file_gets_a_row_and_the_run_goes_on(frames):
    (frames / "a.jpg").write_bytes(b"")
    (frames / "notes.txt").write_text("not a frame")
    ran = run("analyze", frames, status=1)
    assert " ".join(ran.rows[0]) == COLUMNS
    assert [row["status"] for row in ran.rows] == ["unreadable"] + ["ok"] * 6
    assert ran.rows[0]["detail"] == "the file is empty"
    assert "passed over: 1" in ran.err and "a.jpg: the file is empty" in ran.err


def test_a_zone_that_overrules_the_profiles_is_mentioned(frames, tmp_path):
    (profile := tmp_path / "camera.toml").write_text("timezone = 'UTC'")
    command = "analyze", frames, "--camera", profile, "--timezone"
    assert "in place of the profile's UTC" in run(*command, "+01:00").err
    assert "in place of" not in run(*command, "+00:00").err


def test_nothing_to_do_is_status_2(tmp_path):
    assert "No frames" in run("analyze", tmp_path, "-o", tmp_path / "a.csv", status=2).err
    assert "Nothing found" in run("analyze", tmp_path / "typo", status=2).err
    assert not list(tmp_path.iterdir())


def test_frames_of_one_name_keep_their_own_masks(sky, tmp_path):
    for name in ("a/x.jpg", "b/x.jpg", "b/x.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        sky.image.resize((500, 400)).save(tmp_path / name)
    pictures = "--masks", tmp_path / "masks", "--overlays", tmp_path / "overlays"
    rows = run("analyze", tmp_path, *pictures).rows
    assert len({row["mask"] for row in rows}) == len(list(tmp_path.rglob("*.overlay.jpg"))) == 3
    with Image.open(rows[0]["mask"]) as mask:
        assert (mask.mode, mask.size, len(mask.getpalette())) == ("P", (500, 400), 768)
        _, clear, cloud = np.bincount(np.ravel(mask))
    assert cloud / (clear + cloud) == pytest.approx(float(rows[0]["cloud_cover"]), abs=0.01)
    assert "--overwrite" in run("analyze", tmp_path, *pictures, status=2).err
    assert len(run("analyze", tmp_path, *pictures, "--overwrite").rows) == 3


def test_nothing_is_overwritten_unasked(frames, tmp_path):
    (results := tmp_path / "a.csv").write_text("a thesis")
    for extra in ([], ["--resume"]):
        run("analyze", frames, "-o", results, *extra, status=2)
        assert results.read_text() == "a thesis"
    run("analyze", frames, "-o", results, "--overwrite")
    assert len(rows_in(results)) == 6


def test_every_format_holds_the_same_rows(frames, tmp_path):
    (frames / "ccd1_20240628_120000_2.jpg").write_bytes(b"\xff\xd8")
    arguments = "analyze", frames, "--timezone", "Europe/Vienna"
    streamed = run(*arguments, "--format", "jsonl", status=1).out
    expected = [json.loads(line) for line in streamed.splitlines()]
    for ending in ("csv", "jsonl", "parquet", "nc"):
        run(*arguments, "-o", tmp_path / f"a.{ending}", status=1)
        assert list(read_results(tmp_path / f"a.{ending}")) == expected
    assert pd.read_parquet(tmp_path / "a.parquet").time[0] == pd.Timestamp("2024-06-28T10:00Z")
    with xarray.open_dataset(tmp_path / "a.nc") as table:
        assert table.time[0] == np.datetime64("2024-06-28T10:00")
        assert table.cloud_cover.standard_name == "cloud_area_fraction"
    checker = Path(sys.executable).with_name("compliance-checker")
    checked = subprocess.run([checker, "--test=cf:1.11", tmp_path / "a.nc"], capture_output=True)
    assert b"All tests passed" in checked.stdout, checked.stdout.decode()


def test_results_that_a_spreadsheet_saved_again_read_the_same(frames, tmp_path):
    run("analyze", frames, "-o", results := tmp_path / "a.csv")
    expected = list(read_results(results))
    header, *rows = results.read_text().replace(",ok,", ",OK,").splitlines()
    lines = [header.upper(), ",,UTC", *rows, "Total,,,,,,,4.2"]
    results.write_text("".join(f"{line},\n" for line in lines) + "```\n")
    assert list(read_results(results)) == expected


def test_netcdf_needs_a_zone(frames, tmp_path):
    assert "--timezone" in run("analyze", frames, "-o", tmp_path / "a.nc", status=2).err


def test_a_name_stays_on_its_row_and_is_never_a_terminal_command(frames, tmp_path, monkeypatch):
    shutil.copy(next(frames.iterdir()), frames / "=cmd()\x1b[2J\n,;.jpg")
    monkeypatch.chdir(frames)
    rows = run("analyze", ".").rows
    assert len(rows) == 7
    assert "\x1b" not in run("analyze", ".", "--format", "table").out


def test_masks_need_a_model_that_gives_them(frames, types_only, tmp_path):
    ran = run("analyze", frames, "--model", types_only, "--masks", tmp_path / "m", status=2)
    assert "gives no masks" in ran.err


@pytest.mark.parametrize("start", "=+-@")
def test_a_cell_is_never_a_formula(frames, tmp_path, start):
    (tmp_path / "camera.toml").write_text(f"name = '{start}cmd()'")
    run(
        "analyze", frames, "--camera", tmp_path / "camera.toml", "-o", results := tmp_path / "a.csv"
    )
    assert rows_in(results)[0]["camera"].startswith(f"'{start}cmd()")
    assert next(read_results(results))["camera"].startswith(f"{start}cmd()")


def test_help_shows_no_python_types():
    for command in app.registered_commands:
        assert not re.search("<(list|path|str)", run(command.callback.__name__, "--help").out)
