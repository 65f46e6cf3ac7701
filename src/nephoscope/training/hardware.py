"""The device and processes that a run trains on."""

import atexit
import ctypes
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.state import AcceleratorState
from torch import Tensor, nn
from torch.nn import functional

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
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
    count, precision = (
        int(accelerator.num_processes),
        accelerator.mixed_precision.replace("no", "fp32"),
    )
    return f"Training on {accelerator.device.type} in {precision}" + f", {count} processes" * (
        count > 1
    )


class _Grouped(torch.autograd.Function):
    """oneDNN's bf16 gradients are quick only for a stride of 1 and kernels up to 3 wide."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, layer: nn.Conv2d) -> Tensor:
        ctx.save_for_backward(maps, weight)
        ctx.layer = layer
        return functional.conv2d(maps, weight, None, layer.stride, layer.padding, 1, layer.groups)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor, Tensor, None]:
        (slope,), (maps, weight), layer = slopes, ctx.saved_tensors, ctx.layer
        slope = slope.contiguous(memory_format=torch.channels_last)

        def gradient(of: int, tensors: Sequence[Tensor], padding: Sequence[int]) -> Tensor:
            shape = layer.stride, padding, (1, 1), False, (0, 0), layer.groups
            wanted = [index == of for index in range(3)]
            found: Tensor = torch.ops.aten.convolution_backward(*tensors, None, *shape, wanted)[of]
            return found

        precision = maps.dtype if layer.stride == (1, 1) else torch.float32
        shaped = torch.empty_like(maps, dtype=precision)  # their values play no part
        of_maps = gradient(0, [slope.to(precision), shaped, weight.to(precision)], layer.padding)
        down, across = layer.padding
        padded, parts = functional.pad(maps, (across, across, down, down)), []
        for start in range(0, weight.shape[3], 3):
            part = weight[..., start : start + 3]
            end = padded.shape[3] - weight.shape[3] + start + part.shape[3]
            parts.append(gradient(1, [slope, padded[..., start:end], part], (0, 0)))
        return of_maps.to(maps.dtype), torch.cat(parts, 3), None


class _GroupedConvolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        maps: Tensor = _Grouped.apply(input.bfloat16(), self.weight.bfloat16(), self)
        return maps if self.bias is None else maps + self.bias.bfloat16()[:, None, None]


def hasten_grouped_convolutions(network: nn.Module) -> None:
    """In mixed precision on a CPU, their usual gradients are up to a hundred times slower."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1:
            plain = layer.dilation == (1, 1) and layer.padding_mode == "zeros"
            if plain and not isinstance(layer.padding, str):
                layer.__class__ = _GroupedConvolution
