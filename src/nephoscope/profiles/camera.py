"""A camera profile: where the sky is in the frame, the lens, the site and the clock."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.files import content_name
from nephoscope.frames.decode import load_frame
from nephoscope.frames.frame import same_shape
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.circle import Circle, Region
from nephoscope.geometry.directions import Numbers, angles, unit_vectors
from nephoscope.profiles.profile import PROFILE_FORMAT, Profile, Target
from nephoscope.settings import check_format, read_toml

HOW_TO_ORIENT = (
    "Orient it with: nephoscope camera FRAMES -o camera.toml --latitude N --longitude E "
    "--timezone ZONE"
)
#: The horizon is smooth: worked out at this size and enlarged, it is right to a pixel or so.
_HORIZON_SIDE = 384


@dataclass(frozen=True, eq=False)
class Camera:
    """One camera, as its profile describes it. Make one with `load`.

    Attributes:
        profile: The settings in its file.
        name: Its name and a hash of all that it says, as in the `camera` column.
        horizon: A picture in mode L, white where sky can be seen.

    Examples:
        >>> camera = nephoscope.Camera.load("camera.toml")
    """

    profile: Profile
    name: str
    horizon: Image.Image | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a profile's TOML file, and the horizon mask that it names.

        Args:
            path: The file that `nephoscope camera` wrote, or one written by hand.

        Raises:
            NephoscopeError: If either can't be read, or a setting is wrong.

        Examples:
            >>> camera = nephoscope.Camera.load("camera.toml")
        """
        path = Path(path)
        values = read_toml(path)
        check_format(values, PROFILE_FORMAT, path)
        profile = Profile.parse(values, path)
        content = profile.model_dump_json(exclude_none=True).encode()
        horizon = None
        if profile.horizon_mask:
            try:
                picture = load_frame(path.parent / profile.horizon_mask).image
            except UnreadableFrame as error:
                raise NephoscopeError(f"{path}: {profile.horizon_mask}: {error}") from None
            horizon = picture.convert("L").point(lambda grey: 255 * (grey > 32))
            if not horizon.getbbox():
                raise NephoscopeError(f"{path}: {profile.horizon_mask} is all black: no sky.")
            content += horizon.tobytes()
        return cls(profile, content_name(profile.name or path.stem, content), horizon)

    def check_fits(self, size: tuple[int, int]) -> None:
        """Any size will do, but another shape means another crop, which can't be guessed."""
        own = self.profile.frame_size or (self.horizon.size if self.horizon else size)
        if not same_shape(size, own):
            raise UnreadableFrame(
                "the frame is {}x{}, not the shape of the camera profile's {}x{}".format(
                    *size, *own
                )
            )

    @property
    def oriented(self) -> bool:
        """Whether the profile says where the camera looks."""
        return self.profile.orientation is not None

    @property
    def regions(self) -> dict[str, Target]:
        """The profile's regions of the sky, by name."""
        return self.profile.regions or {}

    def pixel(self, azimuth: ArrayLike, elevation: ArrayLike) -> tuple[Numbers, Numbers]:
        """Where a direction appears: x and y from the top left corner, at `frame_size`.

        The place may lie outside a cropped frame. It is NaN where the lens has none.

        Args:
            azimuth: Degrees from north through east; a number or an array.
            elevation: Degrees above the horizon, likewise.

        Examples:
            >>> x, y = camera.pixel(180, 45)
        """
        x, y = np.moveaxis(self.model().project(unit_vectors(azimuth, elevation)), -1, 0)
        return x, y

    def direction(self, x: ArrayLike, y: ArrayLike) -> tuple[Numbers, Numbers]:
        """What a pixel sees: azimuth and elevation in degrees. The inverse of `pixel`.

        Both are NaN beyond the lens's reach.

        Args:
            x: Pixels from the left edge, at `frame_size`; a number or an array.
            y: Pixels from the top edge, likewise.

        Examples:
            >>> azimuth, elevation = camera.direction(320, 240)
        """
        return angles(self.model().unproject(x, y))

    def model(self, size: tuple[int, int] | None = None) -> CameraModel:
        """The camera model, for a frame stretched to `size` or else at `frame_size`.

        Args:
            size: Width and height in pixels.

        Examples:
            >>> camera.model().roll  # where north lies, in degrees clockwise from the top
        """
        if not self.profile.orientation:
            raise NephoscopeError(
                f"The camera profile {self.name.rpartition('@')[0]} doesn't say where the camera "
                f"looks. {HOW_TO_ORIENT}"
            )
        return self.resized(self.profile.orientation, size) if size else self.profile.orientation

    def resized(self, model: CameraModel, size: tuple[int, int]) -> CameraModel:
        """A model at `frame_size`, for a frame stretched to `size`."""
        width, height = self.profile.frame_size or size
        return model.resized(size[0] / width, size[1] / height)

    # These three are asked for with every frame, at a few sizes.
    @lru_cache(4)  # noqa: B019
    def rays(self, size: tuple[int, int]) -> NDArray[np.float32]:
        """(height, width, 3): what each pixel of a frame stretched to `size` sees.

        As (east, north, up); NaN beyond the lens's reach.
        """
        return self.model(size).unproject(*_centres(size)).astype(np.float32)

    @lru_cache(4)  # noqa: B019
    def weights(self, size: tuple[int, int]) -> NDArray[np.float32] | None:
        """Each pixel's solid angle in a frame stretched to `size`, if the lens is known."""
        if not (model := self._lens_model(size)):
            return None
        return model.solid_angles(model.unproject(*_centres(size))).astype(np.float32)

    @lru_cache(4)  # noqa: B019
    def view(self, size: tuple[int, int]) -> Region:
        """Where sky can be seen in a frame stretched to `size`."""
        view = np.ones(size[::-1], bool)
        if self.horizon:
            view &= np.asarray(self.horizon.resize(size, Image.Resampling.BILINEAR)) > 127
        if model := self._lens_model(size):
            view &= _above_horizon(model, size)
        if (circle := self.profile.circle) and (own := self.profile.frame_size):
            pitch = own[0] / size[0], own[1] / size[1]
            view &= Circle(circle.x, circle.y, circle.radius).distances(size[::-1], pitch) <= 1
        return view

    def _lens_model(self, size: tuple[int, int]) -> CameraModel | None:
        profile = self.profile
        stated = profile.lens.model(profile.circle) if profile.lens and profile.circle else None
        model = profile.orientation or stated
        return model and self.resized(model, size)


def _centres(size: tuple[int, int]) -> tuple[Numbers, Numbers]:
    columns, rows = (np.arange(side, dtype=np.float64) + 0.5 for side in size)
    return columns, rows[:, None]


def _above_horizon(model: CameraModel, size: tuple[int, int]) -> Region:
    """Worked out small and enlarged smoothly: a large frame's rays would take gigabytes."""
    small = min(size[0], _HORIZON_SIDE), min(size[1], _HORIZON_SIDE)
    rays = model.resized(small[0] / size[0], small[1] / size[1]).unproject(*_centres(small))
    heights = Image.fromarray(np.nan_to_num(rays[..., 2], nan=-0.05).astype(np.float32))
    return np.asarray(heights.resize(size, Image.Resampling.BILINEAR)) >= 0
