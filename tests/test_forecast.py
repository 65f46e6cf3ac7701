"""The forecast's rows: what they say, and that every way of running gives the same ones."""

import json
import pickle
import random
import shutil
import tarfile
import zipfile
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from drift import LEADS, NIGHT, after, drifting, forecasts, write_camera, write_frames
from PIL import ExifTags, Image
from support import rows_in, run

from nephoscope import CLEAR, CLOUD, Analyzer, NephoscopeError, read_results
from nephoscope.batch.sample_run import true_profile
from nephoscope.pictures.drifting import Deck
from nephoscope.pipeline.columns import is_forecast
from nephoscope.products.forecast.forecaster import Forecaster, memory
from nephoscope.products.forecast.snapshot import Snapshot
from nephoscope.products.forecast.verification import Cases, skill
from nephoscope.profiles.profile import Target

SKY = drifting(Deck(250, 0.003, seed=3), side=192)
FRAMES = 14


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift")
    write_camera(SKY, folder)
    write_frames(SKY, folder / "frames", range(0, 60 * FRAMES, 60))
    return folder


@pytest.fixture(scope="module")
def files(home):
    return sorted((home / "frames").iterdir())


@pytest.fixture(scope="module")
def analyze(home):
    def ran(*arguments, status=0):
        options = "--camera", home / "camera.toml", "--forecast", LEADS
        return run("analyze", *options, *arguments, status=status)

    return ran


@pytest.fixture(scope="module")
def plain(home, analyze):
    return analyze(home / "frames").rows


@pytest.fixture(scope="module")
def hours(home, analyzer):
    """An analyzer, and its observations of four hours at uneven intervals, not yet followed."""
    analyzer = Analyzer(analyzer.model, home / "camera.toml", forecast=LEADS)
    times = after(SKY, np.random.default_rng(0).choice([60, 60, 120], 180).cumsum())
    return analyzer, [analyzer.analyze(SKY.frame(time), time=time) for time in times]


def test_columns_are_added_and_the_others_stay(home, plain):
    without = run("analyze", home / "frames", "--camera", home / "camera.toml").rows
    assert [{k: v for k, v in row.items() if not is_forecast(k)} for row in plain] == without
    subjects = "sun_chance", "cloud_cover", "cover_zenith", "cover_pole"
    ahead = [f"{subject}_{lead}min" for subject in subjects for lead in (2, 5, 10, 15)]
    assert list(filter(is_forecast, plain[0])) == ["motion_from", "motion_rate", *ahead]
    assert not any(plain[0][name] for name in ahead)
    assert all(0 <= float(row[name]) <= 1 for row in plain[1:] for name in ahead)


def test_it_beats_both_baselines_on_drifting_cloud(hours):
    analyzer, skies = hours
    rows = [sky.row() for sky in map(analyzer.follow().add, skies)]
    seconds = [sky.time.timestamp() for sky in skies]

    def cases(observed, forecast):
        columns = ([row[name] for row in rows] for name in (observed, f"{forecast}_5min"))
        return Cases.of(seconds, *columns, 300)

    assert skill(cases("sun_visible", "sun_chance").brier()) > 0.3
    for name in ("cloud_cover", "cover_zenith", "cover_pole"):
        assert skill(cases(name, name).rmse()) > (0.1 if name == "cloud_cover" else 0.35)


def test_a_long_lead_is_the_recent_average_and_other_leads_dont_matter(hours):
    analyzer, skies = hours
    few, many = Forecaster(analyzer.camera, (5, 60)), Forecaster(analyzer.camera, (1, 5, 15))
    first, second = [(few.add(sky.snapshot), many.add(sky.snapshot)) for sky in skies[:40]][-1]
    recent = [sky for sky in skies[:40] if sky.time > skies[39].time - timedelta(minutes=30)]
    shining = [sky.sun_visible for sky in recent if sky.sun_visible is not None]
    outlook = first.outlooks[60]
    assert outlook.sun_chance == pytest.approx(np.mean(shining), abs=0.011)
    covers = np.array([(sky.cloud_cover, sky.cover_zenith) for sky in recent])
    # The whole sky's cover wanders more than it returns, so it goes half of the way.
    expected = covers[-1] + (covers.mean(0) - covers[-1]) * (0.5, 0.933)
    assert (outlook.cloud_cover, outlook.regions["zenith"]) == pytest.approx(expected, abs=2e-4)
    assert first.outlooks[5].sun_chance == pytest.approx(second.outlooks[5].sun_chance, abs=2e-4)


