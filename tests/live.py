"""A real station in its own process, and a camera to feed it."""

from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from subprocess import Popen

import httpx
from nights import noisy
from support import NEPHOSCOPE, eventually, free_port, listening, started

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
