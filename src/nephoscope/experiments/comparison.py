"""A finished comparison's table and training curves."""

import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, product
from pathlib import Path

import numpy as np

from nephoscope.evaluation.scores import TABULATED, headline
from nephoscope.experiments.trials import Trial
from nephoscope.files import replacing
from nephoscope.inference.model import Model
from nephoscope.networks.registry import FITTED
from nephoscope.pictures.charts import curves_chart, save_chart
from nephoscope.spreadsheet import write_table

TIMED_FRAMES = 15
CURVES = ("loss", "train_top1", "val_top1", "val_pixel_accuracy")
COSTS = ("parameters (M)", "file (MB)", "ms a frame")
RATE = "learning rate"

Table = list[list[str]]


def milliseconds_per_frame(model: Model) -> float:
    """The median for the network alone, on one core."""
    pixels = np.random.default_rng(0).integers(256, size=(model.card.size,) * 2 + (3,), dtype="u1")
    times = []
    for _ in range(TIMED_FRAMES):
        started = time.perf_counter()
        model.run(pixels)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def _costs(trial: Trial) -> list[float]:
    model = Model.load(trial.run.model)
    costs = model.card.parameters / 1e6, trial.run.model.stat().st_size / 1e6
    return [round(cost, 2) for cost in (*costs, milliseconds_per_frame(model))]


def _mean_and_spread(values: Sequence[float]) -> list[float | None]:
    spread = round(statistics.stdev(values), 2) if len(values) > 1 else None
    return [round(statistics.mean(values), 2) if values else None, spread]


def write_comparison(trials: Sequence[Trial], folder: Path) -> list[Table]:
    """Scores in percent, as mean and deviation over seeds. Gives the table in narrower parts."""
    variants: dict[str, list[Trial]] = defaultdict(list)
    measures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    parts: dict[str, dict[str, str]] = defaultdict(dict)
    for trial in trials:
        variants[trial.variant].append(trial)
        for (dataset, scores), (kind, names) in product(trial.scores().items(), TABULATED.items()):
            for name, value in headline(scores, {kind: names}).items():
                measures[f"{dataset} {name}"][trial.variant].append(100 * value)
                parts[f"{dataset} {kind}s"][f"{dataset} {name}"] = name

    spreads = (name + end for name in measures for end in ("", " sd"))
    exact: list[list[str | float | None]] = [["variant", "seeds", *spreads, *COSTS, RATE]]
    readable = [["variant", "seeds", *measures, *COSTS, RATE]]
    for variant, runs in variants.items():
        pairs = [_mean_and_spread(each[variant]) for each in measures.values()]
        costs, rate = _costs(runs[0]), _rate(runs[0])
        exact.append([variant, len(runs), *chain(*pairs), *costs, rate])
        cells = [" ± ".join(f"{v:.1f}" for v in pair if v is not None) or "-" for pair in pairs]
        cells += [*(f"{cost:.1f}" for cost in costs), f"{rate:g}" if rate else "-"]
        readable.append([variant, str(len(runs)), *cells])
    write_table(folder / "table.csv", exact)
    lines = [readable[0], ["---"] * len(readable[0]), *readable[1:]]
    with replacing(folder / "table.md") as draft:
        text = "".join(f"| {' | '.join(c.replace('|', '/') for c in row)} |\n" for row in lines)
        draft.write_text(text, encoding="utf-8")
    _draw_curves(trials, folder / "curves.png")
    parts["variant"] = {name: name for name in ("seeds", *COSTS, RATE)}
    return [_part(readable, title, columns) for title, columns in parts.items()]


def _part(table: Table, title: str, columns: dict[str, str]) -> Table:
    """`columns` under their short titles, in the rows that have any of them."""
    places = [table[0].index(name) for name in columns]
    rows = ([row[0], *(row[place] for place in places)] for row in table[1:])
    return [[title, *columns.values()], *(row for row in rows if set(row[1:]) != {"-"})]


def _rate(trial: Trial) -> float | None:
    recipe = trial.tuned().recipe
    return None if recipe.network.arch in FITTED else recipe.training.learning_rate


def _draw_curves(trials: Sequence[Trial], path: Path) -> None:
    panels: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        history = trial.run.record()["history"]
        for name in CURVES:
            if history and name in history[0]:
                panels[name][trial.variant].append([epoch.get(name, np.nan) for epoch in history])
    if panels:
        save_chart(curves_chart(panels), path)
