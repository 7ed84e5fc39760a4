"""A limit on how often something may happen."""

from collections import deque


class RateLimit:
    """At most `count` times in any `seconds`, for each key."""

    def __init__(self, count: int, seconds: float) -> None:
        self.count = count
        self.seconds = seconds
        self._times: dict[str, deque[float]] = {}

    def admit(self, now: float, key: str = "") -> bool:
        """Whether it may happen now. If so, it is counted."""
        times = self._times.setdefault(key, deque(maxlen=self.count))
        if len(times) == self.count and now - times[0] < self.seconds:
            return False
        times.append(now)
        return True
