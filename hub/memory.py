"""Keeps the heap small, and the garbage collector's pauses short."""

import ctypes
import gc

# At Python's 700 new objects, the collector walks a large house again and again while its devices arrive. The second
# number keeps a walk of the two young generations to 40,000 objects, and the third keeps full walks rare.
GC_THRESHOLDS = (10_000, 3, 30)
FREEZE_EVERY = 3000  # entities
_ENTITIES_PER_GOAL = 3  # a goal has about as many objects as these
_M_ARENA_MAX = -8  # from malloc.h
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


def share_one_heap() -> None:
    """Call it before any thread starts. A thread's own heap keeps its free end, whatever is released."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)


def release_unused() -> None:
    """Give back what a rare, large job has used. Left alone, glibc would keep 9 MiB after a few backups."""
    if _IS_GLIBC:
        _libc.malloc_trim(ctypes.c_size_t(0))


class GcFreezer:
    """Takes a growing house out of the garbage collector's sight. One walk over 20,000 entities would take 0.4 s.

    A frozen object is still freed once nothing refers to it, unless it is in a cycle. So that those cannot pile up,
    it freezes only when the house is larger than it has ever been.
    """

    def __init__(self) -> None:
        self._frozen_size = 0

    def follow(self, entities: int, goals: int) -> None:
        size = entities + _ENTITIES_PER_GOAL * goals
        if size >= self._frozen_size + FREEZE_EVERY:
            self._frozen_size = size
            gc.collect(generation=1)  # a full walk would itself be a stall
            gc.freeze()
