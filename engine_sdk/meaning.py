"""What a vocabulary adds to any plugin's entities: other words, derived readings and groups."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from engine_sdk.world import PropertySpec, ReadingKey


@dataclass(frozen=True, slots=True)
class Alias:
    """Another word for one of an entity's properties, or for its opposite."""

    name: str
    property: str
    negated: bool = False
    zero_unless: str = ""
    """A boolean property. While that is false, conditions take this one as 0, whatever the device remembers."""


class Combination(StrEnum):
    """How members make one reading. Unknown members are left out, except from a sum, which they spoil."""

    ANY = "any"
    MEAN = "mean"
    SUM = "sum"


@dataclass(frozen=True, slots=True)
class DerivedReading:
    """A property of an area. Its members follow the devices that are in the area now."""

    property: str
    spec: PropertySpec
    combination: Combination
    members: tuple[ReadingKey, ...]
    advice: str = ""
    """What to tell an owner who names it while it has no members."""


@dataclass(frozen=True, slots=True)
class Group:
    """Entities of an area that a goal can name as one. Activating a goal freezes the members it gets."""

    name: str
    members: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class DeviceKind:
    """A `[[device_kinds]]` table: a type of entity that the plugin gives a meaning to, whichever plugin owns one."""

    id: str
    """The `entity_type`."""
    icon: str = ""
    """One of the page's icons, such as `bulb`. With none, its tile is drawn like a sensor's."""
    order: int = 1000
    """A room's page shows kinds with a lower number first."""
    traits: Mapping[str, Any] = field(default_factory=dict)
    """Whatever the plugin's own vocabulary needs to know of the kind. The hub does not read it."""
