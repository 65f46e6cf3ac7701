"""Mask files as labelling tools write them, read without yet deciding what they mean."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from nephoscope.datasets.labelme import draw_labelme
from nephoscope.datasets.legends import Colour, Legend, legend_of
from nephoscope.datasets.repainted import count_colours, describe_colours, repainted_mask
from nephoscope.datasets.sample import plain_name
from nephoscope.errors import DatasetError
from nephoscope.frames.decode import FORMATS
from nephoscope.frames.frame import check_size
from nephoscope.sky.cover import MEANINGS, PALETTE, Pixels

_OWN_NAMES = {value: name for name, value in MEANINGS.items()}
_JPEG_BLOCK = 8
_VOC_IGNORE = 255


@dataclass(frozen=True)
class CodedMask:
    #: Mode L; each pixel is a key of `names`.
    codes: Image.Image
    #: What the file calls each code that it uses: a number, a #rrggbb colour or a word.
    names: dict[int, str]
    #: How a viewer shows each code, where that is known.
    colours: dict[int, Colour] = field(default_factory=dict)


def read_coded_mask(path: Path, mapped: Collection[str] = ()) -> CodedMask:
    """A value that the user has `mapped` keeps its name, whatever a legend calls it."""
    try:
        if path.suffix.lower() == ".json":
            codes, words = draw_labelme(path)
            return CodedMask(codes, {code: plain_name(words[code]) for code in _used(codes)})
        with Image.open(path, formats=FORMATS) as image:
            check_size(*image.size)
            return _from_picture(image, legend_of(path), mapped)
    except KeyError as error:
        raise DatasetError(f"{path}: not a labelme file; it lacks {error}") from None
    except Exception as error:  # decoders raise all kinds on damaged bytes
        raise DatasetError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _used(codes: Image.Image) -> list[int]:
    return [code for code, count in enumerate(codes.histogram()) if count]


def _numbered(codes: Image.Image, palette: bytes = b"") -> CodedMask:
    used = _used(codes)
    colours = {code: tuple(palette[3 * code : 3 * code + 3]) or (code,) * 3 for code in used}
    return CodedMask(codes, {code: str(code) for code in used}, colours)


def _own(mask: Pixels) -> CodedMask:
    coded = _numbered(Image.fromarray(mask), PALETTE)
    return replace(coded, names={code: _OWN_NAMES.get(code, n) for code, n in coded.names.items()})


def _from_picture(image: Image.Image, legend: Legend, mapped: Collection[str]) -> CodedMask:
    palette = bytes(image.getpalette() or [])
    by_colour_only = bool(legend.colours and not legend.numbers)
    is_jpeg = image.format == "JPEG"
    image = ImageOps.exif_transpose(image) if is_jpeg else image
    if palette == PALETTE and not by_colour_only:
        return _own(np.asarray(image))
    paints_its_own = any(name.startswith("#") for name in mapped)
    if not (legend.colours or paints_its_own) and (mask := repainted_mask(image)) is not None:
        return _own(mask)
    # A palette of greys only shrinks the file; one of colours only decorates class numbers.
    decorated = not palette[::3] == palette[1::3] == palette[2::3]
    if is_jpeg:
        coded = _from_jpeg(image.convert("L"))
    elif image.mode.startswith("I"):
        coded = _from_wide(image)
    elif image.mode == "P" and decorated and not by_colour_only:
        coded = _numbered(Image.fromarray(np.asarray(image)), palette)
    elif image.mode in ("L", "1"):
        coded = _numbered(image.convert("L"))
    else:
        coded = _from_colours(image)
    names = {
        code: name if name in mapped else _by_legend(coded, code, legend, decorated)
        for code, name in coded.names.items()
    }
    return replace(coded, names=names)


def _by_legend(coded: CodedMask, code: int, legend: Legend, decorated: bool) -> str:
    name = coded.names[code]
    if not (legend.numbers and name.lstrip("-").isdigit()):
        return legend.colours.get(coded.colours.get(code, ()), name)
    if int(name) in legend.numbers:
        return legend.numbers[int(name)]
    if int(name) not in (_VOC_IGNORE, -1):
        raise ValueError(f"it holds the value {name}, for which its list of classes has no name")
    is_black_and_white = not decorated and set(coded.names.values()) <= {"0", "255"}
    return name if is_black_and_white else "ignore"


def _from_jpeg(grey: Image.Image) -> CodedMask:
    counts = grey.histogram()
    if any(counts[128:]):
        # JPEG leaves few middling greys, along edges; a third class leaves many. 5% is a guess.
        fits = sum(counts[64:192]) <= 0.05 * grey.width * grey.height
        codes = grey.point(lambda value: 255 * (value > 127))
    else:
        # Class numbers look black. They fill whole blocks evenly, as noise doesn't.
        rows, columns = (side // _JPEG_BLOCK for side in (grey.height, grey.width))
        whole = np.asarray(grey)[: rows * _JPEG_BLOCK, : columns * _JPEG_BLOCK]
        blocks = whole.reshape(rows, _JPEG_BLOCK, columns, _JPEG_BLOCK)
        lowest = blocks.min((1, 3))
        levels = set(lowest[lowest == blocks.max((1, 3))].tolist()) - {0}
        fits = levels <= {1}
        codes = grey.point(lambda value: int(bool(levels and value)))
    if not fits:
        raise ValueError("a JPEG mask must hold 0 and 255, or 0 and 1; save others as PNG")
    return _numbered(codes)


def _from_wide(image: Image.Image) -> CodedMask:
    values, inverse = np.unique(np.asarray(image), return_inverse=True)
    if len(values) > 256:
        raise ValueError("it has over 256 values, so it is no mask")
    codes = Image.fromarray(inverse.reshape(image.height, -1).astype(np.uint8))
    return CodedMask(codes, dict(enumerate(map(str, values))))


def _from_colours(image: Image.Image) -> CodedMask:
    image = image.convert("RGB")
    counted = image.getcolors(256)
    if counted and all(len(set(np.ravel(colour))) == 1 for _, colour in counted):
        return _numbered(image.getchannel(0))
    found, shares, indices = count_colours(image)
    if not counted:
        raise ValueError(
            f"it has over 256 colours, so it is no mask. The commonest are "
            f"{describe_colours(found, shares)}"
        )
    colours = {code: tuple(colour) for code, colour in enumerate(found.tolist())}
    names = {
        code: str(colour[0]) if len(set(colour)) == 1 else f"#{bytes(colour).hex()}"
        for code, colour in colours.items()
    }
    return CodedMask(Image.fromarray(indices.astype(np.uint8)), names, colours)
