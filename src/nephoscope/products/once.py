"""Work that several products need from the same scene."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from nephoscope.products.scene import Scene

Result = TypeVar("Result")


def once_a_scene(work: Callable[[Scene], Result]) -> Callable[[Scene], Result]:
    """Keep what `work` gives for as long as its scene lives. That must not hold the scene."""
    results: WeakKeyDictionary[Scene, Result] = WeakKeyDictionary()

    @wraps(work)
    def remembered(scene: Scene) -> Result:
        if scene not in results:
            results[scene] = work(scene)
        return results[scene]

    return remembered
