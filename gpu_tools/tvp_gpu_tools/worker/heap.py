"""glibc keeps hundreds of megabytes that a network has freed, unless it is told to give them back."""

import ctypes
import platform

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def give_back() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
