"""Where a run tells what it is doing."""

import sys
from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def say(self, text: str) -> None: ...

    def track(self, items: Iterable[Item], total: int, title: str) -> Iterable[Item]: ...


class Silence:
    def say(self, text: str) -> None:
        pass

    def track(self, items: Iterable[Item], total: int, title: str) -> Iterable[Item]:
        return items


class Printing(Silence):
    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)
