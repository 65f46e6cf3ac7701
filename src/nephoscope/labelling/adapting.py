"""Adapting from the page: `nephoscope train` in a process of its own, and what came of it."""

import re
import shlex
import subprocess
import sys
from bisect import bisect
from collections import deque
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import Any

from nephoscope.errors import NephoscopeError
from nephoscope.inference.judgement import JUDGEMENT_FILE, Judgement
from nephoscope.inference.model import MODEL_FILE

_TRAINING_MODULES = ("torch", "timm", "accelerate", "onnxscript", "cv2")
_EPOCH = re.compile(r"Epoch (\d+)/(\d+): loss")
#: About how much of the time goes before the first epoch, and to the epochs.
_STARTING, _LEARNING = 0.15, 0.6
_STAGES = "Starting", "Learning", "Writing the model and judging it"


class Adapting:
    """Runs are numbered, in runs/ of the dataset."""

    def __init__(self, dataset: Path, model: str, analyze: Callable[[], Sequence[str]]) -> None:
        """`analyze` gives what follows `nephoscope analyze` for this camera, but for the model."""
        self.dataset, self.analyze = dataset.absolute(), analyze
        self.model = model if model == "bundled" else str(Path(model).absolute())
        self.possible = all(map(find_spec, _TRAINING_MODULES))
        self._process: subprocess.Popen[str] | None = None
        self._running, self._share, self._failure = False, 0.0, ""

    def _runs(self) -> list[Path]:
        found = (each for each in self.dataset.glob("runs/*") if each.name.isdecimal())
        return sorted(found, key=lambda each: int(each.name))

    def _arguments(self) -> list[str]:
        number = 1 + max((int(each.name) for each in self._runs()), default=0)
        run = self.dataset / "runs" / str(number)
        return ["train", str(self.dataset), "--init", self.model, "-o", str(run)]

    def finished_run(self) -> Path | None:
        """The latest, also if the user ran the command."""
        needed = JUDGEMENT_FILE, MODEL_FILE
        runs = reversed(self._runs())
        return next((run for run in runs if all((run / each).exists() for each in needed)), None)

    def start(self) -> None:
        if not self.possible:
            raise NephoscopeError("Adapting needs the 'train' extra.")
        if self._running:
            return
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "nephoscope", *self._arguments()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self._running, self._share, self._failure = True, 0, ""
        Thread(target=self._follow, args=(self._process,), daemon=True).start()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()

    def _follow(self, process: subprocess.Popen[str]) -> None:
        last: deque[str] = deque(maxlen=12)
        with process:
            for line in process.stdout or ():
                last.append(line)
                if epoch := _EPOCH.match(line):
                    self._share = _STARTING + _LEARNING * int(epoch[1]) / int(epoch[2])
                elif self._share < _STARTING:
                    self._share += (_STARTING - self._share) / 4
        if process.returncode and process is self._process:
            told = "".join(last).rpartition("Error: ")[2].strip()
            killed = "It was killed, perhaps for lack of memory."
            self._failure = killed if process.returncode < 0 else told
        self._running = False

    def describe(self) -> dict[str, Any]:
        about = {
            "possible": self.possible,
            "command": shlex.join(["nephoscope", *self._arguments()]),
            "running": self._running,
            "share": self._share,
            "stage": _STAGES[bisect([_STARTING, _STARTING + _LEARNING], self._share)],
            "failure": self._failure,
        }
        if self._running or self._failure or not (run := self.finished_run()):
            return about | {"result": None}
        judgement = Judgement.load(run)
        model = str(run) if judgement.worth_trying else judgement.init
        result = {
            "run": run.name,
            "verdict": judgement.verdict,
            "lines": judgement.describe(run),
            "frames": [each.model_dump() for each in judgement.frames if each.of == "mask"],
            "command": shlex.join(["nephoscope", "analyze", *self.analyze(), "--model", model]),
        }
        return about | {"result": result}
