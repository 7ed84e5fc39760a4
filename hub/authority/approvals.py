"""Moves that policy sent to the owner. An approval is for that move, once, and for a short while."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

GOOD_FOR = 120.0  # an approved command that cannot leave by then is asked for again


@dataclass(frozen=True, slots=True)
class Approval:
    """A question to the owner about one exact command, with its answer."""

    id: str
    capability_family: str
    parameters: Mapping[str, Any]
    asked_at: float
    answer: Literal["pending", "approved", "rejected"] = "pending"
    answered_at: float = 0

    def is_about(self, family: str, parameters: Mapping[str, Any]) -> bool:
        return (self.capability_family, self.parameters) == (family, parameters)

    def allows(self, family: str, parameters: Mapping[str, Any], now: float) -> bool:
        return self.answer == "approved" and self.is_about(family, parameters) and not self.lapsed(now)

    def lapsed(self, now: float) -> bool:
        return self.answer == "approved" and now >= self.answered_at + GOOD_FOR
