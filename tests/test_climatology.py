import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_results import joined, rows_at, saved, uneven_weeks
from support import run

from nephoscope import NephoscopeError, climatology
from nephoscope.batch.formats import read_results
from nephoscope.climatology.pace import LONGEST_HOLD, gaps_and_holds
from nephoscope.climatology.sampling import spread, within_reach
from nephoscope.climatology.series import read_series
from nephoscope.climatology.table import Table
from nephoscope.sky.cover import oktas


@pytest.fixture(scope="module", params=[0, 1, 2])
def weeks(request, tmp_path_factory):
    """The rows in order, and a file of them out of order."""
    rows = uneven_weeks(request.param)
    shuffled = rows.drop(columns=["stands", "spell"]).sample(frac=1, random_state=0)
    rows["hours"], rows["clear_sky"] = rows.stands / 3600, rows.cloud_cover <= 0.1
    return rows, saved(shuffled, tmp_path_factory.mktemp("weeks") / "rows.csv")


def mean_cover(rows):
    seen = rows.dropna(subset="cloud_cover")
    return (seen.cloud_cover * seen.hours).sum() / seen.hours.sum() if len(seen) else np.nan


def totals(rows):
    seen = rows[rows.status == "ok"]
    day, night = seen[seen.daylight.eq(True)], seen[seen.daylight.eq(False)]
    return {
        "observed_hours": seen.hours.sum(),
        "mean_cover": mean_cover(seen),
        "clear_share": seen.hours[seen.clear_sky].sum() / seen.hours.sum(),
        "day_hours": day.hours.sum(),
        "day_cover": mean_cover(day),
        "night_hours": night.hours.sum(),
        "night_cover": mean_cover(night),
        "sunshine_hours": rows.hours[rows.sun_visible.eq(True)].sum(),
        "sun_known_hours": rows.hours[rows.sun_visible.notna()].sum(),
    }


def runs_of(rows, values):
    return ((values != values.shift()) | (rows.spell != rows.spell.shift())).cumsum()


def expected_nights(rows):
    dark = rows.daylight.eq(False)
    rows = rows.assign(run=runs_of(rows, rows.clear_sky & dark))[dark]
    nights = {}
    for evening, night in rows.groupby((rows.local_time - pd.Timedelta(hours=12)).dt.floor("D")):
        clear = night[night.clear_sky]
        nights[evening] = {
            "observed_hours": night.hours.sum(),
            "mean_cover": mean_cover(night),
            "clear_hours": clear.hours.sum(),
            "longest_clear_hours": max(clear.groupby("run").hours.sum(), default=0),
            "clear": clear.hours.sum() >= 0.75 * night.hours.sum(),
            "month": night.local_time.min().to_period("M"),
        }
    nights = pd.DataFrame.from_dict(nights, orient="index")
    return nights.assign(clear=nights.clear.astype("boolean").where(nights.observed_hours >= 2))


