"""glibc's allocator. Where there is another, these do nothing."""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def set_thresholds(*, mapped_bytes: int, kept_bytes: int) -> None:
    """Blocks over `mapped_bytes` go back to the kernel when freed. Of smaller ones, a pool keeps up to `kept_bytes`."""
    if libc := _glibc():
        libc.mallopt(_M_MMAP_THRESHOLD, mapped_bytes)
        libc.mallopt(_M_TRIM_THRESHOLD, kept_bytes)


def release_freed_memory() -> None:
    if libc := _glibc():
        libc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
