"""The station's two clocks, in seconds."""

import sys
import time


def steady() -> float:
    """Never jumps when the date is set. Every age and every wait is measured on this one."""
    return time.monotonic() + _slept()


def wall() -> float:
    """Since 1970."""
    return time.time()


def _slept() -> int:
    """A picture ages while the computer sleeps, though Linux stops its monotonic clock."""
    if sys.platform != "linux":
        return 0
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) - time.clock_gettime(time.CLOCK_MONOTONIC))


def spoken(seconds: float) -> str:
    """A length of time, for a message."""
    for unit, name, least in ((86400, "days", 2), (3600, "h", 0.98), (60, "min", 10)):
        if seconds >= least * unit:
            return f"{seconds / unit:.1f}".removesuffix(".0") + f" {name}"
    return f"{seconds:.0f} s"
