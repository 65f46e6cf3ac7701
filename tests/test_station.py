import io
import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest
from live import SKIPPING, picture, station
from PIL import Image, ImageDraw
from stepped import stamped
from support import eventually, run

from nephoscope.inference.card import CARD_KEY
from nephoscope.inference.model import WEATHER_NAME, model_path
from nephoscope.pictures.overlay import encoded

pytest_plugins = ["stepped"]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with station(tmp_path_factory.mktemp("station")) as running:
        yield running


def test_history_survives_a_kill_and_exports_analyzes_rows(tmp_path):
    with station(tmp_path, "--timezone", "UTC") as live:
        now = time.time()
        assert live.latest()["safe"] is False
        assert live.send(f"day/{stamped(now - 60)}", picture(1))["safe"] is False
        assert live.send(f"day/{stamped(now)}", picture())["safe"] is True
        eventually(lambda: len(live.history()) == 2)
    with station(tmp_path, "--timezone", "UTC") as live:
        latest = live.latest()
        assert (latest["sky_type"], latest["safe"], latest["age_seconds"]) == ("clear", False, None)
        expected = run("analyze", live.folder, "--timezone", "UTC").out
        assert live.http.get("/api/history.csv").text == expected
        second = "serve", "--watch", live.folder, "--state", tmp_path / "state", "--port", 0
        assert "Another station" in run(*second, status=2).err
        live.process.terminate()
        assert live.process.wait(30) == 0


def test_a_frozen_camera_goes_unsafe_though_its_clock_runs(tmp_path):
    frozen = Image.open(io.BytesIO(picture()))
    with station(tmp_path, watch="frames/latest.jpg", program=SKIPPING, cwd=tmp_path) as live:
        verdicts = []
        for seconds in range(0, 241, 60):
            live.skip_to(seconds)
            printed = frozen.copy()
            ImageDraw.Draw(printed).text((2, 2), str(seconds))
            (live.folder / "latest.jpg").unlink(missing_ok=True)
            verdicts.append(live.send("latest.jpg", encoded(printed, "JPEG", quality=92)))
        assert verdicts[0]["safe"]
        assert "no new picture" in verdicts[-1]["reason"] and "repeats" in verdicts[-1]["reason"]
        assert live.http.get("/api/health").json()["status"] == "degraded"
        assert live.send("latest.jpg", picture())["safe"]


def test_a_model_that_takes_weather_readings_says_that_it_gets_none(tmp_path):
    model = onnx.load(model_path("bundled"))
    card = next(each for each in model.metadata_props if each.key == CARD_KEY)
    card.value = json.dumps(json.loads(card.value) | {"weather": [{"name": "humidity"}]})
    readings = onnx.helper.make_tensor_value_info(WEATHER_NAME, onnx.TensorProto.FLOAT, [1, 1])
    model.graph.input.append(readings)
    onnx.save(model, path := tmp_path / "fused.onnx")
    with (
        (tmp_path / "log").open("w") as log,
        station(tmp_path, "--model", path, stderr=log) as live,
    ):
        rows = (
            live.send("a.jpg", picture()),
            live.http.post("/api/analyze", content=picture()).json(),
        )
    assert [row["detail"] for row in rows] == ["no weather reading of humidity"] * 2
    assert "readings of humidity. A station has none" in (tmp_path / "log").read_text()


def test_a_half_written_frame_is_waited_for_and_byproducts_are_skipped(stepped):
    station, whole = stepped(), picture(0.5)
    for name in ("thumbnails/a.jpg", "keogram-1.jpg", "Startrails.jpg", ".a.jpg"):
        station.write(whole, name)
    station.send(whole[:5000], "slow.jpg")
    station.wait(9)
    station.look()
    assert station.rows() == []
    station.send(whole, "slow.jpg")
    assert [row["status"] for row in station.rows()] == ["ok"]


def test_the_mask_has_the_frames_size(live):
    live.send("masked.jpg", picture(0.5))
    assert Image.open(io.BytesIO(live.http.get("/api/latest/mask.png").content)).size == (320, 320)


def test_a_frame_that_stays_broken_is_unsafe(stepped):
    station = stepped(settle=0)
    assert station.send(picture()) is None
    station.send(picture()[:3000])
    station.wait(10)
    assert "can't be read" in station.look()
    assert station.rows()[-1]["status"] == "unreadable"
    assert station.station.status().why_not_current == "the newest frame can't be read"


