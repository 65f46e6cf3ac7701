"""The dataset on disk. Its files are all there is: nothing waits in memory to be saved."""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np
from filelock import FileLock, Timeout
from PIL import Image

from nephoscope.datasets.extras import PAINTED_FOLDER, UNLABELLED_FOLDER
from nephoscope.datasets.sample import folded
from nephoscope.errors import NephoscopeError
from nephoscope.files import replacing, write_json
from nephoscope.frames.decode import load_frame
from nephoscope.frames.entry import Entry, printable
from nephoscope.frames.folders import is_clutter
from nephoscope.labelling.places import middle_of
from nephoscope.labelling.record import RECORD_FORMAT, ChosenFrame, Record
from nephoscope.pictures.overlay import encoded, shrunk
from nephoscope.settings import check_format
from nephoscope.spreadsheet import NO_VALUE, from_text, read_table, write_table

RECORD_FILE = "labelling.json"
MASK_VALUES = "0=no_sky,1=clear,2=cloud,255=unlabelled"
_COLUMNS = ("image", "mask", "label")
#: Leaves room for the folders within Windows' 260 characters.
_LONGEST_NAME = 100


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


class LabelFolder:
    def __init__(self, root: Path) -> None:
        self.root, self._manifest = root, root / "manifest.csv"
        if (path := root / RECORD_FILE).exists():
            try:
                values = json.loads(path.read_bytes())
            except ValueError as error:
                raise NephoscopeError(f"{path} is damaged: {error}") from None
            check_format(values, RECORD_FORMAT, path)
            self.record = Record.parse(values, path)
        else:
            self.record = Record(id=secrets.token_hex(8))

    @classmethod
    @contextmanager
    def opened(cls, root: Path) -> Iterator[Self]:
        """For one process at a time."""
        taken = root.exists() and not (root / RECORD_FILE).exists()
        if taken and not (root.is_dir() and all(is_clutter(each.name) for each in root.iterdir())):
            raise NephoscopeError(
                f"{root} exists, and 'nephoscope label' didn't make it. Give -o a new folder."
            )
        root.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(root / ".lock").acquire(blocking=False)
        except Timeout:
            raise NephoscopeError(f"Another 'nephoscope label' has {root} open.") from None
        with lock:
            folder = cls(root)
            folder.change_record()
            if not (settings := root / "dataset.toml").exists():
                write_file(settings, f'mask_values = "{MASK_VALUES}"\n'.encode())
            yield folder

    @property
    def frames(self) -> list[ChosenFrame]:
        """A frame whose image the user has deleted is gone."""
        return [each for each in self.record.frames if self.image(each).is_file()]

    @property
    def is_stocked(self) -> bool:
        """False until the first choice of frames has been copied to its end."""
        return self._manifest.exists() and bool(self.frames)

    def image(self, frame: ChosenFrame) -> Path:
        return self.root / "images" / Path(frame.file).name

    def mask(self, frame: ChosenFrame) -> Path:
        return self.root / "masks" / f"{self.image(frame).stem}.png"

    def painted(self, frame: ChosenFrame) -> Path:
        """It exists while the model's mask is accepted."""
        return self.root / PAINTED_FOLDER / self.mask(frame).name

    def change_record(self, **changes: object) -> None:
        record = self.record.model_copy(update=changes)
        write_json(self.root / RECORD_FILE, record.model_dump(mode="json", exclude_none=True))
        self.record = record

    def add(self, entry: Entry) -> None:
        """Copy a frame in. What a browser or another tool can't show as it is gets developed."""
        content = entry.read()
        frame = load_frame(content)
        if frame.jpeg and frame.turn is None:
            ending, data = "jpg", frame.jpeg
        elif frame.jpeg:
            ending, data = "jpg", encoded(frame.image, "JPEG", quality=95, subsampling=0)
        else:
            bare = Image.fromarray(np.asarray(frame.image))  # without the source's EXIF rotation
            ending, data = "png", encoded(bare, "PNG", compress_level=1)
        chosen = ChosenFrame(
            file=f"{self._free_name(entry)}.{ending}",
            source=printable(entry.path),
            frame=entry.frame,
            moving=entry.moving,
            size=frame.image.size,
            levels=_sky_levels(frame.image),
            stamp=frame.stamp,
            saved=frame.saved,
            exposure=frame.exposure,
            site=frame.site,
        )
        write_file(self.image(chosen), data)
        self.change_record(frames=(*self.record.frames, chosen))

    def keep_unlabelled(self, jpegs: list[bytes]) -> None:
        folder = self.root / UNLABELLED_FOLDER
        for old in folder.glob("other-*.jpg"):
            old.unlink()
        for number, content in enumerate(jpegs, 1):
            write_file(folder / f"other-{number:02}.jpg", content)

    def _free_name(self, entry: Entry) -> str:
        """The source's own, so that a time in it still counts, but safe in a table or a URL."""
        stem = PurePosixPath(printable(entry.path).replace("\\", "/")).stem
        stem = re.sub(r"[^A-Za-z0-9_.+-]+", "_", stem)[-_LONGEST_NAME:].lstrip("_.+-") or "frame"
        stem += f"-{entry.frame}" * (entry.moving or entry.frame > 0)
        taken = {folded(each.name) for each in self.record.frames}
        names = (stem + f"_{number}" * (number > 1) for number in range(1, len(taken) + 2))
        return next(name for name in names if folded(name) not in taken)

    def _rows(self) -> tuple[list[str], dict[str, dict[str, str]]]:
        """The manifest's columns, and its rows by image. The user may have added to both."""
        if not self._manifest.exists():
            return list(_COLUMNS), {}
        lines = read_table(self._manifest, "image")
        header = [cell.lower() if cell.lower() in _COLUMNS else cell for cell in next(lines)[1]]
        rows = (dict(zip(header, map(from_text, cells), strict=False)) for _, cells in lines)
        columns = [*header, *(name for name in _COLUMNS if name not in header)]
        return columns, {row.get("image", "").replace("\\", "/"): row for row in rows}

    def _inner(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def sky_types(self) -> dict[str, str]:
        """By frame name, for those that have one."""
        _, rows = self._rows()
        labels = {
            each.name: rows.get(self._inner(self.image(each)), {}).get("label", "")
            for each in self.record.frames
        }
        return {name: label for name, label in labels.items() if label.lower() not in NO_VALUE}

    def update_manifest(self, typed: ChosenFrame | None = None, sky_type: str = "") -> None:
        """List each frame with its mask, if it has one, and give the frame `typed` its type."""
        columns, rows = self._rows()
        before = [dict(row) for row in rows.values()]
        for frame in self.record.frames:
            image, mask = self._inner(self.image(frame)), self.mask(frame)
            row = rows.setdefault(image, {"image": image})
            row["mask"] = self._inner(mask) if mask.exists() else ""
            if frame is typed:
                row["label"] = sky_type
            if not self.image(frame).is_file():
                del rows[image]
        if list(rows.values()) != before:
            table = ([row.get(name, "") for name in columns] for row in rows.values())
            write_table(self._manifest, [columns, *table])


def _sky_levels(image: Image.Image) -> tuple[float, float]:
    """Black and white for the contrast control, as shares. They are 16 steps apart or more."""
    middle = middle_of(np.asarray(shrunk(image, 256)))
    low, high = np.percentile(middle, [1, 99.5]).tolist()
    low = min(max(low - 2, 0), 239)
    return round(low / 255, 4), round(max(high, low + 16) / 255, 4)
