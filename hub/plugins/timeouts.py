"""A time limit for a coroutine that starts to count only if it has to wait.

Most calls into a plugin return at once, and setting and cancelling a timer would cost more than they do.
"""

import asyncio
import types
from collections.abc import Awaitable, Generator
from typing import Any, TypeVar

_T = TypeVar("_T")


async def within(seconds: float, work: Awaitable[_T]) -> _T:
    """Await `work` with a timeout that starts at its first wait. The watchdog handles code that blocks before that."""
    steps = work.__await__()
    try:
        awaited = next(steps)
    except StopIteration as done:
        result: _T = done.value
        return result
    async with asyncio.timeout(seconds):
        return await _resumed(steps, awaited)


@types.coroutine
def _resumed(steps: Generator[Any, None, _T], awaited: object) -> Generator[Any, None, _T]:
    """Hand the task what the coroutine waits for, and the coroutine what the task throws."""
    while True:
        try:
            yield awaited
        except BaseException as thrown:
            try:
                awaited = steps.throw(thrown)
            except StopIteration as done:
                result: _T = done.value
                return result
        else:
            return (yield from steps)