def assert_row(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def night_counts(nights):
    counts = {"nights": nights.clear.count(), "clear_nights": nights.clear.sum()}
    return counts | {"clear_night_share": nights.clear.astype(float).mean()}


def test_the_summary_agrees_with_pandas(weeks):
    rows, path = weeks
    (found,) = climatology.summary(path).to_dict("records")
    pauses = rows.time.diff()[rows.spell.diff() > 0]
    assert_row(found, totals(rows) | night_counts(expected_nights(rows)))
    assert_row(found, rows.status.value_counts().drop("ok").to_dict() | {"frames": len(rows)})
    assert_row(found, {"gaps": 11, "gap_hours": pauses.sum() / pd.Timedelta(hours=1)})
    assert (found["start"], found["end_utc"]) == (rows.local_time.min(), rows.time.max())


def test_the_nights_agree_with_pandas(weeks):
    rows, path = weeks
    found, expected = climatology.nights(path), expected_nights(rows).drop(columns="month")
    assert found.night.tolist() == expected.index.tolist()
    pd.testing.assert_frame_equal(found[expected.columns], expected.reset_index(drop=True))


def test_the_months_agree_with_pandas(weeks):
    rows, path = weeks
    nights, months = expected_nights(rows), rows.groupby(rows.local_time.dt.to_period("M"))
    found = climatology.months(path).to_dict("records")
    assert len(found) == 2
    for row, (month, own) in zip(found, months, strict=True):
        assert row["month"] == month.start_time
        assert_row(row, totals(own) | night_counts(nights[nights.month == month]))


@pytest.mark.parametrize("clock", ["local_time", "time"])
def test_the_hours_agree_with_pandas(weeks, clock):
    rows, path = weeks
    found = climatology.hours(path, utc=clock == "time")
    hours = rows.groupby(rows[clock].dt.tz_localize(None).dt.floor("h"))
    assert (found.date + pd.to_timedelta(found.hour, "h")).tolist() == list(hours.groups)
    assert found.frames.tolist() == hours.size().tolist()
    assert found.mean_cover.tolist() == pytest.approx(hours.apply(mean_cover).tolist(), nan_ok=True)


def test_the_types_and_oktas_agree_with_pandas(weeks):
    rows, path = weeks
    seen = rows[rows.status == "ok"].fillna({"sky_type": "cloud, no type"})
    seen["oktas"] = seen.cloud_cover.map(oktas)
    for key, table in (("sky_type", climatology.sky_types), ("oktas", climatology.oktas)):
        found = table(path).set_index(key)
        hours = seen.groupby(key).hours.sum().reindex(found.index, fill_value=0)
        assert found.hours.tolist() == pytest.approx(hours.tolist())
        parts = {"": seen, "day_": seen[seen.daylight.eq(True)]}
        for prefix, part in (parts | {"night_": seen[seen.daylight.eq(False)]}).items():
            hours = part.groupby(key).hours.sum().reindex(found.index, fill_value=0)
            assert found[f"{prefix}share"].tolist() == pytest.approx(
                (hours / part.hours.sum()).tolist()
            )


def test_the_outages_agree_with_pandas(weeks):
    rows, path = weeks
    found = climatology.outages(path)
    assert found.hours.is_monotonic_decreasing
    found = found.sort_values("start_utc")
    gaps, resumed = found[found.kind == "gap"], rows.spell.diff() > 0
    assert gaps.start_utc.tolist() == rows.time.shift()[resumed].tolist()
    assert gaps.end.tolist() == rows.local_time[resumed].tolist()
    runs, failures = rows.groupby(runs_of(rows, rows.status)), found[found.kind != "gap"]
    failed = runs.status.first() != "ok"
    assert failures.kind.tolist() == runs.status.first()[failed].tolist()
    assert failures.first_path.tolist() == runs.path.first()[failed].tolist()
    assert failures.frames.tolist() == runs.size()[failed].tolist()
    assert failures.hours.tolist() == pytest.approx(runs.hours.sum()[failed].tolist())


def test_a_span_agrees_with_pandas_and_holds_its_last_day_whole(weeks):
    rows, path = weeks
    own = rows[rows.local_time.between("2024-03-29", "2024-04-02", inclusive="left")]
    assert_row(climatology.summary(path, "2024-03-29", "2024-04-01").iloc[0], totals(own))


@pytest.mark.parametrize(
    ("start", "end", "frames"),
    [
        ("2024-07", None, 48),
        (None, "2024-06", 24),
        ("2024", "2024", 72),
        ("20240701", "2024/07/01", 24),
        ("2024-07-01 06:00", "2024-07-01T08:00", 3),
        (None, "2024-06-30T00:00Z", 3),
        (pd.Timestamp("2024-07-02 23:00"), None, 1),
    ],
)
def test_ways_to_give_a_span(start, end, frames):
    rows = rows_at("2024-06-30", 72, "1h", "Europe/Vienna")
    assert climatology.summary(rows, start, end).frames.item() == frames


@pytest.mark.parametrize(
    ("start", "message"),
    [("soon", "not a date"), ("2025", "run from 2024-06-30"), ("2024-06-30T01:00Z", "no UTC")],
)
def test_a_span_that_cannot_be_had_is_refused(start, message):
    with pytest.raises(NephoscopeError, match=message):
        climatology.summary(rows_at("2024-06-30", 9, "1h"), start)


def test_a_dense_run_counts_for_its_time_only(data, tmp_path):
    run("analyze", data / "arm-tsi/frames", "-o", tmp_path / "a.csv")
    rows = climatology.read_results(tmp_path / "a.csv")
    over_time = rows.set_index("local_time").cloud_cover.resample("30s").ffill().mean()
    (found,) = climatology.summary(rows).itertuples()
    assert (found.mean_cover, found.gaps) == (pytest.approx(over_time, abs=0.01), 0)
    assert rows.cloud_cover.mean() > found.mean_cover + 0.1


def test_the_longest_pauses_of_a_sparse_archive_are_its_gaps(data):
    names = sorted(path.stem for path in (data / "lenghusky8/images").iterdir())
    times = pd.to_datetime(names, format="%Y-%m-%d-%H-%M-%S")
    gaps = climatology.outages(
        pd.DataFrame({"local_time": times, "status": "ok", "cloud_cover": 0})
    )
    assert gaps.hours[0] // 24 == 96
    assert gaps.hours.min() > 6


def test_a_change_of_pace_is_no_gap():
    instants = np.cumsum([15] * 40 + [90] * 20 + [4000] + [90] * 10, dtype=float)
    assert instants[gaps_and_holds(instants)[0]].tolist() == [2400]


@given(st.lists(st.sampled_from([1, 30, 60, 3600, 86400, 10**7]), max_size=60))
def test_frames_never_stand_for_the_same_time_and_long_pauses_are_gaps(steps):
    gaps, holds = gaps_and_holds(np.cumsum([0, *steps], dtype=float))
    assert (holds > 0).all() and (holds <= np.minimum([*steps, np.inf], LONGEST_HOLD)).all()
    assert gaps[:-1][np.array(steps) == 10**7].all()


def test_cloud_without_a_type_is_a_class_of_its_own():
    night = rows_at("2024-01-01 22:00", 36, "5min", cloud_cover=1.0, daylight=False)
    night = night.assign(sky_type=["clear"] + [None] * 35, status=["ok"] * 24 + ["unreadable"] * 12)
    night.loc[0, "cloud_cover"] = 0
    assert climatology.hours(night).sky.tolist() == ["cloud, no type"] * 2 + ["unreadable"]
    mixed = rows_at("2024-01-01 12:00", 7, "5min", sky_type=["clear"] * 3 + ["a", "a", "b", "c"])
    assert climatology.hours(mixed).sky.item() == "a"


def test_a_night_stays_whole_on_a_clock_that_shows_utc_in_china():
    rows = rows_at("2024-01-01 05:00", 48, "1h", "UTC", cloud_cover=0.0)
    nights = climatology.nights(rows.assign(daylight=~rows.local_time.dt.hour.between(10, 23)))
    assert nights.night.astype(str).tolist() == ["2024-01-01", "2024-01-02"]
    assert nights.longest_clear_hours.tolist() == [14, 14]


def test_what_is_not_known_stays_empty():
    rows = rows_at("2024-01-01 20:00", 300, cloud_cover=0.0)
    (found,) = climatology.summary(rows).itertuples()
    assert np.isnan([found.day_cover, found.night_cover, found.sunshine_hours]).all()
    assert climatology.nights(rows).empty
    assert climatology.nights(rows.assign(solar_zenith_angle=120)).clear.item()
    assert not climatology.nights(rows.assign(daylight=False, lens_obscured=True)).clear.item()
    assert climatology.nights(rows[::200].assign(daylight=False)).clear.isna().item()


def test_exposures_share_their_instant():
    one = rows_at("2024-01-01 20:00", 180, cloud_cover=0.0, daylight=False)
    rows = joined(one, one.assign(cloud_cover=0.1), one.assign(status="unreadable"))
    expected = {"observed_hours": 3, "mean_cover": 0.05, "longest_clear_hours": 3}
    assert_row(climatology.nights(rows).iloc[0], expected)


def test_rows_given_twice_count_once_in_every_table(weeks):
    rows = climatology.read_results(weeks[1])
    rows.loc[:50, ["time", "local_time"]] = None
    # A second run began later, and so knows less of its first frames.
    overlapping = joined(rows[:30], rows[20:].assign(sun_visible=None), rows, rows[100:])
    for table in ("summary", "months", "nights", "hours", "outages", "sky_types", "oktas"):
        found, expected = (getattr(climatology, table)(each) for each in (overlapping, rows))
        pd.testing.assert_frame_equal(found, expected)


def test_like_rows_of_different_frames_are_no_repeats():
    rows = rows_at("2024-06-01", 3, path="latest.jpg")
    undated = rows.assign(local_time=None)
    for different in (
        rows,
        rows.assign(local_time=rows.local_time[0], camera=list("abc")),
        undated.assign(path=None),
        undated.assign(frame=[0, 1, 2]),
        undated.assign(cloud_cover=[0, 0.1, 0.2]),
    ):
        assert climatology.summary(different).frames.sum() == 3


FRACTIONS = st.lists(st.integers(0, 10_000).map(lambda parts: parts / 10_000) | st.none())


@given(st.lists(FRACTIONS | st.lists(st.floats() | st.none())))
def test_numbers_come_back_exactly_however_they_are_held(blocks):
    table = Table([{"sun_x": cells} for cells in blocks], "rows")
    expected = np.array([cell for cells in blocks for cell in cells], float)
    np.testing.assert_array_equal(table.numbers("sun_x"), expected)


def test_a_column_of_fractions_takes_two_bytes_a_row():
    cells = np.random.default_rng(0).random(1000).round(4).tolist()
    tracemalloc.start()
    table = Table([{"cloud_cover_5min": cells}] * 200, "rows")
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/table.py")])
    tracemalloc.stop()
    assert 2 <= sum(each.size for each in held.traces) / len(table) < 2.5


def test_rows_with_one_clock_join_those_with_both():
    rows = rows_at("2024-06-01", 120, "1h", "Europe/Vienna")
    rows.loc[5, "time"] = rows.loc[90, "local_time"] = None
    (found,) = climatology.summary(rows).itertuples()
    assert (found.observed_hours, found.start_utc.hour) == (120, 22)
    rows.loc[:60, "time"] = None  # too far from any known offset
    (found,) = climatology.summary(rows).itertuples()
    assert found.start.hour == 0 and pd.isna(found.start_utc)


def two_cameras(first, second):
    """Three days. The second is cloudy, and down for three hours."""
    parts = []
    for day in ("20240601", "20240602", "20240603"):
        parts.append(rows_at(day, 288, "5min", folder=first.format(day), cloud_cover=0.0))
        parts.append(
            rows_at(f"{day} 00:02", 288, "5min", folder=second.format(day), cloud_cover=1.0)
        )
    return joined(*parts).drop(range(400, 435))


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("/d/east", "/d/west", ["east", "west"]),
        ("/d/1/{}", "/d/2/{}.zip", ["1", "2"]),
        ("/d/{}/cam1", "/d/{}/cam2", ["cam1", "cam2"]),
        ("C:\\d\\a_{}", "C:\\d\\b_{}", ["a_*", "b_*"]),
    ],
)
def test_folders_that_overlap_in_time_are_cameras(first, second, names):
    found = climatology.summary(two_cameras(first, second))
    assert found.camera.tolist() == names
    assert (found.mean_cover.tolist(), found.gap_hours.tolist()) == ([0, 1], [0, 3])


