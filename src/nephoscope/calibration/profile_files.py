"""A new profile on disk: the TOML to edit, its horizon mask, and a preview."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from nephoscope.calibration.gather import Frames
from nephoscope.calibration.view import View
from nephoscope.errors import NephoscopeError
from nephoscope.files import refuse_to_overwrite, replacing
from nephoscope.frames.folders import MASK_ENDING, OVERLAY_ENDING
from nephoscope.geometry.circle import Circle
from nephoscope.geometry.site import Site
from nephoscope.pictures.overlay import overlay, resized_mask
from nephoscope.profiles.camera import PROFILE_FORMAT, Lens

TEMPLATE = """\
# A Nephoscope camera profile. Remove the "# " before a setting to use it.
format = {format}

# The zone of the camera's clock.
{timezone}

# The size that the circle is measured in. Frames of the same shape may have any size.
frame_size = [{width}, {height}]

# Black hides the sky and white shows it. Edit it in any paint program.
horizon_mask = {horizon}

# The lens's image circle, in pixels from the top left.
{circle}

# With a lens, cover is by solid angle. The projection is equidistant, equisolid, stereographic
# or orthographic; the field of view is in degrees across the circle.
{lens}

# With a site and a zone, daylight comes from the sun's height.
{site}
"""


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _settings(table: str, values: dict[str, object], known: object) -> str:
    """Commented out, as an example, unless `known`."""
    lines = [f"[{table}]"] * bool(table) + [f"{k} = {_toml(v)}" for k, v in values.items()]
    return "\n".join(line if known else f"# {line}" for line in lines)


@dataclass(frozen=True)
class ProfileFiles:
    """The pictures are named as outputs are, so that `analyze` passes over them."""

    profile: Path

    @property
    def horizon(self) -> Path:
        return self.profile.with_name(f"{self.profile.stem}-horizon{MASK_ENDING}")

    @property
    def preview(self) -> Path:
        return self.profile.with_name(f"{self.profile.stem}-preview{OVERLAY_ENDING}")

    def refuse_if_present(self) -> None:
        for path in (self.profile, self.horizon, self.preview):
            refuse_to_overwrite(path)

    def write(
        self, frames: Frames, view: View, lens: Lens | None, site: Site | None, timezone: str | None
    ) -> None:
        if lens and not view.circle:
            raise NephoscopeError(
                "No sky circle was found, and a lens needs one. Leave out --lens, then write "
                "[circle] and [lens] into the profile."
            )
        width, height = frames.size
        scale = width / view.sky.shape[1]
        circle = Circle(width / 2, height / 2, min(width, height) / 2)
        if view.circle:
            circle = Circle(*(round(scale * value, 1) for value in view.circle))
        text = TEMPLATE.format(
            format=PROFILE_FORMAT,
            width=width,
            height=height,
            horizon=_toml(self.horizon.name),
            timezone=_settings("", {"timezone": timezone or "Europe/Vienna"}, timezone),
            circle=_settings("circle", circle._asdict(), view.circle),
            lens=_settings("lens", (lens or Lens(projection="equidistant")).model_dump(), lens),
            site=_settings(
                "site", (site or Site(latitude=48.2, longitude=16.4)).model_dump(), site
            ),
        )
        with replacing(self.horizon) as draft:
            Image.fromarray(view.sky).convert("L").save(draft, "PNG")
        with replacing(self.preview) as draft:
            _preview(frames, view).save(draft, "JPEG", quality=90)
        with replacing(self.profile) as draft:
            draft.write_text(text, encoding="utf-8")


def _preview(frames: Frames, view: View) -> Image.Image:
    """The typical frame, and beside it the same with what is hidden tinted."""
    typical = Image.fromarray(np.median(frames.pixels, 0).astype(np.uint8))
    marked = overlay(typical, resized_mask(view.sky.view(np.uint8)), "purple: never counted")
    if circle := view.circle:
        ImageDraw.Draw(marked).circle((circle.x, circle.y), circle.radius, outline="yellow")
    return Image.fromarray(np.hstack([np.asarray(typical), np.asarray(marked)]))