def test_frames_older_than_its_memory_have_no_effect(hours):
    analyzer, skies = hours
    since = skies[-5].time - timedelta(seconds=memory(analyzer.forecast))
    recent = [sky for sky in skies if sky.time > since]
    assert len(recent) < len(skies) - 30
    whole, part = (list(map(analyzer.follow().add, each))[-5:] for each in (skies, recent))
    assert whole == part


def test_memory_stays_flat(hours):
    analyzer, skies = hours
    forecaster, sizes = Forecaster(analyzer.camera, analyzer.forecast), []
    for index in range(400):
        snapshot = skies[index % 100].snapshot
        time = SKY.start + timedelta(seconds=60 * index)
        maps = {"parts": snapshot.parts.copy(), "texture": snapshot.texture.copy()}
        forecaster.add(replace(snapshot, time=time, **maps))
        if index % 100 == 99:
            sizes.append(len(pickle.dumps(forecaster)))
    assert sizes[-1] < 1.01 * sizes[0]


@pytest.mark.parametrize(("cover", "low", "high"), [(0, 0.9, 1), (1, 0, 0.2)])
def test_a_cloudless_sky_shines_on_and_an_overcast_doesnt(hours, cover, low, high):
    """With the true masks, since a network may see gaps in a drawn overcast."""
    analyzer, sky = hours[0], drifting(*[Deck(90, 0.003, 1)] * cover, side=192)
    forecaster, chances = Forecaster(analyzer.camera, analyzer.forecast), []
    for time in after(sky, range(0, 1200, 60)):
        row, scene = analyzer.look(sky.frame(time), time=time)
        mask = analyzer.camera.view(scene.mask.shape) * np.uint8(CLOUD if cover else CLEAR)
        snapshot = Snapshot.of(replace(scene, mask=mask), cover, row.regions, not cover)
        chances.append([each.sun_chance for each in forecaster.add(snapshot).outlooks.values()])
    assert low <= np.mean(chances[1:], 0).min() and np.mean(chances[1:], 0).max() <= high


def last_outlooks(camera, snapshots, leads):
    forecaster = Forecaster(camera, leads)
    return [forecaster.add(each) for each in snapshots][-1].outlooks.values()


@pytest.mark.parametrize(("elevation", "radius"), [(5, 4), (8, 6), (10, 8)])
@pytest.mark.parametrize("cover", [0, 1])
def test_a_low_region_keeps_its_own_weather(hours, elevation, radius, cover):
    """A bank stands on the horizon, or a gap does, whatever drifts overhead."""
    analyzer, skies = hours
    regions = {"low": Target(azimuth=250, elevation=elevation, radius=radius)}
    profile = analyzer.camera.profile.model_copy(update={"regions": regions})
    snapshots = [replace(sky.snapshot, regions={"low": cover}) for sky in skies[:8]]
    for outlook in last_outlooks(replace(analyzer.camera, profile=profile), snapshots, (2, 15)):
        assert outlook.regions["low"] == pytest.approx(cover, abs=0.1)


def test_fast_cloud_doesnt_pull_the_whole_sky_back_to_a_cover_that_has_passed(hours):
    analyzer, sky = hours[0], drifting(Deck(250, 0.013, seed=3), side=192)
    snapshots = [
        replace(analyzer.analyze(sky.frame(time), time=time).snapshot, cover=0.1 * minute)
        for minute, time in enumerate(after(sky, range(0, 540, 60)))
    ]
    (outlook,) = last_outlooks(analyzer.camera, snapshots, (15,))
    assert outlook.cloud_cover == pytest.approx(0.8, abs=0.15)  # the mean is 0.4


@pytest.mark.parametrize("hidden", [0, 30], ids=["fresh start", "out from an obstacle"])
@pytest.mark.parametrize("shines", [False, True])
def test_two_looks_at_the_sun_in_broken_cloud_make_nothing_sure(hours, hidden, shines):
    analyzer, skies = hours
    snapshots = [
        replace(sky.snapshot, cover=0.5, sun_visible=shines if index >= hidden else None)
        for index, sky in enumerate(skies[: hidden + 2])
    ]
    for outlook in last_outlooks(analyzer.camera, snapshots, (45, 60)):
        assert 0.2 < outlook.sun_chance < 0.87


