"""Printing: results to standard output, everything else to standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from nephoscope.frames.entry import printable

Item = TypeVar("Item")
QUIET_SECONDS = 30


def harmless(text: str) -> str:
    """A file's name could otherwise move the cursor or retitle the window."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in printable(text))


def tell(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    print(harmless(text), flush=True)


def show_table(rows: Sequence[Sequence[object]]) -> None:
    """The first row is the header. The first column goes left, the others right."""
    cells = [[harmless(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        show("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())
    show()


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


@contextmanager
def progress(
    title: str, total: Callable[[], int | None], bar: bool = True
) -> Iterator[Callable[[], None]]:
    """Gives a function to call for each step: a bar in a terminal, else a line now and then."""
    if not (bar and sys.stderr.isatty()):
        done, told = 0, time.monotonic()

        def count() -> None:
            nonlocal done, told
            done += 1
            if bar and time.monotonic() - told > QUIET_SECONDS:
                told = time.monotonic()
                tell(f"{title}: {done:,}")

        yield count
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    ) as display:
        task = display.add_task(title, total=total())
        yield lambda: display.advance(task)


def track(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    with progress(title, lambda: total) as step:
        for item in items:
            yield item
            step()


class TrainingProgress:
    say = staticmethod(tell)
    track = staticmethod(track)
