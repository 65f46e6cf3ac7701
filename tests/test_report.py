import io
import json
import os
import re
import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest
from made_results import joined, rows_at, saved, uneven_weeks
from PIL import Image
from support import REPO, browser_page, run

from nephoscope import CLEAR, CLOUD, Camera, NephoscopeError, climatology
from nephoscope.pictures.overlay import mask_png
from nephoscope.pictures.rendered import render_sky
from nephoscope.report import page as report_page

ATTACK = '<img src=x onerror="throw 1">'
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


def report(results, *options):
    page = results.with_suffix(".html")
    run("report", results, "-o", page, "--overwrite", *options)
    return page


def analysed(source, *options, status=0):
    results = source.parent / "a.csv"
    run("analyze", source, "-o", results, *options, status=status)
    return results


def open_report(tab, page):
    tab.goto(page.as_uri())
    tab.wait_for_selector("article[data-ready]")


def figures(tab):
    shown = tab.locator("[data-figure]:visible").all()
    return {each.get_attribute("data-figure"): each.inner_text() for each in shown}


def pictures_in(page):
    return json.loads(re.search('id="pictures-0">(.*?)</script>', page.read_text())[1])


def album_note(page):
    return " ".join(re.search('album">(.*?)</p>', page.read_text(), re.S)[1].split())


@pytest.fixture(scope="module")
def weeks(tmp_path_factory):
    results = saved(uneven_weeks(0), tmp_path_factory.mktemp("weeks") / "rows.csv")
    results.with_suffix(".csv.job").write_text('{"timezone": "Europe/Vienna"}')
    return results, report(results)


def test_a_click_opens_the_nearest_picture_beside_its_row(frames, sky):
    sky.image.save(frames / "ccd1_20240628_180000.jpg")
    (frames / f"{ATTACK}_20240628_180100.jpg").touch()
    results = analysed(frames, status=1)
    page = report(results)
    assert "--overwrite" in run("report", results, "-o", page, status=2).err
    with browser_page(timezone_id="Asia/Tokyo") as tab:
        open_report(tab, page)
        assert [figures(tab)[name] for name in ("frames", "unreadable", "gaps")] == list("811")
        assert ATTACK in tab.inner_text("[data-table=outages]")
        assert tab.locator("text.tick").first.text_content() == "12:00"
        assert "share" not in " ".join(tab.locator("button").all_inner_texts()).lower()
        tab.click(".cover .plot", position={"x": 800, "y": 100})
        assert tab.inner_text("dialog h2") == "2024-06-28 18:00:00"
        assert "ccd1_20240628_180000.jpg" in tab.inner_text("dialog table")
        images = tab.locator("dialog img").all()
        assert [each.get_attribute("class") for each in images] == ["frame", "frame", "tint"]
        assert all(each.bounding_box()["width"] > 400 for each in images)
        assert all(each.evaluate("image => image.decode().then(() => true)") for each in images)
        tab.keyboard.press("ArrowLeft")
        assert tab.inner_text("dialog h2") == "2024-06-28 12:05:00"


def test_times_in_the_viewer_stay_on_one_line(frames):
    page = report(analysed(frames, "--timezone", "Europe/Vienna"))
    lines = """cell => {
        const range = new Range();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    }"""
    with browser_page() as tab:
        open_report(tab, page)
        tab.click(".cover .plot")
        times = tab.locator("dialog td").filter(has_text="2024-06-28T").all()
        for width in (320, 360, 768, 1000, 1200, 1920):
            tab.set_viewport_size({"width": width, "height": 800})
            assert [each.evaluate(lines) for each in times] == [1, 1]
            assert tab.locator("dialog").evaluate("it => it.scrollWidth <= it.clientWidth")


def test_the_page_and_its_files_hold_the_public_tables(weeks):
    results, page = weeks
    summary = climatology.summary(results).iloc[0]
    with browser_page() as tab:
        open_report(tab, page)
        shares = ("mean_cover", "day_cover", "night_cover", "clear_share", "clear_night_share")
        expected = {name: f"{summary[name]:.0%}" for name in shares}
        expected |= {
            name: f"{summary[name]:,}" for name in ("frames", "no_sky", "unreadable", "gaps")
        }
        assert figures(tab) == expected | {"sunshine_hours": f"{summary.sunshine_hours:.1f} h"}
        night = climatology.nights(results).iloc[0]
        hours = night.clear_hours, night.longest_clear_hours, night.observed_hours
        assert tab.locator("[data-table=nights] tr").nth(1).inner_text().split()[:5] == [
            *(f"{night.night:%Y-%m-%d}", *(f"{each:.1f}" for each in hours)),
            f"{night.mean_cover:.0%}",
        ]
        scores = {"forecast_scores", "reliability"}  # these rows hold no forecast
        assert not any(tab.locator(f"[data-csv={name}]").count() for name in scores)
        for name in sorted(report_page.TABLES.keys() - scores):
            with tab.expect_download() as download:
                tab.click(f"[data-csv={name}]")
            table = getattr(climatology, name)(results).drop(columns="camera")
            expected = pd.read_csv(io.StringIO(table.to_csv(index=False)))
            found = pd.read_csv(download.value.path()).drop(columns="camera")
            for column in table.select_dtypes(["datetime", "datetimetz"]):
                assert pd.to_datetime(found.pop(column)).tolist() == table[column].tolist()
            pd.testing.assert_frame_equal(found, expected[found.columns], atol=1e-6)


