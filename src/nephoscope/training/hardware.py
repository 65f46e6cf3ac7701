"""The device and processes that a run trains on."""

import ctypes
import platform

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.state import AcceleratorState
from torch import Tensor, nn

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _mixed_precision(asked: str) -> str:
    if asked == "auto" and torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if asked == "bf16" else "no"


def is_first_process() -> bool:
    return PartialState(cpu=not torch.accelerator.is_available()).is_main_process is True


def start_accelerator(precision: str = "auto") -> Accelerator:
    """On several processes, when a launcher started them."""
    if not torch.cuda.is_available() and platform.libc_ver()[0] == "glibc":
        # Otherwise every large tensor is mapped afresh, and page faults take much of the time.
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, (1 << 31) - 1)
    # Accelerate holds on to the first run's precision, and a comparison's variants may differ.
    AcceleratorState._reset_state()
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision=_mixed_precision(precision),
        # A batch without masks leaves the decoder idle.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def describe_hardware(accelerator: Accelerator) -> str:
    count, precision = (
        int(accelerator.num_processes),
        accelerator.mixed_precision.replace("no", "fp32"),
    )
    return f"Training on {accelerator.device.type} in {precision}" + f", {count} processes" * (
        count > 1
    )


class _FullPrecisionConvolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


def spare_grouped_convolutions(network: nn.Module) -> None:
    """Keep them out of mixed precision on a CPU, where their bf16 gradients are far slower."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1:
            layer.__class__ = _FullPrecisionConvolution
