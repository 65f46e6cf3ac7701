"""Scoring the forecasts in a user's rows, in Python and in the report."""

import numpy as np
import pandas as pd
import pytest
from support import browser_page, run

from nephoscope import NephoscopeError, climatology


def rows_with(chance, minutes=600):
    """The sun shines for ten minutes in every twenty. `chance` is given the truth in five."""
    minute = np.arange(minutes)
    now, later = np.array([minute, minute + 5]) // 10 % 2 == 0
    return pd.DataFrame(
        {
            "path": [f"{each}.jpg" for each in minute],
            "time": pd.Timestamp("2024-06-28T06:00Z") + pd.to_timedelta(minute, "min"),
            "status": "ok",
            "cloud_cover": 0.7 - 0.4 * now,
            "sun_visible": now,
            "sun_chance_5min": chance(later),
            "cloud_cover_5min": 0.7 - 0.4 * chance(later),
        }
    )


def good(later):
    return 0.25 + 0.5 * later


def test_scores_are_those_worked_out_by_hand():
    rows = rows_with(good)
    sun, cover = climatology.forecast_scores(rows.sample(frac=1, random_state=0)).itertuples()
    average = rows.set_index("time").sun_visible.rolling("30min").mean().to_numpy()
    expected = np.mean((average[:-5] - rows.sun_visible[5:]) ** 2)
    assert (sun.subject, sun.lead, sun.measure) == ("sun_chance", 5, "brier")
    assert (sun.forecast, sun.persistence) == pytest.approx((0.0625, 0.5), abs=0.006)
    assert sun.average == pytest.approx(expected, abs=0.002)
    assert sun.skill == pytest.approx(1 - sun.forecast / sun.average)
    assert sun.verdict.endswith("better than the half hour's average")
    assert (cover.forecast, cover.persistence) == pytest.approx((0.1, 0.4 * 0.5**0.5), abs=0.003)
    points = climatology.reliability(rows).query("method == 'forecast'")
    assert points[["chance", "shone"]].to_numpy().round(2).tolist() == [[0.25, 0], [0.75, 1]]


def test_gaps_doubled_rows_and_unknown_outcomes_make_no_cases():
    rows = rows_with(good, 100).drop(range(40, 60)).astype({"sun_visible": "boolean"})
    rows.loc[80:, "sun_visible"] = None
    scores = climatology.forecast_scores(pd.concat([rows, rows.assign(path=rows.path + "2")]))
    # An outcome may be a minute off, which is within a quarter of the lead.
    assert scores.cases.tolist() == [36 + 16, 36 + 36]


def test_an_exposure_a_moment_later_changes_no_score():
    rows = rows_with(good, 25)
    later = rows.time + pd.Timedelta("2s")
    dark = rows.assign(path=rows.path + "2", time=later, cloud_cover=1.0, sun_visible=False)
    scores = climatology.forecast_scores(pd.concat([dark, rows]))
    assert scores.equals(climatology.forecast_scores(rows))


def test_it_says_when_there_is_no_skill_or_no_telling():
    def verdicts(rows):
        return set(climatology.forecast_scores(rows).verdict)

    assert verdicts(rows_with(lambda later: 1.0 - later)) == {
        "no skill: the half hour's average does better"
    }
    assert (
        verdicts(rows_with(good, 20)) == verdicts(rows_with(good, 1)) == {"too few cases to tell"}
    )
    steady = rows_with(good).assign(sun_visible=True, cloud_cover=0.0)
    assert verdicts(steady) == {
        "no skill: it expected change, but the sun always showed",
        "no skill: it expected change, but the cover never changed",
    }
    overcast = steady.assign(sun_visible=False, sun_chance_5min=0.02, cloud_cover_5min=0.0)
    assert verdicts(overcast) == {
        "can't tell: the sun never showed",
        "can't tell: the cover never changed",
    }
    sunny = overcast.assign(sun_visible=True, sun_chance_5min=0.98)
    assert "can't tell: the sun never came or went" in verdicts(
        pd.concat([overcast[:99], sunny[200:]])
    )
    with pytest.raises(NephoscopeError, match="--forecast"):
        verdicts(steady.iloc[:, :5])


def test_the_report_shows_scores_and_a_reliability_diagram(tmp_path):
    every = {"good": rows_with(good), "bad": rows_with(lambda later: 1.0 - later)}
    with browser_page() as tab:
        for name, rows in (every | {"none": every["good"].iloc[:, :5]}).items():
            rows.to_csv(tmp_path / f"{name}.csv", index=False)
            run("report", tmp_path / f"{name}.csv", "-o", page := tmp_path / f"{name}.html")
            tab.goto(page.as_uri())
            text = tab.inner_text("article")
            assert ("The forecast has no skill" in text) == (name == "bad")
            assert ("0.063" in text and "% better than" in text) == (name == "good")
            assert tab.locator("svg .forecast circle").count() == 2 * (name != "none")


def test_the_report_judges_neither_few_cases_nor_a_sun_that_never_showed(tmp_path):
    every = {
        "long": rows_with(good),
        "hour": rows_with(lambda later: np.linspace(0, 1, 60), 60),
        "overcast": rows_with(good).iloc[:, :6].assign(sun_visible=False, sun_chance_5min=0.02),
    }
    with browser_page() as tab:
        for (name, rows), joined in zip(every.items(), (2, 0, 1), strict=True):
            rows.to_csv(tmp_path / f"{name}.csv", index=False)
            run("report", tmp_path / f"{name}.csv", "-o", page := tmp_path / f"{name}.html")
            tab.goto(page.as_uri())
            text = tab.inner_text("article")
            assert ("Too few cases to tell" in text) == (name == "hour")
            assert len(tab.get_attribute(".forecast polyline", "points").split()) == joined
            assert tab.locator(".forecast circle:not(.few)").count() == joined
        assert "the sun never showed" in text and "no skill" not in text


def test_the_reports_scores_download_as_the_public_tables(tmp_path):
    rows_with(good).to_csv(results := tmp_path / "rows.csv", index=False)
    run("report", results, "-o", page := tmp_path / "rows.html")
    with browser_page() as tab:
        tab.goto(page.as_uri())
        tab.wait_for_selector("article[data-ready]")
        for name in ("forecast_scores", "reliability"):
            with tab.expect_download() as download:
                tab.click(f"[data-csv={name}]")
            expected = getattr(climatology, name)(results).select_dtypes("number")
            found = pd.read_csv(download.value.path())[expected.columns]
            pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)
