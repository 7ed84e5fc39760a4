"""Interrupts plugin code that blocks the event loop.

A timeout ends a coroutine that waits too long, but not a function that never returns. So the loop keeps pushing an
alarm ahead of itself. The first alarm proves only that the loop is late, which may be anyone's doing. If the next finds
the same call still running, it becomes that call's exception.
"""

import asyncio
import contextlib
import signal
from collections.abc import Iterator
from contextvars import ContextVar

STALL_SECONDS = 4.0

plugin_call: ContextVar[object] = ContextVar("plugin_call", default=None)
"""A mark of its own for each call into a plugin, and None in the hub's code."""


class Stalled(Exception):
    """Raised in the code that was blocking."""


@contextlib.contextmanager
def watching(stall_seconds: float = STALL_SECONDS) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    timer: asyncio.Handle
    suspect: object = None

    def push_back() -> None:
        nonlocal timer, suspect
        suspect = None
        signal.setitimer(signal.ITIMER_REAL, stall_seconds * 0.6, stall_seconds)
        timer = loop.call_later(stall_seconds / 2, push_back)

    def alarm(*_: object) -> None:
        nonlocal suspect
        if suspect and suspect is plugin_call.get():
            raise Stalled("it blocked the hub, and was interrupted")
        suspect = plugin_call.get()

    previous = signal.signal(signal.SIGALRM, alarm)
    timer = loop.call_soon(push_back)
    try:
        yield
    finally:
        timer.cancel()
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