def test_thin_cloud_that_hides_the_sun_at_the_start_may_let_it_through(hours):
    analyzer, skies = hours
    snapshots = [replace(sky.snapshot, cover=0.95, sun_visible=False) for sky in skies[:2]]
    (outlook,) = last_outlooks(analyzer.camera, snapshots, (45,))
    assert 0.08 < outlook.sun_chance < 0.2


def test_at_night_there_is_cover_but_no_chance_of_sun(tmp_path, analyze):
    sky = drifting(Deck(250, 0.003), start=NIGHT, side=192)
    last = analyze(write_frames(sky, tmp_path, range(0, 300, 60))).rows[-1]
    assert last["cover_zenith_5min"] and last["cloud_cover_15min"] and not last["sun_chance_5min"]


def test_a_row_never_uses_a_later_frame(tmp_path, analyze, files, plain):
    assert analyze(*files[:9]).rows == plain[:9]
    other = write_frames(drifting(Deck(70, 0.008), side=192), tmp_path, range(540, 900, 60))
    rows = analyze(other, *files[:9]).rows
    assert rows[:9] == plain[:9] and forecasts(rows[9:FRAMES]) != forecasts(plain[9:])


@pytest.mark.parametrize("filing", ["names", "exif", "tar.gz", "zip", "two tars"])
def test_frames_filed_in_any_order_give_the_same_rows(tmp_path, analyze, files, plain, filing):
    shuffled = list(enumerate(random.Random(1).sample(files, FRAMES)))
    if filing == "names":
        for index, file in shuffled:
            shutil.copy(file, tmp_path / f"{chr(97 + index)}_{file.name}")
    elif filing == "exif":
        for index, file in shuffled:
            exif, time = Image.Exif(), after(SKY, [60 * files.index(file)])[0]
            exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}"}
            block, jpeg = exif.tobytes(), file.read_bytes()
            marker = b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block
            (tmp_path / f"{index}.jpg").write_bytes(jpeg[:2] + marker + jpeg[2:])
    elif filing == "zip":
        with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
            for index, file in shuffled:
                archive.write(file, f"{index}/{file.name}")
    else:
        for part in range(parts := 1 + (filing == "two tars")):
            with tarfile.open(tmp_path / f"{part}.tar.gz", "w:gz") as archive:
                for _, file in shuffled[part::parts]:
                    archive.add(file, file.name)
    assert forecasts(analyze(tmp_path).rows) == forecasts(plain)


def test_a_video_is_followed_too(tmp_path, analyze, files):
    first, *others = map(Image.open, files)
    first.save(tmp_path / "run.tif", save_all=True, append_images=others)
    timed = "--start", SKY.start.isoformat(), "--interval", 60
    last = analyze(tmp_path / "run.tif", *timed).rows[-1]
    assert float(last["motion_from"]) == pytest.approx(250, abs=3)
    assert "--interval" in analyze(tmp_path / "run.tif", status=2).err


def test_doubled_exposures_and_bad_frames_change_nothing(tmp_path, analyze, files, plain):
    for file in files:
        shutil.copy(file, tmp_path / f"{file.stem}_11.jpg")
        Image.open(file).point(lambda grey: grey * 0.6).save(tmp_path / f"{file.stem}_12.jpg")
    (tmp_path / "20240606_100530.jpg").write_bytes(files[0].read_bytes()[:900])
    Image.new("RGB", (192, 192)).save(tmp_path / "20240606_100730.jpg")
    shutil.copy(files[0], tmp_path / "0-undated.jpg")
    rows = analyze(tmp_path, status=1).rows
    for ending in ("_11.jpg", "_12.jpg"):
        assert forecasts(row for row in rows if row["path"].endswith(ending)) == forecasts(plain)
    others = [row for row in rows if not row["path"].endswith(("_11.jpg", "_12.jpg"))]
    assert [row["status"] for row in others] == ["unreadable", "no_sky", "ok"]
    assert not any(row[name] for row in others for name in row if is_forecast(name))


