"""The forecast's skill on real runs, its motion on rendered ones, and its speed.

    python benchmarks/forecast.py SEQUENCES [--profiles DIR] [--fit] [--only skill,peer,...]

SEQUENCES holds tsi/ and mobotix/, each with frames/ and sun.csv. Their profiles are made by
`nephoscope camera`, unless DIR has tsi.toml and mobotix.toml. The peer needs `pip install pysteps
opencv-python-headless`. `--fit` first writes the weights that fit both runs into the source, in
products/forecast/weights.py. Do that whenever the bundled model or a predictor changes.
"""

import argparse
import contextlib
import io
import tempfile
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from common import command
from scipy.ndimage import gaussian_filter

from nephoscope import CLOUD, NO_SKY, Analyzer, Camera
from nephoscope.batch.sample_run import true_profile
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.directions import unit_vectors
from nephoscope.geometry.site import Site
from nephoscope.parallel import ordered_map
from nephoscope.pictures.drifting import Deck, DriftingSky
from nephoscope.products.forecast import layer
from nephoscope.products.forecast import weights as stored
from nephoscope.products.forecast.blend import Weights, logistic, long_share
from nephoscope.products.forecast.extrapolation import extrapolate
from nephoscope.products.forecast.forecaster import Forecaster
from nephoscope.products.forecast.matching import texture_of
from nephoscope.products.forecast.motion import Motion, MotionTracker
from nephoscope.products.forecast.snapshot import MOTION_CELLS, Snapshot
from nephoscope.products.forecast.verification import Cases, skill
from nephoscope.profiles.profile import Target

SITES = {"tsi": (36.605, -97.485), "mobotix": (12.9, -12.8)}
LEADS = (2, 5, 10, 15)
SECONDS = 60.0 * np.array(LEADS)
#: The first is scored. The others give the weights for cover small and low regions to fit too.
REGIONS = {
    "zenith": Target(azimuth=0, elevation=90, radius=50),
    "west": Target(azimuth=270, elevation=50, radius=15),
    "low": Target(azimuth=40, elevation=30, radius=10),
    "small": Target(azimuth=330, elevation=65, radius=3),
    "rim": Target(azimuth=240, elevation=12, radius=20),
    "horizon": Target(azimuth=300, elevation=10, radius=8),
}
FOLDS, PEER_EVERY = 4, 4
#: Seconds: how often a run is started afresh, and for how long its chances are then scored.
FRESH_EVERY, FRESH_FOR = 420, 300


@dataclass
class Sequence:
    name: str
    camera: Camera
    snapshots: list[Snapshot]
    #: (time, 2, cells, cells): the log of red, and cloud. These are what the peer is given.
    fields: np.ndarray
    suns: np.ndarray
    shining: np.ndarray
    snapshot_seconds: float

    @classmethod
    def analysed(cls, folder: Path, profile: Path) -> "Sequence":
        camera = Camera.load(profile)
        camera = replace(camera, profile=camera.profile.model_copy(update={"regions": REGIONS}))
        analyzer = Analyzer(camera=camera)

        def look(path):
            sky, scene = analyzer.look(path)
            if sky.cloud_cover is None or sky.turned_by or sky.lens_obscured:
                return None
            started = time.thread_time()
            snapshot = Snapshot.of(scene, sky.cloud_cover, sky.regions, sky.sun_visible)
            spent = time.thread_time() - started
            channels = np.log(scene.pixels[..., 0] + 8.0), scene.mask == CLOUD, scene.mask == NO_SKY
            *fields, hidden = (layer.stretched_to_layer(each, camera) for each in channels)
            sun = unit_vectors(sky.solar_azimuth_angle, 90 - sky.solar_zenith_angle)
            return snapshot, np.where(hidden < 0.1, fields, np.nan), sun, spent

        looks = filter(None, ordered_map(look, sorted((folder / "frames").iterdir())))
        snapshots, fields, suns, spent = zip(*looks, strict=True)
        truth = pd.read_csv(folder / "sun.csv", index_col="time", parse_dates=True).sun_visible
        shining = truth.reindex([each.time for each in snapshots]).to_numpy(float)
        arrays = np.array(fields), np.array(suns), shining
        return cls(folder.name, camera, list(snapshots), *arrays, float(np.median(spent)))

    @property
    def times(self) -> np.ndarray:
        return np.array([each.time.timestamp() for each in self.snapshots])

    @property
    def folds(self) -> np.ndarray:
        return (self.times - self.times[0]) // 3600 % FOLDS

    @property
    def observed(self) -> np.ndarray:
        """(time, subjects): the sun by sun.csv, the whole sky's cover, and each region's."""
        covers = [[each.cover, *each.regions.values()] for each in self.snapshots]
        return np.c_[self.shining, np.array(covers, float)]

    def later(self, values: np.ndarray) -> np.ndarray:
        """(time, leads, ...): `values` at each lead after each frame."""
        table = pd.DataFrame(values, self.times)
        return np.stack([table.reindex(self.times + lead).to_numpy() for lead in SECONDS], 1)

    def run(self, *weights: Weights) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
        """Forecasts, (time, leads, subjects), and the predictors of the sun and of cover."""
        forecaster, made, sun, cover = Forecaster(self.camera, LEADS, *weights), [], [], []
        for snapshot in self.snapshots:
            outlooks = forecaster.add(snapshot).outlooks.values()
            values = [[o.sun_chance, o.cloud_cover, *o.regions.values()] for o in outlooks]
            made.append(values or np.full((len(LEADS), 2 + len(REGIONS)), np.nan))
            sun.append(forecaster.sun.blend.made[-1][1])
            cover.append(forecaster.cover.blend.made[-1][1])
        return np.array(made, float), np.array(sun), np.array(cover)

    def cases(self, made: np.ndarray, subject: int) -> list[Cases]:
        observed = self.observed[:, subject]
        return [
            Cases.of(self.times, observed, made[:, index, subject], lead)
            for index, lead in enumerate(SECONDS)
        ]


