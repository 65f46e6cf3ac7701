"""A real station in its own process, and a camera to feed it."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from subprocess import Popen

import httpx
from nights import noisy
from paho.mqtt.client import CallbackAPIVersion, Client
from support import NEPHOSCOPE, eventually, free_port, listening, needs, started

from nephoscope.pictures.overlay import encoded
from nephoscope.pictures.rendered import render_sky

_seeds = count()


def picture(cover=0):
    if cover == 1:  # not every drawn overcast looks like one, and these tests are not of the model
        return noisy(render_sky(1, 2, 320).image, next(_seeds), 1)
    return encoded(render_sky(cover, next(_seeds), 320).image, "JPEG", quality=92)


@dataclass
class Live:
    port: int
    http: httpx.Client
    process: Popen
    folder: Path

    def latest(self):
        return self.http.get("/api/latest").json()

    def history(self):
        return self.http.get("/api/history").json()

    def send(self, name, content):
        """Write a frame, and wait for its row."""
        path, before = self.folder / name, self.latest().get("number")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        eventually(lambda: self.latest().get("number") != before)
        return self.latest()


@contextmanager
def station(home, *arguments, watch="frames", program=NEPHOSCOPE, **options):
    (folder := home / "frames").mkdir(exist_ok=True)
    port = free_port()
    target = watch and (watch if "://" in watch else home / watch)
    watching = ("--watch", target, "--state", home / "state", "--settle", 0) if watch else ()
    with (
        started(*program, "serve", "--port", port, *watching, *arguments, **options) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as http,
    ):
        eventually(lambda: listening(port) or process.poll() is not None)
        assert http.get("/api/health").status_code == 200
        yield Live(port, http, process, folder)


@contextmanager
def broker(folder, port, more=""):
    """A Mosquitto that wants a password. Gives the last message of each topic, by its ending."""
    program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
    needs(program, "mosquitto")
    passwords, settings = folder / "passwords", folder / "mosquitto.conf"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "sky", "hunter2"], check=True)
    own = f"listener {port} 127.0.0.1\npassword_file {passwords}\nuser root\n"
    settings.write_text(own + more)
    heard, client = {}, Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set("sky", "hunter2")
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_message = lambda _, __, message: heard.update(
        {message.topic.split("/", 3)[-1]: message.payload.decode()}
    )
    with started(program, "-c", settings):
        eventually(lambda: listening(port))
        client.connect("127.0.0.1", port)
        client.loop_start()
        yield heard
        client.loop_stop()