def test_the_camera_column_comes_before_folders():
    rows = two_cameras("/d/east", "/d/west")
    assert climatology.summary(rows.assign(camera="roof@1")).camera.tolist() == ["roof"]
    rows = rows.assign(camera=np.where(rows.cloud_cover, "roof@2", "roof@1"), path="a.jpg")
    assert climatology.summary(rows).camera.tolist() == ["roof@1", "roof@2"]
    with pytest.raises(NephoscopeError, match="over the limit of 200"):
        climatology.summary(rows.assign(camera=rows.index))


def test_folders_that_take_turns_are_one_camera():
    rows = rows_at("2024-06-01", 2000, "5min")
    halves = np.where(rows.local_time.dt.hour.between(6, 18), "/d/day/", "/d/night/")
    rows["path"] = halves + rows.local_time.dt.strftime("%H/%d%M.jpg")
    assert climatology.summary(rows).frames.tolist() == [2000]


def test_rows_without_a_time_are_kept_apart_and_count_equally():
    rows = rows_at("2024-06-01", 5, cloud_cover=[1, 0, 0, 0, 1])
    rows.loc[1:, "local_time"] = None
    found = climatology.summary(rows)
    assert (found.frames.tolist(), found.mean_cover.tolist()) == ([1, 4], [1, 0.25])
    assert found.observed_hours.isna().tolist() == [False, True]


