"""A running `nephoscope label`, for tests."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
from PIL import Image
from support import NEPHOSCOPE, eventually, free_port, listening, started


@dataclass
class Labelling:
    process: subprocess.Popen
    port: int
    dataset: Path
    http: httpx.Client

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    @property
    def state(self):
        return self.http.get("/api/state").json()

    @property
    def names(self):
        return [each["name"] for each in self.state["frames"]]

    def address(self, path):
        return f"/api/{self.state['id']}/{path}"

    def get(self, path):
        return self.http.get(self.address(path)).raise_for_status()

    def post(self, path, status=200, **body):
        answer = self.http.post(self.address(path), json=body)
        assert answer.status_code == status, answer.text
        return answer.json()

    def edit(self, name, kind, target="labels", **body):
        return self.post(f"frames/{name}/layers/{target}", kind=kind, **body)

    def stroke(self, name, ink, *points, radius=0.02, **more):
        return self.edit(name, "stroke", ink=ink, points=points, radius=radius, **more)

    def mask(self, name, folder="masks"):
        path = self.dataset / folder / f"{name}.png"
        return np.asarray(Image.open(path)) if path.exists() else None


@contextmanager
def labelling(source, dataset, *options, port=None, command=NEPHOSCOPE):
    """It ends with kill -9."""
    port = port or free_port()
    arguments = "label", source, "-o", dataset, "--port", port, "--no-browser", *options
    with (
        started(*command, *arguments) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as http,
    ):
        eventually(lambda: process.poll() is not None or listening(port), 180)
        assert process.poll() is None
        yield Labelling(process, port, dataset, http)
