"""One run, from datasets to a model file."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch

from nephoscope.datasets.mask_key import describe_key
from nephoscope.datasets.sample import SPLITS
from nephoscope.errors import DatasetError
from nephoscope.evaluation.evaluate import can_score, evaluate_samples
from nephoscope.evaluation.scores import headline
from nephoscope.files import replacing
from nephoscope.frames.decode import load_frame
from nephoscope.inference.card import Card, Rules
from nephoscope.inference.model import Model
from nephoscope.networks.base import FittedNetwork
from nephoscope.networks.weights import save_weights
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.sky.types import CLEAR_SKY
from nephoscope.training.adapting.hold import Hold
from nephoscope.training.adapting.judgement import judge_adapting
from nephoscope.training.data.batches import Examples, as_images, collate
from nephoscope.training.data.corpus import Corpus, gather
from nephoscope.training.data.weather import describe_readings, with_weather
from nephoscope.training.distillation.teacher import teach
from nephoscope.training.export import to_onnx, with_card
from nephoscope.training.hardware import describe_hardware, sparing_threads, start_accelerator
from nephoscope.training.progress import Progress, Silence
from nephoscope.training.recipe import Recipe
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import Start, start_network
from nephoscope.training.trainer import Trainer
from nephoscope.training.validation import validate

PROOF_IMAGES = 4


def train(
    recipe: Recipe, paths: Sequence[Path], folder: Path, progress: Progress, resume: bool = False
) -> None:
    """Train and export into `folder`. Every process of a launcher calls this; the first writes."""
    run = RunFolder(folder)
    run.check_usable(recipe, resume)
    train_on(gather(paths, recipe.datasets, recipe.split, recipe.adapts), recipe, run, progress)


def train_on(
    corpus: Corpus, recipe: Recipe, run: RunFolder, progress: Progress, export: bool = True
) -> None:
    """Without `export` it stops at the last checkpoint, from which a later call goes on."""
    known = Model.load(recipe.init).card.weather if recipe.init else ()
    corpus = with_weather(corpus, recipe.network, known)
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
        batches = (collate([examples[d] for d in draws]) for draws in examples.in_order(32))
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
        _publish(start, recipe, corpus, val, run, progress)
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


def _val_scores(model: Model, corpus: Corpus) -> dict[str, dict[str, float]]:
    return {
        dataset.name: headline(evaluate_samples(Analyzer(model), dataset, samples, "val").scores)
        for dataset in corpus.datasets.values()
        if can_score(model, samples := corpus.split("val", dataset))
    }


def _rules_for(recipe: Recipe, classes: tuple[str, ...]) -> Rules:
    """Rules about `clear` go with the sky types; a model taught other classes drops them."""
    if CLEAR_SKY in classes:
        return recipe.rules
    return recipe.rules.model_copy(update={"clear_cover": None, "types_need_daylight": False})


def _publish(
    start: Start,
    recipe: Recipe,
    corpus: Corpus,
    val: Examples,
    run: RunFolder,
    progress: Progress,
) -> None:
    network, tasks = start.network.cpu(), start.blueprint.tasks
    earlier = Model.load(recipe.init) if recipe.init else None
    temperature = validate(network, val, torch.device("cpu")).temperature
    if earlier and start.frozen and temperature == 1:
        temperature = earlier.card.temperature
    training_sets = *(earlier.card.training_sets if earlier else ()), *corpus.training_sets()
    card = Card(
        name=recipe.name or run.path.resolve().name,
        arch=recipe.network.arch,
        size=recipe.network.size,
        classes=tasks.classes,
        weather=tasks.weather,
        parameters=sum(each.numel() for each in network.parameters()),
        temperature=temperature,
        rules=_rules_for(recipe, tasks.classes),
        training_sets=tuple(dict.fromkeys(training_sets)),
    )
    proofs = [sample.image for sample in corpus.split("train")[:PROOF_IMAGES]]
    exported = to_onnx(network, [load_frame(each, card.size).square(card.size) for each in proofs])
    model = Model(with_card(exported, card), run.model)
    scores = _val_scores(model, corpus)
    if recipe.init and earlier and start.known:
        judgement = judge_adapting(earlier, model, recipe.init, corpus)
        judgement.save(run.path)
        closing = judgement.describe(run.path)
    else:
        closing = [
            f"{name} val: " + ", ".join(f"{key} {100 * each:.1f}" for key, each in figures.items())
            for name, figures in scores.items()
        ]

    seen = {sample.digest for sample in corpus.samples if sample.split != "test"}
    seen |= earlier.seen() if earlier else set()
    save_weights(run.weights, network, start.blueprint)
    with replacing(run.model) as draft:
        draft.write_bytes(with_card(exported, card.model_copy(update={"scores": scores}), seen))
    run.checkpoint.unlink(missing_ok=True)
    for line in (f"Wrote {run.model}", *closing):
        progress.say(line)
