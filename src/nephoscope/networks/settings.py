"""What can be chosen about a network. Every ablation of both papers is a value here."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from nephoscope.settings import Settings
from nephoscope.sky.readings import Reading


class CloudRVESettings(Settings):
    width: Literal["a0", "a1", "a2"] = "a0"
    pointwise_branches: Literal[1, 2] = 2
    channel_attention: Literal["none", "eca", "neca"] = "neca"


class CloudYNetSettings(Settings):
    encoder: str = "mobilenetv3_large_100.ra_in1k"
    #: Blocks of a timm encoder to leave out, by their names in it, such as "blocks.5.2".
    pruned: tuple[str, ...] = ()
    #: Begin a timm encoder with a stride of 3 and filters for faint texture. It then costs what it
    #: would at two thirds of the size, and still sees every pixel.
    texture_stem: bool = False
    #: Scale dark frames up before anything else looks at them.
    brighten: bool = False
    levels: Annotated[int, Field(ge=1, le=4)] = 4
    token_width: PositiveInt = 256
    attention_heads: Annotated[int, Field(ge=0)] = 8
    level_weights: tuple[float, ...] | None = None
    decoder_widths: Annotated[tuple[PositiveInt, ...], Field(min_length=3, max_length=5)] = (
        48,
        32,
        24,
    )
    decoder_convolutions: PositiveInt = 1
    decoder_skips: Literal["concatenate", "add"] = "concatenate"
    colour_width: Annotated[int, Field(ge=0)] = 16
    #: The colour path answers for each pixel from the neighbouring blocks too.
    smooth_edges: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.attention_heads and self.token_width % self.attention_heads:
            raise ValueError("token_width must be a multiple of attention_heads")
        if self.level_weights and len(self.level_weights) != self.levels:
            raise ValueError("level_weights needs one weight for each level")
        if self.encoder == "cloudrve" and (self.pruned or self.texture_stem):
            raise ValueError("pruned and texture_stem need a timm encoder")
        return self


class HMFSettings(Settings):
    encoder: str = "resnet50.a1_in1k"


class NetworkSettings(Settings):
    arch: str = "cloudy-net"
    size: Annotated[int, Field(ge=32, le=2048)] = 224
    pretrained: bool = True
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    #: The weather readings to take in, by column. `true` is those of MGCD's four that the data has.
    weather: bool | tuple[str, ...] = False
    cloudy_net: CloudYNetSettings = CloudYNetSettings()
    cloudrve: CloudRVESettings = CloudRVESettings()
    hmf: HMFSettings = HMFSettings()
    #: Keyword arguments for a user's own class.
    options: dict[str, Any] = Field(default_factory=dict)
    #: The fewest that can outvote one wrong neighbour.
    neighbours: PositiveInt = 3
    #: In steps of 0.02, the best on WSISEG's `val`: 93.4% of its sky pixels.
    red_blue_threshold: Annotated[float, Field(gt=0)] = 0.74

    @field_validator("weather", mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        """A command line gives `all`, or names with commas between."""
        if not isinstance(value, str):
            return value
        names = tuple(filter(None, map(str.strip, value.split(","))))
        return {"all": True, "none": False}.get(value.lower(), names)


class Tasks(Settings):
    """What the training labels give a network ground to report, and the readings it takes."""

    classes: tuple[str, ...] = ()
    masks: bool = False
    daylight: bool = False
    lens_obscured: bool = False
    #: Inputs beside the picture, in order.
    weather: tuple[Reading, ...] = ()
