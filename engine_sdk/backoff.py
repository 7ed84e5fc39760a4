"""Waiting twice as long after each failure. The hub and its integrations share this; it is no part of the API."""


def pause_after(failures: int, first: float, longest: float) -> float:
    """The seconds to wait after so many failures in a row, one or more."""
    return min(first * 2.0 ** min(failures - 1, 64), longest)


class Backoff:
    """Counts the failures of a loop that tries again."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = first
        self._longest = longest
        self._next = first

    def pause(self, at_most: float | None = None) -> float:
        """The seconds to wait after one more failure. A pause that `at_most` cuts short grows on from there."""
        seconds = min(self._next, self._longest if at_most is None else at_most)
        self._next = pause_after(2, seconds, self._longest)
        return seconds

    def reset(self) -> None:
        self._next = self._first
