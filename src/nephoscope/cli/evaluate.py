import json
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from nephoscope.cli import options
from nephoscope.cli.terminal import percent, show, show_table, tell, track

CLASS_TITLES = {
    "one_vs_rest_accuracy": "Accuracy, one against rest",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
}
TITLES = {
    "type": {"top1": "Top-1", **CLASS_TITLES, "calibration_error": "Expected calibration error"},
    "mask": {
        "pixel_accuracy": "Pixel accuracy",
        "miou": "mIoU",
        "mpa": "mPA",
        "paper_miou": "mIoU, surround as background",
        "no_sky_recall": "No sky called no sky",
        "cover_error": "Cover error",
        "cover_bias": "Cover bias",
        "missed_cloud": "Only cloud, read under 30%",
    },
}


def evaluate(
    path: options.DatasetPath,
    model: options.Model = "bundled",
    split: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="train, val, test or all. Else test, or every image that is new to the model.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Save scores and pictures.")
    ] = None,
    camera: options.Camera = None,
    mask_values: options.MaskValues = None,
    as_json: options.AsJson = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model's types and masks on a dataset.

    Examples:
      nephoscope evaluate my-set/
      nephoscope evaluate MGCD/ --model runs/rve --split test -o scores/
    """
    from nephoscope.evaluation import api

    scores = api.evaluate(
        path,
        model,
        split,
        output=output,
        camera=camera,
        mask_values=options.only_mask_values(mask_values, path),
        overwrite=overwrite,
        say=tell,
        track=partial(track, title="Scoring"),
    )
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        _show_scores(scores)
    if output:
        tell(f"Wrote {output}")


def _interval(low: float, high: float) -> str:
    """Ends that would round to one figure are rounded apart, so as to claim no certainty."""
    if round(100 * low, 1) == round(100 * high, 1):
        low, high = math.floor(1000 * low) / 1000, math.ceil(1000 * high) / 1000
    return f"{percent(low)} to {percent(high)}"


def _show_scores(scores: Mapping[str, Any]) -> None:
    show("{model} on {dataset}, {split}: {frames} frames in {groups} groups".format_map(scores))
    if scores["left_out_as_seen"]:
        show(f"Left out, as the model has seen them: {scores['left_out_as_seen']}")
    show()
    for name, titles in TITLES.items():
        if section := scores[name]:
            rows = [(f"{name.title()}s ({section['frames']} frames)", "%", "95% interval")]
            for key, title in titles.items():
                if section.get(key) is not None:
                    ends = section["intervals"].get(key)
                    rows.append((title, percent(section[key]), _interval(*ends) if ends else ""))
            show_table(rows)
    if scores["type"]:
        header = ["Class", "Frames", *(title.split(",")[0] for title in CLASS_TITLES.values())]
        by_class = [
            [name, each["frames"], *(percent(each[key]) for key in CLASS_TITLES)]
            for name, each in scores["type"]["classes"].items()
            if each["frames"]
        ]
        show_table([header, *by_class])
