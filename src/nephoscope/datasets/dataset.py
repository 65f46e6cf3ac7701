"""A dataset in any layout, opened."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from PIL import Image
from pydantic import Field

from nephoscope.datasets.layouts import Listing, read_folders, standard_label
from nephoscope.datasets.manifest import read_manifest
from nephoscope.datasets.mask_files import CodedMask, read_coded_mask
from nephoscope.datasets.mask_key import MaskKey, Use, parse_key, settle_key, uses_in
from nephoscope.datasets.sample import Sample, folded
from nephoscope.datasets.surround import mark_surround
from nephoscope.datasets.weather import WeatherTables
from nephoscope.errors import DatasetError
from nephoscope.frames.entry import printable
from nephoscope.frames.frame import Frame
from nephoscope.geometry.site import Site
from nephoscope.parallel import ordered_map
from nephoscope.settings import Fraction, Settings, merged, read_toml
from nephoscope.sky.cover import NO_SKY, Pixels

#: About ten times GCD's 19,000, the largest set that opens as it comes.
MAX_SAMPLES = 200_000


class ClockedSite(Site):
    utc_offset_hours: Annotated[float, Field(ge=-12, le=14)]


class DatasetSettings(Settings):
    """From `dataset.toml` in the dataset's folder, under a recipe's `[datasets.NAME]`."""

    mask_values: str | dict[str, str] | None = None
    terms: str = "not stated"
    credit: str = ""
    #: How many times an epoch shows each training image.
    repeat: Annotated[float, Field(gt=0, le=1000)] = 1
    #: In place of the recipe's `augment.other_cameras`.
    other_cameras: Fraction | None = None
    #: The weight of a type label against a teacher's view of the image, where a recipe has one.
    label_trust: Fraction = 1
    #: True or false for every image, or the site whose clock the file names give.
    daylight: bool | ClockedSite | None = None
    #: The share of each maskless photo, from the top, that is sure to be sky.
    sky_above: Fraction = 0


@dataclass(frozen=True)
class Dataset:
    name: str
    root: Path
    samples: list[Sample]
    settings: DatasetSettings
    #: Files that the layout can't pair.
    faults: list[str]
    #: Folders of images that the layout leaves out.
    strays: list[Path]
    manifest: Path | None

    @cached_property
    def weather(self) -> WeatherTables:
        return WeatherTables(self.manifest, self.samples)

    @cached_property
    def mask_key(self) -> MaskKey:
        def uses(path: Path) -> list[Use]:
            try:
                return uses_in(read_coded_mask(path, self._given_key))
            except DatasetError:
                return []  # reported when its sample is read

        masks = [sample.mask for sample in self.samples if sample.mask]
        found = chain.from_iterable(ordered_map(uses, masks))
        from_eiseg = all(mask.parent.name.lower() == "label" for mask in masks)
        return settle_key(found, self._given_key, self.name, from_eiseg)

    @cached_property
    def _given_key(self) -> MaskKey:
        return parse_key(self.settings.mask_values or {})

    def read_mask(self, path: Path, frame: Frame) -> Pixels:
        """In our own values, upright, at the mask file's size."""
        coded = _aligned(read_coded_mask(path, self._given_key), frame, path)
        meanings = np.zeros(256, np.uint8)
        meanings[list(coded.names)] = [self.mask_key[name] for name in coded.names.values()]
        mask: Pixels = np.asarray(coded.codes.point(meanings.tolist()))
        can_say_no_sky = NO_SKY in (self._given_key | self.mask_key).values()
        return mask if can_say_no_sky else mark_surround(mask, frame.image)

    def short(self, path: Path) -> str:
        inner = path.relative_to(self.root) if path.is_relative_to(self.root) else path
        return inner.as_posix()


def _aligned(mask: CodedMask, frame: Frame, path: Path) -> CodedMask:
    def fits(codes: Image.Image) -> bool:
        # A mask may be scaled; rounding sides of 100 px or more changes its shape by up to 1%.
        return abs(codes.width * frame.size[1] / (codes.height * frame.size[0]) - 1) < 0.01

    if fits(mask.codes):
        return mask
    # Some tools draw on the photo as it is stored, before EXIF turns it.
    if frame.turn is not None and fits(turned := mask.codes.transpose(frame.turn)):
        return replace(mask, codes=turned)
    sizes = ("x".join(map(str, size)) for size in (mask.codes.size, frame.size))
    raise DatasetError("{}: the mask is {} but its image is {}".format(path, *sizes))


def dataset_name(path: Path) -> str:
    """The folder's name, or the manifest's if it has one of its own."""
    path = path.resolve()
    if path.is_dir():
        return path.name
    return path.parent.name if path.stem.lower() == "manifest" else path.stem


def open_dataset(path: Path, changes: Mapping[str, Any] | None = None) -> Dataset:
    """`path` is a folder or a manifest; `changes` are laid over its dataset.toml."""
    if not path.exists():
        raise DatasetError(f"{path} does not exist.")
    root = path if path.is_dir() else path.parent
    manifests = (each for each in root.iterdir() if each.name.lower() == "manifest.csv")
    manifest = next(manifests, None) if path.is_dir() else path
    listing = Listing(read_manifest(manifest)) if manifest else read_folders(root)
    if len(listing.samples) > MAX_SAMPLES:
        raise DatasetError(f"{path} is over the limit of {MAX_SAMPLES:,} images.")
    if not any(sample.label or sample.mask for sample in listing.samples):
        raise DatasetError(
            f"{path} has no labelled image. A dataset is a folder a class, images/ beside masks/ "
            "with matching names, or a manifest.csv with 'image' and 'label' or 'mask'."
        )
    own = root / "dataset.toml"
    values = merged(read_toml(own) if own.is_file() else {}, changes or {})
    settings = DatasetSettings.parse(values, f"The settings of {path}")
    samples = _with_one_spelling(listing.samples)
    name = dataset_name(path)
    return Dataset(name, root, samples, settings, listing.faults, listing.strays, manifest)


def _with_one_spelling(samples: list[Sample]) -> list[Sample]:
    counts = Counter(sample.label for sample in samples if sample.label)
    commonest = {
        folded(label): normalize("NFC", printable(label))
        for label, _ in reversed(counts.most_common())
    }
    return [
        replace(each, label=standard_label(commonest[folded(each.label)])) if each.label else each
        for each in samples
    ]
