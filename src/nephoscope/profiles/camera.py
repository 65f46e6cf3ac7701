"""A camera profile: where the sky is in the frame, the lens, the site and the clock."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.files import content_name
from nephoscope.frames.decode import load_frame
from nephoscope.frames.frame import same_shape
from nephoscope.geometry.circle import Circle, Region
from nephoscope.geometry.lens import Projection, solid_angles
from nephoscope.geometry.site import Site
from nephoscope.settings import Settings, check_format, read_toml

PROFILE_FORMAT = 1


class CircleSettings(Settings):
    """In pixels of a frame of `frame_size`."""

    x: float
    y: float
    radius: PositiveFloat


class Lens(Settings):
    projection: Projection
    #: Degrees across the circle.
    field_of_view: Annotated[float, Field(gt=0, le=280)] = 180


class Profile(Settings):
    format: Literal[1] = 1
    name: str | None = None
    timezone: str | None = None
    frame_size: tuple[PositiveInt, PositiveInt] | None = None
    #: A picture beside the profile: black where the sky is hidden.
    horizon_mask: str | None = None
    circle: CircleSettings | None = None
    lens: Lens | None = None
    site: Site | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.lens and not self.circle:
            raise ValueError("[lens] needs [circle]")
        if self.circle and not self.frame_size:
            raise ValueError("[circle] needs frame_size")
        if self.lens and self.lens.projection == "orthographic" and self.lens.field_of_view > 180:
            raise ValueError("an orthographic lens sees at most 180 degrees")
        return self


@dataclass(frozen=True, eq=False)
class Camera:
    profile: Profile
    #: Its name and a hash of all that it says.
    name: str
    #: Mode L, white where sky can be seen.
    horizon: Image.Image | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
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

    def _distances(self, size: tuple[int, int]) -> NDArray[np.float32]:
        circle, own = self.profile.circle, self.profile.frame_size
        assert circle is not None and own is not None
        pitch = own[0] / size[0], own[1] / size[1]
        return Circle(circle.x, circle.y, circle.radius).distances(size[::-1], pitch)

    @lru_cache(4)  # noqa: B019
    def weights(self, size: tuple[int, int]) -> NDArray[np.float32] | None:
        """Each pixel's solid angle in a frame stretched to `size`, if the lens is stated."""
        if not (lens := self.profile.lens):
            return None
        return solid_angles(self._distances(size), lens.projection, lens.field_of_view)

    @lru_cache(4)  # noqa: B019  # a few sizes, asked for with every frame
    def view(self, size: tuple[int, int]) -> Region:
        """Where sky can be seen in a frame stretched to `size`."""
        view = np.ones(size[::-1], bool)
        if self.horizon:
            view &= np.asarray(self.horizon.resize(size, Image.Resampling.BILINEAR)) > 127
        if (weights := self.weights(size)) is not None:
            view &= weights > 0
        elif self.profile.circle:
            view &= self._distances(size) <= 1
        return view
