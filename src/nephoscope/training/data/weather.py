"""The weather readings that a run takes in."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nephoscope.errors import DatasetError
from nephoscope.networks.settings import NetworkSettings
from nephoscope.sky.readings import USUAL_READINGS, Heading, Reading, Weather
from nephoscope.training.data.corpus import Corpus


def with_weather(corpus: Corpus, settings: NetworkSettings, known: Sequence[Reading]) -> Corpus:
    """Those that `settings` ask for. An earlier model's, `known`, keep their scale."""
    asked, earlier = settings.weather, {each.name: each for each in known}
    if isinstance(asked, bool):
        names = [each.name for each in known or USUAL_READINGS if asked]
    else:
        names = list(dict.fromkeys(Heading.of(each).name for each in asked))
    weather: dict[Path, Weather] = {}
    for dataset in corpus.datasets.values():
        weather |= dataset.weather.read(names)
    taught = [weather.get(each.image, {}) for each in corpus.split("train") if each.label]
    found = {name: earlier.get(name) or _measured(name, taught) for name in names}
    readings = tuple(each for each in found.values() if each)
    # HMF asks by default, and without any it is still a rival.
    if (lacking := [name for name in names if not found[name]]) and (
        asked is not True or not (readings or settings.arch == "hmf")
    ):
        there = {name: 0 for each in corpus.datasets.values() for name in each.weather.names()}
        raise DatasetError(
            f"No training image has a reading of {' or '.join(lacking)}. The datasets' other "
            f"columns are: {', '.join(there) or 'none'}."
        )
    return replace(corpus, readings=readings, weather=weather)


def _measured(name: str, rows: Sequence[Weather]) -> Reading | None:
    values = [row[name] for row in rows if not math.isnan(row.get(name, math.nan))]
    if not values:
        return None
    return Reading(
        name=name, mean=statistics.fmean(values), deviation=statistics.pstdev(values) or 1
    )


def describe_readings(corpus: Corpus, settings: NetworkSettings) -> Iterator[str]:
    names = [each.name for each in corpus.readings]
    if names:
        rows = [corpus.weather.get(each.image, {}) for each in corpus.split("train")]
        gaps = sum(any(math.isnan(row.get(name, math.nan)) for name in names) for row in rows)
        yield f"Weather readings: {', '.join(names)}. Training images that lack any: {gaps}"
    elif settings.weather:
        yield "The datasets have no weather readings, so HMF sees the picture alone."
    for dataset in corpus.datasets.values():
        if note := dataset.weather.describe_unused(names):
            yield f"{dataset.name}: {note}"