def test_samples_are_spread_over_time_not_over_rows():
    (series,) = read_series(joined(rows_at("2024-06-01", 240, "1h"), rows_at("2024-06-11", 14400)))
    places = spread(series, np.ones(len(series), bool), 100)
    assert (len(places), (places < 240).sum()) == (100, 50)
    assert len(spread(series, np.ones(len(series), bool), 1000)) == 1000


def test_only_files_that_are_there_and_a_few_videos_are_within_reach(tmp_path):
    names = ["a.jpg", "a.zip", *(f"{day}.mp4" for day in range(40))]
    for name in names:
        (tmp_path / name).touch()
    paths = [str(tmp_path / name) for name in ("b.jpg", "b.zip/a.jpg", "a.zip/a.jpg", *names)]
    rows = rows_at("2024-06-01", 47, path=[None, "https://camera.invalid/a.jpg", *paths])
    reachable = within_reach(read_series(rows)[0].table, "path").tolist()
    assert reachable[:8] == [False] * 4 + [True] * 4
    assert (sum(reachable[7:]), reachable[-1]) == (24, True)


def test_every_file_type_gives_the_same_data_frame(frames, tmp_path):
    (frames / "broken.jpg").touch()
    read = []
    for ending in ("csv", "jsonl", "parquet", "nc"):
        run("analyze", frames, "-o", tmp_path / f"a.{ending}", "--timezone", "+02:00", status=1)
        read.append(climatology.read_results(str(tmp_path / f"a.{ending}")))
        pd.testing.assert_frame_equal(read[0], read[-1])
    rows, by_row = read[0], list(read_results(tmp_path / "a.csv"))
    assert list(rows) == list(by_row[0])
    assert rows.cloud_cover.dropna().tolist() == [row["cloud_cover"] for row in by_row[1:]]
    assert (str(rows.time[1]), rows.local_time[1].hour) == ("2024-06-28 10:00:00+00:00", 12)
    assert [str(rows[name].dtype) for name in ("daylight", "oktas")] == ["boolean", "Int64"]
    pd.testing.assert_frame_equal(climatology.summary(rows), climatology.summary(tmp_path / "a.nc"))


