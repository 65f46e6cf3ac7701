"""One dataset, open for labelling: all that the page can see and do."""

from collections import deque
from functools import lru_cache, partial
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from nephoscope.calibration.gather import Frames
from nephoscope.calibration.view import rough_view
from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.frames.decode import load_frame
from nephoscope.frames.frame import same_shape
from nephoscope.geometry.circle import Circle
from nephoscope.inference.judgement import Judgement
from nephoscope.inference.margins import Margins
from nephoscope.inference.model import Model
from nephoscope.labelling.adapting import Adapting
from nephoscope.labelling.edits import Accept, Edit, Fill, SkyType, Step, Stroke
from nephoscope.labelling.folder import LabelFolder
from nephoscope.labelling.horizon import HorizonSheet
from nephoscope.labelling.places import Size, within
from nephoscope.labelling.record import ChosenFrame
from nephoscope.labelling.sheets import FrameSheet, Sheet
from nephoscope.pictures.overlay import OVERLAY_SIDE, encoded, shrunk, tint_png
from nephoscope.products.scene import Scene
from nephoscope.sky.cover import Pixels
from nephoscope.sky.types import SKY_TYPES

#: The page asks after every frame once a second. At half a minute each, this is four hours of work.
MAX_FRAMES = 500
THUMBNAIL_SIDE = 160
#: Well over the edits that tabs send a second time, after the server was away.
_REMEMBERED_EDITS = 1000
_CIRCLE_SIDE = 256
#: The first frames are the most varied, and more would only slow the first click.
_CIRCLE_FRAMES = 20


class Desk:
    """Whoever changes anything holds `lock`."""

    def __init__(
        self, folder: LabelFolder, model: Model, horizon: HorizonSheet | None, adapting: Adapting
    ) -> None:
        self.folder, self.model, self.horizon, self.adapting = folder, model, horizon, adapting
        self.lock = RLock()
        self.frames = {each.name: each for each in folder.frames}
        self.sky_types = model.card.classes or SKY_TYPES
        self._done: deque[str] = deque(maxlen=_REMEMBERED_EDITS)
        self._sheets = {
            name: FrameSheet(
                *(folder.image(each), folder.mask(each), folder.painted(each)),
                each.size,
                partial(self._suggestion, each),
            )
            for name, each in self.frames.items()
        }
        folder.update_manifest()

    def describe(self) -> dict[str, Any]:
        labels, horizon = self.folder.sky_types(), self.horizon
        frames = [
            {
                "name": name,
                "size": each.size,
                "levels": each.levels,
                "label": labels.get(name, ""),
                "labelled": self._sheets[name].mask.exists(),
                "accepted": self._sheets[name].accepted,
                **_history(self._sheets[name]),
            }
            for name, each in self.frames.items()
        ]
        return {
            "id": self.folder.record.id,
            "dataset": self.folder.root.resolve().name,
            "model": self.model.name,
            "types": self.sky_types,
            "frames": frames,
            "horizon": horizon and {"profile": horizon.path.name, **_history(horizon)},
            "adapting": self.adapting.describe(),
        }

    def edit(self, frame: ChosenFrame, edit: Edit, of_horizon: bool) -> None:
        """It is on disk when this returns."""
        if edit.id and edit.id in self._done:
            return
        sheet = self._sheets[frame.name]
        match edit:
            case Step():
                (self.profile if of_horizon else sheet).step(back=edit.kind == "undo")
            case Stroke() | Fill() if of_horizon:
                self.profile.paint(edit, sheet.image, frame.size)
            case Stroke() | Fill():
                sheet.paint(edit)
            case Accept():
                sheet.accept(edit.accepted)
            case SkyType():
                if edit.label not in ("", *self.sky_types):
                    raise NephoscopeError(f"The sky types are {', '.join(self.sky_types)}.")
                self.folder.update_manifest(frame, edit.label)
        self.folder.update_manifest()
        self._done.append(edit.id)

    @property
    def profile(self) -> HorizonSheet:
        if not self.horizon:
            raise NephoscopeError("Start again with --camera, to change a profile.")
        return self.horizon

    def layer(self, frame: ChosenFrame, of_horizon: bool) -> bytes:
        return self.profile.layer(frame.size) if of_horizon else self._sheets[frame.name].layer()

    def thumbnail(self, frame: ChosenFrame) -> bytes:
        return _thumbnail(self.folder.image(frame))

    def compared(self, frame: ChosenFrame, after: bool) -> bytes:
        """The tint of the adapted model's mask, or that of the model that it came from."""
        if not (run := self.adapting.finished_run()):
            raise NephoscopeError("No model has been adapted yet.")
        model = _model(str(run) if after else Judgement.load(run).init, run.stat().st_mtime_ns)
        margins = _margins(self.folder.image(frame), model)
        return tint_png(margins.mask(within(frame.size, OVERLAY_SIDE)))

    def find_circle(self, size: Size) -> Circle | None:
        """As `camera` finds it, from the frames of this size, or else of this shape."""
        small, frames = within(size, _CIRCLE_SIDE), self.frames.values()
        alike = [each for each in frames if each.size == size]
        alike = alike or [each for each in frames if same_shape(each.size, size)]
        images = tuple(map(self.folder.image, alike[:_CIRCLE_FRAMES]))
        circle = _circle(images, small, self.model) if images else None
        return circle and Circle(*(value * size[0] / small[0] for value in circle))

    def _suggestion(self, frame: ChosenFrame, size: Size) -> Pixels:
        mask = _margins(self.folder.image(frame), self.model).mask(size)
        if not self.horizon:
            return mask
        try:
            self.horizon.camera.check_fits(frame.size)
        except UnreadableFrame:  # the profile is another camera's
            return mask
        return mask * self.horizon.camera.view(size)


def _history(sheet: Sheet) -> dict[str, Any]:
    return {"revision": sheet.revision(), "undo": bool(sheet.past), "redo": bool(sheet.future)}


@lru_cache(2)
def _model(name: str, _revision: int) -> Model:
    """A run that was deleted leaves its number to the next."""
    return Model.load(name)


@lru_cache(2 * MAX_FRAMES)
def _margins(image: Path, model: Model) -> Margins:
    margins = Scene.of(load_frame(image, model.card.size), None, None, model).margins
    assert margins, "the model was checked to give masks"
    return margins


@lru_cache(2)
def _circle(images: tuple[Path, ...], size: Size, model: Model) -> Circle | None:
    pixels = [load_frame(each, _CIRCLE_SIDE).image.convert("RGB").resize(size) for each in images]
    masks = [_margins(each, model).mask(size) for each in images]
    return rough_view(
        Frames(pixels=np.array(pixels), masks=np.array(masks), size=size, span=None)
    ).circle


@lru_cache(MAX_FRAMES)
def _thumbnail(image: Path) -> bytes:
    return encoded(shrunk(load_frame(image, THUMBNAIL_SIDE).image, THUMBNAIL_SIDE), "JPEG")
