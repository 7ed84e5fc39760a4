"""The ids that are due some work. A wake carries only an id, so any number of them merge."""

import asyncio
import math
from collections.abc import Callable, Iterable

from engine_sdk import Clock

ITEMS_PER_TURN = 50  # then sockets and timers get their turn
# An instant that is over two hours off gets no timer yet, as most are replaced before they come.
_HOUR = 3600.0
_JUST_AFTER = 0.001  # so that the instant has passed, whatever the rounding


class WorkQueue:
    """Calls `work` for each id that is woken, on a later turn of the loop and never from within `work` itself."""

    def __init__(self, clock: Clock, work: Callable[[str], None], priority: Callable[[str], int] | None = None) -> None:
        self._clock = clock
        self._work = work
        self._priority = priority
        self._loop = asyncio.get_running_loop()
        self._due: dict[str, float] = {}
        self._timers: dict[str, tuple[float, asyncio.TimerHandle]] = {}
        self._distant: dict[str, float] = {}
        self._review: asyncio.TimerHandle | None = None
        self._turn: asyncio.Handle | None = None
        self._stopped = self._working = False
        self.woken_at = 0.0
        """When the id that is being worked on became due."""

    def wake(self, ids: Iterable[str], at: float | None = None) -> None:
        for id in ids:
            if id not in self._due:
                self._due[id] = at = at or self._clock.now()
        if self._due and self._turn is None and not self._stopped:
            self._turn = self._loop.call_soon(self._take_turn)

    def wake_at(self, id: str, instant: float) -> None:
        """Replace the id's timer. Infinity is never."""
        if timer := self._timers.get(id):
            if timer[0] == instant:
                return
            self._timers.pop(id)[1].cancel()
        self._distant.pop(id, None)
        if instant == math.inf or self._stopped:
            return
        delay = instant - self._clock.now() + _JUST_AFTER
        if delay <= 2 * _HOUR:
            self._timers[id] = instant, self._loop.call_later(delay, self._ring, id)
        else:
            self._distant[id] = instant
            self._review = self._review or self._loop.call_later(_HOUR, self._review_distant)

    def forget(self, id: str) -> None:
        self._due.pop(id, None)
        self.wake_at(id, math.inf)

    def due_since(self, id: str) -> float | None:
        return self._due.get(id)

    def catch_up(self, ids: Iterable[str] | None = None, limit: int | None = None) -> None:
        """Work now on those of the ids that are due, the highest priority first."""
        if self._working:
            raise RuntimeError("the work of a queue may wake ids, but not run them")
        due = list(self._due) if ids is None else [id for id in dict.fromkeys(ids) if id in self._due]
        if self._priority and len(due) > 1:
            due.sort(key=self._priority, reverse=True)
        self._working = True
        try:
            for id in due[:limit]:
                if (woken_at := self._due.pop(id, None)) is not None:
                    self.woken_at = woken_at
                    self._work(id)
        finally:
            self._working = False

    def stop(self) -> None:
        self._stopped = True
        self._due.clear()
        for id in list(self._timers):
            self.forget(id)
        if self._review:
            self._review.cancel()

    def _review_distant(self) -> None:
        self._review = None
        for id, instant in list(self._distant.items()):
            self.wake_at(id, instant)

    def _ring(self, id: str) -> None:
        del self._timers[id]
        self.wake([id])

    def _take_turn(self) -> None:
        self._turn = None
        try:
            self.catch_up(limit=ITEMS_PER_TURN)
        finally:
            if self._due:
                self.wake(())  # asks for another turn
