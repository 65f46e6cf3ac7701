"""One run, from datasets to a model file."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from nephoscope.datasets.mask_key import describe_key
from nephoscope.datasets.sample import SPLITS
from nephoscope.errors import DatasetError
from nephoscope.inference.model import Model
from nephoscope.networks.base import FittedNetwork
from nephoscope.training.adapting.hold import Hold
from nephoscope.training.data.batches import Examples, as_images
from nephoscope.training.data.corpus import Corpus, gather
from nephoscope.training.data.weather import describe_readings, with_weather
from nephoscope.training.distillation.teacher import teach
from nephoscope.training.hardware import describe_hardware, sparing_threads, start_accelerator
from nephoscope.training.progress import Progress, Silence
from nephoscope.training.publishing import publish
from nephoscope.training.recipe import Recipe
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import start_network
from nephoscope.training.trainer import Trainer


def train(
    recipe: Recipe, paths: Sequence[Path], folder: Path, progress: Progress, resume: bool = False
) -> None:
    """Train and export into `folder`. Every process of a launcher calls this; the first writes."""
    run = RunFolder(folder)
    run.check_usable(recipe, resume)
    train_on(gather(paths, recipe.datasets, recipe.split, recipe.adapts), recipe, run, progress)


def with_readings(corpus: Corpus, recipe: Recipe) -> Corpus:
    """With the weather readings that the recipe's network takes."""
    known = Model.load(recipe.init).card.weather if recipe.init else ()
    return with_weather(corpus, recipe.network, known)


def train_on(
    corpus: Corpus, recipe: Recipe, run: RunFolder, progress: Progress, export: bool = True
) -> None:
    """Without `export` it stops at the last checkpoint, from which a later call goes on."""
    corpus = with_readings(corpus, recipe)
    run.check_same_data(corpus)
    if run.model.exists():
        progress.say(f"{run.path} is finished already.")
        return
    accelerator = start_accelerator(recipe.training.precision)
    progress = progress if accelerator.is_main_process else Silence()
    _describe(corpus, progress)
    for line in (*describe_readings(corpus, recipe.network), describe_hardware(accelerator)):
        progress.say(line)

    start = start_network(recipe, corpus.labelled(), run.checkpoint.exists())
    network, tasks, side = start.network, start.blueprint.tasks, recipe.network.size
    fitted = isinstance(network, FittedNetwork)
    examples = Examples(corpus, "train", tasks, side, None if fitted else recipe.augment)
    val = Examples(corpus, "val", tasks, side)
    if not len(examples):
        raise DatasetError("No training image has a label that this network can learn.")
    if recipe.teacher and not fitted:
        examples.replace_all(
            partial(teach, tasks=tasks, settings=recipe.teacher, progress=progress)
        )
    if start.frozen:
        progress.say("The encoder holds still, to keep what these datasets don't teach again.")
    accelerator.wait_for_everyone()  # nobody may find the folder taken by this very run
    if accelerator.is_main_process:
        run.begin(recipe, corpus)

    if isinstance(network, FittedNetwork):
        batches = map(examples.batch, examples.in_order(32))
        network.fit((as_images(batch.pixels), batch.labels) for batch in batches)
    else:
        with sparing_threads() if recipe.adapts else nullcontext():
            hold = None
            if recipe.adapts and start.known:
                progress.say("Noting the model's answers on other frames, to hold it to them.")
                hold = Hold(network, start.known, examples, recipe.training)
            trainer = Trainer(network, examples, val, recipe.training, accelerator, hold)
            _descend(trainer, run, progress)
    accelerator.wait_for_everyone()
    if export and accelerator.is_main_process:
        publish(start, recipe, corpus, val, run, progress)
    accelerator.free_memory()


def _descend(trainer: Trainer, run: RunFolder, progress: Progress) -> None:
    for epoch in trainer.run(run.checkpoint, progress):
        figures = (f"{k} {v:.4g}" for k, v in epoch.items() if k != "epoch")
        progress.say(f"Epoch {epoch['epoch']}/{trainer.settings.epochs}: {', '.join(figures)}")
    if trainer.accelerator.is_main_process:
        run.save_history(trainer.checkpoint.history, trainer.checkpoint.kept_epoch)
    progress.say(f"Kept epoch {trainer.checkpoint.kept_epoch}.")


def _describe(corpus: Corpus, progress: Progress) -> None:
    for dataset in corpus.datasets.values():
        counts = ", ".join(f"{len(corpus.split(name, dataset))} {name}" for name in SPLITS)
        progress.say(f"{dataset.name}: {counts}")
        if dataset.mask_key:
            progress.say(f"  Mask values: {describe_key(dataset.mask_key)}")
        if twins := len(corpus.split(None, dataset)):
            progress.say(f"  Left out of training, as near-duplicates of held-out images: {twins}")
        for kind, lines in corpus.findings[dataset.name].warnings.items():
            progress.say(f"  {kind}: {len(lines)}")
