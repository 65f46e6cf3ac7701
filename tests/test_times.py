import pytest
from PIL import ExifTags, Image

from nephoscope import Analyzer, NephoscopeError
from nephoscope.frames.timestamps import stamp_in
from nephoscope.frames.zones import moment_of, parse_zone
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
    moment = moment_of(stamp_in("a_2024-06-28T15-30-00-006782+02-00.jpg"), None, parse_zone("UTC"))
    assert moment.time.isoformat() == "2024-06-28T13:30:00.006782+00:00"


@pytest.mark.parametrize("name", ["IMG_0001.jpg", "20241399_250000.jpg", "20240628.jpg"])
def test_other_numbers_are_no_time(name):
    assert stamp_in(name) is None


@pytest.mark.parametrize(
    ("clock", "utc"),
    [("20241027_015900", "23:59"), ("20241027_023000", None), ("20241027_030000", "02:00")],
)
def test_the_repeated_hour_gets_no_guessed_utc(clock, utc):
    moment = moment_of(stamp_in(clock), None, parse_zone("europe/vienna"))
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
