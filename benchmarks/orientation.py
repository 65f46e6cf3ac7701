"""How well and how fast cameras orient themselves, always scored on frames left out of the fit.

python benchmarks/orientation.py DATA [--parts stars lenghu sun speed allclear]
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from astropy.io import fits
from common import command, seconds
from PIL import Image
from scipy.ndimage import zoom

from nephoscope import CLEAR, CLOUD, Analyzer, Camera
from nephoscope.calibration.by_stars import orient_by_stars
from nephoscope.calibration.calibrate import calibrate
from nephoscope.calibration.gather import gather_shots
from nephoscope.calibration.orientation import misses
from nephoscope.calibration.profile_files import ProfileFiles
from nephoscope.geometry.directions import refracted
from nephoscope.geometry.moon import moon_direction
from nephoscope.geometry.site import Site
from nephoscope.geometry.sun import sun_direction

CAMERAS = {
    "nights/lowell": (34.744, -111.422, "UTC"),
    "nights/magic": (28.762, -17.89, "UTC"),
    "nights/umd": (39.002, -76.956, "-05:00"),
    "lenghusky8/images": (38.61, 93.9, "+08:00"),
    "sequences/wolf/frames": (53.99777, 9.56673, "+01:00"),
    "sequences/mobotix/frames": (12.9, -12.8, "UTC"),
    "sequences/tsi/frames": (36.605, -97.485, "UTC"),
}


class Installation:
    def __init__(self, data: Path, name: str, scratch: Path) -> None:
        latitude, longitude, self.zone = CAMERAS[name]
        self.site, self.folder = Site(latitude=latitude, longitude=longitude), data / name
        self.frames = sorted(map(str, self.folder.iterdir()))
        self.analyzer, self.file = Analyzer(timezone=self.zone), scratch / "camera.toml"

    def profile(self, frames: list[str]) -> Camera:
        self.file.unlink(missing_ok=True)
        found = calibrate(frames, self.analyzer, self.site, None)
        ProfileFiles(self.file).write(found, None, self.zone)
        return Camera.load(self.file)

    def alone(self, frame: str):
        gathered = gather_shots([frame], self.analyzer, self.site)
        return orient_by_stars(gathered.shots, gathered.size, self.site, False).orientation

    def rows(self, camera: Camera, frames: list[str]):
        return list(Analyzer(self.analyzer.model, camera).analyze_many(frames))


def stars(data: Path, scratch: Path) -> None:
    for name in ("lowell", "magic", "umd"):
        place = Installation(data, f"nights/{name}", scratch)
        solved = {each: found for each in place.frames if (found := place.alone(each))}
        errors = [
            np.median(misses(one.model, other.vectors, other.places))
            for one in solved.values()
            for other in solved.values()
            if one is not other
        ] or [each.error for each in solved.values()]
        print(f"{name}: {len(solved)} of {len(place.frames)} frames solve alone;", end=" ")
        print(f"on the others, {min(errors):.2f} to {max(errors):.2f} degrees")
        for sky in place.rows(place.profile([next(reversed(solved))]), place.frames):
            print(
                f"  {Path(sky.path).name}: solves {sky.path in solved}, stars_seen {sky.stars_seen}"
            )


def lenghu(data: Path, scratch: Path) -> None:
    """Nights with the sun 12 degrees down or more, whose masks mark clear sky and no cloud."""
    place, found, seen = Installation(data, "lenghusky8/images", scratch), [], []
    for frame in place.frames:
        time = place.analyzer.clock.read(frame).time
        mask = np.asarray(Image.open(data / "lenghusky8/masks" / f"{Path(frame).stem}.png"))
        dark = sun_direction(time, place.site)[2] < np.sin(np.radians(-12))
        if dark and (mask == CLEAR).any() and not (mask == CLOUD).any():
            found.append((time, frame, place.alone(frame)))
    solved = [each for each in found if each[2]]
    errors = []
    for (time, frame, one), (later, after, other) in pairwise(solved):
        if (later - time).total_seconds() < 12 * 3600:
            errors.append(np.median(misses(one.model, other.vectors, other.places)))
            seen += [sky.stars_seen or 0 for sky in place.rows(place.profile([frame]), [after])]
    print(f"lenghusky8: {len(solved)} of {len(found)} clear nights solve alone")
    moons = [(moon_direction(time, place.site), bool(one)) for time, _, one in found]
    dim = [done for (moon, lit), done in moons if moon[2] < 0 or lit < 0.75]
    print(f"  with the moon down or under three quarters lit: {sum(dim)} of {len(dim)}")
    print(
        f"  on the night's next frame: median {np.median(errors):.2f}, "
        f"at most {max(errors):.2f} degrees"
    )
    print(
        f"  stars_seen there: median {np.median(seen):.2f}, "
        f"0.8 or more on {np.mean(np.array(seen) >= 0.8):.0%} of {len(seen)}"
    )


def sun(data: Path, scratch: Path) -> None:
    """Fitted on every other frame, and scored on the rest."""
    for name in ("wolf", "mobotix", "tsi"):
        place = Installation(data, f"sequences/{name}/frames", scratch)
        camera, others = place.profile(place.frames[::2]), place.frames[1::2]
        with (place.folder.parent / "sun.csv").open() as file:
            truth = {row.get("time") or row["image"]: row for row in csv.DictReader(file)}
        rows = place.rows(camera, others)
        if name == "wolf":
            marked = [truth[Path(sky.path).name] for sky in rows]
            places = np.array([[each["sun_x"], each["sun_y"]] for each in marked], float)
            vectors = refracted(np.array([sun_direction(sky.time, place.site) for sky in rows]))
        else:
            discs = calibrate(others, place.analyzer, place.site, None).attempt.orientation
            vectors, places = discs.vectors, discs.places
            pairs = [
                (truth[sky.time.isoformat()]["sun_visible"], str(sky.sun_visible).lower())
                for sky in rows
            ]
            agree = Counter(stated == ours for stated, ours in pairs if stated)
            print(f"{name}: sun_visible agrees on {agree[True]} of {agree.total()}")
        miss = np.median(misses(camera.model(), vectors, places))
        print(f"{name}: the sun is missed by a median of {miss:.2f} degrees")


def speed(data: Path, scratch: Path) -> None:
    """`analyze_many` on 1024 px JPEGs, with an oriented profile and two regions, against none."""
    for name, source, index in (
        ("day", "sequences/wolf/frames", slice(None)),
        ("night", "nights/lowell", slice(3, 4)),
    ):
        place = Installation(data, source, scratch)
        place.profile(place.frames[index])
        with place.file.open("a") as file:
            file.write(
                "[regions.up]\nazimuth=0\nelevation=90\nradius=50\n[regions.vega]\nra=279\ndec=39\n"
            )
        frames = []
        for frame in place.frames[index]:
            sky, scene = place.analyzer.look(frame)
            image = scene.picture(1024)
            frames.append(scratch / f"{sky.time:%Y%m%d_%H%M%S}Z.jpg")
            image.resize((1024 * image.width // image.height, 1024)).save(frames[-1], quality=90)
        frames = (frames * 400)[:400]
        times = [
            min(seconds(lambda a=each, f=frames: list(a.analyze_many(f))) for _ in range(3))
            for each in (place.analyzer, Analyzer(camera=place.file))
        ]
        print(f"With a profile, by {name}: {times[0] / times[1]:.2f} of the plain speed")


def allclear(data: Path, scratch: Path) -> None:
    """Whole processes, on one Lowell frame. allclear is no dependency: install it to compare."""
    frame = scratch / "005.fits"
    # At the camera's own size: allclear finds too few stars in the binned frame, and fails.
    binned, header = fits.getdata(data / "nights/lowell/005.fits.bz2", header=True)
    fits.writeto(frame, zoom(binned.astype("f4"), 2, grid_mode=True, mode="reflect"), header)
    latitude, longitude, _ = CAMERAS["nights/lowell"]
    site = "--latitude", latitude, "--longitude", longitude
    ours = min(
        command("camera", frame, *site, "-o", scratch / "a.toml", "--overwrite")[0]
        for _ in range(3)
    )
    print(f"nephoscope camera: {ours:.2f} s", flush=True)
    offline = (
        "from astropy.utils.iers import conf; conf.auto_download = False; conf.auto_max_age = None"
    )
    theirs = [
        sys.executable,
        "-c",
        f"{offline}; from allclear.cli import main; main()",
        "instrument-fit",
    ]
    theirs += ["--frames", str(frame), "--lat", str(latitude), f"--lon={longitude}"]
    took = seconds(lambda: subprocess.run(theirs, cwd=scratch, check=False))
    print(f"allclear: {took:.0f} s, {took / ours:.0f} times as long")


PARTS = {each.__name__: each for each in (stars, lenghu, sun, speed, allclear)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["stars", "lenghu", "sun"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](arguments.data, Path(folder))
