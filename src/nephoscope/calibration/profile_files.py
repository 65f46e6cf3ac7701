"""A new profile on disk: the TOML to edit, its horizon mask, and a preview."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from nephoscope.calibration.calibrate import Calibration
from nephoscope.calibration.preview import preview
from nephoscope.errors import NephoscopeError
from nephoscope.files import refuse_to_overwrite, replacing
from nephoscope.frames.folders import MASK_ENDING, OVERLAY_ENDING
from nephoscope.profiles.editing import (
    changed_profile,
    orientation_table,
    read_document,
    write_profile,
)
from nephoscope.profiles.profile import Lens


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

    def write(self, calibration: Calibration, lens: Lens | None, timezone: str | None) -> None:
        """Over a profile that is there, whose comments and other settings are kept."""
        circle, found, site = calibration.circle, calibration.attempt.orientation, calibration.site
        if lens and not circle and not found:
            raise NephoscopeError(
                "No sky circle was found, and a lens needs one. Leave out --lens, then write "
                "[circle] and [lens] into the profile."
            )
        if not found and "orientation" in read_document(self.profile):
            raise NephoscopeError(
                f"Can't orient the camera: {calibration.attempt.doubt}.\n"
                f"{self.profile} is oriented, and was left as it is."
            )
        changes = {
            "timezone": timezone,
            "frame_size": list(calibration.frames.size),
            "horizon_mask": self.horizon.name,
            "circle": circle
            and {name: round(value, 1) for name, value in circle._asdict().items()},
            "lens": lens.model_dump() if lens and circle else None,
            "site": site and site.model_dump(),
            "orientation": found and orientation_table(found.rated_model),
        }
        text = changed_profile(self.profile, changes)
        with replacing(self.horizon) as draft:
            Image.fromarray(calibration.view.sky).convert("L").save(draft, "PNG")
        with replacing(self.preview) as draft:
            preview(calibration).save(draft, "JPEG", quality=90)
        write_profile(self.profile, text)
