import io
import pickle
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from astropy.io import fits
from PIL import ExifTags, Image

from nephoscope import Analyzer, NephoscopeError, analyze
from nephoscope.frames.clock import Clock
from nephoscope.frames.decode import load_frame
from nephoscope.frames.timestamps import stamp_in
from nephoscope.pictures.overlay import encoded


@pytest.mark.parametrize(
    "name",
    [
        "ccd1_20240628_153000.jpg",
        "image-20240628153000.jpg",
        "sgptsiskyimageC1.a1.20240628.153000.jpg.20240628153000.jpg",
        "20240628153000_11.jpg",
        "20240628_153000_160.jpg",
        "2024-06-28-15-30-00-wahrsis3.jpg",
        "Alpnach_20240628_15-30-00_Preview.jpeg",
    ],
)
def test_names_give_the_cameras_clock_and_no_zone(name):
    assert stamp_in(name).isoformat() == "2024-06-28T15:30:00"


def test_an_offset_in_the_name_wins_over_the_given_zone():
    moment = Clock("UTC").read("a_2024-06-28T15-30-00-006782+02-00.jpg")
    assert moment.time.isoformat() == "2024-06-28T13:30:00.006782+00:00"


@pytest.mark.parametrize(
    "name",
    [
        "IMG_0001.jpg",
        "20241399_250000.jpg",
        "20240628.jpg",
        "IMG_000123456789.jpg",
        "IMG_1234567890.jpg",
        "1000012345.jpg",
        "IMG_001607650957.jpg",
        "9f3a1607650957.jpg",
        "a1607650957f3.jpg",
        "2024-06-28_1_2.jpg",
        "cloudcam2250728-222207.jpg",
        "20240628_00012.jpg",
    ],
)
def test_other_numbers_are_no_time(name):
    assert stamp_in(name) is None


@pytest.mark.parametrize(
    ("clock", "utc"),
    [("20241027_015900", "23:59"), ("20241027_023000", None), ("20241027_030000", "02:00")],
)
def test_the_repeated_hour_gets_no_guessed_utc(clock, utc):
    moment = Clock("europe/vienna").read(clock)
    assert (moment.time and f"{moment.time:%H:%M}") == utc
    assert bool(moment.doubt) == (utc is None)


def test_exif_gives_a_time_and_the_files_own_time_does_not(sky, tmp_path):
    analyzer, exif = Analyzer(timezone="+08:00"), Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:06:28 15:30:00"
    row = analyzer.analyze(encoded(sky.image, "JPEG", exif=exif)).row()
    assert row["time"] == "2024-06-28T07:30:00+00:00"
    sky.image.save(tmp_path / "frame.jpg")
    assert analyzer.analyze(tmp_path / "frame.jpg").local_time is None


def test_an_unknown_zone_is_named():
    with pytest.raises(NephoscopeError, match="Mars/Olympus"):
        Analyzer(timezone="Mars/Olympus")


@pytest.mark.parametrize(
    ("name", "stamp"),
    [
        ("2020-08-12_09_15.jpg", "2020-08-12T09:15:00"),
        ("2024-06-28--15-30-05.jpg", "2024-06-28T15:30:05"),
        ("202312290932.jpg", "2023-12-29T09:32:00"),
        ("skycam_20240628_1530.jpg", "2024-06-28T15:30:00"),
        ("20240628_1530_11.jpg", "2024-06-28T15:30:00"),
        ("2018.06.02T22.16.fits.bz2", "2018-06-02T22:16:00"),
        ("2019-05-21-09-00-0.jpg", "2019-05-21T09:00:00"),
        ("2019-5-1-9-5-7.jpg", "2019-05-01T09:05:07"),
        ("2024-06-28_15h30m05s.jpg", "2024-06-28T15:30:05"),
        ("20240628153005250.jpg", "2024-06-28T15:30:05.250000"),
        ("Photo 2024-06-28 at 3.30.05 PM.png", "2024-06-28T15:30:05"),
        ("cam_2025_6_21_01_39_45_UTC.jpg", "2025-06-21T01:39:45+00:00"),
        ("FE3_Image_20160901_100000_UTCp1.jpg", "2016-09-01T10:00:00+01:00"),
        ("a_20160901_100000_UTCm10.jpg", "2016-09-01T10:00:00-10:00"),
        ("a_20160901_1000_UTC+5:30.jpg", "2016-09-01T10:00:00+05:30"),
        ("north_1607650957.jpg", "2020-12-11T01:42:37+00:00"),
        ("webcamnight1607650957250.jpg", "2020-12-11T01:42:37.250000+00:00"),
        ("1607650957_1700.tga", "2020-12-11T01:42:37+00:00"),
    ],
)
def test_other_spellings(name, stamp):
    assert stamp_in(name).isoformat() == stamp


def test_any_time_is_read_back_from_any_usual_spelling():
    rng = random.Random(0)
    for _ in range(500):
        time = datetime(1995, 1, 1) + timedelta(seconds=rng.randrange(40 * 365 * 86400))
        dash, colon = rng.choice(["", *"-_."]), rng.choice(["", *"-_.:"])
        seconds = rng.choice(["", f"{colon}%S"])
        pattern = f"%Y{dash}%m{dash}%d{rng.choice(['', *'-_T '])}%H{colon}%M{seconds}"
        name = f"cam2_{time:{pattern}}_sky.jpg"
        expected = time if seconds else time.replace(second=0)
        assert Clock().read(name).local_time == expected, name
        assert Clock(time_format=pattern).read(name).local_time == expected, name


