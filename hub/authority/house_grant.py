"""What the owner lets one plugin see and do in the house."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from engine_sdk.house import HouseAccess

KIND = "house_grant"


class Caution(StrEnum):
    """Why a part is shared only once the owner has ticked it."""

    OPENS = "opens"
    """It is a lock or a gate, or can work one."""
    SENSITIVE = "sensitive"
    """It tells where people are."""


@dataclass(frozen=True, slots=True)
class Grant:
    """What the owner lets one plugin read and command.

    It covers every part that needs no caution, including parts that are added later, unless the owner has unticked it.
    """

    access: HouseAccess
    ticked: Mapping[str, Caution] = field(default_factory=dict)
    """By part, the caution that the owner agreed to. A sensor that turns out to be a lock needs a new tick."""
    unticked: tuple[str, ...] = ()

    def covers(self, part_id: str, caution: Caution | None) -> bool:
        if self.access is HouseAccess.NONE or part_id in self.unticked:
            return False
        return caution is None or self.ticked.get(part_id) is caution

    def with_choices(self, tick: Mapping[str, Caution | None], untick: set[str]) -> "Grant":
        ticked = {id: caution for id, caution in {**self.ticked, **tick}.items() if caution and id not in untick}
        return replace(self, ticked=ticked, unticked=tuple(sorted((set(self.unticked) - tick.keys()) | untick)))


def least(one: HouseAccess, other: HouseAccess) -> HouseAccess:
    return min(one, other, key=list(HouseAccess).index)
