"""The latest reading of everything. Taking in a report costs the same in a house of any size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from engine_sdk import (
    AVAILABLE,
    DerivedReading,
    EntityV1,
    EvidenceGrade,
    ObservationV1,
    PropertySpec,
    ReadingKey,
    RelationV1,
    Role,
    TargetObservationV2,
    Value,
    ValueKind,
)
from hub.words import DAY
from hub.world.evidence import combined, screened, unknown
from hub.world.layout import OWN_TARGET, Layout, device_id
from hub.world.names import AREA, HOUSE
from hub.world.setters import SETTER, VALUE

SILENT_AFTER = 25 * 3600
FLAG = PropertySpec(ValueKind.BOOLEAN)
_NUMBER = PropertySpec(ValueKind.NUMBER)
_SPECS: Mapping[type, PropertySpec] = {int: _NUMBER, float: _NUMBER, str: PropertySpec(ValueKind.TEXT)}


@dataclass(slots=True)
class Reading:
    """The latest report of one property, with the one before its last change."""

    latest: ObservationV1
    changed_at: float
    previous: ObservationV1 | None = None


_NO_READINGS: Mapping[str, Reading] = {}


@dataclass(slots=True)
class Delta:
    """What one observation of a target brought."""

    changed: list[ObservationV1] = field(default_factory=list)
    reported: dict[str, None] = field(default_factory=dict)
    """Entities that said anything, new or not."""
    rearranged: set[str] = field(default_factory=set)
    """Entities, devices and areas whose description or place changed."""
    events: list[ObservationV1] = field(default_factory=list)
    restarted: tuple[str, ...] = ()
    forgotten: list[str] = field(default_factory=list)
    """Removed entities whose state can be dropped. One with a run limit is remembered, in case it comes back."""
    secrets: list[str] = field(default_factory=list)
    """The secret parts among those rearranged."""


class World:
    """Holds the latest readings, and says what each is worth as evidence now."""

    def __init__(self, layout: Layout, spoke_at: dict[str, float], flags: Mapping[str, Value]) -> None:
        self.layout = layout
        self.flags = dict(flags)
        """The house's values, by name."""
        self.spoke_at = spoke_at
        """By device, when it last spoke. It is stored, so that a restart makes no silent device young again."""
        self.revision = 0
        self.target_revisions: dict[str, int] = {OWN_TARGET: 0}
        self.relations: dict[str, tuple[RelationV1, ...]] = {}
        self._readings: dict[str, dict[str, Reading]] = {}
        self._lapsed: set[str] = set()
        layout.put(EntityV1(HOUSE, OWN_TARGET, "flags", HOUSE, silent_after=0))

    def apply(self, observed: TargetObservationV2, now: float) -> Delta:
        target = observed.target_id
        delta = Delta(restarted=observed.restarted)
        self.target_revisions[target] = observed.revision
        if observed.entities or observed.removed or observed.complete:
            self._rearrange(observed, delta)
        if observed.relations is not None:
            self.relations[target] = observed.relations
        if target in self._lapsed:
            self._lapsed.remove(target)
            delta.rearranged |= self._ids_in(target)
        entities = self.layout.entities
        for observation in observed.observations:
            if (entity := entities.get(observation.entity_id)) and entity.target_id == target:
                self._take(entity, observation, now, delta)
        for event in observed.events:
            entity = entities.get(event.entity_id)
            spec = entity and entity.target_id == target and entity.properties.get(event.property)
            if not (entity and spec) or entity.role is Role.SECRET:
                continue
            if not event.replayed and screened(event, spec, now) is event:
                self.spoke_at[device_id(entity)] = event.observed_at
                delta.reported[entity.id] = None
                delta.events.append(event)
        self.revision += bool(delta.changed or delta.rearranged or delta.events)
        return delta

    def refresh(self, device: str) -> Delta:
        """Follow the owner's change to a device's name, area or roles."""
        delta = Delta(rearranged=self.layout.refresh(device))
        self._forget_secrets(delta)
        self.revision += 1
        return delta

    def lapse(self, target: str) -> Delta:
        """Make a target's readings stale until it is observed again."""
        self._lapsed.add(target)
        self.revision += 1
        return Delta(rearranged=self._ids_in(target))

    def set_flag(self, name: str, value: Value, now: float) -> Delta:
        self.flags[name] = value
        self.revision += 1
        delta = Delta(changed=[self.read((HOUSE, name), now)])
        if SETTER + name in self.layout.entities:
            delta.changed.append(self.read((SETTER + name, VALUE), now))
            delta.reported[SETTER + name] = None
        return delta

    def read(self, key: ReadingKey, now: float) -> ObservationV1:
        """The reading as evidence: unknown if it is stale or its device is unreachable."""
        entity_id, name = key
        entity = self.layout.entities.get(entity_id)
        if entity is None:
            derived = self._derived(key)
            if derived is None:
                return unknown(key)
            return combined(key, derived.combination, [self.read(member, now) for member in derived.members])
        if name == AVAILABLE:
            return ObservationV1(entity_id, name, self.available(entity) and now < self.silent_at(entity), now)
        if entity.target_id == OWN_TARGET:
            return self._house_value(key, name if entity_id == HOUSE else entity.name, now)
        spec = entity.properties.get(name)
        readings = self._readings.get(entity_id, _NO_READINGS)
        if spec and spec.event:
            return ObservationV1(*key, False if spec.kind is ValueKind.BOOLEAN else "", now)
        if spec is None or name not in readings:
            return unknown(key)
        latest = readings[name].latest
        if entity.target_id in self._lapsed or now >= self.expiry(entity, latest):
            return unknown(key, latest.observed_at, EvidenceGrade.STALE)
        if AVAILABLE in readings and readings[AVAILABLE].latest.value is False:
            return unknown(key, latest.observed_at)
        if spec.kind is ValueKind.CLOCK and isinstance(latest.value, int | float):
            return ObservationV1(*key, (latest.value + now - latest.observed_at) % DAY, now, latest.grade)
        return latest

    def read_before(self, key: ReadingKey, moment: float, now: float) -> ObservationV1:
        """Like `read`, but gives the previous value if the latest change came after `moment`."""
        if derived := self._derived(key):
            return combined(
                key, derived.combination, [self.read_before(member, moment, now) for member in derived.members]
            )
        reading = self.reading(key)
        return reading.previous if reading and reading.previous and reading.changed_at > moment else self.read(key, now)

    def reading(self, key: ReadingKey) -> Reading | None:
        """The last report, even if it is stale."""
        return self._readings.get(key[0], _NO_READINGS).get(key[1])

    def unchanged_for(self, key: ReadingKey, now: float) -> float:
        """Return the seconds since the reading changed. For an area's reading, that is since any member changed."""
        derived = self._derived(key)
        readings = filter(None, map(self.reading, derived.members if derived else [key]))
        return now - max((reading.changed_at for reading in readings), default=now)

    def spec(self, key: ReadingKey) -> PropertySpec | None:
        if key[1] == AVAILABLE:
            return FLAG
        if key[0] == HOUSE:
            declared = self.layout.declared_names.readings.get(f"{HOUSE}.{key[1]}")
            return declared[1] if declared else _SPECS.get(type(self.flags.get(key[1])), FLAG)
        entity = self.layout.entity(key[0])
        return entity.properties.get(key[1]) if entity else None

    def available(self, entity: EntityV1) -> bool:
        reading = self._readings.get(entity.id, _NO_READINGS).get(AVAILABLE)
        return entity.target_id not in self._lapsed and (reading is None or reading.latest.value is not False)

    def silent_at(self, entity: EntityV1) -> float:
        """When the last of the entity's readings goes stale, unless its device speaks."""
        last = None
        for name, reading in self._readings.get(entity.id, _NO_READINGS).items():
            if name != AVAILABLE:
                expiry = self.expiry(entity, reading.latest)
                if expiry == math.inf:
                    return expiry
                last = expiry if last is None else max(last, expiry)
        return math.inf if last is None else last

    def expiry(self, entity: EntityV1, latest: ObservationV1) -> float:
        device = device_id(entity)
        spoke_at = self.spoke_at.get(device, latest.observed_at)
        if limit := self.layout.names.settings(device).silent_after:
            return spoke_at + limit
        if entity.silent_after:
            return (min(spoke_at, latest.observed_at) if latest.replayed else latest.observed_at) + entity.silent_after
        # An actuator reports only when it is switched, so its silence does not make it stale.
        return math.inf if entity.families or entity.silent_after == 0 else spoke_at + SILENT_AFTER

    def _house_value(self, key: ReadingKey, name: str, now: float) -> ObservationV1:
        value = self.flags[name] if name in self.flags else self.layout.declared_names.initial.get(name, False)
        if value is None:
            return unknown(key, now)
        # A computed number may change all day. Grading it as derived keeps it out of history.
        computed = not isinstance(value, bool | str) and f"{HOUSE}.{name}" in self.layout.declared_names.conditions
        return ObservationV1(*key, value, now, EvidenceGrade.DERIVED) if computed else ObservationV1(*key, value, now)

    def _derived(self, key: ReadingKey) -> DerivedReading | None:
        return self.layout.area(key[0]).derived.get(key[1]) if key[0].startswith(AREA) else None

    def _rearrange(self, observed: TargetObservationV2, delta: Delta) -> None:
        present = self._ids_in(observed.target_id) if observed.complete else set()
        for entity_id in (*observed.removed, *present.difference(entity.id for entity in observed.entities)):
            if (entity := self.layout.entities.get(entity_id)) and entity.target_id == observed.target_id:
                if not self.layout.settings(entity).limits_runs:
                    delta.forgotten.append(entity_id)
                if self.layout.names.is_passing(device := device_id(entity)):
                    self.spoke_at.pop(device, None)
                delta.rearranged |= self.layout.remove(entity_id)
                self._readings.pop(entity_id, None)
        for entity in observed.entities:
            # A complete observation repeats every description, mostly as the very same object.
            if entity.target_id == observed.target_id and self.layout.declared.get(entity.id) is not entity:
                delta.rearranged |= self.layout.put(entity)
        for device in [id for id in delta.rearranged if id in self.layout.devices]:
            delta.rearranged |= self.layout.assign_roles(device)
        self._forget_secrets(delta)

    def _forget_secrets(self, delta: Delta) -> None:
        for entity_id in delta.rearranged:
            if (entity := self.layout.entities.get(entity_id)) and entity.role is Role.SECRET:
                self._readings.pop(entity_id, None)
                delta.secrets.append(entity_id)

    def _take(self, entity: EntityV1, observation: ObservationV1, now: float, delta: Delta) -> None:
        name = observation.property
        spec = FLAG if name == AVAILABLE else entity.properties.get(name)
        if spec is None or (entity.role is Role.SECRET and name != AVAILABLE):
            return
        observation = screened(observation, spec, now)
        reading = self._readings.get(entity.id, _NO_READINGS).get(name)
        if reading is None:
            self._readings.setdefault(entity.id, {})[name] = Reading(observation, observation.observed_at)
            delta.changed.append(observation)
        elif observation.value != reading.latest.value or observation.grade is not reading.latest.grade:
            reading.previous = reading.latest
            reading.latest = observation
            reading.changed_at = observation.observed_at
            delta.changed.append(observation)
        elif observation.replayed or observation.observed_at < reading.latest.observed_at:
            return  # a replayed or older report is no sign of life
        else:
            reading.latest = observation
        delta.reported[entity.id] = None
        if name != AVAILABLE and observation.evidence() is not None:
            device = device_id(entity)
            if device not in self.spoke_at or (
                not observation.replayed and observation.observed_at > self.spoke_at[device]
            ):
                self.spoke_at[device] = observation.observed_at

    def _ids_in(self, target: str) -> set[str]:
        return {id for id, entity in self.layout.entities.items() if entity.target_id == target}
