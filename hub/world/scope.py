"""The part of the world that one goal or command can see, and snapshots of it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from engine_sdk import AVAILABLE, EntityV1, ObservationV1, ReadingKey, RelationV1, WorldSnapshotV2
from hub.world.layout import device_id
from hub.world.names import AREA, HOUSE
from hub.world.world import World


@dataclass(frozen=True, slots=True)
class Scope:
    """The entities and readings that one goal or watcher can see."""

    entities: dict[str, EntityV1]
    relations: tuple[RelationV1, ...]
    inputs: tuple[ReadingKey, ...]
    """The readings that the conditions rest on, an area's being those of its members."""
    watched: frozenset[ReadingKey]
    """A change to one of these matters."""
    visible: tuple[ReadingKey, ...]
    """Also the other readings of the devices it moves, which can confirm a command."""
    places: frozenset[str]
    """The entities, devices and areas whose rearrangement outdates this scope."""


def scope_of(world: World, reads: Iterable[ReadingKey], movable: Iterable[str]) -> Scope:
    layout = world.layout
    visible = dict.fromkeys(reads)
    inputs: dict[ReadingKey, None] = {}
    for key in visible:
        if not key[0].startswith(AREA):
            inputs[key] = None
        elif derived := layout.area(key[0]).derived.get(key[1]):
            inputs |= dict.fromkeys(derived.members)
    visible |= inputs
    watched = {*inputs, *((entity_id, AVAILABLE) for entity_id, _ in inputs)}
    for entity_id in movable:
        visible[entity_id, AVAILABLE] = None
        watched.add((entity_id, AVAILABLE))
        if entity := layout.entities.get(entity_id):
            watched.update((entity_id, name) for name in entity.properties)
            parts = [part for part in layout.parts(device_id(entity)) if part is entity or not part.diagnostic]
            visible |= dict.fromkeys((part.id, name) for part in parts for name in part.properties)
    ids = {entity_id for entity_id, _ in visible}
    entities = {id: entity for id in sorted(ids) if (entity := layout.entity(id))}
    real = [entity for entity in entities.values() if entity.id in layout.entities]
    relations = [relation for entity in real for relation in layout.relations(entity)]
    for target in {entity.target_id for entity in real}:
        relations += (relation for relation in world.relations.get(target, ()) if relation.source_entity_id in ids)
    places = frozenset(ids | {device_id(entity) for entity in real})
    return Scope(entities, tuple(relations), tuple(inputs), frozenset(watched), tuple(visible), places)


def snapshot_of(
    world: World, scope: Scope, id: str, now: float, wall: float, event: ObservationV1 | None = None
) -> WorldSnapshotV2:
    observations = {key: world.read(key, now) for key in scope.visible}
    if event:
        observations[event.entity_id, event.property] = event
    revisions = dict(world.target_revisions)
    return WorldSnapshotV2(id, world.revision, revisions, now, wall, scope.entities, observations, scope.relations)


def next_expiry(world: World, scope: Scope, now: float) -> float:
    """When one of the scope's inputs will go stale, if nothing more is heard."""
    soonest = math.inf
    for key in scope.inputs:
        entity = scope.entities.get(key[0])
        if entity is None or entity.id == HOUSE:
            continue
        if key[1] == AVAILABLE:
            expiry = world.silent_at(entity)
        else:
            reading = world.reading(key)
            expiry = world.expiry(entity, reading.latest) if reading else math.inf
        if now < expiry < soonest:
            soonest = expiry
    return soonest
