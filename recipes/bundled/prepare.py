"""Makes the three datasets that the bundled model learns from but that are not published as such.

    python recipes/bundled/prepare.py DATA OUT

DATA holds `lenghusky8`, `arm-tsi` and `nights`. Held-out frames keep their authors' masks. The
outlines here and the labels beside this file are model-labelled.
"""

import csv
import sys
from collections.abc import Iterator
from datetime import UTC, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from star_labels import label_by_stars, stars_in

from nephoscope.datasets.dataset import open_dataset
from nephoscope.frames.decode import load_frame
from nephoscope.frames.timestamps import stamp_in
from nephoscope.geometry.celestial import horizon_matrix
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import solar_zenith_angle
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED, Pixels

WHOLE = 4096
#: What stands still in lenghusky8 from this day on, on a frame of 400 by 400.
REBUILT = "2023-09"
STANDING = (
    "70 95, 150 40, 161 112, 155 128, 130 133, 108 104, 96 100, 90 112",  # a cabinet
    "72 106, 76 102, 152 166, 163 168, 165 179, 156 182, 148 173",  # a mast
    "150 56, 200 56, 250 65, 290 84, 324 122, 336 155, 333 190, 321 230, 303 261, 288 274, "
    "289 298, 304 322, 400 400, 400 0, 150 0",  # the ground, a wall and a dome
)


class Row(NamedTuple):
    name: str
    #: A file, or a picture to save.
    image: Path | Image.Image
    mask: Pixels
    label: str = ""
    group: str = ""
    split: str = "train"


def _table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def _filled(mask: Pixels, more: Pixels) -> Pixels:
    return np.where(mask == UNLABELLED, more, mask)


def lenghusky8(root: Path) -> Iterator[Row]:
    """With types, its own obstacles, and what the stars say of the pixels left unlabelled."""
    dataset = open_dataset(root, {"mask_values": "lenghusky8"})
    labels = {r["image"]: r["label"] for r in _table(Path(__file__).with_name("lenghusky8.csv"))}
    for sample in dataset.samples:
        name, frame = sample.image.stem, load_frame(sample.image, WHOLE)
        mask = dataset.read_mask(sample.mask, frame)
        if sample.split == "train":
            standing = np.full_like(mask, UNLABELLED)
            for outline in STANDING * (name >= REBUILT):
                corners = np.array([each.split() for each in outline.split(",")], float)
                cv2.fillPoly(standing, [np.rint(corners * len(mask) / 400).astype(int)], NO_SKY)
            mask = _filled(mask, standing)
            time = stamp_in(name).replace(tzinfo=timezone(timedelta(hours=8)))
            if solar_zenith_angle(time, 38.61, 93.90) > 105:
                field = stars_in(frame.image, mask)
                if solved := field.solve():
                    found = label_by_stars(field, solved[0].model, frame.image, mask)
                    both = np.isin(mask, (CLEAR, CLOUD)) & (found != UNLABELLED)
                    # Where the authors saw it otherwise, the stars aren't believed.
                    if (found != mask)[both].sum() <= 0.1 * both.sum():
                        mask = _filled(mask, found)
        label = labels.get(dataset.short(sample.image), "")
        yield Row(name, sample.image, mask, label, sample.group, sample.split)


