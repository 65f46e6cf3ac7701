"""The page: its text and tables, and the data for its charts."""

import base64
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath
from typing import Any

import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from nephoscope.errors import NephoscopeError
from nephoscope.files import replacing
from nephoscope.parallel import ordered_map
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.report.series import LISTED_ROWS, Series, read_series
from nephoscope.report.thumbnails import thumbnail

CLOCKS = {"time": "UTC", "local_time": "the camera's clock", None: "row number"}


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _written(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def _chart_data(series: Series, gaps: np.ndarray) -> dict[str, Any]:
    """Every row, packed, so that the page can zoom from a year down to single frames."""
    start = series.times[0]
    return {
        "dated": series.clock is not None,
        "clock": CLOCKS[series.clock],
        "start": start,
        "offsets": _base64((series.times - start).astype("<u4").tobytes()),
        "covers": _base64(
            np.nan_to_num(series.covers * 1000, nan=-1).round().astype("<i2").tobytes()
        ),
        "kinds": _base64(np.nan_to_num(series.type_indices, nan=-1).astype("<i2").tobytes()),
        "gapEnds": np.searchsorted(series.times, gaps[:, 1]).tolist(),
        "types": list(series.types),
        "typeCounts": list(series.types.values()),
        "oktas": [series.oktas[okta] for okta in range(9)],
    }


def write_report(results: Path, page: Path, model: str, camera: Path | None) -> None:
    if page.exists() and page.samefile(results):
        raise NephoscopeError("The page would replace the results. Choose another name.")
    series, analyzer = read_series(results), Analyzer(model, camera)
    gaps = series.gaps()
    longest = gaps[np.sort(np.argsort(gaps[:, 0] - gaps[:, 1], kind="stable")[:LISTED_ROWS])]
    pictures = ordered_map(lambda row: thumbnail(row, analyzer), series.pictured)
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    text = templates.get_template("page.html").render(
        name=results.name,
        series=series,
        clock=CLOCKS[series.clock],
        span=[_written(series.times[end]) for end in (0, -1)] if series.clock else None,
        undated=series.statuses.total() - len(series.times),
        gap_count=len(gaps),
        gaps=[(_written(a), _written(b), timedelta(seconds=round(b - a))) for a, b in longest],
        thumbnails=[
            (row, PurePath(str(row.get("path"))).name, _base64(picture))
            for row, picture in zip(series.pictured, pictures, strict=True)
            if picture
        ],
        data=_chart_data(series, gaps),
        plotly=get_plotlyjs(),
    )
    with replacing(page) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
