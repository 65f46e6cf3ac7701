import json
import os
import shutil
import subprocess

from live import broker, picture, station
from support import eventually, free_port, needs


def test_home_assistant_hears_it_through_a_broker_restart_and_its_death(tmp_path):
    port, log = free_port(), tmp_path / "log"
    arguments = "--mqtt", f"mqtt://sky@127.0.0.1:{port}", "--max-age", 200
    secret = os.environ | {"NEPHOSCOPE_MQTT_PASSWORD": "hunter2"}
    with log.open("w") as file, station(tmp_path, *arguments, env=secret, stderr=file) as live:
        with broker(tmp_path, port) as heard:
            eventually(lambda: heard.get("availability") == "online" and "safe/config" in heard)
            config = json.loads(heard["cloud_cover/config"])
            assert (config["expire_after"], config["unit_of_measurement"]) == (200, "%")
            assert config["unique_id"] and config["device"]["identifiers"]
            live.send("a.jpg", picture())
            eventually(lambda: json.loads(heard.get("state", "{}")).get("safe"))
        with broker(tmp_path, port) as heard:
            eventually(lambda: heard.get("availability") == "online" and "safe/config" in heard)
            live.send("b.jpg", picture(1))
            eventually(lambda: (json.loads(heard.get("state", "{}")).get("cloud_cover") or 0) > 90)
            live.process.kill()
            eventually(lambda: heard["availability"] == "offline")
    assert "hunter2" not in log.read_text()


def test_an_untrusted_certificate_is_named_and_a_trusted_one_connects(tmp_path):
    port, key, certificate = free_port(), tmp_path / "key.pem", tmp_path / "certificate.pem"
    needs(shutil.which("openssl"), "openssl")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=sky -addext"
    subprocess.run(
        [*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
    )
    secure = free_port()
    more = f"listener {secure} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}\n"
    arguments = "--mqtt", f"mqtts://sky@127.0.0.1:{secure}"
    secret = os.environ | {"NEPHOSCOPE_MQTT_PASSWORD": "hunter2"}
    with broker(tmp_path, port, more) as heard:
        with station(tmp_path, *arguments, env=secret) as live:
            (fault,) = eventually(lambda: live.http.get("/api/health").json()["faults"])
            assert "certificate is not trusted" in fault and "reach" not in fault
        with station(tmp_path, *arguments, env=secret | {"SSL_CERT_FILE": str(certificate)}):
            eventually(lambda: heard.get("availability") == "online")
