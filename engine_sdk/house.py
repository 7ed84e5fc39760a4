"""The house as a plugin may read and command it, within the owner's grant. A manifest asks with `[house]`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from engine_sdk.world import PropertySpec, Value

__all__ = [
    "HOUSE_VALUE",
    "SCENE",
    "CommandOutcome",
    "CommandStatus",
    "House",
    "HouseAccess",
    "HouseChange",
    "HousePart",
    "HouseReading",
]

SCENE = "scene"
"""The `kind` of a scene. It has no readings, and a command with no parameters sets it."""
HOUSE_VALUE = "house_value"
"""The `kind` of a house flag or value. Its one property is `value`."""


class HouseAccess(StrEnum):
    """How much of the house a plugin may use. Each level includes the one before it."""

    NONE = "none"
    READ = "read"
    COMMAND = "command"


@dataclass(frozen=True, slots=True, kw_only=True)
class HousePart:
    """A part of a device, a scene or a house value."""

    id: str
    """It lasts through restarts and restores, and through renames of a device."""
    kind: str
    """The entity's type, such as `light`; or `SCENE` or `HOUSE_VALUE`."""
    label: str
    """What a person reads. It is text from a device or a user."""
    name: str = ""
    """Its own name within its device, which no rename changes. The device's main part may have none."""
    properties: Mapping[str, PropertySpec] = field(default_factory=dict)
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The JSON Schema of each parameter that a command may have."""
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The least and most that this part takes for a parameter, where that is narrower than the schema."""
    families: tuple[str, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    main: bool = True
    """False for a device's diagnostics, such as its battery. Those are only read."""
    device_id: str | None = None
    device_label: str | None = None
    model: str | None = None
    room: str | None = None
    """The label of its area."""


@dataclass(frozen=True, slots=True)
class HouseReading:
    part_id: str
    property: str
    value: Value
    """None is unknown."""


@dataclass(frozen=True, slots=True)
class HouseChange:
    readings: tuple[HouseReading, ...] = ()
    """Oldest first. Each event, such as a press, is here once."""
    parts_changed: bool = False
    """`parts()` gives something else than before."""


class CommandStatus(StrEnum):
    CONFIRMED = "confirmed"
    """The device itself reports what was asked, or had reported it before and had nothing to change."""
    UNDER_WAY = "under_way"
    """It is travelling, as a blind does. Its readings will tell whether it arrives."""
    UNCONFIRMED = "unconfirmed"
    """It was sent, and nothing shows whether it had an effect."""
    FAILED = "failed"
    """The device did not answer, or did not follow."""
    REFUSED = "refused"
    """Nothing was sent."""


@dataclass(frozen=True, slots=True)
class CommandOutcome:
    status: CommandStatus
    text: str
    """What came of it, for a person."""


class House(Protocol):
    """What the grant leaves out does not exist here. Call it only from the event loop."""

    def parts(self) -> Sequence[HousePart]:
        """Return the parts that are known now. After a start, more arrive as their plugins find them."""

    def read(self, part_id: str, name: str) -> Value:
        """The reading if a decision may rest on it, else None. Every part also has `available`."""

    def has(self, part_id: str) -> bool:
        """Whether the hub has it at all. That tells a part which is no longer shared from one that is missing."""

    def withheld(self) -> Mapping[str, str]:
        """The labels, by id, of the parts that are here and that the grant leaves out."""

    def subscribe(self, changed: Callable[[HouseChange], None]) -> Callable[[], None]:
        """Call back soon after each change. Returns how to unsubscribe, which the plugin's stop also does.

        A reading that goes stale because its device stays silent is no change: `read` then gives None.
        """

    async def command(self, part_id: str, parameters: Mapping[str, Value]) -> CommandOutcome:
        """Ask as a person would, and wait for what comes of it. Cancelling the wait does not take the command back."""
