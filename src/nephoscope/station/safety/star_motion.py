"""Which points of two frames moved together, as the sky does. It needs no camera model.

Hot pixels, lamps and a frozen picture's stars stay on their pixels, and noise goes anywhere.
Software that steadies a video shifts them all by the same step. Only the sky carries many points
along one smooth, slow flow that bends across the frame.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

#: (N, 2): x and y in pixels, brightest first.
Places = NDArray[np.float64]

#: Radians a second: one turn in a sidereal day, a quarter of a degree a minute.
SKY_RATE = 2 * math.pi / 86164
#: Room for a fisheye's stretch at its rim, and for frames that come a little early or late.
RATE_MARGIN = 1.5
#: The longest focal length allowed for, in the frame's diagonals: a view 38 degrees across.
LONGEST_FOCAL = 1.5
#: Pixels. Noise shifts a fixed point by less than this.
STILL = 0.5
#: Pixels. A fixed point's place is noisy in both frames, so its step is by the root of 2 more.
_PLAIN = 1.4 * STILL
#: Fewer can agree by chance among the thousands of hot pixels of a covered lens.
MIN_STARS = 15
#: Points a frame that are matched, after those that stood still are dropped.
_BRIGHTEST = 500
#: Each pair is compared with every other, which takes 5 MB an array at this many.
_MOST_PAIRS = 800
#: The flow must fit this many times as many points as the same flow backwards, which is chance.
_OVER_CHANCE = 4
#: Fisher's F for a flow that bends against one that doesn't. With `MIN_STARS`, chance passes it
#: less than once in a thousand times.
_BENT = 8
#: The least bend, as a share of the step. The narrowest view bends more, even at the equator.
_LEAST_BEND = 0.005
#: The cosine of the angle that a star's way may change by: 37 degrees, the error of a step of
#: `_PLAIN` whose end is off by `STILL`.
_SAME_WAY = 0.8


@dataclass(frozen=True)
class Motion:
    """Where each star was in the earlier frame, and where it is in the later one."""

    before: Places
    after: Places

    def progress(self, places: Places, expected: float) -> float | None:
        """How far along their way the stars are in a frame between, from 0 to 1.

        `expected` is that frame's share of the time. None if it doesn't show most of the stars.
        """
        from scipy.spatial import KDTree

        if not len(places):
            return None
        tree, steps = KDTree(places), self.after - self.before
        tries = [tree.query(self.before + share * steps) for share in (expected, 0, 1)]
        distances, nearest = max(tries, key=lambda each: (each[0] < 1).sum())
        if (found := distances < 1).mean() < 0.5:
            return None
        gone = places[nearest] - self.before
        return float((gone * steps)[found].sum() / (steps * steps)[found].sum())

    def agrees_with(self, other: "Motion") -> bool:
        """Whether both go the same way. The sky never turns back, as a shaken camera does."""
        from scipy.spatial import KDTree

        nearest = KDTree(other.after).query(self.after)[1]
        own, theirs = self.after - self.before, (other.after - other.before)[nearest]
        cosines = (own * theirs).sum(1) / (_length(own) * _length(theirs))
        return bool(np.median(cosines) > _SAME_WAY)

    def is_shift(self, size: tuple[int, int]) -> bool:
        """Whether all points of a frame of `size` took one and the same step, but for noise."""
        steps = self.after - self.before
        terms = _terms(self.after, size)[:, : 3 if len(steps) < 30 else 6]
        flow = terms @ np.linalg.lstsq(terms, steps)[0]
        bend, noise = (np.square(each).sum() for each in (flow - steps.mean(0), steps - flow))
        count, freedom = terms.shape
        is_plain = bend / (freedom - 1) > _BENT * noise / (count - freedom)
        return not (is_plain and bend > _LEAST_BEND**2 * np.square(steps).sum())


def find_motion(
    before: Places, after: Places, seconds: float, size: tuple[int, int]
) -> Motion | None:
    """The stars of two frames of `size`, taken `seconds` apart; None if nothing moved like them."""
    from scipy.spatial import KDTree

    if min(len(before), len(after)) < MIN_STARS:
        return None
    before, after = (
        own[KDTree(other).query(own)[0] > STILL][:_BRIGHTEST]
        for own, other in ((before, after), (after, before))
    )
    turn, diagonal = RATE_MARGIN * SKY_RATE * seconds, math.hypot(*size)
    apart = _length(after[:, None] - before)
    # Of thousands of hot pixels, some jitter a little further, and would drag the flow to a halt.
    late, early = np.nonzero((apart > _PLAIN) & (apart < turn * LONGEST_FOCAL * diagonal))
    # A star is about as bright in both frames, which thins the pairs of a long interval.
    alike = np.argsort(np.maximum(late, early), kind="stable")[:_MOST_PAIRS]
    late, early = late[alike], early[alike]
    steps = after[late] - before[early]
    agreed = _agree_with_neighbours(after[late], steps, diagonal / 6, turn)
    terms = _terms(after, size)
    for slack in (8, 4, 3, 2, 1.5, 1, 1):
        if agreed.sum() < MIN_STARS:
            return None
        # A cubic flow follows a whole fisheye; few stars can't hold more than a linear one.
        used = terms[:, : 3 if agreed.sum() < 30 else 6 if agreed.sum() < 60 else 10]
        flow = used @ np.linalg.lstsq(used[late[agreed]], steps[agreed])[0]
        agreed = _length(steps - flow[late]) < slack * _tolerance(flow[late])
    tree = KDTree(before)
    (misses, sources), (chance_misses, _) = tree.query(after - flow), tree.query(after + flow)
    plain = _length(flow) > _PLAIN
    stars, chance = (plain & (each < _tolerance(flow)) for each in (misses, chance_misses))
    if stars.sum() < MIN_STARS + _OVER_CHANCE * chance.sum():
        return None
    motion = Motion(before[sources[stars]], after[stars])
    return motion if abs(_rotation(motion)) < turn and not motion.is_shift(size) else None


def _length(steps: Places) -> NDArray[np.float64]:
    return np.hypot(steps[..., 0], steps[..., 1])


def _tolerance(steps: Places) -> NDArray[np.float64]:
    return STILL + 0.08 * _length(steps)


def _agree_with_neighbours(
    places: Places, steps: Places, reach: float, turn: float
) -> NDArray[np.bool_]:
    """Pairs whose step those within `reach` share, far more often than they share its reverse."""
    spots, moves = ((each @ [1, 1j]).astype(np.complex64) for each in (places, steps))
    apart = np.abs(spots[:, None] - spots)
    near = apart < reach
    # Steps differ by up to the sky's turn over the distance between them.
    tolerance = STILL + 0.1 * np.abs(moves)[:, None] + turn / 2 * apart
    same, reverse = (
        (near & (np.abs(moves[:, None] - sign * moves) < tolerance)).sum(1) for sign in (1, -1)
    )
    votes = same - 2 * reverse
    return np.asarray((votes >= 3) & (2 * votes >= (near * votes).max(1, initial=0)))


def _terms(places: Places, size: tuple[int, int]) -> NDArray[np.float64]:
    x, y = (2 * places / size - 1).T
    return np.column_stack([x ** (n - k) * y**k for n in range(4) for k in range(n + 1)])


def _rotation(motion: Motion) -> float:
    """Radians that the stars turned about their middle."""
    before, after = ((each - each.mean(0)) @ [1, 1j] for each in (motion.before, motion.after))
    return float(np.angle(np.vdot(before, after)))
