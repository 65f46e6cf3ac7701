"""serve --forecast: the same rows as analyze, drawn and published, and no say in safety."""

import io
import json
import os
import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from drift import LEADS, drifting, forecasts, write_camera, write_frames
from live import broker, station
from PIL import Image, ImageColor
from support import NEPHOSCOPE, browser_page, eventually, free_port, run

from nephoscope.pictures.arrow import ARROW
from nephoscope.pictures.drifting import Deck

FRAMES = 12
SKY = drifting(Deck(250, 0.003, seed=3), side=192)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The options, the frames, and the forecasts that analyze gives them."""
    folder = tmp_path_factory.mktemp("drift")
    options = "--camera", write_camera(SKY, folder), "--forecast", LEADS, "--cloud-base", 2000
    frames = write_frames(SKY, folder / "frames", range(0, 60 * FRAMES, 60))
    printed = run("analyze", frames, *options, "--format", "jsonl").out
    return options, sorted(frames.iterdir()), forecasts(map(json.loads, printed.splitlines()))


def test_live_frames_give_the_same_rows_also_through_a_restart(tmp_path, made):
    options, files, expected = made
    for part in (slice(7), slice(7, None)):
        with station(tmp_path, *options) as live:
            rows = [live.send(file.name, file.read_bytes()) for file in files[part]]
            assert forecasts(rows) == expected[part]
            header = live.http.get("/api/history.csv").text.partition("\n")[0]
            assert header.strip().split(",")[-len(expected[0]) + 1 :] == list(expected[0])[1:]


def test_a_backlog_a_burst_and_a_straggler_give_the_same_rows(tmp_path, made):
    options, files, expected = made
    (tmp_path / "frames").mkdir()
    for file in files[:3] + files[4:6]:
        shutil.copy(file, tmp_path / "frames")
    with station(tmp_path, *options) as live:
        for file in files[6:]:
            shutil.copy(file, live.folder)
        eventually(lambda: len(live.history()) == FRAMES - 1)
        shutil.copy(files[3], live.folder)
        eventually(lambda: forecasts(live.history()) == expected)
        eventually(lambda: forecasts([live.latest()]) == expected[-1:])


def noon_now(tmp_path, deck):
    """A profile's options, and the last eight minutes' frames from wherever it is noon."""
    now = datetime.now(UTC).replace(microsecond=0)
    site = SKY.site.model_copy(update={"longitude": 180 - 15 * (now.hour + now.minute / 60)})
    sky = replace(SKY, decks=[deck], site=site, start=now - timedelta(minutes=7))
    files = sorted(write_frames(sky, tmp_path / "made", range(0, 480, 60)).iterdir())
    return ("--camera", write_camera(sky, tmp_path), "--forecast", LEADS, "--max-age", 900), files


def test_it_is_drawn_and_published(tmp_path):
    options, files = noon_now(tmp_path, *SKY.decks)
    mqtt = "--mqtt", f"mqtt://sky@127.0.0.1:{(port := free_port())}"
    secret = os.environ | {"NEPHOSCOPE_MQTT_PASSWORD": "hunter2"}
    with broker(tmp_path, port) as heard, station(tmp_path, *options, *mqtt, env=secret) as live:
        *_, last = [live.send(file.name, file.read_bytes()) for file in files]
        assert last["motion_from"] == pytest.approx(250, abs=3)
        eventually(
            lambda: json.loads(heard.get("state", "{}")).get("motion_from") == last["motion_from"]
        )
        assert json.loads(heard["sun_chance_5min/config"])["unit_of_measurement"] == "%"
        assert json.loads(heard["state"])["cover_zenith_15min"] is not None
        tint = np.asarray(Image.open(io.BytesIO(live.http.get("/api/latest/tint.png").content)))
        assert (tint[..., :3] == ImageColor.getrgb(ARROW)).all(2).sum() > 30
        with browser_page() as tab:
            tab.goto(f"http://127.0.0.1:{live.port}/")
            tab.wait_for_selector("#chart .legend >> text=Chance of sun")
            tab.wait_for_selector("dd.motion")
            covers = tab.locator(".outlook tr:has-text('Cover') td").all_inner_texts()
            expected = [100 * last[f"cloud_cover_{lead}min"] for lead in LEADS.split(",")]
            assert [int(each[:-1]) for each in covers] == pytest.approx(expected, abs=0.51)
            assert tab.locator("dd.region").count() == 2


def test_a_forecast_never_makes_it_safe(tmp_path):
    options, files = noon_now(tmp_path, Deck(250, 0.003, seed=2))
    printed = run("analyze", *files, *options[:4], "--format", "jsonl").out
    last = json.loads(printed.splitlines()[-1])
    now, later = last["cover_zenith"], last["cover_zenith_5min"]
    assert later < now - 0.1
    limit = "--region", "zenith", "--max-cover", (now + later) / 2
    with station(tmp_path, *options, *limit) as live:
        *_, last = [live.send(file.name, file.read_bytes()) for file in files]
    assert last["cover_zenith_5min"] == later
    assert not last["safe"] and "zenith" in last["reason"]


def test_without_times_or_frames_to_watch_it_stops(tmp_path, made):
    options, files, _ = made
    assert "--watch" in run("serve", *options, status=2).err
    (tmp_path / "frames").mkdir()
    shutil.copy(files[0], tmp_path / "frames/sky.jpg")
    watching = "--watch", tmp_path / "frames", "--state", tmp_path / "state", "--port", free_port()
    stopped = subprocess.run(
        [*NEPHOSCOPE, "serve", *map(str, options + watching)], capture_output=True, timeout=90
    )
    assert stopped.returncode == 2 and b"--timezone" in stopped.stderr
