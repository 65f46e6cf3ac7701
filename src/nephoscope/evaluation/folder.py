"""An evaluation on disk: scores, each frame's verdict, and pictures of what went wrong."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from nephoscope.datasets.dataset import Dataset
from nephoscope.evaluation.evaluate import Evaluation
from nephoscope.evaluation.verdicts import Verdict
from nephoscope.files import write_json
from nephoscope.frames.decode import load_frame
from nephoscope.parallel import chunks
from nephoscope.pictures.charts import confusion_chart, picture_grid, save_chart
from nephoscope.pictures.overlay import overlay, resized_mask, shrunk
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.spreadsheet import write_table

WORST_FRAMES = 12
SIDE = 320
PICTURES = CONFUSION, WORST_TYPES, WORST_MASKS = (
    "confusion.png",
    "worst-types.jpg",
    "worst-masks.jpg",
)

Captioned = tuple[Image.Image, str]


def write_evaluation(
    folder: Path, evaluation: Evaluation, analyzer: Analyzer, dataset: Dataset
) -> None:
    verdicts = evaluation.verdicts
    write_json(folder / "scores.json", evaluation.scores)
    header = ["image", "status", "label", "sky_type", "confidence", "true_cover", "cloud_cover"]
    rows = (
        [
            *(dataset.short(each.sample.image), each.sky.status, each.label, each.sky.sky_type),
            *(each.sky.confidence, each.true_cover, each.sky.cloud_cover, each.pixel_accuracy),
        ]
        for each in verdicts
    )
    write_table(folder / "frames.csv", [[*header, "pixel_accuracy"], *rows])
    for name in PICTURES:
        (folder / name).unlink(missing_ok=True)  # an earlier evaluation's
    if types := evaluation.scores["type"]:
        save_chart(confusion_chart(**types["confusion"]), folder / CONFUSION)
    if pictures := _worst_types(verdicts):
        save_chart(picture_grid(list(chunks(pictures, 4))), folder / WORST_TYPES)
    if pictures := _worst_masks(verdicts, analyzer, dataset):
        save_chart(picture_grid(list(chunks(pictures, 6))), folder / WORST_MASKS)


def _worst_types(verdicts: Sequence[Verdict]) -> list[Captioned]:
    """The wrong answers that were given most confidently."""
    wrong = [each for each in verdicts if each.label and each.label != each.sky.sky_type]
    wrong.sort(key=lambda each: -(each.sky.confidence or 0))
    return [
        (
            shrunk(load_frame(each.sample.image, SIDE).image, SIDE),
            f"{each.sample.image.name[-30:]}\n{each.label}, called {each.sky.sky_type or '-'}",
        )
        for each in wrong[:WORST_FRAMES]
    ]


def _worst_masks(
    verdicts: Sequence[Verdict], analyzer: Analyzer, dataset: Dataset
) -> list[Captioned]:
    scored = [each for each in verdicts if each.pixel_accuracy is not None]
    pictures = []
    for each in sorted(scored, key=lambda each: each.pixel_accuracy or 0)[:WORST_FRAMES]:
        assert each.sample.mask is not None
        frame = load_frame(each.sample.image, SIDE)
        truth = resized_mask(dataset.read_mask(each.sample.mask, frame))
        answer = analyzer.analyze(frame).draw_mask
        pictures += [
            (shrunk(frame.image, SIDE), each.sample.image.name[-30:]),
            (overlay(frame.image, truth, side=SIDE), "label"),
            (overlay(frame.image, answer, side=SIDE), f"answer, {each.pixel_accuracy:.0%} right"),
        ]
    return pictures