def test_a_short_gap_is_bridged_and_after_a_long_one_it_starts_afresh(tmp_path, analyze, files):
    assert all(row["motion_from"] for row in analyze(*files[:6], *files[9:]).rows[4:])
    later = write_frames(SKY, tmp_path, range(1800, 2160, 60))
    assert analyze(*files, later).rows[FRAMES:] == analyze(later).rows
    assert "at most 12 min apart" in analyze(files[0], files[-1]).err


@pytest.mark.parametrize("name", ["rows.csv", "rows.nc"])
def test_a_resumed_job_gives_the_same_rows(tmp_path, home, analyze, files, name):
    whole, resumed = tmp_path / f"whole-{name}", tmp_path / name
    analyze(home / "frames", "-o", whole)
    analyze(*files[:8], "-o", resumed)
    for other in (("--forecast", "2,5,10,15,20"), ("--cloud-base", 900)):
        assert "Use the same" in analyze(files[9], "-o", resumed, "--resume", *other, status=2).err
    fewer = analyze(files[9], "-o", resumed, "--resume", "--forecast", 5, status=2)
    assert "Use the same --forecast" in fewer.err
    assert "8 from before" in analyze(home / "frames", "-o", resumed, "--resume").err
    assert read_results(resumed).equals(read_results(whole))


def test_a_job_cut_inside_an_archive_resumes(tmp_path, analyze, files, plain):
    with tarfile.open(tmp_path / "day.tar", "w") as archive:
        for file in reversed(files):
            archive.add(file, file.name)
    analyze(tmp_path / "day.tar", "-o", rows := tmp_path / "rows.csv")
    rows.write_bytes(rows.read_bytes()[:-2000])
    analyze(tmp_path / "day.tar", "-o", rows, "--resume")
    assert forecasts(rows_in(rows)) == forecasts(plain)


def test_dask_gives_the_same_rows(home, analyze, plain):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster:
        assert analyze(home / "frames", "--scheduler", cluster.scheduler_address).rows == plain


def test_python_gives_the_same_rows(home, analyze, analyzer, files):
    printed = analyze(home / "frames", "--format", "jsonl", "--cloud-base", 1500).out
    expected = list(map(json.loads, printed.splitlines()))
    analyzer = Analyzer(
        analyzer.model, home / "camera.toml", forecast=[15, 2, 10, 5], cloud_base=1500
    )
    assert [sky.row() for sky in analyzer.analyze_many(reversed(files))] == expected
    follow = analyzer.follow()
    assert [follow.analyze(file).row() for file in files] == expected
    assert follow.analyze(files[-3]).cloud_cover_5min is None
    assert expected[-1]["motion_speed"] == pytest.approx(4.5, rel=0.05)
    with pytest.raises(NephoscopeError, match="time="):
        follow.analyze(Image.open(files[0]))
    with pytest.raises(NephoscopeError, match="follow"):
        analyzer.analyze_many([Image.open(files[0])])


@pytest.mark.parametrize("leads", ["0", "61", "2.5", "soon", "", "-5", "nan"])
def test_bad_leads_are_refused(analyze, files, leads):
    assert "whole minutes" in analyze(files[0], "--forecast", leads, status=2).err


def test_without_times_or_an_orientation_it_stops_and_says_how(tmp_path, home, analyze, files):
    output = "--forecast", 5, "-o", tmp_path / "rows.csv"
    (tmp_path / "blind.toml").write_text('timezone = "UTC"')
    for camera in ((), ("--camera", tmp_path / "blind.toml")):
        error = run("analyze", files[0], *camera, *output, status=2).err
        # A profile that is there already is only oriented with --overwrite.
        assert "nephoscope camera" in error and ("--overwrite" in error) == bool(camera)
    assert (
        "--time-format" in analyze(shutil.copy(files[0], tmp_path / "a.jpg"), *output, status=2).err
    )
    (tmp_path / "zoneless.toml").write_text(true_profile(SKY).replace('timezone = "UTC"', ""))
    zoneless = "--camera", tmp_path / "zoneless.toml"
    assert "--timezone" in run("analyze", *files, *zoneless, *output, status=2).err
    assert "metres" in analyze(files[0], "--cloud-base", 1.5, status=2).err
    assert not (tmp_path / "rows.csv").exists()
