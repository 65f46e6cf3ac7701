"""Keeping a station under 300 MB, with frames of 12 megapixels."""

import ctypes
from contextlib import suppress
from threading import Lock

#: Held while a picture is in memory at its full size. There is room for one, the camera's or an
#: upload's, and not for both.
FULL_SIZE = Lock()

# From glibc's malloc.h.
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def return_large_blocks() -> None:
    """For the whole process. glibc would keep the memory of each thread's largest frame."""
    with suppress(OSError, AttributeError, TypeError):
        for option, value in ((_M_MMAP_THRESHOLD, 256 << 10), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
