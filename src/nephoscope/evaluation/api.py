"""`nephoscope.evaluate`."""

import os
from collections.abc import Callable
from pathlib import Path

from nephoscope.datasets.dataset import open_dataset
from nephoscope.datasets.extras import painted_part
from nephoscope.datasets.mask_key import describe_key
from nephoscope.errors import needs_extra
from nephoscope.evaluation.evaluate import Track, evaluate_split
from nephoscope.evaluation.schema import Scores
from nephoscope.files import refuse_to_overwrite
from nephoscope.inference.model import ModelName
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.profiles.camera import Camera


def evaluate(
    dataset: str | os.PathLike[str],
    model: ModelName = "bundled",
    split: str | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    camera: str | os.PathLike[str] | Camera | None = None,
    mask_values: str | None = None,
    overwrite: bool = False,
    say: Callable[[str], None] = lambda text: None,
    track: Track = lambda verdicts, total: verdicts,
) -> Scores:
    """Score a model's types and masks. Gives what `nephoscope evaluate --json` prints.

    Args:
        dataset: A folder or a manifest.
        model: A model file, a run's folder or "bundled".
        split: "train", "val", "test", "unseen" or "all". Else `test`, or every image that is new
            to the model.
        output: A folder for the scores, each frame's verdict and pictures of the worst.
        camera: A camera profile.
        mask_values: What the masks' values mean, such as "0=no_sky,100=clear,255=cloud".
        overwrite: Replace what `output` holds.
        say: Called with each note on how the dataset was read.
        track: Wraps the frames as they are scored, given their number; for a progress bar.

    Examples:
        >>> scores = nephoscope.evaluate("my-set/", "runs/rve")
        >>> scores["type"]["top1"], scores["type"]["intervals"]["top1"]
    """
    if output is not None:
        with needs_extra("charts"):
            from nephoscope.evaluation.folder import write_evaluation
        if not overwrite:
            refuse_to_overwrite(Path(output))
    analyzer = Analyzer(model, camera)
    opened = open_dataset(Path(dataset), {"mask_values": mask_values} if mask_values else None)
    if opened.mask_key:
        say(f"Mask values: {describe_key(opened.mask_key)}")
    result = evaluate_split(analyzer, opened, split, track)
    if result.seen:
        say(f"Frames that the model was trained or chosen on, and so flatter it: {result.seen}")
    masks = (each.sample.mask for each in result.verdicts if each.pixels is not None)
    if accepted := sum(painted_part(mask) != mask for mask in masks if mask):
        say(f"Masks that were accepted from a model, and so flatter it: {accepted}")
    if without := result.scores.get("frames_without_weather"):
        say(f"Frames with none of the model's weather readings: {without}")
    if output is not None:
        write_evaluation(Path(output), result, analyzer, opened)
    return result.scores
