"""Opening a dataset, and serving its page until the user stops."""

import os
import signal
import sys
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Thread

from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Clock
from nephoscope.frames.locations import check_sources, is_url, without_secrets
from nephoscope.geometry.site import Site
from nephoscope.labelling.adapting import Adapting
from nephoscope.labelling.app import build_app
from nephoscope.labelling.desk import MAX_FRAMES, Desk
from nephoscope.labelling.folder import LabelFolder
from nephoscope.labelling.horizon import HorizonSheet
from nephoscope.labelling.orienting import Orienting
from nephoscope.labelling.stocking import Track, stock
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.web.serving import reserve, run_until_stopped

HOST = "127.0.0.1"
#: About ten minutes' painting, and as many as `benchmarks/adapting.py` adapts to.
USUAL_COUNT = 20


@dataclass(frozen=True)
class Sitting:
    """What the user asked for."""

    sources: Sequence[str]
    dataset: Path
    #: How many frames the dataset is to have. None leaves one that has some as it is.
    count: int | None
    model: str
    camera: Path | None
    clock: Clock
    site: Site | None
    tilted: bool
    port: int
    open_browser: bool


def serve_labelling(sitting: Sitting, say: Callable[[str], None], track: Track) -> None:
    """Runs until Ctrl-C or SIGTERM."""
    if sitting.count and sitting.count > MAX_FRAMES:
        raise NephoscopeError(f"--count is limited to {MAX_FRAMES}.")
    analyzer = Analyzer(sitting.model, clock=sitting.clock)
    if "mask" not in analyzer.model.outputs:
        raise NephoscopeError(f"{analyzer.model.name} gives no masks to start from.")
    horizon = HorizonSheet(sitting.camera) if sitting.camera else None
    profile_zone = horizon.camera.profile.timezone if horizon else None
    if horizon and not horizon.path.exists():
        say(f"{horizon.path} doesn't exist yet. It is written once you change it on the page.")
    if not sitting.dataset.exists():
        check_sources(sitting.sources)
    with ExitStack() as stack:
        handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, handler)
        listener = stack.enter_context(reserve(HOST, sitting.port))
        folder = stack.enter_context(LabelFolder.opened(sitting.dataset))
        had = len(folder.frames)
        wanted = sitting.count or (had if folder.is_stocked else USUAL_COUNT)
        if had < wanted:
            stock(folder, sitting.sources, analyzer, wanted, say, track)
        else:
            say(f"Carrying on with the {had} frames of {folder.root}. A higher --count adds more.")
        adapting = Adapting(folder.root, sitting.model, partial(_analyze_arguments, sitting))
        stack.callback(adapting.stop)
        desk = Desk(folder, analyzer.model, horizon, adapting)
        clock = replace(sitting.clock, timezone=sitting.clock.timezone or profile_zone)
        place = clock, sitting.site, sitting.tilted
        orienting = Orienting(folder, horizon, *place, desk.find_circle) if horizon else None
        url = f"http://{HOST}:{listener.getsockname()[1]}/"

        def ready() -> None:
            say(f"Label at {url}  Every stroke is saved at once. Ctrl-C stops.")
            if sitting.open_browser and _has_a_screen():
                Thread(target=webbrowser.open, args=(url,), daemon=True).start()

        try:
            run_until_stopped(build_app(desk, orienting), listener, ready)
        except KeyboardInterrupt:
            say(f"Stopped. The dataset is in {folder.root}.")


def _analyze_arguments(sitting: Sitting) -> list[str]:
    sources = [without_secrets(each) if is_url(each) else each for each in sitting.sources]
    options = {
        "camera": sitting.camera if sitting.camera and sitting.camera.exists() else None,
        "timezone": sitting.clock.timezone,
        "time-format": sitting.clock.time_format,
        "clock-offset": sitting.clock.offset,
        "start": sitting.clock.start,
        "interval": sitting.clock.interval,
    }
    return [*sources, *(f"--{name}={value}" for name, value in options.items() if value)]


def _has_a_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return named or sys.platform != "linux"