def test_columns_may_come_and_go_in_a_long_file(tmp_path):
    plain = '{"status": "ok", "cloud_cover": 0.5}\n' * 1000
    (tmp_path / "a.jsonl").write_text(plain + '{"path": "a", "oktas": 3, "model": "m"}\n' + plain)
    rows = climatology.read_results(tmp_path / "a.jsonl")
    assert rows.count().tolist() == [2000, 2000, 1, 1, 1]
    assert rows.iloc[1000, 2:].tolist() == ["a", 3, "m"]


@pytest.mark.parametrize(
    "text",
    [
        "path,status,local_time,cloud_cover\na,ok,2024-06-28T12:00:00,0.25\n",
        "\ufeffSite\r\nPath;Status;Local_Time;Cloud_Cover\r\na;OK;2024-06-28 12:00;0,25\r\n;;;",
        "path\tstatus\tlocal_time\tcloud_cover\na\tok\t2024/06/28 12:00:00\t25%\n",
        "Path,Status,Local Time,Cloud Cover\na,ok,6/28/2024 12:00 PM,0.25\n",
        "path;status;local_time;cloud_cover\na;ok;28-6-2024 12:00;2,50E-01\n",
        "path,status,local_time,cloud_cover\na,ok,28.06.2024 12:00:00,0.25\n",
        "path,status,local_time,cloud_cover\n,,,1\na,ok,2024-06-28 12:00,0.25\nTotal,,,0.25\n",
    ],
)
def test_results_saved_by_a_spreadsheet_read_the_same(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    (series,) = read_series(tmp_path / "a.csv")
    assert (series.times.tolist(), series.cover.tolist()) == ([1719576000], [0.25])


@pytest.mark.parametrize(
    "words",
    [
        *("TRUE FALSE", "WAHR FALSCH", "VRAI FAUX", "Verdadero Falso", "WAAR ONWAAR"),
        *("SANN USANN", "TOSI EPÄTOSI", "prawda fałsz", "DOĞRU YANLIŞ", "ИСТИНА ЛОЖЬ"),
    ],
)
def test_a_spreadsheets_own_words_for_true_and_false_are_read(tmp_path, words):
    rows = "".join(f"é;ok;0,25;{word}\r\n" for word in words.split())
    (tmp_path / "a.csv").write_text(f"path;status;cloud_cover;daylight\r\n{rows}", "utf-8-sig")
    assert climatology.read_results(tmp_path / "a.csv").daylight.tolist() == [True, False]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_way_to_save_it(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("path;status;cloud_cover\nété.jpg;ok;0,25\n", encoding)
    told = run("report", tmp_path / "a.csv", "-o", tmp_path / "a.html", status=2).err
    assert "save as CSV UTF-8" in " ".join(told.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,status,time\na,ok,01-02-2024 12:00\n", "line 2: time is '01-02-2024 12:00'"),
        ("path,status,time\na,ok,01/02/2024 12:00\n", "line 2: time is '01/02/2024 12:00'"),
        ("path,status,cloud_cover\n", "has no rows"),
        ("path,status\na,ok\n", "needs the columns"),
        ("path,status,cloud_cover\na,ok,0\nb,fine,0\n", "row 2: status is 'fine'"),
        ("path,status,cloud_cover\na,ok,42\n", "row 1: cloud_cover is '42.0'"),
        ("path,status,cloud_cover,time\na,ok,0,0001-01-01\n", "row 1: time is '0001"),
        ('{"status": "ok", "cloud_cover": 0}\n{"cloud_cover": [1]}\n', "row 2: cloud_cover can't"),
        ('{"status": "ok", "cloud_cover": 0, "time": 5}\n', "row 1: time can't be 5"),
        ("PAR1 and no more", "doesn't hold Nephoscope's results"),
    ],
)
def test_bad_results_are_refused_by_place_and_cause(tmp_path, text, message):
    (tmp_path / "a").write_text(text)
    assert message in run("report", tmp_path / "a", "-o", tmp_path / "a.html", status=2).err
    assert not (tmp_path / "a.html").exists()
