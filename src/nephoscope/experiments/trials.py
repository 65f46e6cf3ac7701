"""A comparison's recipe, spelt out as one run for each variant and seed."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat

from nephoscope.errors import NephoscopeError
from nephoscope.evaluation.schema import Scores
from nephoscope.files import refuse_to_overwrite
from nephoscope.networks.registry import FITTED
from nephoscope.settings import Settings, check_format, merged
from nephoscope.training.recipe import Recipe
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import complete_recipe

#: Far above what the papers' recipes ask for; it catches a mistyped grid before any training.
MAX_RUNS = 1000
SEARCH_FORMAT = 1


class CompareSettings(Settings):
    seeds: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)] = (0, 1, 2)
    #: Each seed draws its own split too.
    resplit: bool = False
    #: Every variant tries each with the first seed, and goes on with its best on `val`.
    learning_rates: tuple[PositiveFloat, ...] = ()
    #: Search with this variant alone, and give its rate to all: an ablation changes one thing.
    search_on: str | None = None


@dataclass(frozen=True)
class Search:
    """Which variant tries which rates, and the file that keeps its choice."""

    variant: str
    rates: tuple[float, ...]
    file: Path

    def chosen(self) -> float | None:
        if not self.file.exists():
            return None
        record = json.loads(self.file.read_bytes())
        check_format(record, SEARCH_FORMAT, self.file)
        if tuple(record["learning_rates"]) != self.rates:
            raise NephoscopeError(
                f"{self.file.parent} began with other settings (compare.learning_rates was "
                f"{record['learning_rates']}). Go on with those, or choose another folder."
            )
        return float(record["chosen"])


@dataclass(frozen=True)
class Trial:
    variant: str
    seed: int
    recipe: Recipe
    run: RunFolder
    search: Search | None = None

    @property
    def scores_file(self) -> Path:
        return self.run.path / "test-scores.json"

    def scores(self) -> dict[str, Scores]:
        """By dataset."""
        scores: dict[str, Scores] = json.loads(self.scores_file.read_bytes())
        return scores

    def at_rate(self, rate: float | None) -> Self:
        if rate is None:
            return self
        training = self.recipe.training.model_copy(update={"learning_rate": rate})
        return replace(self, recipe=self.recipe.model_copy(update={"training": training}))

    def tuned(self) -> Self:
        """At the rate that its search chose, once there is one."""
        return self.at_rate(self.search.chosen() if self.search else None)


def plan(values: Mapping[str, Any], folder: Path, source: object) -> list[Trial]:
    """Seed by seed, so that a comparison cut short is still even. Checks every variant first."""
    base = dict(values)
    settings = CompareSettings.parse(base.pop("compare", {}), f"{source}, [compare]")
    variants = base.pop("variants", None)
    tables = isinstance(variants, dict) and all(isinstance(v, dict) for v in variants.values())
    if not (variants and tables):
        raise NephoscopeError(f"{source} needs a [variants.NAME] table for each thing to compare.")
    rates = tuple(sorted(set(settings.learning_rates)))
    if len(variants) * (len(settings.seeds) + max(len(rates) - 1, 0)) > MAX_RUNS:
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
            trials.append(
                Trial(name, seed, recipe, RunFolder(folder / folders[name] / f"seed-{seed}"))
            )

    def has_free_rate(trial: Trial) -> bool:
        own = variants[trial.variant].get("training", {})
        return trial.recipe.network.arch not in FITTED and "learning_rate" not in own

    searchers = {each.variant: each.variant for each in trials if rates and has_free_rate(each)}
    if searchers and settings.search_on:
        if settings.search_on not in searchers:
            raise NephoscopeError(
                f"{source}: compare.search_on must be one of {', '.join(searchers)}."
            )
        searchers = dict.fromkeys(searchers, settings.search_on)
    searches = {
        k: Search(v, rates, folder / folders[v] / "search.json") for k, v in searchers.items()
    }
    trials = [replace(each, search=searches.get(each.variant)) for each in trials]
    for trial in trials:
        if trial.search and not trial.search.file.exists() and trial.run.stored_recipe():
            raise NephoscopeError(
                f"{trial.run.path} began without this search of learning rates. Go on with "
                "--set 'compare.learning_rates=[]', or choose another folder."
            )
        trial.run.check_usable(trial.tuned().recipe, resume=True)
    if not any(folder.glob("*/*/run.json")):
        refuse_to_overwrite(folder, "one that holds an earlier comparison")
    return trials
