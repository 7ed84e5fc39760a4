"""Gives the system back what a rare, large job has used. Left alone, glibc would keep 9 MiB after a few backups."""

import ctypes

_M_ARENA_MAX = -8  # from malloc.h
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


def share_one_heap() -> None:
    """Call it before any thread starts. A thread's own heap keeps its free end, whatever is released."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)


def release_unused() -> None:
    if _IS_GLIBC:
        _libc.malloc_trim(ctypes.c_size_t(0))
