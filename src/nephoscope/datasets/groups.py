"""Which samples belong together, so that no split may part them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from datetime import timedelta

from nephoscope.datasets.sample import Sample
from nephoscope.datasets.survey import Survey
from nephoscope.frames.folders import natural_order

#: The fewest for which one run is the tenth that `val` and `test` each take by default.
RUNS_PER_CLASS = 10


def groups_of(survey: Survey) -> list[int]:
    """A number for each sample, shared by its stated group or else day or run, and by its twins."""
    parent = list(range(len(survey.samples)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first: dict[Hashable, int] = {}
    links = [(first.setdefault(key, i), i) for i, key in enumerate(_scenes(survey.samples))]
    for one, other in links + [(each.first, each.second) for each in survey.likenesses]:
        low, high = sorted((root(one), root(other)))
        parent[high] = low
    return [root(index) for index in range(len(parent))]


def _scenes(samples: Sequence[Sample]) -> list[Hashable]:
    # The day turns at the quietest hour, so that a night camera's night stays whole.
    hours = Counter(each.stamp.hour for each in samples if each.stamp)
    turn = timedelta(hours=min(range(24), key=lambda hour: hours[hour] + hours[(hour - 1) % 24]))
    scenes: list[Hashable] = [
        each.group or ((each.stamp - turn).date() if each.stamp else None) for each in samples
    ]
    if len(set(scenes)) == 1:  # one scene can't be parted but by time
        scenes = [None] * len(samples)
    # Files that are only numbered were mostly taken in that order.
    unplaced = defaultdict(list)
    for index, each in enumerate(samples):
        if scenes[index] is None:
            unplaced[each.label, each.split].append(index)
    for kind, indices in unplaced.items():
        indices.sort(key=lambda index: natural_order(samples[index].image.as_posix()))
        for position, index in enumerate(indices):
            scenes[index] = (kind, position * RUNS_PER_CLASS // len(indices))
    return scenes
