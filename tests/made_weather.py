"""Made datasets with weather readings."""

import numpy as np
from openpyxl import Workbook

from nephoscope.pictures.rendered import render_sky

MGCD_FOLDERS = "cumulus altocumulus cirrus clearsky stratocumulus cumulonimbus mixed".split()  # noqa: SIM905
MGCD_HEADER = (
    "Number",
    "Name",
    "Temperature(℃)",
    "Humidity(%RH)",
    "Pressure(hpa)",
    "Wind speed(m/s)",
)


def made_mgcd(folder):
    """MGCD's tree: two training images and one test image a class, and their workbooks."""
    for kind, name in enumerate(MGCD_FOLDERS, 1):
        for split, numbers in {"train": (1, 2), "test": (3,)}.items():
            (images := folder / split / f"{kind}_{name}").mkdir(parents=True)
            book = Workbook()
            book.active.append(MGCD_HEADER)
            for number in numbers:
                stem = f"{images.name}_{number:06}"
                render_sky(kind / 8, 10 * kind + number, 64).image.save(images / f"{stem}.jpg")
                readings = 10 + kind, 50 + number, 1000.5 + kind, None if number == 2 else 1.5
                book.active.append([number, stem, *readings, None, "stray text"])
            book.save(folder / split / f"{images.name}.xlsx")
    return folder


def made_twins(folder, splits=("train",) * 30 + ("val",) * 4 + ("test",) * 20):
    """Each picture is filed under two classes, which only the humidity tells apart."""
    folder.mkdir(parents=True)
    rng, lines = np.random.default_rng(0), ["image,label,split,Temperature,Humidity (%),note"]
    for index, split in enumerate(splits):
        picture = render_sky(rng.uniform(0.2, 0.8), index, 48).image
        for label, humidity in {"dry": 35, "moist": 80}.items():
            picture.save(folder / (name := f"{label}{index}.png"))
            readings = f"{rng.normal(15, 8):.1f},{rng.normal(humidity, 6):.0f}"
            lines.append(f"{name},{label},{split},{readings},by the roof")
    (folder / "manifest.csv").write_text("\n".join(lines) + "\n")
    return folder
