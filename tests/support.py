"""What many tests share."""

import csv
import io
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest

from nephoscope.cli.main import main

REPO = Path(__file__).parents[1]
NEPHOSCOPE = [sys.executable, "-m", "nephoscope"]
TINY = [
    *("--set", "training.min_epoch_images=1"),
    *("--set", "network.size=64", "--set", "network.pretrained=false"),
    *("--set", "network.cloudy_net.encoder=mobilenetv3_small_050"),
    *("--set", "network.cloudy_net.token_width=32", "--set", "training.batch_size=8"),
]


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


def run(*arguments, status=0):
    """The command line, in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with (
        patch.multiple(sys, argv=["nephoscope", *map(str, arguments)], stdout=out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    out.seek(0)
    ran = Ran(int(ended.value.code or 0), out.read(), err.getvalue())
    assert ran.status == status, ran.err
    return ran


def train_tiny(dataset, folder, *arguments):
    run("train", dataset, "-o", folder, *TINY, *arguments)
    return folder


def rows_in(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def needs(present, what):
    if not present:
        (pytest.fail if os.environ.get("NEPHOSCOPE_NO_SKIPS") else pytest.skip)(f"needs {what}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def browser_page(**options):
    """Fails the test on a script error, or on any request that leaves this machine."""
    from playwright.sync_api import sync_playwright

    needs(program := shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(**options)
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    local = ("http://127.0.0.1", "file:", "data:", "blob:")
    assert not errors
    assert [url for url in requests if not url.startswith(local)] == []
