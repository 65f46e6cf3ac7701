"""The files in which labelling tools name their masks' numbers and colours."""

from dataclasses import dataclass, field
from pathlib import Path

from nephoscope.datasets.sample import plain_name
from nephoscope.sky.types import SKY_TYPES

Colour = tuple[int, ...]


@dataclass(frozen=True)
class Legend:
    numbers: dict[int, str] = field(default_factory=dict)
    colours: dict[Colour, str] = field(default_factory=dict)


def _cvat(lines: list[str]) -> Legend:
    """From lines such as `cloud:250,50,83::`."""
    rows = [line.split(":") for line in lines if not line.startswith("#")]
    return Legend(colours={tuple(map(int, row[1].split(","))): plain_name(row[0]) for row in rows})


def _labelme(lines: list[str]) -> Legend:
    """A name a line, counted from 0. `__ignore__` comes before that."""
    names = [plain_name(line) for line in lines if line != "__ignore__"]
    if names[0] != "background" and set(names) & set(SKY_TYPES) - {"clear"}:
        return Legend()  # it lists the images' labels, and says nothing of masks
    return Legend(dict(enumerate(names)), {_voc_colour(n): name for n, name in enumerate(names)})


def _eiseg(lines: list[str]) -> Legend:
    """From lines such as `1 cloud 53 119 181`."""
    rows = [line.split() for line in lines]
    return Legend(
        {0: "background"} | {int(row[0]): plain_name(" ".join(row[1:-3])) for row in rows}
    )


def _voc_colour(number: int) -> Colour:
    """Pascal VOC deals a number's bits out to red, green and blue, from the top bit down."""
    return tuple(
        sum((number >> (3 * n + band) & 1) << (7 - n) for n in range(3)) for band in range(3)
    )


_READERS = {
    "labelmap.txt": _cvat,
    "class_names.txt": _labelme,
    "label_names.txt": _labelme,
    "autosave_label.txt": _eiseg,
}


def legend_of(mask: Path) -> Legend:
    """The nearest one above `mask`; empty if there is none."""
    for folder in mask.parents[:3]:
        for name, read in _READERS.items():
            if (path := folder / name).is_file():
                try:
                    lines = path.read_text(encoding="utf-8-sig").splitlines()
                    return read([line.strip() for line in lines if line.strip()])
                except (ValueError, IndexError) as error:
                    raise ValueError(f"can't read its class names in {path} ({error})") from None
    return Legend()
