"""An event loop on which time passes only while nothing else can happen: a day takes moments."""

import asyncio
import contextlib
import math
import selectors
import time
from collections.abc import Callable, Iterator
from typing import Any

_TICK = time.get_clock_info("monotonic").resolution


class _SkippingSelector(selectors.DefaultSelector):
    def __init__(self) -> None:
        super().__init__()
        self.time = 0.0
        self.threads_at_work = 0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None or (timeout and self.threads_at_work):
            return super().select(None)
        ready = super().select(0)
        if not ready:
            self.time += timeout
            # asyncio runs the timers that are due before the time plus one tick. After half a year a float has no
            # room for a tick, so the time itself must pass the timer.
            if self.time + _TICK == self.time:
                self.time = math.nextafter(self.time, math.inf)
        return ready


class VirtualLoop(asyncio.SelectorEventLoop):
    """An event loop on virtual time.

    It skips to the next timer instead of waiting for a socket, so it suits only code that runs in this process.
    """

    def __init__(self) -> None:
        self.skipping = _SkippingSelector()
        super().__init__(self.skipping)

    def time(self) -> float:
        return self.skipping.time

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> "asyncio.Future[Any]":  # type: ignore[override]
        """Run a function on a thread. Virtual time stands still until it is done."""
        future = super().run_in_executor(executor, func, *args)
        self.skipping.threads_at_work += 1
        future.add_done_callback(self._thread_done)
        return future

    def _thread_done(self, _: object) -> None:
        self.skipping.threads_at_work -= 1


@contextlib.contextmanager
def time_stands_still() -> Iterator[None]:
    """Wrap a wait for another thread, so that virtual time does not run on without it."""
    loop = asyncio.get_running_loop()
    if not isinstance(loop, VirtualLoop):
        yield
        return
    loop.skipping.threads_at_work += 1
    try:
        yield
    finally:
        loop.skipping.threads_at_work -= 1
