import json
import math
import shutil
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import tiny_encoder
import torch
from made_weather import made_mgcd, made_twins
from support import run

import nephoscope
from nephoscope import Analyzer, NephoscopeError
from nephoscope.datasets.dataset import open_dataset
from nephoscope.frames.zones import moment_of
from nephoscope.networks import create_network, load_network
from nephoscope.pipeline.weather_log import WeatherLog
from nephoscope.sky.readings import USUAL_READINGS, Heading

SMALL = {
    "size": 32,
    "pretrained": False,
    "cloudy_net": {"encoder": tiny_encoder.NAME, "token_width": 16},
    "hmf": {"encoder": tiny_encoder.NAME},
}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    return made_twins(tmp_path_factory.mktemp("sets") / "twins")


def train(twins, folder, **options):
    settings = {"network": SMALL, "training": {"min_epoch_images": 1}}
    return nephoscope.train(twins, folder, epochs=10, settings=settings, **options)


@pytest.fixture(scope="module")
def fused(twins, tmp_path_factory):
    return train(twins, tmp_path_factory.mktemp("runs") / "fused", weather=True)


def test_fusion_tells_apart_what_the_picture_alone_cannot(twins, fused, tmp_path, capsys):
    assert nephoscope.evaluate(twins, fused)["type"]["top1"] >= 0.95
    assert nephoscope.evaluate(twins, train(twins, tmp_path))["type"]["top1"] == 0.5
    assert "Columns not used: temperature, humidity, note" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"arch": "hmf"}, {"arch": "cloudrve", "weather": ["RH"]}])
def test_hmf_and_cloudrve_fuse_too(twins, tmp_path, options):
    assert nephoscope.evaluate(twins, train(twins, tmp_path, **options))["type"]["top1"] >= 0.95


def test_the_card_and_the_weights_name_the_readings(fused):
    temperature, humidity = Analyzer(fused).model.card.weather
    assert (temperature.name, humidity.name) == ("temperature", "humidity")
    assert load_network(fused).readings == (temperature, humidity)
    assert (humidity.mean, humidity.deviation) == pytest.approx((57.5, 23), abs=2)


def test_analyze_joins_readings_by_time_and_says_what_it_lacks(twins, fused, tmp_path):
    for hour in range(10, 15):
        shutil.copy(twins / "dry40.png", tmp_path / f"20240628_{hour}0000.png")
    (log := tmp_path / "log.csv").write_text(
        "time,Temperature,humidity,rain\n2024-06-28T08:02Z,15,82,0\n2024-06-28T08:55Z,15,33,0\n"
        "2024-06-28T11:00Z,,80,0\n2024-06-28T12:00Z,288.15,35,0\n"
    )
    options = "--model", fused, "--timezone", "Europe/Vienna"
    ran = run("analyze", tmp_path / "*.png", *options, "--weather", log)
    moist, dry, without, partly, in_kelvin = ran.rows
    assert [row["sky_type"] for row in (moist, dry, partly, in_kelvin)] == ["moist", "dry"] * 2
    assert (moist["detail"], partly["detail"]) == ("", "no weather reading of temperature")
    assert without["detail"] == "no weather reading of temperature, humidity"
    assert float(without["confidence"]) < 0.75 < float(moist["confidence"])
    assert "temperature of 288.15 left out" in in_kelvin["detail"]
    assert "not used: rain" in ran.err
    assert "--weather" in run("analyze", tmp_path / "*.png", *options).err
    assert "takes no weather" in run("analyze", tmp_path, "--weather", log, status=2).err
    for begun, first, then in (
        ("with", ["--weather", log], []),
        ("without", [], ["--weather", log]),
    ):
        job = "analyze", tmp_path / "*.png", *options, "-o", tmp_path / f"{begun}.csv"
        run(*job, *first)
        assert f"was begun {begun} --weather" in run(*job, *then, "--resume", status=2).err


def test_python_hands_readings_in_directly(twins, fused):
    analyzer, frame = Analyzer(fused), twins / "dry40.png"
    found = [analyzer.analyze(frame, weather={"Humidity": each}).sky_type for each in (30, 85)]
    assert found == ["dry", "moist"]
    with pytest.raises(NephoscopeError, match="takes temperature, humidity"):
        analyzer.analyze(frame, weather={"humidty": 30})


def test_evaluate_counts_the_frames_without_readings(fused, dataset):
    ran = run("evaluate", dataset, "--model", fused, "--json")
    assert json.loads(ran.out)["frames_without_weather"] == 6
    assert "none of the model's weather readings: 6" in ran.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--weather", "rain"], "No training image has a reading of rain"),
        (["--weather", "note"], "line 2: note is 'by the roof', not a number"),
        (["--weather", "humidity", "--arch", "clouda"], "takes no weather"),
    ],
)
def test_readings_that_cant_be_used_stop_the_run(twins, tmp_path, arguments, message):
    assert message in run("train", twins, "-o", tmp_path, *arguments, status=2).err


def test_mgcds_workbooks_are_read_and_a_damaged_one_is_named(tmp_path):
    tables = open_dataset(made_mgcd(tmp_path)).weather
    assert tables.names() == [each.name for each in USUAL_READINGS]
    found = tables.read(tables.names())
    assert list(found[tmp_path / "test/3_cirrus/3_cirrus_000003.jpg"].values()) == [
        13,
        53,
        1003.5,
        1.5,
    ]
    assert math.isnan(found[tmp_path / "train/7_mixed/7_mixed_000002.jpg"]["wind_speed"])
    assert len(found) == 21 and "wind_speed" in run("check", tmp_path).out
    (tmp_path / "train/3_cirrus.xlsx").write_text("not a workbook")
    assert "3_cirrus.xlsx" in run("check", tmp_path).out


