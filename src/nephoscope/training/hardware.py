"""The device and processes that a run trains on."""

import ctypes
import platform

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def start_accelerator() -> Accelerator:
    """Mixed precision on CUDA; several processes when a launcher started them."""
    precision = "no"
    if torch.cuda.is_available():
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    elif platform.libc_ver()[0] == "glibc":
        # Otherwise every large tensor is mapped afresh, and page faults take much of the time.
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, (1 << 31) - 1)
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision=precision,
        # A batch without masks leaves the decoder idle.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
