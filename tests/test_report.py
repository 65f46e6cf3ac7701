import numpy as np
import pytest
from support import browser_page, run

from nephoscope.report.series import Series, read_series

ATTACK = '<img src=x onerror="throw 1">'


def test_the_page_shows_charts_frames_gaps_and_faults_offline(frames, sky, tmp_path):
    sky.image.save(frames / "ccd1_20240628_180000.jpg")
    (frames / f"{ATTACK}.jpg").touch()
    run("analyze", frames, "-o", tmp_path / "a.csv", status=1)
    run("report", tmp_path / "a.csv", "-o", tmp_path / "a.html")
    assert (
        "--overwrite" in run("report", tmp_path / "a.csv", "-o", tmp_path / "a.html", status=2).err
    )
    with browser_page(timezone_id="Asia/Tokyo") as page:
        page.goto((tmp_path / "a.html").as_uri())
        page.wait_for_selector("#types .main-svg")
        assert page.locator(".js-plotly-plot").count() == 4
        assert page.locator("figure img").count() == 7
        assert [page.inner_text(f"#{n}") for n in ("frames", "unreadable", "gaps")] == list("811")
        assert ATTACK in page.inner_text("body")
        assert page.evaluate("cover.data[1].x[0]") == "2024-06-28T12:00:00"
        page.evaluate(
            "Plotly.relayout('cover', {'xaxis.range': ['2024-06-28', '2024-06-28 12:02']})"
        )
        page.wait_for_function("cover.data[1].x.length == 4")


def test_a_change_of_pace_is_no_gap():
    times = np.cumsum([15] * 20 + [90] * 20 + [4000] + [90] * 20, dtype=float)
    assert Series("time", np.repeat(times, 2)).gaps().tolist() == [[2100, 6100]]


@pytest.mark.parametrize(
    "saved",
    [
        "path,status,local_time,cloud_cover\na,ok,2024-06-28T12:00:00,0.25\n",
        "\ufeffSite\r\nPath;Status;Local_Time;Cloud_Cover\r\na;OK;2024-06-28 12:00;0,25\r\n;;;",
        "path\tstatus\tlocal_time\tcloud_cover\na\tok\t2024/06/28 12:00:00\t25%\n",
        "Path,Status,Local Time,Cloud Cover\na,ok,6/28/2024 12:00 PM,0.25\n",
        "path,status,local_time,cloud_cover\na,ok,28.06.2024 12:00:00,0.25\n",
    ],
)
def test_results_saved_by_a_spreadsheet_read_the_same(tmp_path, saved):
    (tmp_path / "a.csv").write_text(saved)
    series = read_series(tmp_path / "a.csv")
    assert (series.times.tolist(), series.covers.tolist()) == ([1719576000], [0.25])


def test_an_ambiguous_date_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("path,status,time\na,ok,01/02/2024 12:00\n")
    assert "line 2" in run("report", tmp_path / "a.csv", "-o", tmp_path / "a.html", status=2).err
