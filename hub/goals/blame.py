"""Points a refusal at the line of a goal file that caused it."""

import contextlib
from collections.abc import Iterator

from hub.errors import Refusal
from hub.goals.files import ParsedGoal


@contextlib.contextmanager
def blaming(parsed: ParsedGoal, key: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.cause, *(parsed.fault(key, detail) for detail in refusal.details)) from None
