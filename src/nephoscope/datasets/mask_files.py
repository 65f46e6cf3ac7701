"""Mask files as labelling tools write them, read without yet deciding what they mean."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from nephoscope.datasets.labelme import draw_labelme
from nephoscope.errors import DatasetError
from nephoscope.frames.decode import FORMATS
from nephoscope.frames.frame import check_size
from nephoscope.sky.cover import MEANINGS, PALETTE

_OWN_NAMES = {value: name for name, value in MEANINGS.items()}


@dataclass(frozen=True)
class CodedMask:
    #: Mode L; each pixel is a key of `names`.
    codes: Image.Image
    #: What the file calls each code that it uses: a number, a #rrggbb colour or a word.
    names: dict[int, str]


def read_coded_mask(path: Path) -> CodedMask:
    try:
        if path.suffix.lower() == ".json":
            codes, words = draw_labelme(path)
            return CodedMask(codes, {code: plain_name(words[code]) for code in _used(codes)})
        with Image.open(path, formats=FORMATS) as image:
            check_size(*image.size)
            if image.format == "JPEG":
                return _from_jpeg(ImageOps.exif_transpose(image))
            return _from_picture(image, _label_map(path))
    except KeyError as error:
        raise DatasetError(f"{path}: not a labelme file; it lacks {error}") from None
    except Exception as error:  # decoders raise all kinds on damaged bytes
        raise DatasetError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def plain_name(name: object) -> str:
    return str(name).strip(" _").lower().replace(" ", "_").replace("-", "_")


def _used(codes: Image.Image) -> list[int]:
    return [code for code, count in enumerate(codes.histogram()) if count]


def _label_map(mask: Path) -> dict[tuple[int, ...], str]:
    """CVAT's names for its colours, from lines such as `cloud:250,50,83::`."""
    for folder in mask.parents[:3]:
        if (path := folder / "labelmap.txt").is_file():
            lines = path.read_text(encoding="utf-8-sig").splitlines()
            rows = [line.split(":") for line in lines if line.strip() and not line.startswith("#")]
            return {tuple(map(int, row[1].split(","))): plain_name(row[0]) for row in rows}
    return {}


def _from_jpeg(image: Image.Image) -> CodedMask:
    grey = image.convert("L")
    if sum(grey.histogram()[64:192]) > 0.05 * grey.width * grey.height:
        raise ValueError("a JPEG mask must be black and white; save others as PNG")
    codes = grey.point(lambda value: 255 * (value > 127))
    return CodedMask(codes, {code: str(code) for code in _used(codes)})


def _from_picture(image: Image.Image, label_map: dict[tuple[int, ...], str]) -> CodedMask:
    if image.mode == "P" and not label_map:
        codes = Image.fromarray(np.asarray(image))
        palette, used = bytes(image.getpalette() or []), _used(codes)
        if palette == PALETTE:
            return CodedMask(codes, {code: _OWN_NAMES.get(code, str(code)) for code in used})
        # A palette of greys only shrinks the file; one of colours only decorates class numbers.
        if any(len(set(palette[3 * code : 3 * code + 3])) > 1 for code in range(256)):
            return CodedMask(codes, {code: str(code) for code in used})
    if image.mode.startswith("I"):
        values, inverse = np.unique(np.asarray(image), return_inverse=True)
        if len(values) > 256:
            raise ValueError("it has over 256 values, so it is no mask")
        codes = Image.fromarray(inverse.reshape(image.height, -1).astype(np.uint8))
        return CodedMask(codes, dict(enumerate(map(str, values))))
    if image.mode in ("L", "1") and not label_map:
        codes = image.convert("L")
        return CodedMask(codes, {code: str(code) for code in _used(codes)})
    return _from_colours(image.convert("RGB"), label_map)


def _from_colours(image: Image.Image, label_map: dict[tuple[int, ...], str]) -> CodedMask:
    if (counted := image.getcolors(256)) is None:
        raise ValueError("it has over 256 colours, so it is no mask")
    colours = np.array([colour for _, colour in counted], np.uint8)
    if (colours == colours[:, :1]).all():
        codes, found = image.getchannel(0), {int(colour[0]): colour for colour in colours}
    else:
        packed = np.asarray(image.convert("RGBX")).view(np.uint32)[..., 0]
        values = np.unique(packed)
        codes = Image.fromarray(np.searchsorted(values, packed).astype(np.uint8))
        found = dict(enumerate(values.view(np.uint8).reshape(-1, 4)[:, :3]))

    def name(red: int, green: int, blue: int) -> str:
        plain = str(red) if red == green == blue else f"#{red:02x}{green:02x}{blue:02x}"
        return label_map.get((red, green, blue), plain)

    return CodedMask(codes, {code: name(*colour.tolist()) for code, colour in found.items()})
