"""How a series' own forecasts turned out."""

from collections.abc import Iterator

import numpy as np

from nephoscope.climatology.series import Series
from nephoscope.climatology.tables import Columns
from nephoscope.geometry.directions import Numbers
from nephoscope.pipeline.columns import split_lead
from nephoscope.products.forecast.verification import FEWEST_CASES, Cases, skill, verdict

SUN = "sun_chance"
UNTESTED = "can't tell"
#: A forecast this near to an unchanging sky, as RMSE, did no wrong. A reliability bin is as wide.
NEAR_ENOUGH = 0.1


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


def _verdict(subject: str, cases: Cases, errors: Numbers) -> str:
    """Where nothing changed, a baseline is perfect, and no forecast could have shown skill."""
    if len(cases) < FEWEST_CASES or not np.isnan(skill(errors)):
        return verdict(errors, len(cases))
    if subject != SUN:
        reason = "the cover never changed"
    elif np.ptp(cases.outcome):
        reason = "the sun never came or went"
    else:
        reason = "the sun always showed" if cases.outcome[0] else "the sun never showed"
    if cases.rmse()[0] > NEAR_ENOUGH:
        return f"no skill: it expected change, but {reason}"
    return f"{UNTESTED}: {reason}"


def scores(series: Series) -> Columns:
    rows: list[tuple[object, ...]] = []
    for subject, lead, cases in _cases(series):
        measure, errors = ("brier", cases.brier()) if subject == SUN else ("rmse", cases.rmse())
        judged = skill(errors), _verdict(subject, cases, errors)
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