def lessons(sequence: Sequence) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For the sun and for cover: a design matrix, its outcomes and its folds."""
    _, sun, cover = sequence.run()
    outcomes, way = sequence.later(sequence.observed), long_share(SECONDS)[:, None, None]
    changes = outcomes[..., 1:] - sequence.observed[:, None, 1:]
    spread = np.sqrt(np.nanmean(changes**2, 0)) + 3e-3  # so that every region and lead counts alike
    found = []
    for x, y in (
        (sun, outcomes[..., :1]),
        (cover / spread[..., None], changes / spread),
    ):
        x = np.concatenate([x * (1 - way), x * way], -1)
        known = np.isfinite(y) & np.isfinite(x).all(-1)
        found.append((x[known], y[known], (sequence.folds[:, None, None] + 0 * y)[known]))
    return found


def fit(every: list, without: int | None = None) -> list[Weights]:
    fitted = []
    for is_chance, parts in zip((True, False), zip(*every, strict=True), strict=True):
        x, y, folds = (np.concatenate(each) for each in zip(*parts, strict=True))
        x, y, weights, ridge = x[folds != without], y[folds != without], np.zeros(x.shape[1]), 5
        for _ in range(8):
            p = logistic(x @ weights) if is_chance else x @ weights
            curvature = (x.T * (p * (1 - p) if is_chance else 1)) @ x + ridge * np.eye(len(weights))
            weights += np.linalg.solve(curvature, x.T @ (y - p) - ridge * weights)
        fitted.append(Weights(*(tuple(each) for each in weights.reshape(2, -1).round(2).tolist())))
    return fitted


def line(name: str, values, style: str = "7.0%") -> None:
    print(f"  {name:<52}" + "".join(format(each, style) for each in values))


def show_skill(title: str, sequences: list[Sequence], forecasts: list[np.ndarray]) -> None:
    print(f"{title:<54}" + "".join(f"{lead:>3} min" for lead in LEADS))
    skills, suns = [], []
    for sequence, made in zip(sequences, forecasts, strict=True):
        suns += (cases := sequence.cases(made, 0))
        briers = np.array([each.brier() for each in cases])
        for name, values in zip(("forecast", "persistence", "average"), briers.T, strict=True):
            line(f"{sequence.name}: Brier score, {name}", values, "7.3f")
        skills.append([skill(each) for each in briers])
        line(f"{sequence.name}: Brier skill over the better baseline", skills[-1])
        for subject, name in enumerate(("whole sky", *REGIONS), 1):
            errors = np.array([each.rmse() for each in sequence.cases(made, subject)])
            gains = 1 - errors[:, 0] / errors[:, 1]
            line(f"{sequence.name}: RMSE under persistence, {name}", gains, "7.1%")
    line("Mean Brier skill", np.mean(skills, 0))
    pooled = Cases(*np.concatenate([list(vars(each).values()) for each in suns], 1))
    chances, shares, _ = pooled.reliability(pooled.forecast, 5)
    line("Reliability, all leads: chance given", chances)
    line("Reliability, all leads: it shone", shares)


def write_weights(sun: Weights, cover: Weights) -> None:
    path = Path(stored.__file__)
    text = path.read_text().partition("SUN_WEIGHTS")[0]
    for name, each in (("SUN", sun), ("COVER", cover)):
        text += f"{name}_WEIGHTS = Weights(\n    short={each.short},\n    long={each.long},\n)\n"
    path.write_text(text)
    stored.SUN_WEIGHTS, stored.COVER_WEIGHTS = sun, cover
    print(f"Wrote {path}")


def show_fresh_starts(sequences: list[Sequence], by_fold: list[list[Weights]]) -> None:
    pairs = []
    for sequence in sequences:
        times, folds = sequence.times, sequence.folds.astype(int)
        outcomes = sequence.later(sequence.shining)[..., 0]
        for start in np.arange(times[0], times[-1], FRESH_EVERY):
            first, last = np.searchsorted(times, (start, start + FRESH_FOR), "left")
            if first < last:
                part = replace(sequence, snapshots=sequence.snapshots[first:last])
                chances = part.run(*by_fold[folds[first]])[0][..., 0]
                pairs.append([chances.ravel(), outcomes[first:last].ravel()])
    pairs = np.concatenate(pairs, 1)
    chances, shone = pairs[:, np.isfinite(pairs).all(0)]
    given, shares, _ = Cases(chances, chances, chances, shone).reliability(chances, 5)
    line(f"In a run's first {FRESH_FOR // 60} minutes: chance given", given)
    line(f"In a run's first {FRESH_FOR // 60} minutes: it shone", shares)


def measure_skill(sequences: list[Sequence], refit: bool) -> None:
    every = [lessons(each) for each in sequences]
    if refit:
        write_weights(*fit(every))
    by_fold = [fit(every, fold) for fold in range(FOLDS)]
    held_out = [
        np.choose(each.folds.astype(int)[:, None, None], [each.run(*w)[0] for w in by_fold])
        for each in sequences
    ]
    show_skill("Each hour by weights fitted on other hours", sequences, held_out)
    show_fresh_starts(sequences, by_fold)
    crossed = [
        each.run(*fit([other]))[0] for each, other in zip(sequences, every[::-1], strict=True)
    ]
    show_skill("Each run by weights fitted on the other run", sequences, crossed)
    bundled = [each.run(stored.SUN_WEIGHTS, stored.COVER_WEIGHTS)[0] for each in sequences]
    show_skill("The weights in the source, fitted on both", sequences, bundled)


def read_off(sequence: Sequence, index: int, moved: np.ndarray) -> np.ndarray:
    """(leads, 3) from moved masks: sun, cover and cover overhead. Mean cover fills the unseen."""
    snapshot, values = sequence.snapshots[index], []
    overhead = layer.SOLID_ANGLES * (layer.RAYS[..., 2] > np.cos(np.radians(50)))
    for lead, field in zip(SECONDS, moved, strict=True):
        field = np.nan_to_num(field, nan=snapshot.cover)
        later = min(
            np.searchsorted(sequence.times, sequence.times[index] + lead), len(sequence.suns) - 1
        )
        sun = (layer.RAYS @ sequence.suns[later]).argmax()
        shade = gaussian_filter(field, 1 + lead / 100).flat[sun]
        values.append((1 - shade, np.nan, np.average(field, weights=overhead)))
    return np.array(values)


def measure_peer(sequence: Sequence) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        from pysteps import extrapolation, motion
    step, tracker = np.median(np.diff(sequence.times)), MotionTracker()
    started = time.thread_time()
    whole = sequence.run()[0][..., :3]
    spent = {"whole": (time.thread_time() - started) / len(whole) + sequence.snapshot_seconds}
    made = {name: np.full_like(whole, np.nan) for name in ("pysteps", "ours", "whole")}
    clocks = {"pysteps": [], "ours": []}
    for index, (seconds, (red, cloud)) in enumerate(
        zip(sequence.times, sequence.fields, strict=True)
    ):
        started = time.thread_time()
        verdict = tracker.add(
            texture_of(red[MOTION_CELLS], np.isfinite(red[MOTION_CELLS])), seconds
        )
        if index < 3 or index % PEER_EVERY:
            continue
        found = verdict.motion if verdict else Motion(0, 0)
        moved = {"ours": [extrapolate(cloud, found, lead) for lead in SECONDS]}
        clocks["ours"].append(time.thread_time() - started)
        started = time.thread_time()
        flow = motion.get_method("LK")(
            np.ma.masked_invalid(sequence.fields[index - 2 : index + 1, 0])
        )
        moved["pysteps"] = extrapolation.get_method("semilagrangian")(
            cloud, flow, list(SECONDS / step), allow_nonfinite_values=True
        )
        clocks["pysteps"].append(time.thread_time() - started)
        made["whole"][index] = whole[index]
        for name, fields in moved.items():
            made[name][index] = read_off(sequence, index, fields)
    spent |= {name: np.median(each) for name, each in clocks.items()}
    print(f"{sequence.name}, beside pysteps, at every {PEER_EVERY}th frame")
    names = {"pysteps": "pysteps", "ours": "our motion and extrapolation", "whole": "our forecast"}
    for key, name in names.items():
        line(f"{name}: Brier score", [c.brier()[0] for c in sequence.cases(made[key], 0)], "7.3f")
        line(f"{name}: RMSE overhead", [c.rmse()[0] for c in sequence.cases(made[key], 2)], "7.3f")
        print(
            f"  {name}: {spent[key] * 1e3:.1f} ms, {spent[key] / spent['pysteps']:.3f} of pysteps'"
        )


def measure_rendered(scratch: Path) -> None:
    print(
        "Rendered runs of 10 frames: rows with motion, and the worst errors in direction and rate"
    )
    site, rng = Site(latitude=47, longitude=11), np.random.default_rng(0)
    for index, rate in enumerate((0.001, 0.002, 0.004, 0.008, 0.015, 0.003)):
        for name, hour in (("day", 10), ("night", 23)):
            roll, bearing = rng.uniform(0, 360, 2).round()
            lens = CameraModel(x=192, y=192, focal_length=120, roll=roll, mirror=bool(index % 2))
            start, step = datetime(2024, 6, 6, hour, tzinfo=UTC), 60 if index % 3 else 30
            sky = DriftingSky(lens, site, (384, 384), start, [Deck(bearing, rate, seed=index)])
            (scratch / "rendered.toml").write_text(true_profile(sky))
            run = Analyzer(camera=scratch / "rendered.toml", forecast=5).follow()
            times = (start + timedelta(seconds=step * each) for each in range(10))
            rows = [row for at in times if (row := run.analyze(sky.frame(at), at)).motion_rate]
            turns = [abs((row.motion_from - bearing + 180) % 360 - 180) for row in rows]
            rates = [abs(row.motion_rate / rate - 1) for row in rows]
            print(
                f"  {name:<5} {rate}/s every {step} s, roll {roll:3.0f}, mirror {lens.mirror:d}: "
                f"{len(rows)}, {max(turns, default=np.nan):.1f} deg, "
                f"{max(rates, default=np.nan):.1%}"
            )


def measure_speed(frames: Path, profile: Path, scratch: Path) -> None:
    common = "analyze", frames, "--camera", profile, "-o", scratch / "rows.csv", "--overwrite"
    plain, forecasting = (
        min(command(*common, *more)[0] for _ in range(2))
        for more in ((), ("--forecast", "2,5,10,15"))
    )
    print(
        f"{frames.parent.name}: {plain:.1f} s plain and {forecasting:.1f} s with --forecast, "
        f"which is {plain / forecasting:.2f} of the speed"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--profiles", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--only", default="skill,peer,rendered,speed")
    given = parser.parse_args()
    if given.fit and "skill" not in given.only:
        parser.error("--fit needs skill in --only")
    with tempfile.TemporaryDirectory() as scratch:
        folders = {given.sequences / name: site for name, site in SITES.items()}
        profiles = {each: Path(given.profiles or scratch, f"{each.name}.toml") for each in folders}
        for folder, (north, east) in folders.items():
            if not profiles[folder].exists():
                place = "--latitude", north, "--longitude", east, "--timezone", "UTC"
                command("camera", folder / "frames", "-o", profiles[folder], *place)
        if "skill" in given.only or "peer" in given.only:
            sequences = [Sequence.analysed(*each) for each in profiles.items()]
        if "skill" in given.only:
            measure_skill(sequences, given.fit)
        for sequence in sequences if "peer" in given.only else ():
            measure_peer(sequence)
        if "rendered" in given.only:
            measure_rendered(Path(scratch))
        for folder, profile in profiles.items() if "speed" in given.only else ():
            measure_speed(folder / "frames", profile, Path(scratch))


if __name__ == "__main__":
    main()
