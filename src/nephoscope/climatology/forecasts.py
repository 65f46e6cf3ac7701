"""How a series' own forecasts turned out."""

from collections.abc import Iterator

import numpy as np

from nephoscope.climatology.series import Series
from nephoscope.climatology.tables import Columns
from nephoscope.pipeline.columns import split_lead
from nephoscope.products.forecast.verification import Cases, skill, verdict

SUN = "sun_chance"


def _cases(series: Series) -> Iterator[tuple[str, int, Cases]]:
    """For each column of forecasts: what it is of, its lead in minutes, and its cases."""
    forecasts = filter(None, map(split_lead, series.table.columns)) if series.dated else ()
    for subject, lead in sorted(forecasts, key=lambda each: (each[0] != SUN, each)):
        observed = series.column("sun_visible" if subject == SUN else subject)
        # What drops on the lens show is no outcome.
        observed[series.column("lens_obscured") == 1] = np.nan
        made = series.column(f"{subject}_{lead}min")
        if np.isfinite(made).any():
            yield subject, lead, Cases.of(series.times, observed, made, 60 * lead)


def _columns(kinds: dict[str, type], rows: list[tuple[object, ...]]) -> Columns:
    cells = np.array(rows, object).reshape(-1, len(kinds))
    return {name: cells[:, place].astype(kind) for place, (name, kind) in enumerate(kinds.items())}


def scores(series: Series) -> Columns:
    rows: list[tuple[object, ...]] = []
    for subject, lead, cases in _cases(series):
        measure, errors = ("brier", cases.brier()) if subject == SUN else ("rmse", cases.rmse())
        judged = skill(errors), verdict(errors, len(cases))
        rows.append((subject, lead, len(cases), measure, *errors, *judged))
    kinds = {"subject": object, "lead": int, "cases": int, "measure": object}
    kinds |= dict.fromkeys(("forecast", "persistence", "average", "skill"), float)
    return _columns(kinds | {"verdict": object}, rows)


def reliability(series: Series) -> Columns:
    rows: list[tuple[object, ...]] = []
    for subject, lead, cases in _cases(series):
        if subject != SUN:
            break
        for name in ("forecast", "persistence", "average"):
            found = cases.reliability(getattr(cases, name))
            rows += [(lead, name, *each) for each in zip(*found, strict=True)]
    kinds = {"lead": int, "method": object, "chance": float, "shone": float, "cases": int}
    return _columns(kinds, rows)