def test_the_cameras_clock_is_named_and_a_day_is_reached_by_its_date(weeks):
    with browser_page(timezone_id="Asia/Tokyo") as tab:
        open_report(tab, weeks[1])
        assert re.match(r"2024-03-27 15:00 .*Europe/Vienna", tab.inner_text(".shown"))
        tab.locator(".day").press_sequentially("03312024")
        assert tab.inner_text(".shown").startswith("2024-03-31 00:00 to 2024-04-01 00:00")
        ticks = tab.locator("text.tick").all_text_contents()
        assert "02:00" not in ticks and "04:00" in ticks  # the clocks went forward
        tab.select_option(".clock", "utc")
        assert tab.inner_text(".shown") == "2024-03-30 23:00 to 2024-03-31 22:00 · UTC"
        assert tab.locator("time").first.inner_text() == "2024-03-27 14:00:00"
        tab.fill(".day", "2031-01-01")
        assert "no rows on 2031-01-01" in tab.inner_text(".day-note")
        tab.click("[data-night='2024-03-28']")
        assert re.match(r"2024-03-28 1\d:00 to 2024-03-29", tab.inner_text(".shown"))


def test_on_a_phone_a_swipe_scrolls_and_the_theme_is_dark(weeks):
    with browser_page(color_scheme="dark", **PHONE) as tab:
        open_report(tab, weeks[1])
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        background = "getComputedStyle(document.body).backgroundColor"
        assert tab.evaluate(background) == "rgb(9, 12, 17)"
        tab.select_option("#theme", "light")
        assert tab.evaluate(background) == "rgb(244, 246, 249)"
        tab.locator(".cover").evaluate("chart => chart.scrollIntoView()")
        shown, top = tab.inner_text(".shown"), tab.evaluate("scrollY")
        touch = tab.context.new_cdp_session(tab)

        def move(*places):
            for step in range(9):
                fingers = [{"x": x + dx * step, "y": 250 + dy * step} for x, dx, dy in places]
                kind = "touchMove" if step else "touchStart"
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        move((170, -8, 0), (230, 8, 0))
        tab.wait_for_selector("[aria-label='Show all']:enabled")
        zoomed = tab.inner_text(".shown")
        assert zoomed != shown
        move((200, 1, -15))
        tab.wait_for_function(f"() => scrollY > {top + 50}")
        assert tab.inner_text(".shown") == zoomed
        assert not tab.is_visible("dialog")


def test_without_scripts_the_figures_and_a_note_remain(weeks):
    with browser_page(java_script_enabled=False) as tab:
        tab.goto(weeks[1].as_uri())
        assert figures(tab)["gaps"] == "11"
        assert "Scripts are off" in tab.inner_text("body")
        assert tab.is_visible("[data-table=months]") and not tab.locator("button:visible").count()


def test_cameras_and_undated_rows_are_chosen_between(tmp_path):
    east = rows_at("2024-06-01", 600, folder="/d/east", cloud_cover=0.0, sky_type=ATTACK)
    west = rows_at("2024-06-01", 600, folder=f"/d/{ATTACK}", cloud_cover=1.0).drop(range(100, 280))
    undated = rows_at("2024-06-01", 700, folder="/d/east").assign(local_time=None)
    with browser_page() as tab:
        open_report(tab, report(saved(joined(east, west, undated), tmp_path / "a.csv")))
        assert "700 rows have no time" in " ".join(tab.inner_text("#cameras").split())
        assert figures(tab)["frames"] == "700"
        for name, cover, gaps in ((ATTACK, "100%", "1"), ("east", "0%", "0")):
            tab.get_by_label(name, exact=True).check()
            tab.wait_for_selector("article[data-ready]:visible")
            assert (figures(tab)["mean_cover"], figures(tab)["gaps"]) == (cover, gaps)


