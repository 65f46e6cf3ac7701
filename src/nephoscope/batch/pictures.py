"""Each frame's mask and overlay: making them, and naming their files."""

import hashlib
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from nephoscope.batch.movie import still_of
from nephoscope.errors import NephoscopeError, UnreadableFrame
from nephoscope.files import on_disk, refuse_to_overwrite, replacing
from nephoscope.frames.archives import ARCHIVE_SUFFIXES
from nephoscope.frames.decode import why_undecodable
from nephoscope.frames.entry import Entry, broken, printable
from nephoscope.frames.folders import MASK_ENDING, OVERLAY_ENDING
from nephoscope.pictures.overlay import OVERLAY_SIDE, encoded, mask_png
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.pipeline.observation import Observation
from nephoscope.pipeline.overlays import scene_overlay

_LONGEST_PART = 180


@dataclass(frozen=True)
class Analysed:
    sky: Observation
    mask: bytes | None = None
    overlay: bytes | None = None
    #: For the movie.
    still: bytes | None = None


@dataclass(frozen=True)
class PictureFolders:
    masks: Path | None = None
    overlays: Path | None = None
    #: A file, not a folder.
    movie: Path | None = None

    def refuse_if_used(self) -> None:
        if self.movie:
            refuse_to_overwrite(self.movie)
        for folder, ending in ((self.masks, MASK_ENDING), (self.overlays, OVERLAY_ENDING)):
            if folder and (taken := next(folder.rglob(f"*{ending}"), None)):
                raise NephoscopeError(
                    f"{folder} already holds {taken.name}. Choose another, or add --overwrite."
                )

    def analyse(self, analyzer: Analyzer, entry: Entry) -> Analysed:
        """Writes nothing, so that it can run on any machine."""
        try:
            return self._analyse(analyzer, entry)
        except (MemoryError, UnreadableFrame) as error:  # a larger picture, or the mask, didn't fit
            failed = broken(entry.path, why_undecodable(error), entry.frame, entry.moving)
            return Analysed(analyzer.analyze_entry(failed)[0])

    def _analyse(self, analyzer: Analyzer, entry: Entry) -> Analysed:
        sky, scene = analyzer.analyze_entry(entry)
        mask = picture = None
        if self.masks and (pixels := sky.mask) is not None:
            mask = mask_png(pixels)
        if self.overlays and scene and sky.size:
            # Halved until it fits, which a JPEG's decoder does for nothing.
            shrink = 1 << ((max(sky.size) - 1) // OVERLAY_SIDE).bit_length()
            image = scene.picture(shorter := max(min(sky.size) // shrink, 1))
            image = image.reduce(max(min(image.size) // shorter, 1))
            picture = encoded(scene_overlay(image, scene, sky), "JPEG", quality=88)
        still = still_of(scene, sky) if self.movie and scene else None
        return Analysed(sky.without_mask(), mask, picture, still)

    def save(self, analysed: Analysed, root: str) -> Observation:
        sky = analysed.sky
        if self.overlays and analysed.overlay:
            _write(
                self.overlays / on_disk(output_name(sky, root) + OVERLAY_ENDING), analysed.overlay
            )
        if self.masks and analysed.mask:
            path = self.masks / on_disk(output_name(sky, root) + MASK_ENDING)
            _write(path, analysed.mask)
            return replace(sky, mask_path=printable(os.path.abspath(path)))
        return sky


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def output_name(sky: Observation, root: str) -> str:
    """The frame's path below `root`. A name that had to change gets a hash, to stay its own."""
    path = str(sky.path)
    inside = path.startswith(root.rstrip(os.sep) + os.sep)
    parts = re.split(r"[/\\]" if os.name == "nt" else "/", path[len(root) * inside :].lstrip("/\\"))
    safe = [
        re.sub(
            r'^\.|[\0-\x1f<>:"\\|?*~]', "_", part.encode()[:_LONGEST_PART].decode(errors="ignore")
        )
        for part in parts
        if part
    ]
    # Beside its archive, a folder of members' masks can't take the archive's own name.
    safe[:-1] = [part + "~" * part.lower().endswith(ARCHIVE_SUFFIXES) for part in safe[:-1]]
    name = "/".join(safe) + (f"~{sky.frame:06d}" if sky.frame else "")
    unchanged = inside and [part.removesuffix("~") for part in safe] == parts
    return name if unchanged else f"{name}~{hashlib.sha256(path.encode()).hexdigest()[:12]}"
