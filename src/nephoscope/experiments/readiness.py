"""What would stop a comparison after hours of training, found before it begins."""

from nephoscope.errors import DatasetError
from nephoscope.evaluation.evaluate import can_score, kinds_of
from nephoscope.experiments.trials import Trial
from nephoscope.inference.model import Model
from nephoscope.training.data.corpus import Corpus
from nephoscope.training.run import with_readings
from nephoscope.training.start import start_network

NO_VAL = (
    "No 'val' image is there to choose a learning rate on. Add some, or add "
    "--set 'compare.learning_rates=[]' and choose another folder."
)


def check_ready(trial: Trial, corpus: Corpus) -> None:
    """Raise unless the trial's network can be built, given a rate, and scored on `test`."""
    recipe = trial.recipe
    labelled = with_readings(corpus, recipe).labelled()
    # As if resuming, so that no pretrained weights are fetched.
    tasks = start_network(recipe, labelled, resuming=True).blueprint.tasks
    outputs = ["type"] * bool(tasks.classes) + ["mask"] * tasks.masks
    if not outputs or not corpus.split("train"):
        raise DatasetError(f"No training image has a label that '{trial.variant}' can learn.")
    if not can_score(outputs, corpus.split("test")):
        raise DatasetError(
            f"Nothing was trained: '{trial.variant}' is scored on test images with "
            f"{kinds_of(outputs, 'or')}, and there are none in {', '.join(corpus.datasets)}. "
            "Give some such images the split 'test', or draw a new split with "
            "--set split.method=grouped --set split.test=0.2."
        )
    seen = corpus.seen() | (Model.load(recipe.init).seen() if recipe.init else set())
    for dataset in corpus.datasets.values():
        test = can_score(outputs, corpus.split("test", dataset))
        if test and all(each.digest in seen for each in test):
            raise DatasetError(
                f"Nothing was trained: '{trial.variant}' would have seen every test image of "
                f"{dataset.name}, in another split or through the model that it starts from. "
                "Give images that are new to it the split 'test'."
            )
    searches = trial.search and trial.search.variant == trial.variant
    if searches and not can_score(outputs, corpus.split("val")):
        raise DatasetError(NO_VAL)
