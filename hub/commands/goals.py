"""What the command service needs from whoever keeps the goals. None of it steps a goal."""

from collections.abc import Sequence
from typing import Protocol


class Goals(Protocol):
    """What the command service needs from the Heart."""

    def movers(self, entity_id: str) -> Sequence[str]:
        """The goals that may move the entity."""

    def wake_movers(self, entity_id: str, but: str | None = None) -> None:
        """Have them look again, on a later turn of the loop."""

    def due_since(self, entity_id: str) -> float | None:
        """Return since when a goal that may move the entity has been waiting for its step."""

    def undecided(self, entity_id: str) -> bool:
        """Whether one of them is due a step, or still waits for its first readings."""
