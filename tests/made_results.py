"""Made-up results, as DataFrames and as files."""

import numpy as np
import pandas as pd

COLUMNS = ["path", "time", "local_time", "status", "detail", "sky_type", "cloud_cover", "daylight"]


def rows_at(start, count, step="1min", zone=None, folder="/nowhere", **columns):
    """`count` rows, `step` apart. They are ok and half cloudy unless `columns` say otherwise."""
    times = pd.date_range(start, periods=count, freq=step, tz=zone)
    rows = pd.DataFrame({"path": folder + times.strftime("/%Y%m%d_%H%M%S.jpg")}, columns=COLUMNS)
    rows["local_time"] = times.tz_localize(None)
    rows["time"] = times.tz_convert("UTC") if zone else None
    return rows.assign(**{"status": "ok", "cloud_cover": 0.5} | columns)


def joined(*parts):
    return pd.concat(parts, ignore_index=True)


def saved(rows, path):
    rows.to_csv(path, index=False)
    return path


def uneven_weeks(seed):
    """Spells at several paces with pauses between, over a month's end and a clock change.

    `stands` is each row's seconds by construction, and `spell` counts the gaps before it.
    """
    rng = np.random.default_rng(seed)
    start, parts = pd.Timestamp("2024-03-27 15:00", tz="Europe/Vienna"), []
    for spell in range(12):
        for step in rng.choice([120, 300, 900], 2):
            parts.append(rows_at(start, rng.integers(20, 90), f"{step}s", start.tz))
            parts[-1] = parts[-1].assign(stands=step, spell=spell)
            start += pd.Timedelta(seconds=len(parts[-1]) * step)
        start += pd.Timedelta(minutes=rng.integers(90, 900))
    rows = joined(*parts)
    cover = (0.2 + 0.6 * np.sin(rng.normal(0, 0.15, len(rows)).cumsum())).clip(0, 1).round(4)
    status = rng.choice(["ok", "no_sky", "unreadable"], len(rows), p=[0.96, 0.02, 0.02])
    day, ok = rows.local_time.dt.hour.between(6, 18), status == "ok"
    kind = pd.Series(rng.choice(["cumulus", "cirrus"], len(rows))).where(day)
    return rows.assign(
        status=status,
        cloud_cover=np.where(ok, cover, np.nan),
        daylight=day.where(ok),
        sky_type=kind.mask(cover <= 0.1, "clear").where(ok),
        sun_visible=pd.Series(cover < 0.4).where(day & ok),
    )
