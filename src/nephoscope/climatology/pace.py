"""A camera's pace: which pauses are gaps, and how long each frame stands for."""

import numpy as np

from nephoscope.climatology.table import Flags, Numbers

HOUR, DAY = 3600, 86400
#: A pause is a gap once it is this many usual steps: one dropped frame is none, and two are.
GAP_STEPS = 2.5
#: Steps on each side of a pause that tell the pace there. Cameras change pace at dusk. The median
#: of five stands two other pauses among them.
NEIGHBOURS = 5
#: Weather stations report every six hours at the least. A longer step is a pace only if it is the
#: camera's usual one, and then up to a frame a day.
SLOWEST_SPELL, SLOWEST_CAMERA = 6 * HOUR, DAY
#: Seconds that one frame can stand for, so that a frame a day doesn't give 24 hours of sunshine.
#: It is the step of synoptic cloud reports.
LONGEST_HOLD = 3 * HOUR


def usual_step(instants: Numbers) -> float:
    """The median of the seconds between two or more rising `instants`."""
    return float(np.quantile(np.diff(instants), 0.5, method="lower"))


def gaps_and_holds(instants: Numbers) -> tuple[Flags, Numbers]:
    """For strictly rising seconds: whether a gap follows each, and the seconds that it stands for.

    A frame stands until the next one. Before a gap and at the end, it stands for one step at the
    pace of the frames before it. A lone frame has no pace, and stands for a second.
    """
    if len(instants) < 2:
        return np.zeros(len(instants), bool), np.ones(len(instants))
    steps, usual = np.diff(instants), usual_step(instants)
    padded = np.pad(steps, NEIGHBOURS, constant_values=usual)
    paces = np.median(np.lib.stride_tricks.sliding_window_view(padded, NEIGHBOURS), axis=1)
    before, after = paces[: len(instants)], paces[NEIGHBOURS + 1 :]
    longest = np.clip(GAP_STEPS * usual, SLOWEST_SPELL, GAP_STEPS * SLOWEST_CAMERA)
    limit = np.minimum(GAP_STEPS * np.maximum(np.maximum(before[:-1], after), usual), longest)
    gaps = np.append(steps > limit, False)
    steps = np.append(steps, np.inf)
    last_step = np.minimum(np.where(before > longest, usual, before), steps)
    return gaps, np.minimum(np.where(gaps | np.isinf(steps), last_step, steps), LONGEST_HOLD)
