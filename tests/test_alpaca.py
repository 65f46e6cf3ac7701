import json
import socket

import pytest
from alpaca import exceptions, management
from alpaca.observingconditions import ObservingConditions
from alpaca.safetymonitor import SafetyMonitor
from live import SKIPPING, picture, station
from support import eventually


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with station(tmp_path_factory.mktemp("alpaca")) as running:
        yield running


@pytest.fixture
def just_started(tmp_path):
    with station(tmp_path, program=SKIPPING, cwd=tmp_path) as running:
        yield running


def test_ascoms_client_reads_both_devices(just_started):
    live = just_started
    address = f"127.0.0.1:{live.port}"
    listed = {(d["DeviceType"], d["DeviceNumber"]) for d in management.configureddevices(address)}
    assert listed == {("SafetyMonitor", 0), ("ObservingConditions", 0)}
    monitor, weather = SafetyMonitor(address, 0), ObservingConditions(address, 0)
    assert monitor.IsSafe is False
    with pytest.raises(exceptions.NotConnectedException):
        _ = weather.CloudCover
    monitor.Connect()
    weather.Connected = True
    assert (monitor.Connected, monitor.IsSafe, weather.AveragePeriod) == (True, False, 0)
    assert weather.TimeSinceLastUpdate("") == -1
    with pytest.raises(exceptions.ValueNotSetException):
        _ = weather.CloudCover

    cover = live.send("a.jpg", picture(0.7))["cloud_cover"]
    assert (weather.CloudCover, monitor.IsSafe) == (pytest.approx(100 * cover), False)
    live.send("b.jpg", picture())
    assert monitor.IsSafe is True
    assert 0 <= weather.TimeSinceLastUpdate("CloudCover") < 180
    assert "camera" in weather.SensorDescription("CloudCover")
    assert [each["Name"] for each in monitor.DeviceState] == ["IsSafe", "TimeStamp"]
    with pytest.raises(exceptions.NotImplementedException):
        _ = weather.RainRate
    period = live.http.put(
        "/api/v1/observingconditions/0/averageperiod", data={"AveragePeriod": -1}
    )
    assert period.json()["ErrorNumber"] == 0x401

    live.skip_to(180)
    assert monitor.IsSafe is False
    with pytest.raises(exceptions.ValueNotSetException):
        _ = weather.CloudCover


def test_transactions_are_echoed_and_nonsense_is_refused(live):
    answer = live.http.get("/api/v1/safetymonitor/0/name?clienttransactionID=77").json()
    assert (answer["ClientTransactionID"], answer["ErrorNumber"]) == (77, 0)
    assert live.http.get("/api/v1/safetymonitor/1/name").status_code == 400
    unclear = live.http.put("/api/v1/safetymonitor/0/connected", data={"Connected": "perhaps"})
    assert unclear.status_code == 400


def test_issafe_is_answered_without_connecting(live):
    live.http.put("/api/v1/safetymonitor/0/disconnect", data={"ClientID": 5})
    live.send("c.jpg", picture())
    answer = live.http.get("/api/v1/safetymonitor/0/issafe?ClientID=5").json()
    assert (answer["Value"], answer["ErrorNumber"]) == (True, 0)


def test_each_client_has_its_own_connection_and_a_forms_case_counts(live):
    path = "/api/v1/safetymonitor/0/connected"
    for client, wish in ((1, "True"), (2, "True"), (1, "False")):
        assert live.http.put(path, data={"ClientID": client, "Connected": wish}).is_success
    said = [live.http.get(path, params={"clientid": each}).json()["Value"] for each in (1, 2, 3)]
    assert said == [False, True, False]
    assert live.http.put(path, data={"ClientID": 2, "connected": "False"}).status_code == 400
    period = {"ClientID": 2, "averageperiod": 0}
    weather = "/api/v1/observingconditions/0/averageperiod"
    assert live.http.put(weather, data=period).status_code == 400
    answer = live.http.put(path, data={"Connected": "True", "clienttransactionid": 9}).json()
    assert (answer["ErrorNumber"], answer["ClientTransactionID"]) == (0, 0)


def test_discovery_answers_on_loopback(live):
    def answer():
        with socket.socket(type=socket.SOCK_DGRAM) as asker:
            asker.settimeout(60)
            asker.sendto(b"alpacadiscovery1", ("127.0.0.1", 32227))
            return json.loads(asker.recv(100))

    # Any other station on this computer shares the port, and gets some of the questions.
    eventually(lambda: answer() == {"AlpacaPort": live.port})
