"""The page. Its text and tables are written here; its scripts add only the charts and pictures.

To add a section, put its table in `TABLES` and its template in templates/sections/, and name that
in templates/camera.html. The table's CSV button then comes with the `heading` macro.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from nephoscope import web
from nephoscope.climatology import forecasts, sky_map, tables
from nephoscope.climatology.pace import HOUR, LONGEST_HOLD, usual_step
from nephoscope.climatology.series import CLEAR_COVER, Series, read_series
from nephoscope.climatology.tables import Columns
from nephoscope.errors import NephoscopeError
from nephoscope.files import replacing
from nephoscope.pipeline.columns import Row
from nephoscope.products.forecast import verification
from nephoscope.profiles.camera import Camera
from nephoscope.report import wording
from nephoscope.report.packing import as_json, cells, chart_data, packed_csv
from nephoscope.report.pictures import Album, gather_albums

#: Pictures fill what the rest leaves of the page's bytes, but never get less than the second. The
#: first can still be mailed, and the second gives a thousand pictures of about 200 pixels.
PAGE_BYTES, LEAST_PICTURE_BYTES = 20_000_000, 5_000_000
#: The sky map and the notes on pictures, which are written after the pictures are sized.
_ALBUM_BYTES = 50_000
#: Of each table. Its CSV file has every row.
LISTED_ROWS = {"nights": 4000, "outages": 300, "hours": 0}

TABLES: dict[str, Callable[[Series], Columns]] = {
    "summary": tables.summary,
    "hours": tables.hours,
    "nights": tables.nights,
    "months": tables.months,
    "sky_types": tables.sky_types,
    "oktas": tables.oktas,
    "outages": tables.outages,
    "forecast_scores": forecasts.scores,
    "reliability": forecasts.reliability,
}


@dataclass
class Part:
    """What the page says of one series."""

    series: Series
    clock: str
    #: By table: its listed rows, and how many it has.
    rows: dict[str, list[Row]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    #: For the scripts.
    data: dict[str, Any] = field(default_factory=lambda: {"files": {}})
    album: Album = field(default_factory=Album)

    def add_table(self, name: str, table: Columns) -> None:
        columns = [cells(key, values[: LISTED_ROWS.get(name)]) for key, values in table.items()]
        self.rows[name] = [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]
        self.counts[name] = len(next(iter(table.values())))
        self.data["files"][name] = packed_csv(self.series, table)

    def met(self, column: str) -> list[str]:
        """The values that a column of text has in these rows."""
        labels = self.series.table.labels(column)
        values = labels.values
        return sorted(
            filter(None, (values[each] for each in np.unique(labels.codes[self.series.rows])))
        )

    @property
    def step_hours(self) -> float | None:
        instants = np.unique(self.series.times)
        return usual_step(instants) / HOUR if self.series.dated and len(instants) > 1 else None


def _part(series: Series, zones: list[str]) -> Part:
    zone = wording.zone_of(series, zones)
    part = Part(series, wording.clock_name(series, zone))
    made = {name: make(series) for name, make in TABLES.items()}
    for name, table in made.items():
        part.add_table(name, table)
    part.data |= chart_data(series, made["hours"], zone) | {"clock": part.clock}
    return part


def _template() -> jinja2.Template:
    folders = [Path(__file__).with_name("templates"), web.FOLDER]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    for each in (wording.percent, wording.number, wording.counted, wording.duration, as_json):
        templates.filters[each.__name__] = each
    templates.tests["opening"] = str.startswith
    templates.globals |= {
        "source": lambda name: templates.loader.get_source(templates, name)[0],  # type: ignore[union-attr]
        "series_name": wording.series_name,
        "longest_hold": LONGEST_HOLD / HOUR,
        "web": web,
        "tables": tables,
        "sky_map": sky_map,
        "verification": verification,
        "forecasts": forecasts,
        "np": np,
    }
    return templates.get_template("page.html")


def write_report(
    results: Path,
    page: Path,
    model: str = "bundled",
    camera: Path | None = None,
    start: str | None = None,
    end: str | None = None,
    clear_cover: float = CLEAR_COVER,
) -> None:
    """Write the report on `results` to `page`. The parameters are the command's options."""
    if page.exists() and page.samefile(results):
        raise NephoscopeError("The page would replace the results. Choose another name.")
    profile = Camera.load(camera) if camera else None
    every, zones = (
        read_series(results, start, end, clear_cover),
        wording.stated_zones(results, profile),
    )
    parts, template = [_part(series, zones) for series in every], _template()
    context: dict[str, Any] = {"name": results.name, "parts": parts, "start": start, "end": end}
    context |= {"table_rows": len(every[0].table), "repeats": int(every[0].table.repeats.sum())}
    taken = sum(len(text.encode(errors="replace")) for text in template.generate(context))
    room = max(PAGE_BYTES - taken - _ALBUM_BYTES * len(parts), LEAST_PICTURE_BYTES)
    for part, album in zip(parts, gather_albums(every, model, profile, room), strict=True):
        part.album = album
        if album.directions:
            part.add_table("directions", album.directions)
    with replacing(page) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(template.generate(context))
