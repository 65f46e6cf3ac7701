"""Drawn skies, for the demo and for tests. They are no evidence of accuracy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from nephoscope.pictures.noise import fractal
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, Pixels


@dataclass(frozen=True)
class RenderedSky:
    image: Image.Image
    mask: Pixels


def render_sky(
    cover: float, seed: int = 0, side: int = 512, cells: int = 7, night: bool = False
) -> RenderedSky:
    """A fisheye view of one cloud layer above a line of trees. More `cells`, smaller clouds."""
    rng = np.random.default_rng(seed)
    x, y = np.meshgrid(*[np.linspace(-1.06, 1.06, side, dtype=np.float32)] * 2)
    reach = np.hypot(x, y)
    skyline = 0.93 + 0.03 * fractal(rng, side, 5) + 0.012 * fractal(rng, side, 40, 0.8)
    visible = reach < np.minimum(skyline, 1)

    # A flat layer crowds together towards the horizon.
    spread = 0.16 + 0.3 * reach.clip(0, 1) ** 3
    rows, columns = (((each * spread + 0.5) * 2 * side).astype(int) for each in (y, x))
    layer = fractal(rng, 2 * side, 2 * cells, 0.58)[rows, columns]
    thickness = layer - np.quantile(layer[visible], 1 - cover) + {0.0: -1, 1.0: 0.3}.get(cover, 0)
    opacity = (0.45 + thickness * 3).clip(0, 1)[..., None]
    shade = (1 - 0.3 * np.tanh(thickness.clip(0) * 0.6))[..., None]

    haze = (reach.clip(0, 1) ** 3)[..., None]
    if night:
        stars = (rng.random((side, side)) < 0.004) * rng.pareto(2, (side, side)) * 170
        sky = np.array([24, 28, 36]) + haze * [16, 12, 6] + stars[..., None]
        cloud, trees = np.array([120, 100, 82]) / shade * 0.8, np.array([5, 6, 5])
    else:
        sky = np.array([58, 104, 178]) + haze * [62, 62, 40]
        cloud, trees = np.array([236, 236, 242]) * shade, np.array([30, 42, 24])
    ground = trees * (1 + 0.3 * fractal(rng, side, 30, 0.8))[..., None] * (reach < 1)[..., None]
    pixels = np.where(visible[..., None], sky + (cloud - sky) * opacity, ground)
    pixels += rng.normal(0, 1, pixels.shape) * (reach < 1)[..., None]
    mask = np.where(visible, np.where(thickness > 0, CLOUD, CLEAR), NO_SKY)
    return RenderedSky(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), mask.astype(np.uint8))


def write_samples(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    samples = {
        "cloudless": render_sky(0, 1, 768),
        "scattered": render_sky(0.3, 2, 768),
        "broken": render_sky(0.65, 3, 768, cells=14),
        "overcast": render_sky(1, 4, 768, cells=4),
        "night": render_sky(0.4, 5, 768, cells=5, night=True),
    }
    for name, sky in samples.items():
        sky.image.save(folder / f"rendered-{name}.jpg", quality=92)


def write_dataset(folder: Path, each: int = 12) -> Path:
    """`each` small skies of three types, with their masks and a manifest. Gives `folder`."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    lines = ["image,mask,label,group,split"]
    for kind, (label, cover) in enumerate({"clear": 0, "cumulus": 0.4, "stratocumulus": 1}.items()):
        for index in range(each):
            name, sky = f"{label}{index}.png", render_sky(cover, 100 * kind + index, 96)
            sky.image.save(folder / "images" / name)
            Image.fromarray(sky.mask).save(folder / "masks" / name)
            split = {0: "test", 1: "test", 2: "val"}.get(index, "train")
            lines.append(f"images/{name},masks/{name},{label},{name},{split}")
    (folder / "manifest.csv").write_text("\n".join(lines) + "\n")
    return folder
