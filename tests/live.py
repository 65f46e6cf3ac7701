"""A real station in its own process, and a camera to feed it."""

import os
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from subprocess import Popen
from zlib import crc32

import httpx
import numpy as np
from nights import noisy
from paho.mqtt.client import CallbackAPIVersion, Client
from PIL import Image
from support import NEPHOSCOPE, eventually, free_port, listening, needs, started

from nephoscope.pictures.overlay import encoded
from nephoscope.pictures.rendered import render_sky

#: The command line, with a steady clock that is ahead by the seconds in the file `skipped`.
SKIPPING = [sys.executable, "-c", """
import pathlib
from nephoscope.cli.main import main
from nephoscope.station import clocks
steady, skipped = clocks.steady, pathlib.Path("skipped")
clocks.steady = lambda: steady() + (float(skipped.read_text()) if skipped.exists() else 0)
main()
"""]  # fmt: skip
_CLEAR, _counts = render_sky(0, 2, 256).image, defaultdict(count)


def fresh_seed():
    """New at each call, and the same for a test whichever others have run before it."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "").partition("::")[2]
    return crc32(test.encode()) + next(_counts[test])


def picture(cover=0):
    if cover == 1:  # not every drawn overcast looks like one, and these tests are not of the model
        return noisy(render_sky(1, 2, 320).image, fresh_seed(), 1)
    return encoded(render_sky(cover, fresh_seed(), 320).image, "JPEG", quality=92)


def cloudless(wall):
    """A clear sky whose bright side follows the sun. One that never changes is frozen."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, 256)] * 2)
    hour = 2 * np.pi * wall / 86400
    light = 1 + 0.3 * (x * np.sin(hour) + y * np.cos(hour))
    lit = (np.asarray(_CLEAR) * light[..., None]).clip(0, 255).round().astype(np.uint8)
    return noisy(Image.fromarray(lit), fresh_seed(), 1)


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

    def names(self):
        return [Path(row["path"]).name for row in self.history()]

    def skip_to(self, seconds):
        """Put the clock of a station that runs `SKIPPING` in its home this far ahead."""
        (draft := self.folder.with_name("draft")).write_text(str(seconds))
        draft.replace(draft.with_name("skipped"))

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
        try:
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()
