"""Each trial trained, at the learning rate that its search chose, and scored on `test`."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from nephoscope.errors import DatasetError, NephoscopeError
from nephoscope.evaluation.evaluate import can_score, evaluate_samples
from nephoscope.evaluation.schema import Scores
from nephoscope.experiments.readiness import NO_VAL, check_ready
from nephoscope.experiments.trials import SEARCH_FORMAT, Search, Trial
from nephoscope.files import write_json
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.training.data.corpus import Corpus, gather
from nephoscope.training.hardware import is_first_process, wait_for_everyone
from nephoscope.training.progress import Progress
from nephoscope.training.recipe import Recipe
from nephoscope.training.run import train_on
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.trainer import Diverged, merit


def run_trials(trials: Sequence[Trial], datasets: Sequence[Path], progress: Progress) -> bool:
    """Whatever is finished already is kept. True in the process that holds the scores."""
    latest: dict[str, Corpus] = {}

    def corpus_of(recipe: Recipe) -> Corpus:
        if (key := _corpus_key(recipe)) not in latest:
            latest.clear()
            latest[key] = gather(datasets, recipe.datasets, recipe.split, recipe.adapts)
        return latest[key]

    # Seeds that share a split are ready or not together.
    waiting = (each for each in trials if not each.scores_file.exists())
    for trial in {(each.variant, _corpus_key(each.recipe)): each for each in waiting}.values():
        check_ready(trial, corpus_of(trial.recipe))

    for number, trial in enumerate(trials, 1):
        if search := trial.search:
            first = next(each for each in trials if each.variant == search.variant)
            if search.chosen() is None:
                _try_rates(search, first, corpus_of(first.recipe), progress)
            _keep_best(search, first)
        progress.say(f"Run {number} of {len(trials)}: {trial.variant}, seed {trial.seed}")
        corpus = corpus_of(trial.recipe)
        train_on(corpus, trial.tuned().recipe, trial.run, progress)
        if is_first_process() and not trial.scores_file.exists():
            write_json(trial.scores_file, _test_scores(Analyzer(trial.run.model), corpus))
    return is_first_process()


def _corpus_key(recipe: Recipe) -> str:
    return repr((recipe.datasets, recipe.split, recipe.adapts))


def _attempt(search: Search, rate: float | None) -> RunFolder:
    return RunFolder(search.file.with_name(f"rate-{rate}"))


def _try_rates(search: Search, trial: Trial, corpus: Corpus, progress: Progress) -> None:
    """These runs are not exported, and never see `test`."""
    merits: dict[float, float] = {}
    for rate in search.rates:
        progress.say(f"Search: {trial.variant}, learning rate {rate:g}")
        recipe, run = trial.at_rate(rate).recipe, _attempt(search, rate)
        run.check_usable(recipe, resume=True)
        try:
            train_on(corpus, recipe, run, progress, export=False)
        except Diverged:
            progress.say("It diverged.")
            continue
        record = run.record()
        if (found := merit(record["history"][record["kept_epoch"] - 1])) is None:
            raise DatasetError(NO_VAL)
        merits[rate] = found
    if not merits:
        raise NephoscopeError(f"{trial.variant} diverged at each of compare.learning_rates.")
    if is_first_process():
        tried = {"learning_rates": search.rates, "val": [merits.get(r) for r in search.rates]}
        best = max(merits, key=merits.__getitem__)
        write_json(search.file, {"format": SEARCH_FORMAT, **tried, "chosen": best})
        at_end = best in (search.rates[0], search.rates[-1])
        progress.say(f"Chose {best:g} for {trial.variant}{', an end of the grid' * at_end}.")
    wait_for_everyone()


def _keep_best(search: Search, trial: Trial) -> None:
    """The best attempt becomes the trial's run, and the others go."""
    if is_first_process():
        best = _attempt(search, search.chosen())
        if best.stored_recipe() and not trial.run.path.exists():
            best.path.rename(trial.run.path)
        for rate in search.rates:
            shutil.rmtree(_attempt(search, rate).path, ignore_errors=True)
    wait_for_everyone()


def _test_scores(analyzer: Analyzer, corpus: Corpus) -> dict[str, Scores]:
    return {
        dataset.name: evaluate_samples(analyzer, dataset, samples, "test").scores
        for dataset in corpus.datasets.values()
        if can_score(analyzer.model.outputs, samples := corpus.split("test", dataset))
    }
