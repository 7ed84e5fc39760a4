"""What every kind of service has: its characteristics, their values, and the command for a write."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

from engine_sdk import Value
from engine_sdk.house import HousePart

Read: TypeAlias = Callable[[str, str], Value]
"""From a part's id and one of its properties to the reading."""
Values: TypeAlias = dict[str, Value]
Written: TypeAlias = Mapping[str, float]
Characteristics: TypeAlias = dict[str, dict[str, Any]]
"""By HAP-python's name for each, the properties that differ from its usual ones."""


class Service(ABC):
    """One HomeKit service, which stands for a part. It does no I/O."""

    type: str
    """HAP-python's name for it."""
    follows: ClassVar[tuple[str, ...]] = ()
    """For a part that travels: the parameters that take a while to come true."""
    awaits_arrival: ClassVar[bool] = False
    """Its travel is so short that a write is answered only when it is over."""

    def __init__(self, part: HousePart, read: Read) -> None:
        self.part = part
        self.label = part.label
        self.key = ""
        """What sets it apart from the part's other services of its type."""
        self.sources = {part.id}
        """The ids of the parts that it reads."""
        self.aim: Values = {}
        """What it has been asked for, while it is on its way there."""
        self._read = read

    def characteristics(self) -> Characteristics:
        return {name: {} for name in self.values()}

    @abstractmethod
    def values(self) -> Values:
        """Return the values by characteristic, with None for unknown.

        One that is left out does not apply just now, and keeps its value.
        """

    def parameters(self, written: Written) -> Values:
        """The command for a write. With none, there is nothing to send."""
        return {}

    def heard(self, name: str, value: Value, now: float) -> int | None:
        """Take note of a reading. A key of a remote returns the kind of press, if the reading is one."""
        return None

    def has(self, name: str) -> bool:
        return name in self.part.properties

    def reading(self, name: str) -> Value:
        return self._read(self.part.id, name)

    def number(self, name: str, part: HousePart | None = None) -> float | None:
        value = self._read((part or self.part).id, name)
        return value if isinstance(value, int | float) else None

    def within_limits(self, name: str, value: float) -> float:
        low, high = self.part.limits.get(name, (value, value))
        return min(max(value, low), high)


def either(condition: Value, if_true: Value = 1, if_false: Value = 0) -> Value:
    """Unknown stays unknown."""
    return None if condition is None else if_true if condition else if_false


def only(*values: int) -> dict[str, Any]:
    """The properties of a characteristic that takes only some of its usual values."""
    return {"ValidValues": {str(value): value for value in values}}
