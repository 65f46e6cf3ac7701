"""released/results holds what version 0.1 wrote of the first four frames, in another folder.

The `stopped` jobs ran into a full disk, and had the profile.
"""

import shutil

import pytest
from support import REPO, run

from nephoscope import Analyzer
from nephoscope.batch.formats import read_results


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(REPO / "tests/released/results", tmp_path / "results")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "nc"])
@pytest.mark.parametrize("job", ["finished", "stopped"])
def test_a_released_job_resumes_with_todays_columns(released, job, ending):
    results, model = released / f"{job}.{ending}", released / "model.onnx"
    stored = next(filter(lambda p: p.exists(), [results, released / f"{results.name}.partial"]))
    before = list(read_results(stored, unfinished=True))
    assert len(before) == 4 if job == "finished" else 0 < len(before) < 4
    clock = (
        ("--camera", released / "camera.toml")
        if job == "stopped"
        else ("--timezone", "Europe/Vienna")
    )
    command = "analyze", released / "frames", "-o", results, "--resume", *clock

    assert before[0]["model"] in run(*command, status=2).err
    assert f"{len(before)} from before" in run(*command, "--model", model).err
    after, columns = list(read_results(results)), Analyzer(model).columns
    assert len(columns) > len(before[0])
    assert after[: len(before)] == [dict.fromkeys(columns) | row for row in before]
    assert [list(row) for row in after] == [columns] * 5
    assert [row["time"][11:16] for row in after] == [f"10:0{minute}" for minute in range(5)]
    assert len({row["camera"] for row in after}) == 1


def test_with_nothing_to_add_a_released_file_is_left_as_it_is(released):
    max((released / "frames").iterdir()).unlink()
    before = (results := released / "finished.csv").read_bytes()
    same = "--model", released / "model.onnx", "--timezone", "Europe/Vienna"
    run("analyze", released / "frames", "-o", results, "--resume", *same)
    assert results.read_bytes() == before
