"""Variants times seeds from one recipe: each trained, then scored on `test`."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from nephoscope.errors import DatasetError, NephoscopeError
from nephoscope.evaluation.evaluate import can_score, evaluate_samples
from nephoscope.evaluation.schema import Scores
from nephoscope.files import refuse_to_overwrite, write_json
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.settings import Settings, merged
from nephoscope.training.data.corpus import Corpus
from nephoscope.training.hardware import is_first_process
from nephoscope.training.progress import Progress
from nephoscope.training.recipe import Recipe
from nephoscope.training.run import train
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import complete_recipe

MAX_RUNS = 1000


class CompareSettings(Settings):
    seeds: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)] = (0, 1, 2)
    #: Each seed draws its own split too.
    resplit: bool = False


@dataclass(frozen=True)
class Trial:
    variant: str
    seed: int
    recipe: Recipe
    run: RunFolder

    @property
    def scores_file(self) -> Path:
        return self.run.path / "test-scores.json"

    def scores(self) -> dict[str, Scores]:
        """By dataset."""
        scores: dict[str, Scores] = json.loads(self.scores_file.read_bytes())
        return scores


def plan(values: Mapping[str, Any], folder: Path, source: object) -> list[Trial]:
    """Seed by seed, so that a comparison cut short is still even. Checks every variant first."""
    base = dict(values)
    settings = CompareSettings.parse(base.pop("compare", {}), f"{source}, [compare]")
    variants = base.pop("variants", None)
    tables = isinstance(variants, dict) and all(isinstance(v, dict) for v in variants.values())
    if not (variants and tables):
        raise NephoscopeError(f"{source} needs a [variants.NAME] table for each thing to compare.")
    if len(variants) * len(settings.seeds) > MAX_RUNS:
        raise NephoscopeError(f"{source} asks for more than {MAX_RUNS} runs.")
    folders = {name: re.sub(r"[^\w+]+", "-", name).strip("-").lower() for name in variants}
    if len(set(folders.values()) - {""}) < len(variants):
        raise NephoscopeError(f"{source}: variants' names must differ in their letters or digits.")
    trials = []
    for seed in dict.fromkeys(settings.seeds):
        seeded = {"training": {"seed": seed}, "split": {"seed": seed} if settings.resplit else {}}
        for name, changes in variants.items():
            chosen = merged(merged(base, changes), {"name": name, **seeded})
            recipe = complete_recipe(chosen, f"{source}, variant '{name}'")
            run = RunFolder(folder / folders[name] / f"seed-{seed}")
            run.check_usable(recipe, resume=True)
            trials.append(Trial(name, seed, recipe, run))
    if not any(folder.glob("*/seed-*/run.json")):
        refuse_to_overwrite(folder, "one that holds an earlier comparison")
    return trials


def run_trials(trials: Sequence[Trial], datasets: Sequence[Path], progress: Progress) -> bool:
    """Whatever is finished already is kept. True in the process that holds the scores."""
    for number, trial in enumerate(trials, 1):
        progress.say(f"Run {number} of {len(trials)}: {trial.variant}, seed {trial.seed}")
        corpus = train(trial.recipe, datasets, trial.run.path, progress, resume=True)
        if is_first_process() and not trial.scores_file.exists():
            write_json(trial.scores_file, _test_scores(Analyzer(trial.run.model), corpus))
    return is_first_process()


def _test_scores(analyzer: Analyzer, corpus: Corpus) -> dict[str, Scores]:
    scores = {
        dataset.name: evaluate_samples(analyzer, dataset, samples, "test").scores
        for dataset in corpus.datasets.values()
        if can_score(analyzer.model, samples := corpus.split("test", dataset))
    }
    if not scores:
        raise DatasetError("No dataset has test images that this model can be scored on.")
    return scores
