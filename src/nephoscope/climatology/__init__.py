"""Site statistics from results: the tables of the report, as pandas DataFrames.

Each function gives rows for each camera in the results. Totals are weighed by time, and leave out
gaps and repeated rows. The report's page defines the figures.

    from nephoscope import climatology

    climatology.nights("sky.csv", start="2024-06", end="2024-08").clear_hours.sum()
"""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from nephoscope.climatology import forecasts, tables
from nephoscope.climatology.frames import Finder
from nephoscope.climatology.reading import Results, data_frame, read_results
from nephoscope.climatology.series import CLEAR_COVER, Series, read_series
from nephoscope.climatology.sky_map import SkyMap, is_seen_by
from nephoscope.climatology.span import Limit
from nephoscope.errors import NephoscopeError
from nephoscope.inference.model import ModelName
from nephoscope.pipeline.columns import split_lead
from nephoscope.profiles.camera import Camera

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    "directions",
    "forecast_scores",
    "hours",
    "months",
    "nights",
    "oktas",
    "outages",
    "read_results",
    "reliability",
    "sky_types",
    "summary",
]


def _tabulate(table: Callable[[Series], tables.Columns], every: list[Series]) -> "DataFrame":
    frame = data_frame(tables.stacked([tables.with_camera(each, table(each)) for each in every]))
    return frame.astype({"clear": "boolean"}) if "clear" in frame else frame


def summary(
    results: Results, start: Limit = None, end: Limit = None, clear_cover: float = CLEAR_COVER
) -> "DataFrame":
    """A row for each camera: its frames, gaps, cover by day and by night, and clear nights.

    A camera's rows without a time have a row of their own, in which each frame counts equally.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.
        clear_cover: The most cloud cover, from 0 to 1, that counts as a clear sky.

    Returns:
        Covers and shares from 0 to 1, and lengths of time in hours.

    Examples:
        >>> climatology.summary("sky.csv").mean_cover
    """
    return _tabulate(tables.summary, read_series(results, start, end, clear_cover))


def nights(
    results: Results, start: Limit = None, end: Limit = None, clear_cover: float = CLEAR_COVER
) -> "DataFrame":
    """A row for each night, by its evening's date: clear hours and the longest clear spell.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.
        clear_cover: The most cloud cover, from 0 to 1, that counts as a clear sky.

    Returns:
        `mean_cover` from 0 to 1, and lengths of time in hours. `clear` is empty for a night of
        which too little was seen.

    Examples:
        >>> climatology.nights("sky.csv", start="2024-06").clear_hours.sum()
    """
    return _tabulate(tables.nights, read_series(results, start, end, clear_cover))


def months(
    results: Results, start: Limit = None, end: Limit = None, clear_cover: float = CLEAR_COVER
) -> "DataFrame":
    """A row for each month: cover by day and by night, sunshine hours and clear nights.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.
        clear_cover: The most cloud cover, from 0 to 1, that counts as a clear sky.

    Returns:
        Covers and shares from 0 to 1, and lengths of time in hours.

    Examples:
        >>> climatology.months("sky.csv", clear_cover=0.2)
    """
    return _tabulate(tables.months, read_series(results, start, end, clear_cover))


def hours(
    results: Results,
    start: Limit = None,
    end: Limit = None,
    clear_cover: float = CLEAR_COVER,
    utc: bool = False,
) -> "DataFrame":
    """A row for each date and hour that has frames: its mean cover and its class of sky.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.
        clear_cover: The most cloud cover, from 0 to 1, that counts as a clear sky.
        utc: Take the hours of UTC, and not those of the camera's clock.

    Returns:
        `hour` from 0 to 23, and `mean_cover` from 0 to 1.

    Examples:
        >>> climatology.hours("sky.csv", utc=True)
    """
    every = read_series(results, start, end, clear_cover)
    if utc and any(series.dated and not series.zoned for series in every):
        raise NephoscopeError("Some rows have no UTC time. Give analyze the camera's --timezone.")
    return _tabulate(partial(tables.hours, utc=utc), every)


