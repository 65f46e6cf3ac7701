"""The night's proof of clear sky: stars that move, from frame to frame, all over that sky."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from PIL import Image

from nephoscope.geometry.circle import Region
from nephoscope.products.points import TILE, find_points, star_picture
from nephoscope.products.scene import Scene
from nephoscope.sky.cover import CLEAR, NO_SKY, Pixels
from nephoscope.station.safety.star_motion import STILL, Motion, Places, find_motion

#: Seconds back to the frames compared with, in turn. In a minute, stars move two pixels in a large
#: frame; a small one needs longer.
BASELINES = (35, 70, 130, 250, 400)
#: Seconds after which stars have plainly moved in any frame.
PLAIN_MOTION = 120
#: Over a longer pause than this, stars move too far to be paired: nearly four degrees.
LONGEST_BASELINE = 900
#: Stars must still be moving over the last this many seconds, or the camera has just frozen. It
#: is just under the usual minute between frames, and enough for a pixel's motion.
LAST_STRETCH = 50
#: The frame is cut into this many patches each way: about as many as the fewest stars can fill.
PATCHES = 5
#: The share of the clear patches that must hold a star: at first, and to go on. A bright moon
#: leaves stars in little over half, and the verdict must not flicker there.
STARRY_SHARE, STILL_STARRY_SHARE = 0.5, 0.4
#: Hot pixels must not crowd the stars out, nor fill the memory.
MOST_POINTS = 8000
#: Frames remembered: every one of a camera that takes one a second.
MOST_FRAMES = 420
#: After the points have changed their way, this many frames must keep to the new one. Jitter does
#: that by chance about one time in five, each.
STEADY_FRAMES = 3
# Of the stars' way between two frames: how far from its due a frame in between may show them.
_OFF_PACE = 0.25
# Points that tell whether a picture stands still: few enough to be stars, not noise.
_BRIGHTEST = 40
# Rows searched at a time: a quarter to a half of a frame.
_BAND = 12 * TILE


def _points_in(grey: Pixels, sky: Region) -> Places:
    """Brightest first. Band by band, as a whole frame's working copies take up to 100 MB."""
    places, fluxes = [], []
    for top in range(0, len(grey), _BAND):
        rows = slice(max(top - TILE, 0), top + _BAND + TILE)
        found = find_points(grey[rows], sky[rows])
        own = (found.places[:, 1] + rows.start) // _BAND == top // _BAND
        places.append(found.places[own] + (0, rows.start))
        fluxes.append(found.flux[own])
    return np.concatenate(places)[np.argsort(-np.concatenate(fluxes), kind="stable")]


@dataclass(frozen=True)
class Starfield:
    """The points of light in one frame's sky."""

    places: Places
    size: tuple[int, int]
    #: (PATCHES, PATCHES): how much of each the mask calls clear, from 0 to 255.
    clear: Pixels

    @classmethod
    def of(cls, scene: Scene, picture: Image.Image) -> "Starfield":
        """`picture` is the scene's, at `STAR_SIDE`."""
        assert scene.draw_mask
        grey = star_picture(picture)
        mask = scene.draw_mask(grey.size)
        places = _points_in(np.asarray(grey), mask != NO_SKY)[:MOST_POINTS]
        clear = Image.fromarray(mask == CLEAR).convert("L")
        patches = clear.resize((PATCHES, PATCHES), Image.Resampling.BOX)
        return cls(places, grey.size, np.asarray(patches))

    def starry_share(self, stars: Places) -> float:
        """Unlit cloud looks like clear sky, so stars in one gap prove nothing of the rest."""
        starry = np.zeros((PATCHES, PATCHES), bool)
        columns, rows = (stars * PATCHES // self.size).astype(int).T
        starry[rows, columns] = True
        return float(self.clear[starry].sum() / max(self.clear.sum(), 1))


class MovingStars:
    """Follows one camera's points of light, frame by frame."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, Starfield]] = deque(maxlen=MOST_FRAMES)
        #: The newest frame's, if it is proof.
        self._motion: Motion | None = None
        #: The last that was found, however long ago: a fixed camera's stars always go the same way.
        self._way: Motion | None = None
        self._steady = STEADY_FRAMES

    @property
    def places(self) -> Places:
        """Of the stars that moved, in the newest frame."""
        return self._motion.after if self._motion else np.empty((0, 2))

    def just_began(self) -> bool:
        """Whether the newest frame came too soon after the first for stars to have moved."""
        return self._well_before() is None

    def stand_still(self) -> bool:
        """Whether most of the newest frame's brightest points have kept their pixels too long."""
        from scipy.spatial import KDTree

        before, places = self._well_before(), self._seen[-1][1].places[:_BRIGHTEST]
        if not (before and len(before.places) and len(places)):
            return False
        return bool(np.median(KDTree(before.places).query(places)[0]) < STILL)

    def _well_before(self) -> Starfield | None:
        now = self._seen[-1][0]
        old = (each for time, each in reversed(self._seen) if now - time >= PLAIN_MOTION)
        return next(old, None)

    def seen_since(self, field: Starfield, taken: float) -> float | None:
        """Take the newest frame, taken at `taken` seconds. None if it shows no moving stars.

        Else the time since which every frame has shown them: the proof holds for the earlier
        frames that it was made from, so that waiting for it doesn't add to the settling time.
        """
        earlier = [
            (time, each)
            for time, each in self._seen
            if 0 < taken - time <= LONGEST_BASELINE and each.size == field.size
        ]
        self._seen.append((taken, field))
        while len(self._seen) > 2 and taken - self._seen[1][0] > BASELINES[-1]:
            self._seen.popleft()
        least, self._motion = STILL_STARRY_SHARE if self._motion else STARRY_SHARE, None
        ages = np.array([taken - time for time, _ in earlier])
        starts = {min(int((ages > most).sum()), len(ages) - 1) for most in BASELINES}
        for start in sorted(starts - {-1}, reverse=True):
            motion = find_motion(earlier[start][1].places, field.places, ages[start], field.size)
            if not (motion and field.starry_share(motion.after) >= least):
                continue
            keeps_way = self._way is None or motion.agrees_with(self._way)
            self._way, self._steady = motion, self._steady + 1 if keeps_way else 0
            if self._steady < STEADY_FRAMES:
                return None
            since = _unbroken_since(motion, earlier[start:], taken)
            self._motion = None if since is None else motion
            return since
        return None


def _unbroken_since(
    motion: Motion, frames: list[tuple[float, Starfield]], taken: float
) -> float | None:
    """From the newest of `frames` back, while the stars keep pace. None if they have halted."""
    since, unbroken, checked = taken, True, False
    for time, field in reversed(frames):
        expected = (time - frames[0][0]) / (taken - frames[0][0])
        progress = motion.progress(field.places, expected)
        if progress is not None and not checked and taken - time >= LAST_STRETCH:
            if 1 - progress < (1 - expected) / 3:
                return None
            checked = True
        if unbroken := unbroken and progress is not None and abs(progress - expected) < _OFF_PACE:
            since = time
    return since
