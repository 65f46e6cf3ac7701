"""Day or night: from the sun's place, the exposure, the stars, and only then the frame's looks."""

from datetime import UTC, timedelta

import numpy as np

from nephoscope.geometry.sun import is_day
from nephoscope.products.scene import Scene
from nephoscope.products.starry import FEWEST_POINTS, points_in_clear_sky, shows_stars

#: Seconds. At sunset the sky gives about 400 lux, for which even f/8 at ISO 100 needs under this.
NIGHT_EXPOSURE = 0.5
#: And f/2 needs over this, so a shorter exposure that shows anything was taken by day.
DAY_EXPOSURE = 0.002
#: Video cameras can expose no longer than a field, at night too. Anything shorter hints at day.
VIDEO_EXPOSURE = 1 / 50
#: The network's log odds of day, under which it can't tell, and over which no stars are sought.
UNSURE, CERTAIN = 1.5, 4
#: Hours by which a civil clock may be ahead of the mean sun, summer time included.
_CLOCK_LEADS = (-1, 0, 1, 2, 3)


def is_daylight(scene: Scene) -> bool | None:
    """Whether the sun is up; None if nothing settles it."""
    exposure = scene.frame.exposure
    too_long = exposure is not None and exposure >= NIGHT_EXPOSURE
    if (by_sun := _by_the_sun(scene)) is not None:
        # No day bears ten times that exposure, so the clock or the site is wrong.
        return None if by_sun and (exposure or 0) >= 10 * NIGHT_EXPOSURE else by_sun
    if too_long or (exposure and exposure <= DAY_EXPOSURE):
        return not too_long
    if "daylight" not in scene.logits:
        return None
    odds = float(scene.logits["daylight"][0])
    if exposure and exposure <= VIDEO_EXPOSURE:
        odds += CERTAIN
    elif not np.ptp(scene.pixels[::16, ::16], axis=2).any():
        odds -= UNSURE  # nearly every camera with no colour is there for the night
    if odds <= -UNSURE or (odds < CERTAIN and _is_starry(scene, odds)):
        return False
    return True if odds >= UNSURE else None


def _is_starry(scene: Scene, odds: float) -> bool:
    # Dust makes a dozen points by day, so it takes more to doubt a frame that looks like day.
    fewest = FEWEST_POINTS * (2 if odds >= UNSURE else 1)
    return points_in_clear_sky(scene) >= fewest and shows_stars(scene)


def _by_the_sun(scene: Scene) -> bool | None:
    """A file's clock of unknown zone settles it too, if UTC and any local time agree."""
    site, stamp = scene.site, scene.frame.stamp
    if site and scene.time:
        times = [scene.time]
    elif site and stamp and not stamp.tzinfo:
        leads = 0, *(site.longitude / 15 + lead for lead in _CLOCK_LEADS)
        times = [stamp.replace(tzinfo=UTC) - timedelta(hours=lead) for lead in leads]
    else:
        return None
    answers = {is_day(time, site) for time in times}
    return answers.pop() if len(answers) == 1 else None