def sky_types(
    results: Results, start: Limit = None, end: Limit = None, clear_cover: float = CLEAR_COVER
) -> "DataFrame":
    """The hours and share of each sky type, with cloud that has no type as a class of its own.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.
        clear_cover: The most cloud cover, from 0 to 1, that counts as a clear sky.

    Returns:
        `hours`, and shares from 0 to 1: of all the time seen, of the day and of the night.

    Examples:
        >>> climatology.sky_types("sky.csv", end="2024")
    """
    return _tabulate(tables.sky_types, read_series(results, start, end, clear_cover))


def oktas(results: Results, start: Limit = None, end: Limit = None) -> "DataFrame":
    """The hours and share of each number of oktas.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.

    Returns:
        `hours`, and shares from 0 to 1: of all the time seen, of the day and of the night.

    Examples:
        >>> climatology.oktas("sky.csv")
    """
    return _tabulate(tables.oktas, read_series(results, start, end))


def outages(results: Results, start: Limit = None, end: Limit = None) -> "DataFrame":
    """Gaps, and runs of frames that are unreadable or show no sky, longest first.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.

    Returns:
        `start` and `end` on the camera's clock and in UTC, and the length in `hours`.

    Examples:
        >>> climatology.outages("sky.csv").head(10)
    """
    return _tabulate(tables.outages, read_series(results, start, end))


def forecast_scores(results: Results, start: Limit = None, end: Limit = None) -> "DataFrame":
    """How the rows' own forecasts turned out, for each subject and lead in minutes.

    The sun has a Brier score and cover an RMSE: of the `forecast`, of `persistence` and of the last
    half hour's `average`. `skill` is over the better of those two, and `verdict` says it in words.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.

    Returns:
        Errors from 0 to 1, where lower is better. A `skill` of 1 is perfect, and 0 is none.

    Examples:
        >>> climatology.forecast_scores("sky.csv").query("lead == 5")
    """
    return _tabulate(forecasts.scores, _with_forecasts(results, start, end))


def reliability(results: Results, start: Limit = None, end: Limit = None) -> "DataFrame":
    """A reliability diagram's points: how often the sun `shone` when a `chance` was given.

    There is a row for each lead, each tenth of chance, and each `method`: the forecast and its
    two baselines.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.

    Returns:
        `lead` in minutes, and `chance` and `shone` from 0 to 1.

    Examples:
        >>> climatology.reliability("sky.csv").query("lead == 5")
    """
    return _tabulate(forecasts.reliability, _with_forecasts(results, start, end))


def _with_forecasts(results: Results, start: Limit, end: Limit) -> list[Series]:
    every = read_series(results, start, end)
    if not any(map(split_lead, every[0].table.columns)):
        raise NephoscopeError("These rows hold no forecast. Give analyze --forecast 2,5,10,15.")
    return every


def directions(
    results: Results,
    camera: str | os.PathLike[str] | Camera,
    start: Limit = None,
    end: Limit = None,
    model: ModelName = "bundled",
) -> "DataFrame":
    """Mean cover in cells of the sky, each named by the azimuth and elevation of its middle.

    Up to 1,000 masks are read, spread over time: the saved ones, or those that `model` draws again
    from the frames if it made the rows.

    Args:
        results: A results file, a station's history, or a DataFrame with their columns.
        camera: An oriented profile's file, or a `Camera`.
        start: A year, month, day or time, on the camera's clock unless it has a zone.
        end: The same. It is included whole.
        model: The model that made the rows, to draw their masks again.

    Returns:
        Angles in degrees, with azimuth from north through east, and covers from 0 to 1.

    Examples:
        >>> climatology.directions("sky.csv", "camera.toml")
    """
    camera = camera if isinstance(camera, Camera) else Camera.load(camera)
    sky_map, every = SkyMap(camera), read_series(results, start, end)
    if not (own := [series for series in every if is_seen_by(series, camera, every)]):
        raise NephoscopeError(f"No camera in the results is that of the profile {camera.name}.")
    finder = Finder(own[0].table, model, camera)
    return _tabulate(lambda series: sky_map.table(series, finder, {}), own)
