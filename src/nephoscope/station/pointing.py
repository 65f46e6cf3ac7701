"""Whether an oriented camera still points as its profile says. Cloudy frames can't tell."""

import sqlite3
from contextlib import suppress
from dataclasses import replace

from nephoscope.pipeline.observation import Observation
from nephoscope.products.turned import turned_words
from nephoscope.station.faults import Faults
from nephoscope.station.history import History

#: Of the bright stars, clear nights show over 0.8 in their places, and thick cloud under 0.25.
STARS_IN_PLACE = 0.6
#: Degrees. The sun's glare is too wide to show that a smaller turn has been undone.
SUN_SHOWS = 5


class Pointing:
    """Remembers a turn, also through a restart, until the stars or the sun are in place again."""

    def __init__(self, camera: str | None, history: History, faults: Faults) -> None:
        self.camera, self.history, self.faults = camera, history, faults
        self.turned_by: float | None = None
        self._set(history.turn_of(camera) if camera else None)

    def follow(self, sky: Observation) -> None:
        """`sky` is the newest frame, and its time is to be trusted."""
        by_sun = sky.sun_visible and (self.turned_by or 0) > SUN_SHOWS
        in_place = by_sun or (sky.stars_seen or 0) >= STARS_IN_PLACE
        turned_by = None if in_place else self.turned_by or sky.turned_by
        if turned_by != self.turned_by and self.camera:
            self._set(turned_by)
            with suppress(sqlite3.Error):  # the frame's own row reports a full disk
                self.history.set_turn(self.camera, turned_by)

    def _set(self, turned_by: float | None) -> None:
        self.turned_by = turned_by
        if turned_by:
            advice = "directions are left out until it is put right, or has a new profile"
            self.faults.report("pointing", f"{turned_words(turned_by)}: {advice}")
        else:
            self.faults.clear("pointing")

    def corrected(self, sky: Observation) -> Observation:
        """Without its directions, while the camera is known to be turned."""
        if not self.turned_by or sky.turned_by or sky.status != "ok":
            return sky
        return replace(
            sky,
            turned_by=self.turned_by,
            detail="; ".join(filter(None, (sky.detail, turned_words(self.turned_by)))),
            sun_x=None,
            sun_y=None,
            sun_visible=None,
            stars_seen=None,
            regions=dict.fromkeys(sky.regions),
            measure_cover=None,
            snapshot=None,
        )
