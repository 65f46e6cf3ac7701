"""The clicks on the sun and stars, and the orientation that they give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nephoscope.calibration.by_clicks import Answer, Clicked, bodies_up, orient_by_clicks
from nephoscope.calibration.calibrate import rim_of
from nephoscope.errors import NephoscopeError
from nephoscope.frames.clock import Clock
from nephoscope.geometry.circle import Circle
from nephoscope.geometry.directions import Vectors, angles, unit_vectors
from nephoscope.geometry.site import Site
from nephoscope.labelling.folder import LabelFolder
from nephoscope.labelling.horizon import HorizonSheet
from nephoscope.labelling.record import ChosenFrame, Sighting
from nephoscope.profiles.editing import orientation_table

#: Every click is solved again at each change, and five or six are enough.
MAX_SIGHTINGS = 200
#: Degrees above the horizon at which the compass letters are drawn.
_LETTERS_AT = 12


@dataclass(frozen=True)
class Orienting:
    folder: LabelFolder
    profile: HorizonSheet
    clock: Clock
    #: In place of the profile's.
    given_site: Site | None
    tilted: bool
    #: The image circle in a frame of this size, for a profile that has none.
    find_circle: Callable[[tuple[int, int]], Circle | None]

    @property
    def site(self) -> Site | None:
        stated = (each.site for each in self.folder.record.frames if each.site)
        return self.given_site or self.profile.camera.profile.site or next(stated, None)

    def bodies(self, frame: ChosenFrame) -> dict[str, Vectors]:
        """Raises NephoscopeError if it can't be known what is up in `frame`."""
        self.profile.check_fits(frame.size)
        if not (site := self.site):
            raise NephoscopeError(
                "The site is unknown. Start again with --latitude and --longitude."
            )
        if not (time := frame.midtime(self.clock)):
            raise NephoscopeError(
                "This frame's time or its zone is unknown. Start again with --timezone, and if "
                "need be --time-format."
            )
        return bodies_up(time, site)

    def sight(self, frame: ChosenFrame, body: str, place: tuple[float, float] | None) -> None:
        """Note where `body` is in `frame`, in shares of its size; with None, forget it."""
        kept = [e for e in self.folder.record.sightings if (e.frame, e.body) != (frame.name, body)]
        if place:
            if body not in self.bodies(frame):
                raise NephoscopeError(f"{body} is not up in this frame.")
            if len(kept) >= MAX_SIGHTINGS:
                raise NephoscopeError(f"The limit is {MAX_SIGHTINGS} clicks.")
            kept.append(Sighting(frame=frame.name, body=body, x=place[0], y=place[1]))
        self.folder.change_record(sightings=tuple(kept))

    def save(self, mirror: bool) -> None:
        clicked, size = self._solve()
        if not (answer := next((e for e in clicked.answers if e.model.mirror == mirror), None)):
            raise NephoscopeError(f"The clicks don't give that orientation. {clicked.advice}")
        assert self.site
        self.profile.change_profile(
            {
                "timezone": self.clock.timezone,
                "frame_size": list(size),
                "site": self.site.model_dump(),
                "orientation": orientation_table(answer.model),
            }
        )

    def describe(self, frame: ChosenFrame) -> dict[str, Any]:
        """For the page: what can be clicked in `frame`, the clicks so far, and what they give."""
        sightings = [each.model_dump() for each in self.folder.record.sightings]
        about = {"sightings": sightings, "oriented": self.profile.camera.oriented}
        try:
            bodies = self.bodies(frame)
            clicked, size = self._solve()
        except NephoscopeError as error:
            return about | {"bodies": [], "answers": [], "advice": str(error)}
        heights = {name: round(float(angles(each)[1])) for name, each in bodies.items()}
        return about | {
            "bodies": [{"name": name, "elevation": up} for name, up in heights.items()],
            "answers": [self._shown(each, size, bodies) for each in clicked.answers],
            "advice": clicked.advice if bodies else "Nothing known is up in this frame.",
        }

    def _solve(self) -> tuple[Clicked, tuple[int, int]]:
        frames = {each.name: each for each in self.folder.record.frames}
        sightings = [each for each in self.folder.record.sightings if each.frame in frames]
        if not sightings:
            return Clicked((), "Choose what you see, then click on its middle."), (1, 1)
        vectors = []
        for each in sightings:
            if (vector := self.bodies(frames[each.frame]).get(each.body)) is None:
                raise NephoscopeError(f"{each.body} is not up in {each.frame}. Remove that click.")
            vectors.append(vector)
        profile = self.profile.camera.profile
        size = profile.frame_size or frames[sightings[0].frame].size
        circle = Circle(**dict(profile.circle)) if profile.circle else self.find_circle(size)
        places = np.array([(each.x, each.y) for each in sightings]) * size
        rim = circle and rim_of(circle, profile.lens)
        return orient_by_clicks(np.array(vectors), places, size, rim, self.tilted), size

    def _shown(
        self, answer: Answer, size: tuple[int, int], bodies: dict[str, Vectors]
    ) -> dict[str, Any]:
        letters = dict(zip("NESW", unit_vectors(np.arange(0, 360, 90), _LETTERS_AT), strict=True))
        places = {name: answer.model.project(e) / size for name, e in (letters | bodies).items()}
        stored = self.profile.camera.profile.orientation
        return {
            "mirror": answer.model.mirror,
            "roll": answer.model.roll,
            "miss": float(answer.misses.max()),
            "uncertainty": answer.uncertainty,
            "saved": bool(stored and orientation_table(stored) == orientation_table(answer.model)),
            "marks": {name: e.tolist() for name, e in places.items() if ((e > 0) & (e < 1)).all()},
        }