def test_a_folder_made_again_is_still_watched(live):
    shutil.rmtree(live.folder)
    live.folder.mkdir()
    assert live.send("again.jpg", picture())["status"] == "ok"


def test_a_name_that_is_not_utf8_costs_no_frame(live):
    for name in (b"one.jpg", b"caf\xe9.jpg", b"two.jpg"):
        (live.folder / os.fsdecode(name)).write_bytes(picture())
    eventually(lambda: {"one.jpg", "caf\\xe9.jpg", "two.jpg"} <= set(live.names()))
    assert live.send("three.jpg", picture())["safe"]
    eventually(lambda: live.http.get("/api/health").json()["faults"] == [])


def test_a_share_that_sends_no_events_needs_no_setting(tmp_path):
    deaf = "import watchfiles; watchfiles.watch = lambda *_, **__: ()"
    program = [sys.executable, "-c", f"{deaf}; from nephoscope.cli.main import main; main()"]
    with station(tmp_path, program=program) as live:
        assert live.send("new/folder/a.jpg", picture())["safe"]
        assert not live.send("new/folder/a.jpg", picture(1))["safe"]


def test_the_schema_of_a_row_follows_the_declared_columns(live):
    latest = live.send("schema.jpg", picture())
    answer = live.http.get("/openapi.json").json()["paths"]["/api/latest"]["get"]["responses"]
    declared = answer["200"]["content"]["application/json"]["schema"]["properties"]
    assert set(declared) == set(latest)
    assert declared["oktas"]["type"] == ["integer", "null"]
    assert live.http.get("/api/target?azimuth=0&elevation=50").status_code == 409


def test_uploads_are_answered_and_forgotten(live, analyzer):
    latest, frame = live.send("cloudy.jpg", picture(1)), picture()
    eventually(lambda: "cloudy.jpg" in live.names())
    rows = live.history()
    for body in ({"content": frame}, {"files": {"file": ("a.jpg", frame)}}):
        row = live.http.post("/api/analyze", **body).json()
        assert row["cloud_cover"] == analyzer.analyze(frame).cloud_cover
    assert (live.history(), live.latest()["number"]) == (rows, latest["number"])


def test_uploads_are_capped_and_name_no_path(live):
    def status(**body):
        return live.http.post("/api/analyze", **body).status_code

    assert status(content=bytes(21 << 20)) == 413
    assert status(content=iter([bytes(1 << 20)] * 21)) == 413
    assert status(content=encoded(Image.new("1", (5000, 5000)), "PNG")) == 422
    (path := live.folder.with_name("private.jpg")).write_bytes(picture())
    assert status(content=str(path)) == 422
    assert live.http.get("/api/latest", headers={"Host": "sky.example"}).status_code == 403


def test_a_crowd_gets_results_or_busy_while_health_answers(live):
    frame = picture(0.5)
    with ThreadPoolExecutor(32) as crowd:
        sent = [crowd.submit(live.http.post, "/api/analyze", content=frame) for _ in range(96)]
        assert live.http.get("/api/health").status_code == 200
        assert live.http.get("/api/v1/safetymonitor/0/name").status_code == 200
    assert {200} <= {each.result().status_code for each in sent} <= {200, 503}


def test_what_cannot_work_is_refused_at_start(tmp_path, types_only):
    watch, handler = ("serve", "--watch", tmp_path), signal.getsignal(signal.SIGTERM)
    assert "no mask" in run(*watch, "--model", types_only, status=2).err
    assert "fraction" in run(*watch, "--max-cover", 30, status=2).err
    assert (
        "Nothing to watch" in run("serve", "--watch", tmp_path / "typo", "--port", 0, status=2).err
    )
    assert "degrees" in run(*watch, "--max-sun-elevation", 100, status=2).err
    assert "[regions.m31]" in run(*watch, "--region", "m31", "--port", 0, status=2).err
    for option in ("--watch", "--webhook"):
        refusal = run(*watch, option, "ftp://me:hunter2@127.0.0.1/", status=2).err
        assert "http://" in refusal and "hunter2" not in refusal
    assert signal.getsignal(signal.SIGTERM) == handler
    refusal = run(*watch, "--mqtt", "mqtt://me:hunter2@127.0.0.1", status=2).err
    assert "NEPHOSCOPE_MQTT_PASSWORD" in refusal and "hunter2" not in refusal
