"""The card in a model file's metadata: what the model is, and how to read its outputs."""

import json
from typing import Annotated, Literal

from pydantic import Field, model_validator

from nephoscope.errors import NephoscopeError
from nephoscope.settings import Fraction, Settings, check_format
from nephoscope.sky.readings import Reading

CARD_KEY = "nephoscope.card"
#: Digests of the images that the model was trained or chosen on, so that no score uses them.
SEEN_KEY = "nephoscope.seen"
CARD_FORMAT = 1


class Rules(Settings):
    """How outputs become a row. They belong to one model; most models have none."""

    #: The type is `clear` exactly when cover is this or less.
    clear_cover: Fraction | None = None
    #: With this much visible sky or less, a frame is `no_sky`.
    min_sky_fraction: Fraction = 0
    #: A blank, partly blank, burnt-out, black or sheared frame is `no_sky`.
    blank_is_no_sky: bool = False
    #: A frame this many times as long as it is wide is a keogram or the like, and `no_sky`.
    max_aspect: Annotated[float, Field(gt=1)] | None = None
    #: Without daylight, a type is given only if it is `clear`.
    types_need_daylight: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, values: object) -> object:
        """Cards, runs and recipes from the first release may name a rule that is gone."""
        if isinstance(values, dict):
            return {key: each for key, each in values.items() if key != "flat_grey_is_overcast"}
        return values


class TrainingSet(Settings):
    name: str
    images: int
    terms: str
    credit: str


class Card(Settings):
    format: Literal[1] = 1
    name: str
    arch: str
    size: Annotated[int, Field(ge=1, le=4096)]
    classes: tuple[str, ...]
    #: The readings that it takes beside the picture, in the order of its `weather` input.
    weather: tuple[Reading, ...] = ()
    parameters: int
    #: Type logits are divided by this before the softmax.
    temperature: Annotated[float, Field(gt=0)] = 1
    rules: Rules = Rules()
    training_sets: tuple[TrainingSet, ...] = ()
    #: On each training set's `val` split.
    scores: dict[str, dict[str, float]] = Field(default_factory=dict)


def parse_card(metadata: dict[str, str], source: object) -> Card:
    try:
        values = json.loads(metadata[CARD_KEY])
    except (KeyError, ValueError):
        raise NephoscopeError(f"{source} has no card: Nephoscope did not export it.") from None
    check_format(values, CARD_FORMAT, source)
    return Card.parse(values, source)
