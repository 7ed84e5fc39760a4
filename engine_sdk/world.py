"""What is true: entities, what was observed of them, and views of both.

An *instant* is a float of seconds on `Clock.now()`, which never jumps. It is not a date.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, TypeAlias

from engine_sdk.canonical import artifact_sha256
from engine_sdk.frozen import quick_init

Value: TypeAlias = bool | int | float | str | None
ReadingKey: TypeAlias = tuple[str, str]
"""An entity's id and one of its properties."""

AVAILABLE = "available"
"""The property every entity has. While it is false, all the others are unknown. True until reported."""


class EvidenceGrade(StrEnum):
    """How far a reading can be relied on, by how it came to be known."""

    OBSERVED = "OBSERVED"
    DERIVED = "DERIVED"
    INFERRED = "INFERRED"
    UNKNOWN = "UNKNOWN"
    CONFLICTING = "CONFLICTING"
    STALE = "STALE"


_EVIDENCE = frozenset({EvidenceGrade.OBSERVED, EvidenceGrade.DERIVED})


class ValueKind(StrEnum):
    BOOLEAN = "boolean"
    NUMBER = "number"
    TEXT = "text"
    TIME_OF_DAY = "time_of_day"
    """Seconds after local midnight."""
    CLOCK = "clock"
    """A time of day that runs on from `observed_at`. Report it again only when it jumps."""


class Role(StrEnum):
    """What a part is to its device."""

    MAIN = "main"
    """What the device is for. Only these parts join groups, answer to the device's bare name and show in its row."""
    SETTING = "setting"
    """It adjusts the device, and moves only when it is named."""
    DIAGNOSTIC = "diagnostic"
    """It describes the device rather than the place."""
    SECRET = "secret"
    """It is listed, but the hub drops its values unread."""
    AUTO = "auto"
    """The source does not say. The hub works it out from the part's type, class, name and siblings."""


@dataclass(frozen=True, slots=True)
class PropertySpec:
    """What a property can hold. A report of another kind, or outside what is possible, is unknown."""

    kind: ValueKind
    unit: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    tolerance: float = 0
    """Numbers this close count as equal: the device's rounding."""
    options: tuple[str, ...] = ()
    event: bool = False
    """It happens rather than holds. Between events it reads false, or the empty text."""
    drifts: bool = False
    """It changes in the ordinary course of things, as stock does. No change of it is taken for a person's wish."""
    step: float | None = None
    """The device takes only multiples of this, in `unit`."""

    def same(self, one: Value, other: Value) -> bool:
        if self.tolerance and isinstance(one, int | float) and isinstance(other, int | float):
            return abs(one - other) <= self.tolerance
        return one == other


@dataclass(frozen=True, slots=True)
class Device:
    """The thing that an owner names and places. Its id is unique in the hub, and survives a rename."""

    id: str
    name: str
    suggested_area: str | None = None
    model: str | None = None


@dataclass(frozen=True, slots=True)
class EntityV1:
    """One part of a world. Goals and mandates hold its id, so the id is unique in the hub and never shifts."""

    id: str
    target_id: str
    entity_type: str
    name: str
    """Its own name within its device; empty for a device's main part."""
    properties: Mapping[str, PropertySpec] = field(default_factory=dict)
    families: tuple[str, ...] = ()
    """The capability families it accepts. One that its plugin did not declare is opaque."""
    device: Device | None = None
    """None makes the entity a device of its own."""
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The least and most it accepts for a parameter, where that is narrower than the family's bounds."""
    origin: str | None = None
    """The integration's own address for it."""
    diagnostic: bool = False
    """True of every part that is not main. Given without a `role`, it makes a setting or a diagnostic."""
    silent_after: float | None = None
    """Seconds after which a reading is stale, where the device announces that. 0 is never."""
    has_timer: bool = False
    """It can come to rest by itself, and accepts its family's `timer_parameter`."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    toggles: bool = False
    """One and the same message moves it either way, so the hub never repeats a command to it."""
    role: Role = Role.MAIN
    label: str = ""
    """What a person reads, such as "Child lock". Without one, the hub makes it from `name`."""
    rest: Mapping[str, Value] | None = None
    """The parameters that bring it to rest, where those of its family do not."""
    high_risk: Mapping[str, Any] | None = None
    """A JSON schema of the parameters that are high risk for this entity, beside those of its family."""

    def __post_init__(self) -> None:
        if self.role not in (Role.MAIN, Role.AUTO):
            object.__setattr__(self, "diagnostic", True)
        elif self.diagnostic:
            object.__setattr__(self, "role", Role.SETTING if self.families else Role.DIAGNOSTIC)

    def with_role(self, role: Role) -> "EntityV1":
        return self if role is self.role else replace(self, role=role, diagnostic=False)


@dataclass(frozen=True, slots=True)
class RelationV1:
    relation_type: str
    source_entity_id: str
    target_entity_id: str


@quick_init
@dataclass(frozen=True, slots=True)
class ObservationV1:
    """The value of one property of one entity, and when it was observed."""

    entity_id: str
    property: str
    value: Value
    observed_at: float
    """The instant the device said it. Reading a cache again must not move this."""
    grade: EvidenceGrade = EvidenceGrade.OBSERVED
    replayed: bool = False
    """It came from a cache of unknown age. It counts as state, but answers no command and is no sign of life."""

    def evidence(self) -> Value:
        """The value if a decision may rest on it, else None."""
        return self.value if self.grade in _EVIDENCE else None


@quick_init
@dataclass(frozen=True, slots=True)
class TargetObservationV2:
    """What changed in one target since a revision, oldest first; or, if `complete`, all there is."""

    target_id: str
    revision: int
    complete: bool = False
    entities: tuple[EntityV1, ...] = ()
    removed: tuple[str, ...] = ()
    relations: tuple[RelationV1, ...] | None = None
    """All of the target's relations, or None if they are as before."""
    observations: tuple[ObservationV1, ...] = ()
    events: tuple[ObservationV1, ...] = ()
    """Each event once, even in a complete observation."""
    restarted: tuple[str, ...] = ()
    """Entities whose device says it has just booted, so that its new state is nobody's choice."""


@quick_init
@dataclass(frozen=True, slots=True)
class WorldSnapshotV2:
    """An immutable view of the entities in one goal's scope. It is hashed only on demand."""

    id: str
    revision: int
    target_revisions: Mapping[str, int]
    now: float
    """The instant it was taken."""
    wall: float
    """The same moment in POSIX seconds."""
    entities: Mapping[str, EntityV1]
    observations: Mapping[ReadingKey, ObservationV1]
    relations: tuple[RelationV1, ...] = ()

    def value(self, entity_id: str, name: str) -> Value:
        """The reading if a decision may rest on it, else None."""
        observation = self.observations.get((entity_id, name))
        return observation.evidence() if observation else None

    def number(self, entity_id: str, name: str) -> float | None:
        value = self.value(entity_id, name)
        return value if isinstance(value, int | float) else None

    def spec(self, entity_id: str, name: str) -> PropertySpec | None:
        entity = self.entities.get(entity_id)
        return entity.properties.get(name) if entity else None

    @property
    def sha256(self) -> str:
        observations = [self.observations[key] for key in sorted(self.observations)]
        return artifact_sha256([self.revision, self.entities, observations, self.relations])
