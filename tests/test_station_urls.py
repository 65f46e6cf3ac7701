"""A camera's snapshot address, and the webhook, against real servers on loopback."""

import base64
import json
import os
import re
import signal
from contextlib import contextmanager
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest
from live import picture, station
from support import eventually


@contextmanager
def serving(answer):
    """`answer(request)` gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def faults(live):
    return " ".join(live.http.get("/api/health").json()["faults"])


def logs_in(header, scheme):
    if scheme == "Basic":
        return header == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    said = dict(re.findall(r'(\w+)="([^"]*)"', header))
    first, second = (
        md5(x.encode()).hexdigest() for x in ("me:r:hunter2", f"GET:{said.get('uri')}")
    )
    return said.get("response") == md5(f"{first}:n:{second}".encode()).hexdigest()


@pytest.mark.parametrize(("scheme", "login"), [("Basic", "me:hunter2"), ("Digest", "me")])
def test_snapshots_are_polled_through_faults_and_no_secret_shows(tmp_path, scheme, login):
    now, asked = {"answer": (200, {}, picture())}, []

    def camera(request):
        if not logs_in(request.headers.get("Authorization", ""), scheme):
            return 401, {"WWW-Authenticate": f'{scheme} realm="r", nonce="n"'}, b""
        asked.append(request.path)
        return now["answer"]

    def show(*answer):
        now["answer"], before = answer, len(asked)
        eventually(lambda: len(asked) > before + 3)

    secret = os.environ | ({"NEPHOSCOPE_WATCH_PASSWORD": "hunter2"} if login == "me" else {})
    with serving(camera) as host, (tmp_path / "log").open("w") as log:
        url = f"http://{login}@{host}/hunter2/snap.jpg?token=hunter2"
        with station(tmp_path, "--poll", 0.1, watch=url, env=secret, stderr=log) as live:
            eventually(lambda: len(asked) > 3)
            assert not live.latest()["safe"] and len(live.history()) == 1  # it may be days old
            show(200, {}, picture())
            assert live.latest()["safe"] and len(live.history()) == 2
            show(503, {}, b"")
            said = faults(live)
            assert f"from http://{host}/: it answered 503" in said
            show(200, {"Content-Type": "multipart/x-mixed-replace"}, b"")
            assert "still picture" in faults(live)
            show(200, {}, b"<html>Please log in</html>")
            assert "can't be read" in live.latest()["reason"] and len(live.history()) == 3
            show(200, {}, picture())
            assert live.latest()["safe"] and not faults(live)
            said += live.http.get("/api/history.csv").text
    assert set(asked) == {"/hunter2/snap.jpg?token=hunter2"}
    assert "hunter2" not in said + (tmp_path / "log").read_text()


def test_each_change_is_posted_in_order_with_retries_and_never_holds_up_the_verdict(tmp_path):
    heard, refusals, answering, hung = [], [500], Event(), Event()

    def receiver(request):
        if not answering.is_set():
            hung.set()
            answering.wait(90)
        if refusals:
            return refusals.pop(), {}, b""
        heard.append(json.loads(request.body))
        return 204, {}, b""

    def verdicts():
        return [each["safe"] for each in heard]

    answering.set()
    with serving(receiver) as host, (tmp_path / "log").open("w") as log:
        hook = f"http://me:hunter2@{host}/hunter2?key=hunter2"
        with station(tmp_path, "--webhook", hook, stderr=log) as live:
            eventually(lambda: verdicts() == [False])
            live.send("a.jpg", picture())
            live.send("b.jpg", picture())
            eventually(lambda: verdicts() == [False, True])
            live.send("c.jpg", picture(1))
            eventually(lambda: verdicts() == [False, True, False])
            assert "cloud cover" in heard[-1]["reason"]

            answering.clear()
            refusals.extend([500, 500])
            assert live.send("d.jpg", picture())["safe"]
            assert hung.wait(60)
            assert not live.send("e.jpg", picture(1))["safe"]
            answering.set()
            eventually(lambda: len(heard) > 3)
            assert verdicts()[3:] == [False]  # a "safe" that is no longer true is never sent

            live.send("f.jpg", picture())
            eventually(lambda: heard[-1]["safe"])
            live.process.send_signal(signal.SIGTERM)
            assert live.process.wait(60) == 0
    assert heard[-1]["reason"] == "the station is not running"
    text = (tmp_path / "log").read_text()
    assert "it answered 500" in text and "hunter2" not in text
