"""When a model may not be called: its server keeps failing, or the day's calls are spent. Times are instants."""

import math
from dataclasses import dataclass

from hub.brains.model.endpoint import ModelUnavailable
from hub.words import DAY

MAX_FAILURES = 3
FIRST_REST = 60.0
LONGEST_REST = 1800.0


@dataclass(frozen=True)
class DailyCallCount:
    """Calls in the day that began with the first of them."""

    began: float = 0
    calls: int = 0

    def revives_at(self, budget: int, now: float) -> float | None:
        """Return when the budget allows calls again, or None while there is a call left."""
        if self.calls and now < self.began + DAY:
            return self.began + DAY if self.calls >= budget else None
        return None if budget else math.inf

    def with_one_more(self, now: float) -> "DailyCallCount":
        return (
            DailyCallCount(self.began, self.calls + 1)
            if self.calls and now < self.began + DAY
            else DailyCallCount(now, 1)
        )


@dataclass(frozen=True)
class CircuitBreaker:
    """Stops calls to a failing server for a while.

    It opens after several failures in a row, or at once if the server asks for a rest. An answer closes it.
    """

    failures: int = 0
    rest: float = 0
    """0 while it is closed."""
    open_until: float = 0
    why: str = ""

    def after(self, fault: ModelUnavailable, now: float) -> "CircuitBreaker":
        if now < self.open_until:
            return self  # of a call that was already under way
        if not self.rest and self.failures + 1 < MAX_FAILURES and fault.retry_after is None:
            return CircuitBreaker(self.failures + 1)
        rest = min(max(2 * self.rest, FIRST_REST), LONGEST_REST)
        return CircuitBreaker(self.failures + 1, rest, now + max(rest, min(fault.retry_after or 0, DAY)), str(fault))