def arm_tsi(root: Path) -> Iterator[Row]:
    """The instrument's own masks, less its thin cloud, its guide lines and its verdict on glare."""
    pairs = zip(
        *(sorted((root / each).iterdir()) for each in ("frames", "instrument-masks")), strict=True
    )
    for image, drawn in pairs:
        clock = image.name.split(".")[3]
        if int(clock[2:4]) % 3 or clock[4:] != "00":  # a run at 30 s would outweigh the rest
            continue
        square = 0, 75, 480, 555
        red, green, blue = cv2.split(np.asarray(Image.open(drawn).convert("RGB").crop(square)))
        cloudy = "153000" <= clock <= "193000"
        mask = np.full(red.shape, UNLABELLED, np.uint8)
        mask[(blue == 255) & (red == 0)] = CLEAR
        if cloudy:
            mask[(blue == 255) & (red == 255)] = CLOUD
        reach = np.hypot(*(np.indices(mask.shape) - 240))
        # Black is the arm and the shadow band, with a margin; a dot on the band marks the sun.
        shade = ((blue == 0) & (red == green)).view(np.uint8)
        shade = cv2.morphologyEx(shade * (reach < 195), cv2.MORPH_CLOSE, np.ones((25, 25)))
        mask[shade > 0] = UNLABELLED
        mask[cv2.erode(shade, np.ones((7, 7))) > 0] = NO_SKY
        mask[reach > 232] = NO_SKY
        label = "cumulus" if cloudy else "" if "150000" < clock < "220000" else "clear"
        yield Row(f"20170524-{clock}", Image.open(image).crop(square), mask, label)


def _sky_of(image: Image.Image) -> Pixels:
    """On a clear, moonless night the sky is the one bright piece. Its edge is left unlabelled."""
    grey = cv2.medianBlur(np.asarray(image.convert("L")), 5)
    middle = np.median(grey[len(grey) // 3 : -len(grey) // 3, len(grey) // 3 : -len(grey) // 3])
    lit = cv2.morphologyEx((grey > 0.84 * middle).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(lit)
    sky = (pieces == 1 + sizes[1:, cv2.CC_STAT_AREA].argmax()).view(np.uint8)
    near = cv2.dilate(sky, np.ones((5, 5))) > 0
    return np.select([sky > 0, near], [CLEAR, UNLABELLED], NO_SKY).astype(np.uint8)


def nights(root: Path) -> Iterator[Row]:
    """A clear frame gives each camera's skyline and pointing; the stars then label the others."""
    rows = _table(root / "sites.csv")
    for clear in ("lowell/005.fits.bz2", "magic/20180817_0055.fits.bz2", "umd/IMG01320.FIT.bz2"):
        camera, known = clear.partition("/")[0], load_frame(root / clear, WHOLE)
        sky = _sky_of(known.image)
        solved = stars_in(known.image, sky).solve()
        height, width = sky.shape
        left = int(np.clip(np.nonzero(sky)[1].mean() - height / 2, 0, width - height))
        for row in (each for each in rows if each["image"].startswith(camera)):
            frame, cloudy = load_frame(root / row["image"], WHOLE), row["cloudy_regions_of_33"]
            # cloudynight's author counted Lowell's cloudy regions. The other frames are clear.
            if int(cloudy or 0) <= 1 or int(cloudy) == 33:
                found = np.full_like(sky, CLOUD if cloudy == "33" else CLEAR)
            else:
                site = Site(latitude=float(row["latitude"]), longitude=float(row["longitude"]))
                then, now = (
                    horizon_matrix(f.stamp.replace(tzinfo=UTC), site) for f in (known, frame)
                )
                model = solved[0].model.pointed(solved[0].model.attitude() @ then.T @ now)
                found = label_by_stars(stars_in(frame.image, sky), model, frame.image, sky)
            mask = np.where(sky == CLEAR, found, sky)[:, left : left + height]
            name = f"{camera}-{Path(row['image']).name.partition('.')[0]}"
            yield Row(name, frame.image.crop((left, 0, left + height, height)), mask)


def write(rows: Iterator[Row], folder: Path) -> None:
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    lines = [("image", "mask", "label", "group", "split")]
    for row in rows:
        if isinstance(image := row.image, Image.Image):
            row.image.save(image := folder / f"images/{row.name}.png")
        Image.fromarray(row.mask).save(folder / f"masks/{row.name}.png")
        lines.append((str(image.resolve()), f"masks/{row.name}.png", *row[3:]))
    with (folder / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows(lines)


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    for name, make in (("arm-tsi", arm_tsi), ("nights", nights), ("lenghusky8", lenghusky8)):
        write(make(data / name), out / name)
