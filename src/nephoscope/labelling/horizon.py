"""The camera's profile, as the page changes it."""

from pathlib import Path

import numpy as np
from PIL import Image

from nephoscope.calibration.profile_files import ProfileFiles
from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.files import refuse_to_overwrite
from nephoscope.labelling.edits import Fill, Stroke
from nephoscope.labelling.folder import write_file
from nephoscope.labelling.places import Size, within
from nephoscope.labelling.sheets import PAINTED, SHOWN_SIDE, SUGGESTED, Sheet, layer_png, marked
from nephoscope.pictures.overlay import encoded
from nephoscope.profiles.camera import Camera
from nephoscope.profiles.editing import changed_profile, write_profile
from nephoscope.profiles.profile import Profile
from nephoscope.sky.cover import CLEAR, NO_SKY, Pixels

_HIDDEN, _OPEN = 0, 255


class HorizonSheet(Sheet):
    """The profile at `path`, which need not exist until something is written to it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self._loaded = path, ""
        self._camera = Camera(Profile(), path.stem)

    @property
    def camera(self) -> Camera:
        """As the files are now."""
        if self._loaded != self.revision():
            exists = self.path.exists()
            self._camera = Camera.load(self.path) if exists else Camera(Profile(), self.path.stem)
            self._loaded = self.revision()
        return self._camera

    def files(self) -> list[Path]:
        named = self._camera.profile.horizon_mask
        return [self.path, *([self.path.parent / named] if named else [])]

    def check_fits(self, frame_size: Size) -> None:
        try:
            self.camera.check_fits(frame_size)
        except UnreadableFrame as error:
            raise NephoscopeError(f"Choose another frame for {self.path.name}: {error}.") from None

    def change_profile(self, changes: dict[str, object]) -> None:
        write_profile(self.path, changed_profile(self.path, changes))

    def paint(self, edit: Stroke | Fill, image: Path, frame_size: Size) -> None:
        """No sky hides, and any other ink shows the sky again. A fill follows `image`."""
        self.check_fits(frame_size)
        camera = self.camera
        # No larger than needed: every run of `analyze` loads it.
        size = max(
            within(frame_size, SHOWN_SIDE), camera.horizon.size if camera.horizon else (0, 0)
        )
        value = _HIDDEN if edit.ink == "no_sky" else _OPEN
        horizon = marked(self._horizon(size), edit, value, image, value)
        if not horizon.any():
            raise NephoscopeError("That would hide the whole sky.")
        self.change({self._own_png(size): _png(horizon)})

    def layer(self, frame_size: Size) -> bytes:
        """What the circle or the lens hides shows too, more faintly."""
        self.check_fits(frame_size)
        size = within(frame_size, SHOWN_SIDE)
        codes = np.where(self.camera.view(size), CLEAR + SUGGESTED, NO_SKY + SUGGESTED)
        hidden = self._horizon(size) == _HIDDEN
        return layer_png(np.where(hidden, NO_SKY + PAINTED, codes).astype(np.uint8))

    def _horizon(self, size: Size) -> Pixels:
        if not (horizon := self.camera.horizon):
            return np.full(size[::-1], _OPEN, np.uint8)
        smooth = np.asarray(horizon.resize(size, Image.Resampling.BILINEAR))
        return np.where(smooth > 127, _OPEN, _HIDDEN).astype(np.uint8)

    def _own_png(self, size: Size) -> Path:
        """The horizon mask's file. One that is missing, or is no PNG, is made first."""
        named = self.camera.profile.horizon_mask or ""
        if named.lower().endswith(".png"):
            return self.path.parent / named
        path = ProfileFiles(self.path).horizon
        refuse_to_overwrite(path, f"name it as horizon_mask in {self.path}")
        write_file(path, _png(self._horizon(size)))
        self.change_profile({"horizon_mask": path.name})
        return path


def _png(horizon: Pixels) -> bytes:
    return encoded(Image.fromarray(horizon), "PNG", compress_level=1)
