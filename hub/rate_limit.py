"""A limit on how often something may happen."""

from collections import deque


class RateLimit:
    """A sliding window: in any `seconds`, at most `count` times for each key and `in_all` times in total."""

    def __init__(self, count: int, seconds: float, in_all: int | None = None) -> None:
        self.count = count
        self.seconds = seconds
        self.in_all = in_all
        self._admitted: deque[tuple[float, str]] = deque()

    def admit(self, now: float, key: str = "") -> bool:
        """Return whether it may happen now, and count it if so."""
        while self._admitted and self._admitted[0][0] <= now - self.seconds:
            self._admitted.popleft()
        if self.in_all is not None and len(self._admitted) >= self.in_all:
            return False
        if sum(other == key for _, other in self._admitted) >= self.count:
            return False
        self._admitted.append((now, key))
        return True

    def forgive(self, key: str) -> None:
        """Stop counting the last time that this key was admitted.

        Its earlier times still count: before a right guess, others may have been at someone else's password.
        """
        if last := next((entry for entry in reversed(self._admitted) if entry[1] == key), None):
            self._admitted.remove(last)
