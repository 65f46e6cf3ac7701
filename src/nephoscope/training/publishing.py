"""The end of a run: its network to a model file, with a card and scores."""

import torch

from nephoscope.evaluation.evaluate import can_score, evaluate_samples
from nephoscope.evaluation.scores import headline
from nephoscope.files import replacing
from nephoscope.frames.decode import load_frame
from nephoscope.inference.card import Card, Rules
from nephoscope.inference.model import Model
from nephoscope.networks.weights import save_weights
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.sky.types import CLEAR_SKY
from nephoscope.training.adapting.judgement import judge_adapting
from nephoscope.training.data.batches import Examples
from nephoscope.training.data.corpus import Corpus
from nephoscope.training.export import to_onnx, with_card
from nephoscope.training.progress import Progress
from nephoscope.training.recipe import Recipe
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import Start
from nephoscope.training.validation import validate

#: The export must agree with the network on so many training images, each with one more weather
#: reading missing than the last.
PROOF_IMAGES = 4


def _val_scores(model: Model, corpus: Corpus) -> dict[str, dict[str, float]]:
    return {
        dataset.name: headline(evaluate_samples(Analyzer(model), dataset, samples, "val").scores)
        for dataset in corpus.datasets.values()
        if can_score(model.outputs, samples := corpus.split("val", dataset))
    }


def _rules_for(recipe: Recipe, classes: tuple[str, ...]) -> Rules:
    """Rules about `clear` go with the sky types; a model taught other classes drops them."""
    if CLEAR_SKY in classes:
        return recipe.rules
    return recipe.rules.model_copy(update={"clear_cover": None, "types_need_daylight": False})


def publish(
    start: Start,
    recipe: Recipe,
    corpus: Corpus,
    val: Examples,
    run: RunFolder,
    progress: Progress,
) -> None:
    """Write the weights, then the model, which marks the run as finished."""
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

    seen = corpus.seen() | (earlier.seen() if earlier else set())
    save_weights(run.weights, network, start.blueprint)
    with replacing(run.model) as draft:
        draft.write_bytes(with_card(exported, card.model_copy(update={"scores": scores}), seen))
    run.checkpoint.unlink(missing_ok=True)
    for line in (f"Wrote {run.model}", *closing):
        progress.say(line)
