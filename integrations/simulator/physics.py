"""What the simulated world is made of: things a story can set, values that drift, and timers.

Nothing ticks. A drift is solved exactly, so whoever watches one can sleep until it reaches a level.
"""

import asyncio
import math
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

_T = TypeVar("_T")
_NEAR = 1e-3  # a level this close to where a drift is heading counts as never passed


class _Reactive(Protocol):
    def changed(self) -> None: ...


class ReactiveAttribute(Generic[_T]):
    """An attribute that the world reacts to when it is assigned, as in `study.daylight = 500`."""

    def __init__(self, default: _T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: Any = None) -> _T:
        value: _T = self._default if instance is None else instance.__dict__[self._name]
        return value

    def __set__(self, instance: _Reactive, value: _T) -> None:
        built = self._name in instance.__dict__
        instance.__dict__[self._name] = value
        if built:
            instance.changed()


class Drift:
    """A value that closes in on a target, ever more slowly: a room's temperature or humidity."""

    def __init__(self, value: float, now: Callable[[], float]) -> None:
        self._now = now
        self._start = self._target = value
        self._since = now()
        self._rate = 1.0

    @property
    def value(self) -> float:
        return self._target + (self._start - self._target) * math.exp((self._since - self._now()) * self._rate)

    @value.setter
    def value(self, value: float) -> None:
        self._start, self._since = value, self._now()

    def pull(self, *pulls: tuple[float, float]) -> None:
        """Set what draws the value from now on.

        Each pull is a level, and the share of the gap that it closes per hour.
        """
        self.value = self.value
        strength = sum(weight for _, weight in pulls)
        self._target = sum(level * weight for level, weight in pulls) / strength
        self._rate = strength / 3600

    def seconds_until(self, *levels: float) -> float:
        """How long until it passes the first of these; infinite if it never will."""
        value = self.value
        target = self._target
        ahead = (level for level in levels if value <= level < target - _NEAR or target + _NEAR < level <= value)
        return min((math.log((value - target) / (level - target)) / self._rate for level in ahead), default=math.inf)


class OneShotTimer:
    """A timer with at most one call waiting."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._handle: asyncio.TimerHandle | None = None

    def start(self, seconds: float | None, call: Callable[[], None]) -> None:
        """Replace the waiting call. None or infinite seconds is never."""
        self.cancel()
        if seconds is not None and seconds != math.inf:
            self._handle = self._loop.call_later(seconds, call)

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel()
            self._handle = None
