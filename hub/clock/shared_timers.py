"""One timer of the loop for all that is due at one instant."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from engine_sdk import Clock

_Item = TypeVar("_Item", bound=Hashable)


class SharedTimers(Generic[_Item]):
    """Calls `ring` for each item at its instant, in the order in which they were added."""

    def __init__(self, clock: Clock, ring: Callable[[_Item], None]) -> None:
        self._clock = clock
        self._ring = ring
        self._loop = asyncio.get_running_loop()
        self._due: dict[float, tuple[asyncio.TimerHandle, dict[_Item, None]]] = {}

    def add(self, instant: float, item: _Item) -> None:
        if instant not in self._due:
            self._due[instant] = self._loop.call_later(instant - self._clock.now(), self._ring_all, instant), {}
        self._due[instant][1][item] = None

    def discard(self, instant: float, item: _Item) -> None:
        if instant in self._due:
            timer, items = self._due[instant]
            items.pop(item, None)
            if not items:
                timer.cancel()
                del self._due[instant]

    def _ring_all(self, instant: float) -> None:
        """Ring every item that is due at this instant.

        An item may be discarded while an earlier one rings. One that fails does not silence the rest.
        """
        items = self._due[instant][1]
        while items:
            item = next(iter(items))
            self.discard(instant, item)
            try:
                self._ring(item)
            except Exception as error:
                self._loop.call_exception_handler({"message": "A timer's work failed", "exception": error})