def test_a_percent_encoded_name():
    moment = Clock().read("http://sky/a%202024-06-28T15%3A30%3A00%2B02%3A00.jpg")
    assert moment.time == datetime(2024, 6, 28, 13, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("%d-%m-%Y_%Hh%M", "/a/roof3_28-06-2024_15h30_b.jpg"),
        ("roof_%y%j%H%M.jpg", "/a/roof_241801530.jpg"),
        ("%Y/%m/%d/%H%M", "/a/2024/06/28/1530.jpg"),
        ("%d%b%Y %I.%M%p", "28jun2024 3.30pm.jpg"),
        ("t%s", "t1719588600.jpg"),
    ],
)
def test_a_time_format_reads_any_other_name(pattern, path):
    assert Clock(time_format=pattern).read(path).local_time == datetime(2024, 6, 28, 15, 30)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"time_format": "%H%M%S"}, "no year or month or day"),
        ({"time_format": "%Y%m%d%H%Q"}, "%Q"),
        ({"time_format": "%Y%m%d%H%m"}, "twice"),
        ({"start": "2024-06-28T15:30"}, "needs --interval"),
        ({"start": "noon", "interval": 1}, "'noon' is not a time"),
        ({"start": "2024-10-27T02:30", "interval": 1, "timezone": "Europe/Vienna"}, "came twice"),
        ({"interval": 0}, "interval"),
        ({"offset": float("nan")}, "offset"),
    ],
)
def test_a_clock_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(NephoscopeError, match=cause):
        Clock(**settings)


def test_a_videos_frames_run_evenly_through_a_clock_change():
    clock = Clock("Europe/Vienna", start="2024-10-27 01:30", interval=3600)
    moments = [clock.in_video("night.mp4", index) for index in range(3)]
    assert [f"{each.time:%H:%M}" for each in moments] == ["23:30", "00:30", "01:30"]
    assert [f"{each.local_time:%H:%M}" for each in moments] == ["01:30", "02:30", "02:30"]
    named = Clock(interval=30).in_video("20240628_153000.mp4", 2)
    assert named.local_time == datetime(2024, 6, 28, 15, 31)


def test_the_offset_is_added_and_travels_with_the_analyzer(sky):
    analyzer = pickle.loads(pickle.dumps(Analyzer(clock=Clock("+02:00", offset=-90))))
    row = analyzer.analyze(sky.image, "20240628_153000.jpg").row()
    assert (row["time"], row["local_time"]) == ("2024-06-28T13:28:30+00:00", "2024-06-28T15:28:30")


def test_python_can_state_the_time(sky):
    noon = datetime(2024, 6, 28, 12, tzinfo=UTC)
    assert analyze(sky.image, time=noon).time == noon
    analyzer = Analyzer(timezone="+02:00")
    for time in ("2024-06-28 14:00", datetime(2024, 6, 28, 14), np.datetime64("2024-06-28T14:00")):
        assert analyzer.analyze(sky.image, "20200101_000000.jpg", time=time).time == noon


@pytest.mark.parametrize(
    ("name", "cards", "utc"),
    [
        ("a", {"DATE-OBS": ("2024-06-28T15:30:00", "UTC start date of observation")}, "15:30:00"),
        ("a", {"DATE-OBS": ("2024-06-28T15:30:00", "start of observation (UTC)")}, "15:30:00"),
        ("a", {"DATE-OBS": "2024-06-28T15:30:00"}, "13:30:00"),
        ("a", {"DATE-OBS": ("2024-06-28T15:30:00", "local time, not UTC")}, "13:30:00"),
        ("a", {"DATE-OBS": "2024-06-28T15:30:00", "TIMESYS": "UTC"}, "15:30:00"),
        ("a", {"DATE-OBS": "2024-06-28", "TIME-OBS": "15:30:00"}, "13:30:00"),
        ("a", {"DATE-OBS": "2024-06-28", "TIME-OBS": ("15:30:00", "UT")}, "15:30:00"),
        ("a", {"DATE-OBS": "2024-06-28", "TIMEUTC": "15:30:00"}, "15:30:00"),
        ("a", {"DATE-OBS": "2024-06-28", "UT-START": "15:30:00"}, "15:30:00"),
        ("a", {"DATE-OBS": "2024-06-28", "MJD-OBS": 60489.625}, "15:00:00"),
        ("a", {"JD": 2460490.125}, "15:00:00"),
        ("a", {"DATE-OBS": "2024-06-27", "DATE": "2024-06-28T03:30:00"}, "01:30:00"),
        ("a", {"DATE-OBS": "2024-06-28", "DATE": "2025-01-01T00:00:00", "JD": 2460489.5}, None),
        ("a", {"TIMEUTC": "2024-06-28 15:30:00"}, "15:30:00"),
        ("a", {"DATE": ("Fri Jun 28 15:30:00 2024", "UT")}, "15:30:00"),
        ("a", {"DATE": ("2025-01-01T00:00:00", "UTC"), "DATE-OBS": "2024-06-28T15:30"}, "13:30:00"),
        ("20240628_153000", {"DATE": ("2025-01-01T00:00:00", "UTC")}, "13:30:00"),
        ("20240628_173000", {"DATE-OBS": ("2024-06-28T15:29:58", "UTC")}, "15:29:58"),
        ("20240628_1533", {"DATE-OBS": "2024-06-28T15:30:35"}, "13:30:35"),
        ("1607650957", {"DATE-OBS": "2024-06-28T15:30:00"}, "13:30:00"),
    ],
)
def test_fits_is_in_utc_only_where_it_says_so(sky, name, cards, utc):
    unit, file = fits.PrimaryHDU(np.asarray(sky.image.convert("L"))), io.BytesIO()
    unit.header.update(cards)
    unit.writeto(file)
    moment = Clock("+02:00").read(f"{name}.fits", load_frame(file.getvalue()))
    assert (moment.time and moment.time.isoformat()) == (utc and f"2024-06-28T{utc}+00:00")