def test_a_late_failure_heads_the_list_and_breaks_the_line(tmp_path):
    rows = rows_at("2024-06-01", 12_000)
    rows.loc[[*range(0, 4000, 10), *range(8000, 10_880)], "status"] = "unreadable"
    with browser_page() as tab:
        rows = joined(rows, rows_at("2024-06-13", 3000))
        open_report(tab, report(saved(rows, tmp_path / "a.csv")))
        listed = [
            " ".join(each.split())
            for each in tab.locator("[data-table=outages] tr").all_inner_texts()
        ]
        assert listed[1].startswith("Gap 3 d 16 h 2024-06-09 07:59:00 2024-06-13 00:00:00")
        assert listed[2].startswith("Unreadable 2 d 2024-06-06 13:20:00 2024-06-08 13:20:00 2,880")
        assert tab.get_attribute("path.line", "d").count("M") == 3
        box = tab.locator("path.span.none").bounding_box()
        tab.hover(".cover .plot", position={"x": box["x"] + box["width"] / 2 - 90, "y": 50})
        assert "Gap for 3 d 16 h" in tab.inner_text(".cover .tip")


def test_seven_years_get_a_map_each_and_a_line_that_is_no_block(tmp_path):
    rows = rows_at("2018-01-01", 10_200, "6h")
    rows["cloud_cover"] = np.random.default_rng(0).integers(0, 2, len(rows))
    with browser_page(**PHONE) as tab:
        open_report(tab, report(saved(rows, tmp_path / "a.csv")))
        assert tab.locator(".year b").all_inner_texts() == list(map(str, range(2018, 2025)))
        assert tab.get_attribute("path.line", "d").count("L") < 60
        first_day = "map => [...map.getContext('2d').getImageData(0, 0, 1, 24).data]"
        opacities = tab.locator("canvas").first.evaluate(first_day)[3::4]
        assert np.flatnonzero(opacities).tolist() == [0, 6, 12, 18]
        tab.locator("canvas").nth(2).tap()
        assert re.match("2020-0[67]-.. 00:00 to 2020", tab.inner_text(".shown"))


def test_a_span_narrows_the_whole_page(weeks, tmp_path):
    results = shutil.copy(weeks[0], tmp_path / "a.csv")
    text = report(results, "--from", "2024-04", "--to", "2024-04-02").read_text()
    assert f'"frames">{climatology.summary(results, "2024-04", "2024-04-02").frames[0]:,}<' in text
    assert 'data-month="2024-04"' in text and 'data-month="2024-03"' not in text


def test_the_note_on_pictures_says_why_there_are_none(frames):
    for path in frames.iterdir():
        path.write_bytes(b"")
    results = analysed(frames, status=1)
    assert (
        album_note(report(results)) == "There are no pictures, because every frame was unreadable."
    )
    for path in frames.iterdir():
        Image.new("RGB", (64, 64)).save(path)
    results = analysed(frames, "--overwrite")
    assert album_note(report(results)) == "This page holds 6 pictures."
    shutil.rmtree(frames)
    assert "none of the frames was found" in album_note(report(results))


