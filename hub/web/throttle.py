"""How often a password or a claim code may be guessed."""

from collections import deque

WINDOW = 60.0
MAX_PER_ADDRESS = 5
MAX_IN_ALL = 30


class Throttle:
    def __init__(self, per_address: int = MAX_PER_ADDRESS) -> None:
        self._per_address = per_address
        self._guesses: deque[tuple[float, str]] = deque()

    def admit(self, address: str, now: float) -> bool:
        """Counts the guess before it is judged, so that many at once gain nothing."""
        while self._guesses and self._guesses[0][0] <= now - WINDOW:
            self._guesses.popleft()
        if len(self._guesses) >= MAX_IN_ALL or sum(each == address for _, each in self._guesses) >= self._per_address:
            return False
        self._guesses.append((now, address))
        return True

    def forgive(self, address: str) -> None:
        """Take back the last guess, which was right. The others stay: they may have been at someone else's password."""
        if last := next((guess for guess in reversed(self._guesses) if guess[1] == address), None):
            self._guesses.remove(last)
