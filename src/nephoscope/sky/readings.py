"""Weather readings, as a network's second input, and as tables name and spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import PositiveFloat

from nephoscope.errors import NephoscopeError
from nephoscope.settings import Settings
from nephoscope.spreadsheet import NO_VALUE

#: So many standard deviations from the training mean, a value is a fault or in another unit:
#: kelvin for °C lies about 30 away, and a record heat wave about 4.
MAX_DEVIATIONS = 10
#: What loggers write for no value.
_GAPS = (-999, -999.9, -9999, -9999.9, -99999)

#: Readings by name. One that is missing is left out, or NaN.
Weather = Mapping[str, float]


class Reading(Settings):
    """One input, with its mean and standard deviation over the training set.

    Examples:
        >>> dew_point = nephoscope.Reading(name="dew_point", mean=8, deviation=6)
        >>> network = nephoscope.networks.create_network("cloudrve", weather=[dew_point])
    """

    name: str
    mean: float = 0
    deviation: PositiveFloat = 1

    def accepts(self, value: float) -> bool:
        return abs(value - self.mean) <= MAX_DEVIATIONS * self.deviation


#: MGCD's four, in °C, %, hPa and m/s. The figures are round ones for a temperate lowland site.
USUAL_READINGS = (
    Reading(name="temperature", mean=15, deviation=12),
    Reading(name="humidity", mean=60, deviation=25),
    Reading(name="pressure", mean=1010, deviation=15),
    Reading(name="wind_speed", mean=3, deviation=3),
)
_SPELLINGS = {
    "temperature": r"(?:air_)?temp(?:erature)?",
    "humidity": r"(?:rel(?:ative)?_)?humidity|rh",
    "pressure": r"(?:air_)?pressure",
    "wind_speed": r"wind_?speed|wind",
}
#: For each of those, the units that a heading may state: (scale, shift) to ours.
_UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "temperature": {"c|degc|celsius": (1, 0), "f|degf": (5 / 9, -160 / 9), "k": (1, -273.15)},
    "humidity": {"rh|pct|percent": (1, 0)},
    "pressure": {
        "hpa|mb|mbar": (1, 0),
        "pa": (0.01, 0),
        "kpa": (10, 0),
        "inhg": (33.8639, 0),
        "mmhg": (1.33322, 0),
    },
    "wind_speed": {
        "m_?s|mps": (1, 0),
        "km_?h|kph": (1 / 3.6, 0),
        "mph": (0.44704, 0),
        "kn|kts?|knots": (0.514444, 0),
    },
}


def _words(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


@dataclass(frozen=True)
class Heading:
    """A column's heading, such as `Wind speed(km/h)`: its reading, and the way to our unit."""

    name: str
    scale: float = 1
    shift: float = 0

    @classmethod
    def of(cls, text: str) -> Self:
        words = _words(text)
        for name, spelling in _SPELLINGS.items():
            for unit, factors in _UNITS[name].items():
                if re.fullmatch(f"(?:{spelling})_(?:{unit})", words):
                    return cls(name, *factors)
            if re.fullmatch(spelling, words):
                return cls(name)
        return cls(words)

    def value(self, cell: str) -> float:
        """NaN for an empty cell. The ValueError says what is wrong with any other non-number."""
        text = re.sub(r"[\s%']", "", cell).replace("\u2212", "-")
        if text.lower() in NO_VALUE or not text.strip("-"):
            return math.nan
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise ValueError(f"{self.name} is '{cell}', which can be read two ways; use a point")
        thousands = "," if text.rfind(".") > text.rfind(",") else "."
        try:
            number = float(text.replace(thousands, "").replace(",", "."))
        except ValueError:
            raise ValueError(f"{self.name} is '{cell}', not a number") from None
        is_gap = number in _GAPS or not math.isfinite(number)
        return math.nan if is_gap else number * self.scale + self.shift


class Columns:
    """The columns of one table that hold the readings `names`."""

    def __init__(self, header: Sequence[str], names: Iterable[str], source: object) -> None:
        wanted, self.source = set(names), source
        headings = enumerate(map(Heading.of, header))
        self._headings = {index: each for index, each in headings if each.name in wanted}
        self.found = [each.name for each in self._headings.values()]
        if twice := next((name for name in self.found if self.found.count(name) > 1), None):
            raise NephoscopeError(f"{source} has more than one column of {twice}.")

    def read(self, line: int, cells: Sequence[str]) -> Weather:
        try:
            return {h.name: h.value(cells[i]) for i, h in self._headings.items() if i < len(cells)}
        except ValueError as error:
            raise NephoscopeError(f"{self.source}, line {line}: {error}.") from None


def in_order(weather: Weather, readings: Sequence[Reading]) -> list[float]:
    """As a network takes them."""
    return [weather.get(each.name, math.nan) for each in readings]
