"""A recipe: everything that decides a run, as data."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from nephoscope.datasets.splits import SplitSettings
from nephoscope.errors import NephoscopeError
from nephoscope.inference.card import Rules
from nephoscope.networks.settings import NetworkSettings
from nephoscope.settings import Fraction, Settings, check_format, merged, read_toml

RECIPE_FORMAT = 1
#: Far deeper than any recipe here; it ends a loop of recipes that extend each other.
MAX_EXTENDS = 8
Amount = Annotated[float, Field(ge=0)]


class TrainingSettings(Settings):
    epochs: PositiveInt = 30
    #: A smaller set is shown several times an epoch.
    min_epoch_images: PositiveInt = 320
    #: By label: images that have it are shown this many times as often as the rest of their set.
    repeat_labels: dict[str, Annotated[float, Field(gt=0, le=1000)]] = Field(default_factory=dict)
    #: So many first epochs show the images at three quarters of the size, in half the time.
    small_epochs: Annotated[int, Field(ge=0)] = 0
    #: For each process.
    batch_size: Annotated[int, Field(ge=2)] = 16
    learning_rate: PositiveFloat = 1e-3
    #: These parts' learning rates, as multiples of the rest's. No fresh head is in the encoder.
    encoder_rate: PositiveFloat = 1
    decoder_rate: PositiveFloat = 1
    #: Decoupled, as in AdamW; at 0 the optimiser is Adam.
    weight_decay: Amount = 0.02
    schedule: Literal["cosine", "linear", "trapezoid", "constant"] = "cosine"
    #: The share of all steps over which the rate rises from zero.
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.1
    label_smoothing: Fraction = 0.1
    #: The type loss's weight beside the mask's.
    type_weight: Amount = 1
    #: Keep a running mean of the weights over about this share of all steps.
    average: Fraction = 0
    #: With `init`: how firmly the model is held to its earlier answers where no label speaks.
    hold: Amount = 0
    keep: Literal["best", "last"] = "best"
    #: `auto` is mixed precision on CUDA, and full precision elsewhere.
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    seed: Annotated[int, Field(ge=0)] = 0


class AugmentSettings(Settings):
    flip_horizontal: bool = True
    flip_vertical: bool = True
    rotate: Amount = 0
    zoom: tuple[PositiveFloat, PositiveFloat] = (1, 1.3)
    brightness: Fraction = 0.1
    contrast: Fraction = 0.1
    saturation: Fraction = 0.1
    hue: Fraction = 0
    greyscale: Fraction = 0
    #: The share of images shown as another, made-up camera would see them.
    other_cameras: Fraction = 0
    #: The share of those whose lens has drops, ice or a thing on it. It teaches `lens_obscured`.
    obscured: Fraction = 0
    #: And the share with raw colour, blue cloud, a lumpy overcast, aurora or a town's night.
    hard_cases: Fraction = 0
    #: The share of those hard cases that have a roof overhead instead; nights may have both.
    eaves: Fraction = 0
    #: And of the flat views, the share that is a featureless grey overcast; of fisheyes, a fifth.
    even_overcast: Fraction = 0
    #: And the share with smooth, sharp-edged clouds, which are easily taken for obstacles.
    solid_clouds: Fraction = 0
    #: And the share with a blue-shadowed overcast, stars over a town's glow, or a dark, low sky.
    uneven_light: Fraction = 0


class TeacherSettings(Settings):
    #: A timm vision transformer.
    model: str = "vit_small_patch14_dinov2.lvd142m"
    size: Annotated[int, Field(ge=28, le=1024)] = 308
    #: Faster on a CPU that has bf16 instructions, and far slower on one that hasn't.
    bf16: bool = False
    #: How sure it must be of a pixel to label it.
    confidence: Annotated[float, Field(gt=0.5, lt=1)] = 0.85
    #: A folder that keeps its features, so that another run on the same images skips its pass.
    cache: str | None = None


class Recipe(Settings):
    format: Literal[1] = 1
    name: str | None = None
    #: A model to start from: a file, a run or "bundled".
    init: str | None = None
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    augment: AugmentSettings = AugmentSettings()
    teacher: TeacherSettings | None = None
    split: SplitSettings = SplitSettings()
    rules: Rules = Rules()
    #: Settings by dataset name, laid over each one's dataset.toml.
    datasets: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @property
    def adapts(self) -> bool:
        """Whether the run is held to the answers of the model that it starts from."""
        return bool(self.init and self.training.hold)


def read_recipe(path: Path, depth: int = 0) -> dict[str, Any]:
    """The file's values, over those of the files that it `extends`, the last of them on top."""
    if depth > MAX_EXTENDS:
        raise NephoscopeError(f"{path}: recipes extend each other more than {MAX_EXTENDS} deep.")
    values = read_toml(path)
    check_format(values, RECIPE_FORMAT, path)
    bases = values.pop("extends", [])
    names = bases if isinstance(bases, list) else [bases]
    return reduce(merged, [*(read_recipe(path.parent / str(n), depth + 1) for n in names), values])


def with_assignments(values: Mapping[str, Any], assignments: Iterable[str]) -> dict[str, Any]:
    """Apply `training.epochs=5` and the like. A value that isn't TOML is text."""
    result = dict(values)
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise NephoscopeError(f"--set takes KEY=VALUE, such as training.seed=1, not '{key}'.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        result = merged(result, nested({key: value}))
    return result


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys to tables."""
    result: dict[str, Any] = {}
    for key, value in values.items():
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        result = merged(result, value)
    return result
