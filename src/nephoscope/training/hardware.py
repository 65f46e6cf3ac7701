"""The device and processes that a run trains on."""

import atexit
import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.state import AcceleratorState

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
#: For steps of a few small images. A guess, not a measurement.
_MOST_USEFUL_THREADS = 4


def _mixed_precision(asked: str) -> str:
    if asked == "auto" and torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if asked == "bf16" else "no"


def _processes() -> PartialState:
    return PartialState(cpu=not torch.accelerator.is_available())


def is_first_process() -> bool:
    return _processes().is_main_process is True


def wait_for_everyone() -> None:
    _processes().wait_for_everyone()


def start_accelerator(precision: str = "auto") -> Accelerator:
    """On several processes, when a launcher started them."""
    if not torch.cuda.is_available() and platform.libc_ver()[0] == "glibc":
        # Otherwise every large tensor is mapped afresh, and page faults take much of the time.
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, (1 << 31) - 1)
    # Accelerate holds on to the first run's precision, and a comparison's variants may differ.
    AcceleratorState._reset_state()
    # The processes part only at the very end, as a comparison has further runs for them.
    atexit.register(_processes().destroy_process_group)
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision=_mixed_precision(precision),
        # A batch without masks leaves the decoder idle.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


@contextmanager
def sparing_threads() -> Iterator[None]:
    """For small steps. Their threads wait for each other, so one busy core would stall them all."""
    usual = torch.get_num_threads()
    torch.set_num_threads(max(1, min(usual // 2, _MOST_USEFUL_THREADS)))
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def describe_hardware(accelerator: Accelerator) -> str:
    precision, count = accelerator.mixed_precision.replace("no", "fp32"), accelerator.num_processes
    several = f", {count} processes" if count > 1 else ""
    return f"Training on {accelerator.device.type} in {precision}{several}"
