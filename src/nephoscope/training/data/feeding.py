"""An epoch's batches, made ahead of the network on the cores that it leaves spare.

However they are made, they are the same batches in the same order.
"""

import shutil
import sys
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import torch
from torch.utils.data import DataLoader, Dataset

from nephoscope.errors import NephoscopeError
from nephoscope.parallel import ordered_map, usable_cores
from nephoscope.training.data.batches import Batch, Draw, Examples

#: Made-up cameras hold Python's lock for about two fifths of their time (sampled with py-spy), so
#: a third thread would leave the network's own thread none.
MAX_THREADS = 2
#: Each is forked afresh every epoch, which a short epoch on a large machine would not repay.
MAX_PROCESSES = 16
#: Processes hand their batches over here. A container has only 64 MiB of it, unless told otherwise.
SHARED_MEMORY = Path("/dev/shm")
#: For each process: the two batches that torch has it make ahead, and one in use.
_HELD_BATCHES = 3


def feed(
    examples: Examples, draws: Sequence[list[Draw]], device: torch.device, processes: int
) -> Generator[Batch, None, None]:
    """A batch for each of `draws`. `processes` train side by side, and share the machine."""
    busy = torch.get_num_threads() if device.type == "cpu" else 1
    spare = usable_cores() // processes - busy
    # A GPU outruns threads. Only forking is safe, though: a spawned process would run the user's
    # script again, and copy every cached image.
    if device.type == "cuda" and sys.platform == "linux" and SHARED_MEMORY.is_dir():
        batch_bytes = len(draws[0]) * 4 * examples.side**2  # red, green, blue and the mask
        room = shutil.disk_usage(SHARED_MEMORY).free // (processes * _HELD_BATCHES * batch_bytes)
        if (workers := min(spare, room, MAX_PROCESSES)) > 0:
            yield from _from_processes(examples, draws, workers)
            return
    if spare > 0:
        yield from ordered_map(examples.batch, draws, min(spare, MAX_THREADS))
    else:
        yield from map(examples.batch, draws)


class _Batches(Dataset[Batch | NephoscopeError]):
    """Gives an error instead of raising it, or torch would put a traceback into its message."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples

    def __getitem__(self, draws: list[Draw]) -> Batch | NephoscopeError:
        try:
            return self.examples.batch(draws)
        except NephoscopeError as error:
            return error


def _from_processes(
    examples: Examples, draws: Sequence[list[Draw]], workers: int
) -> Iterator[Batch]:
    loader = DataLoader(
        _Batches(examples),
        batch_size=None,
        sampler=draws,
        num_workers=workers,
        multiprocessing_context="fork",
        pin_memory=torch.cuda.is_available(),
        generator=torch.Generator(),  # or it would draw from dropout's
    )
    for batch in loader:
        if isinstance(batch, NephoscopeError):
            raise batch
        yield batch