def test_a_replaced_file_is_not_shown(frames, tmp_path):
    results = analysed(frames, "--masks", tmp_path / "masks")
    replaced = frames / "ccd1_20240628_120200.jpg"
    before = replaced.stat()
    render_sky(0.9, 5, 448).image.save(replaced)
    os.utime(replaced, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "has changed since it was analysed: 1 frame." in album_note(page := report(results))
    assert [each["place"] for each in pictures_in(page)] == [0, 1, 3, 4, 5]


def test_a_file_that_each_frame_overwrote_is_shown_for_the_last_row_only(frames, tmp_path):
    row = climatology.read_results(analysed(frames))[5:]
    earlier = row.assign(local_time=row.local_time - pd.Timedelta(minutes=1))
    earlier["cloud_cover"] += 0.002
    page = report(saved(joined(earlier, row), tmp_path / "b.csv"))
    assert [each["place"] for each in pictures_in(page)] == [1]


def test_a_file_given_twice_shows_each_frame_once(frames, tmp_path):
    (tmp_path / "twice.csv").write_text(analysed(frames).read_text() * 2)
    text = (page := report(tmp_path / "twice.csv")).read_text()
    assert '"frames">6<' in text and "repeats of other rows in this file: 6 rows" in text
    assert album_note(page) == "This page holds 6 pictures."
    rows = climatology.read_results(tmp_path / "twice.csv").assign(model="another")
    assert len(pictures_in(report(saved(rows, tmp_path / "another.csv")))) == 6


@pytest.mark.parametrize(
    "name",
    [
        *(f"results/finished.{ending}" for ending in ("csv", "jsonl", "parquet", "nc")),
        "station/history.sqlite",
    ],
)
def test_the_released_versions_files_open_whole(tmp_path, name):
    released = REPO / "tests/released" / name
    lines = released.with_suffix(".jsonl").read_text().splitlines()
    assert climatology.summary(released).frames.sum() == len(lines)
    covers = sorted(json.loads(line)["cloud_cover"] or 0 for line in lines)
    assert sorted(climatology.read_results(released).cloud_cover.fillna(0)) == covers
    run("report", released, "-o", tmp_path / "a.html")


def test_odd_tables_give_a_page_that_works(tmp_path):
    some = rows_at("2024-06-01", 5)
    tables = [
        some[:1],
        some[:1].assign(local_time=None, path=None),
        some.assign(cloud_cover=None, sky_type="fog"),
        some.assign(cloud_cover=None, status="unreadable", local_time=None),
        some.assign(time=some.local_time, local_time=None),
        rows_at("2024-06-01", 50, "40ms", "-03:30", sky_fraction=np.inf),
        joined(rows_at("1970-01-01", 3), some),
    ]
    with browser_page() as tab:
        for rows in tables:
            open_report(tab, report(saved(rows, tmp_path / "a.csv")))
            tab.click(".cover .plot")
            assert tab.is_visible("dialog h2") and figures(tab)["frames"] == str(len(rows))
            assert not re.search(r"\b(NaN|nan|NaT|undefined|null)\b", tab.inner_text("body"))


def test_another_models_frames_are_shown_only_if_untouched(frames, tmp_path):
    rows = climatology.read_results(analysed(frames, "--masks", tmp_path / "masks"))
    rows.loc[0, "path"], rows.loc[5, "mask"] = rows.path[1], None  # as with latest.jpg
    results = saved(rows.assign(model="another"), tmp_path / "b.csv")
    os.utime(rows.path[2], (0, results.stat().st_mtime + 5))
    page = report(results)
    held = {each["place"]: bool(each["tint"]) for each in pictures_in(page)}
    assert held == {1: True, 3: True, 4: True, 5: False}
    assert "may have been replaced since it was analysed: 2 frames" in album_note(page)


def test_pictures_come_from_archives_and_keep_within_the_page(frames, tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "day.tar.gz", "w:gz") as archive:
        archive.add(frames, "frames")
    monkeypatch.setattr("nephoscope.report.pictures.MAX_SAMPLES", 4)
    monkeypatch.setattr(report_page, "LEAST_PICTURE_BYTES", 0)
    monkeypatch.setattr(report_page, "PAGE_BYTES", 140_000)
    page = report(analysed(tmp_path / "day.tar.gz"))
    assert len(pictures_in(page)) == 4 and page.stat().st_size <= 140_000


@pytest.mark.parametrize("mirror", ["true", "false"])
def test_where_the_cloud_is(tmp_path, mirror):
    (tmp_path / "roof.toml").write_text(
        "frame_size = [300, 200]\n"
        f"[orientation]\nx = 150\ny = 100\nfocal_length = 60\nroll = 90\nmirror = {mirror}\n"
    )
    # North is on the right, so east is at the top, or in a mirror at the bottom.
    eastern = np.where((np.indices((200, 300))[0] < 100) == (mirror == "false"), CLOUD, CLEAR)
    (tmp_path / "east.png").write_bytes(mask_png(eastern.astype(np.uint8)))
    (tmp_path / "clear.png").write_bytes(mask_png(np.full((200, 300), CLEAR, np.uint8)))
    day = rows_at("2024-06-01 17:00", 60, mask=tmp_path / "east.png", daylight=True)
    night = rows_at("2024-06-01 18:00", 18, "10min", mask=tmp_path / "clear.png", daylight=False)
    rows = joined(day, night).assign(camera=Camera.load(tmp_path / "roof.toml").name)
    results = saved(rows, tmp_path / "a.csv")
    cells = climatology.directions(results, tmp_path / "roof.toml").set_index("azimuth")
    covers = cells[["day_cover", "night_cover", "mean_cover"]]
    assert np.allclose(covers.loc[[60, 90, 120]], [1, 0, 0.25])
    assert np.allclose(covers.loc[[240, 270, 300]], 0)
    text = report(results, "--camera", tmp_path / "roof.toml").read_text()
    assert "Azimuth 90°, elevation 30° to 45°: 25%" in text and 'data-csv="directions"' in text
    with pytest.raises(NephoscopeError, match="No camera in the results"):
        climatology.directions(rows.assign(camera="garden@1"), tmp_path / "roof.toml")
