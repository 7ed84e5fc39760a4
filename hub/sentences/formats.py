"""The temperature scale and the clock of whoever the text is for. Inside the hub it is always °C and 24 hours."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NamedTuple

FAHRENHEIT = "°F"


class Formats(NamedTuple):
    fahrenheit: bool = False
    twelve_hours: bool = False


USUAL = Formats()
_chosen: ContextVar[list[Formats] | None] = ContextVar("formats", default=None)


@contextlib.contextmanager
def using(formats: Formats) -> Iterator[None]:
    """Use these formats for text made within the block. A timer or task that began there does not keep them."""
    token = _chosen.set(holder := [formats])
    try:
        yield
    finally:
        holder.clear()
        _chosen.reset(token)


def current() -> Formats:
    holder = _chosen.get()
    return holder[0] if holder else USUAL


def in_fahrenheit(celsius: float) -> float:
    return celsius * 1.8 + 32
