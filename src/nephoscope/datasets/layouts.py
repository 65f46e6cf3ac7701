"""Datasets that are only folders: a folder a class, or images beside masks, under any splits."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from nephoscope.datasets.sample import SPLIT_NAMES, Sample, folded
from nephoscope.frames.folders import is_clutter, is_image, named_like_image, walk
from nephoscope.sky.types import SKY_TYPES

IMAGE_FOLDERS = ("images", "image", "imgs", "jpegimages", "frames")
MASK_FOLDERS = (
    *("masks", "mask", "segmentationclasspng", "segmentationclass", "gtmaps"),
    *("label", "labels", "annotations", "annotation", "labelme"),
)
_MASK_TAG = re.compile(r"[-_. ](gt|mask|label|seg)$")
_EISEG_PREVIEW = re.compile(r"_(pseudo|cutout|foreground)$")


@dataclass
class Listing:
    samples: list[Sample] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    #: Folders with images that lie beside the splits, and so belong to none.
    strays: list[Path] = field(default_factory=list)


def standard_label(label: str) -> str:
    """Our name for a sky type, however it is cased, and for MGCD's `4_clearsky` and the like."""
    name = re.sub(r"^[1-7]_", "", label.lower()).replace("clearsky", "clear")
    return name if name in SKY_TYPES else label


def images_under(folder: Path) -> list[Path]:
    return [path for path in walk(folder) if is_image(path)]


def read_folders(root: Path) -> Listing:
    inside = [p for p in sorted(root.iterdir()) if os.path.isdir(p) and not is_clutter(p.name)]
    folders = {path.name.lower(): path for path in inside}
    images = next((folders[name] for name in IMAGE_FOLDERS if name in folders), None)
    masks = next((folders[name] for name in MASK_FOLDERS if name in folders), None)
    if not (images and masks) and folders.keys() & SPLIT_NAMES.keys():
        return _by_split(folders)
    loose = _loose_images(root)
    drawn = any(path.with_suffix(".json").exists() for path in loose)
    if images or masks or drawn or (not inside and _masks_among(loose, root)):
        return _paired(images or root, masks or images or root)
    return _by_class(root, inside)


def _loose_images(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    return [path for path in paths if not is_clutter(path.name) and is_image(path)]


def _masks_among(paths: list[Path], folder: Path) -> set[Path]:
    """Such as `a_mask.png`, where `a.jpg` lies beside it."""
    keys = {path: _key(path, folder) for path in paths}
    untagged = {key for key in keys.values() if not _MASK_TAG.search(key)}
    return {
        p for p, key in keys.items() if key not in untagged and _MASK_TAG.sub("", key) in untagged
    }


def _by_split(folders: dict[str, Path]) -> Listing:
    listing = Listing()
    for name in sorted(folders.keys() & SPLIT_NAMES.keys()):
        part = read_folders(folders[name])
        listing.samples += [replace(sample, split=SPLIT_NAMES[name]) for sample in part.samples]
        listing.faults += part.faults
    others = (path for name, path in folders.items() if name not in SPLIT_NAMES)
    listing.strays = [path for path in others if any(map(is_image, walk(path, lenient=True)))]
    return listing


def _by_class(root: Path, folders: list[Path]) -> Listing:
    samples = [Sample(image) for image in _loose_images(root)]
    for folder in folders:
        for image in images_under(folder):
            inner = image.relative_to(folder).parts[:-1]
            samples.append(replace(_placed(image, inner), label=folder.name))
    return Listing(samples)


def _placed(image: Path, folders: tuple[str, ...]) -> Sample:
    """What the folders above an image say of it: its split, its type, and else its scene."""
    split = next(
        (SPLIT_NAMES[name.lower()] for name in folders if name.lower() in SPLIT_NAMES), None
    )
    label = next((name for name in folders if standard_label(name) in SKY_TYPES), None)
    scene = [name for name in folders if name != label and name.lower() not in SPLIT_NAMES]
    return Sample(image, None, label, "/".join(scene) or None, split)


def _key(path: Path, folder: Path) -> str:
    """The path within `folder`, without endings such as `.png` or `.jpg.png`."""
    inner = path.relative_to(folder)
    while named_like_image(inner.name) or inner.suffix.lower() in (".json", ".mask"):
        inner = inner.with_suffix("")
    return folded(inner.as_posix())


def _paired(image_folder: Path, mask_folder: Path) -> Listing:
    apart = image_folder != mask_folder

    def holds_masks(folder: Path) -> bool:
        return folder.name.lower() in (*MASK_FOLDERS, "segmentationobject")

    listing = Listing()
    images: dict[str, Path] = {}
    pictures = list(filter(is_image, walk(image_folder, skip=holds_masks)))
    beside = set() if apart else _masks_among(pictures, image_folder)
    for image in (each for each in pictures if each not in beside):
        if (other := images.setdefault(_key(image, image_folder), image)) != image:
            listing.faults.append(f"{other} and {image} would share a mask; rename one")
    masks: dict[str, Path] = {}
    # Pictures first: EISeg saves its outlines as JSON beside the mask that it drew from them.
    for mask in sorted(walk(mask_folder), key=lambda path: path.suffix.lower() == ".json"):
        drawn = mask.suffix.lower() == ".json"
        key = _key(mask, mask_folder)
        key = key if key in images else _MASK_TAG.sub("", key)
        if not (drawn or mask in beside or (apart and is_image(mask))) or (drawn and key in masks):
            continue
        if key in masks:
            listing.faults.append(f"{masks[key]} and {mask} are masks of the same image")
        elif key in images:
            masks[key] = mask
        elif not drawn and not _EISEG_PREVIEW.search(key):
            listing.faults.append(f"{mask} has no image")
    listing.samples = [
        replace(_placed(image, image.relative_to(image_folder).parts[:-1]), mask=masks.get(key))
        for key, image in images.items()
    ]
    return listing
