"""The texts that a goal has had. They outlive its retirement, so that a version number is never used twice."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hub.heart.record import Activation

KIND = "versions"
MAX_KEPT = 20


@dataclass(frozen=True)
class Version:
    number: int
    activated_at: float
    source: Mapping[str, Any]


@dataclass(frozen=True)
class Versions:
    kept: tuple[Version, ...] = ()
    """Oldest first."""

    @property
    def next_number(self) -> int:
        return self.kept[-1].number + 1 if self.kept else 1

    def including(self, activation: Activation) -> "Versions":
        newest = Version(activation.goal.version, activation.activated_at, activation.source)
        return Versions((*self.kept, newest)[-MAX_KEPT:])
