"""Charts, drawn without a screen."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from nephoscope.errors import NephoscopeError
from nephoscope.files import replacing

KINDS = ("png", "jpg", "jpeg", "svg", "pdf")
# A dollar sign in a class's or file's name is no formula.
matplotlib.rcParams["text.parse_math"] = False


def save_chart(figure: Figure, path: Path) -> None:
    if (kind := path.suffix.lower()[1:]) not in KINDS:
        raise NephoscopeError(f"End '{path.name}' in .png, .jpg, .svg or .pdf.")
    with replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=110)


def confusion_chart(
    true: Sequence[str], answered: Sequence[str], counts: Sequence[Sequence[int]]
) -> Figure:
    table = np.array(counts)
    shares = table / table.sum(1, keepdims=True).clip(1)
    side = min(3 + 0.55 * len(true), 30)
    figure = Figure((side + 0.6, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(answered)), answered, rotation=40, ha="right")
    axes.set_yticks(range(len(true)), true)
    axes.set(xlabel="Answer", ylabel="Label", title="Frames, shaded by their share of the row")
    for row, column in np.argwhere(table):
        ink = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, table[row, column], ha="center", va="center", color=ink)
    return figure


def curves_chart(panels: Mapping[str, Mapping[str, Sequence[Sequence[float]]]]) -> Figure:
    """A panel a measure, a colour a variant: the mean of its seeds within their range."""
    figure = Figure((4 * len(panels) + 2.5, 3.8), layout="constrained")
    variants = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    lines = {}
    for index, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index, title=title, xlabel="Epoch")
        axes.locator_params("x", integer=True)
        for name, seeds in curves.items():
            values, colour = np.array(seeds), f"C{variants.index(name)}"
            epochs = np.arange(1, values.shape[1] + 1)
            (lines[name],) = axes.plot(epochs, values.mean(0), ".-", color=colour)
            axes.fill_between(epochs, values.min(0), values.max(0), fc=colour, alpha=0.12)
    figure.legend(lines.values(), lines.keys(), loc="outside right center")
    return figure


def picture_grid(rows: Sequence[Sequence[tuple[Image.Image, str]]]) -> Figure:
    """Pictures with their captions."""
    columns = max(map(len, rows))
    figure = Figure((2.6 * columns, 2.85 * len(rows)), layout="constrained")
    for row, cells in enumerate(rows):
        for column, (picture, caption) in enumerate(cells):
            axes = figure.add_subplot(len(rows), columns, row * columns + column + 1)
            axes.imshow(picture)
            axes.set_title(caption, fontsize=9)
            axes.set_axis_off()
    return figure


def heat_overlay(image: Image.Image, heat: np.ndarray) -> Image.Image:
    """`heat` runs from 0 to 1, at any size."""
    enlarged = np.asarray(Image.fromarray(heat).resize(image.size, Image.Resampling.BICUBIC))
    colours = matplotlib.colormaps["turbo"](enlarged.clip(0, 1), bytes=True)[..., :3]
    return Image.blend(image, Image.fromarray(colours), 0.45)
