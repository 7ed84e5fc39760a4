"""What a remote's action means, and what that does to an entity."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, runtime_checkable

from engine_sdk.world import EntityV1, Value

__all__ = ["Control", "Dial", "Gesture", "Intent", "Motion", "RemoteRules"]


class Motion(StrEnum):
    """What the hand does."""

    CLICK = "click"
    CLICK_END = "click_end"
    """The key comes up after a click that has been reported already."""
    MULTIPLE = "multiple"
    """A double click, or more."""
    TURN = "turn"
    HOLD = "hold"
    RELEASE = "release"


class Intent(StrEnum):
    """What the person wants of whatever the remote controls."""

    NOTHING = "nothing"
    ON = "on"
    OFF = "off"
    TOGGLE = "toggle"
    UP = "up"
    DOWN = "down"
    DIM = "dim"
    """Up or down, as one key has to do both."""
    WARMER = "warmer"
    COOLER = "cooler"
    STOP = "stop"
    LEVEL = "level"
    """To the percentage in the remote's reading `level`, as a slider asks."""


@dataclass(frozen=True, slots=True)
class Gesture:
    motion: Motion = Motion.CLICK
    intent: Intent = Intent.NOTHING
    button: str = ""
    """Which of the remote's keys or rockers, such as `2` or `left`."""
    steps: float = 1
    """How far a knob was turned."""


@dataclass(frozen=True, slots=True)
class Dial:
    """A number that a remote turns up and down. The amounts are in its unit."""

    property: str
    step: float
    held_per_second: float
    held_at_most: float
    """The furthest that one hold moves it, which is how far it goes if the release is lost."""
    starts: bool = False
    """It counts as 0 while the entity is off, and setting it switches the entity on."""


@dataclass(frozen=True, slots=True)
class Control:
    """How a remote works one entity. Each mapping is a command's parameters, and is empty if there is none."""

    on: Mapping[str, Value] = field(default_factory=dict)
    off: Mapping[str, Value] = field(default_factory=dict)
    """The entity counts as on unless it reads so."""
    stop: Mapping[str, Value] = field(default_factory=dict)
    travels: bool = False
    """Up and down send it all the way, and only a knob moves it by steps."""
    level: Dial | None = None
    tone: Dial | None = None
    """What `cooler` raises and `warmer` lowers."""


@runtime_checkable
class RemoteRules(Protocol):
    """A vocabulary that also knows remotes."""

    def gesture(self, action: str) -> Gesture | None:
        """Return the gesture that an action's name stands for, or None if the name is not known.

        `action` is in lower case, with `_` between its words.
        """

    def control(self, entity: EntityV1) -> Control | None:
        """Return how a remote controls the entity, or None if these rules do not know its kind."""
