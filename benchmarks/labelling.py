"""How soon a stroke shows, and is saved, on a 12-megapixel frame in headless Chromium.

    python benchmarks/labelling.py

A stroke's time runs from each pointer event's own time stamp to the end of the first frame that
the browser renders after it.
"""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import NEPHOSCOPE
from playwright.sync_api import Page, sync_playwright

from nephoscope.pictures.rendered import render_sky

STROKES, MOVES = 10, 12
WATCH = """() => {
  globalThis.delays = [];
  for (const name of ["pointerdown", "pointermove"]) addEventListener(name, (event) => {
    // A message posted from an animation frame arrives once that frame is rendered.
    if (event.buttons) requestAnimationFrame(() => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => delays.push(performance.now() - event.timeStamp);
      port2.postMessage(0);
    });
  });
}"""


def paint(page: Page, title: str) -> None:
    page.evaluate("delays.length = 0")
    box, saving = page.locator("#stage").bounding_box(), []
    for stroke in range(STROKES):
        x, y = box["x"] + box["width"] / 3, box["y"] + 100 + 30 * stroke
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 240, y + 20, steps=MOVES)
        with page.expect_response(lambda answer: answer.request.method == "POST"):
            started = time.perf_counter()
            page.mouse.up()
        saving.append(1000 * (time.perf_counter() - started))
    delays = page.evaluate("delays")
    print(
        f"{title}: shown in {np.median(delays):.0f} ms (95%: {np.percentile(delays, 95):.0f}, "
        f"longest {max(delays):.0f}); saved in {np.median(saving):.0f} ms"
    )


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        frame = Path(scratch, "frame.jpg")
        render_sky(0.4, 1, 1024).image.resize((4000, 3000)).save(frame, quality=92)
        arguments = "label", frame, "-o", Path(scratch, "set"), "--port", port, "--no-browser"
        job = [*NEPHOSCOPE, *map(str, arguments)]
        with subprocess.Popen(job, stderr=subprocess.PIPE, text=True) as server:
            try:
                next(line for line in server.stderr if "http://" in line)
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                with page.expect_response("**/layers/labels?*"):
                    page.goto(f"http://127.0.0.1:{port}/")
                page.evaluate("() => document.querySelector('#frame').decode()")
                page.evaluate(WATCH)
                page.screenshot()
                paint(page, "Whole frame")
                for key in "++++s":
                    page.keyboard.press(key)
                page.locator("#contrast").fill("1")
                page.screenshot()
                paint(page, "Zoomed, with contrast")
            finally:
                server.kill()


if __name__ == "__main__":
    main()