@pytest.mark.parametrize(
    ("heading", "cell", "name", "value"),
    [
        ("Temp (°F)", "50", "temperature", 10),
        ("air_temperature_K", "283.15", "temperature", 10),
        ("Temperature [℃]", "\u22123,5", "temperature", -3.5),
        ("RH", "45 %", "humidity", 45),
        ("Pressure (Pa)", "101,325.0", "pressure", 1013.25),
        ("pressure_hpa", "1.013,2", "pressure", 1013.2),
        ("Wind speed (km/h)", "36", "wind_speed", 10),
        ("Dew point", "-9999", "dew_point", math.nan),
    ],
)
def test_headings_and_numbers_as_people_write_them(heading, cell, name, value):
    found = Heading.of(heading)
    assert (found.name, found.value(cell)) == (name, pytest.approx(value, nan_ok=True))


def humidity_at_noon(tmp_path, text, zone=None):
    (path := tmp_path / "log.csv").write_text(text)
    log = WeatherLog(path, USUAL_READINGS, zone)
    return log.at(moment_of(datetime(2024, 6, 28, 12), zone)).get("humidity")


@pytest.mark.parametrize(
    ("text", "zone"),
    [
        ("time,humidity\n2024-06-28 12:10,7\n2024-06-28 11:55,40.5\n", None),
        ("Roof\n\nDate;Time;RH (%)\n;;%\n28.06.2024;12:00;40,5\n", ZoneInfo("Asia/Tokyo")),
        ("Timestamp\thumidity\n1719576000\t40.5\n", UTC),
        ("date,humidity\n6/28/2024 12:00 PM,40.5\n", None),
        ("Date Time,humidity\n6/7/24 9:00 AM,7\n6/28/24 12:00 PM,40.5\n", None),
        ("Date,Time,humidity\n07/06/2024,12:00,7\n28/06/2024,12:00,40.5\n", None),
        ("time,humidity\n2024-06-27 24:00,7\n2024-06-28 12:00,40.5\n", None),
        ("time,humidity\nUTC,%\n2024-06-28 03:00,40.5\n", ZoneInfo("Asia/Tokyo")),
        ("date,Timestamp (UTC),RH\nFri,2024-06-28 03:00,40.5\n", ZoneInfo("Asia/Tokyo")),
        (
            "Time (UTC),humidity\n2024-06-28 03:00,40.5\n2024-06-28 12:00,7\n",
            ZoneInfo("Asia/Tokyo"),
        ),
    ],
)
def test_logs_as_people_save_them(tmp_path, text, zone):
    assert humidity_at_noon(tmp_path, text, zone) == 40.5


@pytest.mark.parametrize(
    ("units", "cells"),
    [("°F,%,kPa,km/h", "50,40,100,36"), ("Deg C,%,mbar,meters/second", "10,40,1000,10")],
)
def test_a_row_of_units_counts_and_so_does_24_00(tmp_path, units, cells):
    (path := tmp_path / "log.csv").write_text(
        f"TOA5,roof\nTIMESTAMP,Temp,RH,Pressure,Wind\nTS,{units}\n,Avg,Smp,Smp,Avg\n"
        f"2024-06-27 24:00:00,{cells}\n"
    )
    found = WeatherLog(path, USUAL_READINGS, None).at(moment_of(datetime(2024, 6, 28), None))
    assert list(found.values()) == pytest.approx([10, 40, 1000, 10])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,humidity\n06/07/2024 12:00,40\n", "line 2: '06/07/2024 12:00' is not a time"),
        ('time,pressure\n2024-06-28 12:00,"1,013"\n', "can be read two ways"),
        ("time,RH\n28/06/2024 12:00,4\n06/29/2024 12:00,4\n", "some dates with the day first"),
        ("time,RH\n24/06/28 12:00,4\n", "is not a time"),
        ("time,pressure\n,psi\n2024-06-28 12:00,14\n", "line 2: 'psi' is no known unit"),
        ("time,rain\n2024-06-28 12:00,4\n", "no column of temperature or humidity"),
        ("time,RH,humidity\n2024-06-28 12:00,4,5\n", "more than one column"),
        ("when,humidity\n2024-06-28 12:00,4\n", "the column 'time'"),
    ],
)
def test_an_unclear_log_is_refused(tmp_path, text, message):
    with pytest.raises(NephoscopeError, match=message):
        humidity_at_noon(tmp_path, text)


@pytest.mark.parametrize("name", ["cloudy-net", "cloudrve", "hmf"])
def test_a_missing_or_absurd_reading_is_as_if_left_out(name):
    torch.manual_seed(0)
    network, images = create_network(name, weather=True, **SMALL).eval(), torch.rand(1, 3, 32, 32)
    alone = network(images)["type"]
    for value in (np.nan, np.inf, 1e6):
        assert torch.equal(network(images, weather=torch.full((1, 4), value))["type"], alone)
    real = torch.tensor([[20, 50, 1000, 2]])
    assert not torch.equal(network(images, weather=real)["type"], alone)
