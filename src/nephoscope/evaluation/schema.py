"""The shape of `scores.json`, and of what `nephoscope.evaluate` gives. See docs/evaluate.md."""

from typing import NotRequired, TypedDict

#: By score: the low and high end of its 95% interval.
Intervals = dict[str, list[float]]


class _Rates(TypedDict):
    frames: int
    one_vs_rest_accuracy: float | None
    precision: float | None
    recall: float | None
    specificity: float | None
    f1: float | None


class Confusion(TypedDict):
    true: list[str]
    answered: list[str]
    counts: list[list[int]]


class TypeScores(_Rates):
    top1: float
    calibration_error: NotRequired[float | None]
    majority_class_share: float
    classes: dict[str, _Rates]
    confusion: Confusion
    intervals: Intervals


class MaskScores(TypedDict):
    frames: int
    cover_frames: int
    only_cloud_frames: int
    pixel_accuracy: float | None
    miou: float | None
    mpa: float | None
    paper_pixel_accuracy: float | None
    paper_miou: float | None
    paper_mpa: float | None
    no_sky_recall: float | None
    cover_error: NotRequired[float | None]
    cover_bias: NotRequired[float | None]
    missed_cloud: NotRequired[float | None]
    intervals: Intervals


class Scores(TypedDict):
    """Fractions, ready for JSON. A section is None if the labels or the model lack its kind.

    Attributes:
        format: The version of this layout.
        model: The model's name.
        dataset: The dataset's name.
        split: The split that was scored.
        frames: How many were scored.
        groups: The days or scenes among them, which the intervals resample.
        no_sky_frames: Those in which the model saw no sky.
        left_out_as_seen: Further frames, which the model was trained or chosen on.
        frames_without_weather: Only for a model that takes readings: those that had none.
        type: Scores of the sky type, from 0 to 1, with their 95% `intervals`.
        mask: The same for masks and cloud cover. `cover_bias` runs from -1 to 1.

    Examples:
        >>> scores = nephoscope.evaluate("my-set/")
        >>> scores["frames"], scores["mask"] and scores["mask"]["pixel_accuracy"]
    """

    format: int
    model: str
    dataset: str
    split: str
    frames: int
    groups: int
    no_sky_frames: int
    left_out_as_seen: int
    frames_without_weather: NotRequired[int]
    type: TypeScores | None
    mask: MaskScores | None
