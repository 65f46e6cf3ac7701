"""From a camera's frames to all that its profile says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nephoscope.calibration.by_stars import orient_by_stars
from nephoscope.calibration.by_track import Rim, orient_by_track
from nephoscope.calibration.gather import Frames, Gathered, gather_shots, stacked
from nephoscope.calibration.orientation import TURNED_SINCE, Attempt, Orientation
from nephoscope.calibration.view import TooFewFrames, View, find_view, rough_view, within_horizon
from nephoscope.errors import NephoscopeError
from nephoscope.geometry.circle import Circle, Region
from nephoscope.geometry.site import Site
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.profiles.profile import CircleSettings, Lens


@dataclass(frozen=True)
class Calibration:
    gathered: Gathered
    #: Those that the view was found from.
    frames: Frames
    view: View
    #: As given, or else as the frames state it.
    site: Site | None
    attempt: Attempt

    @property
    def circle(self) -> Circle | None:
        """At the frames' own size."""
        return _at_full_size(self.view, self.frames)


def _at_full_size(view: View, frames: Frames) -> Circle | None:
    scale = frames.size[0] / view.sky.shape[1]
    return view.circle and Circle(*(scale * value for value in view.circle))


def rim_of(circle: Circle, lens: Lens | None) -> Rim:
    """Unless the lens is stated, the circle is taken for an equidistant fisheye's horizon."""
    lens = lens or Lens(projection="equidistant")
    return Rim(circle, lens.model(CircleSettings(**circle._asdict())), lens.field_of_view / 2)


def _sky_circle(view: View, frames: Frames) -> Circle:
    """Where no rim shows, a circle around all the sky that there is."""
    if circle := _at_full_size(view, frames):
        return circle
    rows, columns = np.nonzero(view.sky if view.sky.any() else ~view.sky)
    x, y = ((each.min() + each.max() + 1) / 2 for each in (columns, rows))
    reach = np.percentile(np.hypot(columns - x, rows - y), 99.5)
    return Circle(*(float(each * frames.size[0] / view.sky.shape[1]) for each in (x, y, reach)))


def _around_the_sky(view: View) -> Region | None:
    """The sky with all that stands in it, as the sun may glint on a shadow band."""
    if not view.sky.any():
        return None
    sides = [
        np.flip(np.logical_or.accumulate(np.flip(view.sky, back), axis), back)
        for axis in (0, 1)
        for back in ((), (axis,))
    ]
    return np.asarray((sides[0] & sides[1]) | (sides[2] & sides[3]))


def _orient(gathered: Gathered, site: Site | None, rim: Rim, tilted: bool) -> Attempt:
    shots, size = gathered.shots, gathered.size
    if site is None:
        return Attempt(doubt="there is no site. Add --latitude and --longitude")
    timed = [each for each in shots if each.time]
    if any(each.zone_known for each in timed):
        timed = [each for each in timed if each.zone_known]
    if not timed:
        return Attempt(doubt="no frame's time could be read. Add --time-format")
    nights = [each for each in timed if each.stars]
    attempts = [orient_by_stars(timed, size, site, tilted)]
    for body, some in (
        ("sun", [each for each in timed if each.daylight is not False]),
        ("moon", nights),
    ):
        if not (attempts[-1].orientation or attempts[-1].contradicted):
            attempts.append(orient_by_track(body, some, size, site, rim, tilted))
    last = attempts[-1]
    if not last.orientation:
        doubts = [each.doubt for each in reversed(attempts) if each.doubt]
        zoneless = "" if timed[0].zone_known else ". The frames state no zone, so add --timezone"
        nothing = (
            "no frame shows enough stars, and too few show the sun or the moon on its track. "
            "Give one clear night frame, or sunny frames from several hours, and check the "
            f"site, the clock and its zone{zoneless}"
        )
        # Only of a dark frame is it news that it gave no stars, and only if nothing else is wrong.
        dark = {each.name for each in nights if each.daylight is False and not last.contradicted}
        left_out = {name: why for name, why in attempts[0].left_out.items() if name in dark}
        return Attempt(None, left_out, next(iter(doubts), nothing), last.contradicted)
    used, dated = {each.name for each in last.orientation.shots}, {each.name for each in timed}
    reasons = {
        each.name: last.left_out.get(each.name, f"not lit by the {last.orientation.source}")
        if each.name in dated
        else "its time is not known"
        for each in shots
        if each.name not in used
    }
    return replace(last, left_out=reasons)


def _view(frames: Frames) -> tuple[View, NephoscopeError | None]:
    try:
        return find_view(frames), None
    except TooFewFrames as refusal:
        return rough_view(frames), refusal


def _same_pointing(gathered: Gathered, found: Orientation, attempt: Attempt) -> Frames | None:
    """If the camera was turned, the frames since then: the earlier ones had another horizon."""
    times = [
        each.time
        for each in gathered.shots
        if each.time and attempt.left_out.get(each.name) == TURNED_SINCE
    ]
    if not times:
        return None
    since = min(each.time for each in found.shots if each.time and each.time >= max(times))
    return stacked(
        [each for each in gathered.shots if each.time and each.time >= since], gathered.size
    )


def calibrate(
    sources: Sequence[str],
    analyzer: Analyzer,
    site: Site | None,
    lens: Lens | None,
    tilted: bool = False,
) -> Calibration:
    """Find the view and, given a site and times, the orientation.

    `tilted` says that the camera is known to lean, so that a lean isn't blamed on the clock.
    A stated site or zone that the sky contradicts is refused, so that no profile holds it.
    """
    gathered = gather_shots(sources, analyzer, site)
    # Without a zone there is no clock to contradict, and a header's site isn't the user's word.
    stated = (site or analyzer.clock.timezone) and any(each.zone_known for each in gathered.shots)
    site = site or next((each.site for each in gathered.shots if each.site), None)
    with_sky = [each for each in gathered.shots if each.shows_sky]
    frames = stacked(with_sky or gathered.shots, gathered.size)
    view, refusal = _view(frames)
    rim = replace(rim_of(_sky_circle(view, frames), lens), sky=_around_the_sky(view))
    attempt = _orient(gathered, site, rim, tilted)
    if found := attempt.orientation:
        if recent := _same_pointing(gathered, found, attempt):
            frames, (view, _) = recent, _view(recent)
        view = within_horizon(view, found, gathered.size)
    elif attempt.contradicted and (stated or refusal):  # more frames would not help
        raise NephoscopeError(f"Can't orient the camera: {attempt.doubt}.")
    elif refusal or not with_sky:
        cause = refusal if with_sky else "No frame shows sky."
        raise NephoscopeError(
            f"Can't orient the camera: {attempt.doubt}.\n{cause}" if site else str(cause)
        )
    return Calibration(gathered, frames, view, site, attempt)
