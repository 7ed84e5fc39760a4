"""Starting and stopping things, whatever their family, and finding what they draw."""

from collections.abc import Mapping
from typing import Any

from engine_sdk import EntityV1, ObservationV1, Value, WorldSnapshotV2
from integrations.home.kinds import KINDS, MANIFEST
from integrations.home.thermostats import modes_of

# For each regulated family, the property that says whether it runs, and that property's value at rest.
_AT_REST: Mapping[str, tuple[str, Value]] = {
    spec.family: next(iter(spec.rest.items()))
    for spec in MANIFEST.capability_families
    if spec.family in KINDS and KINDS[spec.family].regulated
}
FAMILIES = tuple(_AT_REST)


def family_of(entity: EntityV1) -> str:
    """Return the family that starts and stops the entity, or an empty string if it has none."""
    for family in entity.families:
        if family in _AT_REST:
            return "" if family == "home.water_heater" and "off" not in modes_of(entity) else family
    return ""


def runnable(snapshot: WorldSnapshotV2, entity_ids: tuple[str, ...]) -> list[EntityV1]:
    return [entity for id in entity_ids if (entity := snapshot.entities.get(id)) and family_of(entity)]


def stop(entity: EntityV1) -> dict[str, Any]:
    if entity.rest is not None:
        return dict(entity.rest)
    name, at_rest = _AT_REST[family_of(entity)]
    return {name: at_rest}


def start(entity: EntityV1) -> dict[str, Any]:
    """Return the parameters that start the entity. Do not use this for a thermostat, which runs in several modes."""
    return {_AT_REST[family_of(entity)][0]: True}


def state(snapshot: WorldSnapshotV2, entity: EntityV1) -> dict[str, Any]:
    """The parameters that would bring it back to running or resting as it is."""
    return {name: believed(snapshot, entity.id, name) for name in stop(entity)}


def is_running(snapshot: WorldSnapshotV2, entity: EntityV1) -> bool | None:
    present = state(snapshot, entity)
    return None if None in present.values() else present != stop(entity)


def believed(snapshot: WorldSnapshotV2, entity_id: str, name: str) -> Value:
    """The reading even if it is only inferred: good enough to plan from, never to confirm by."""
    observation = snapshot.observations.get((entity_id, name))
    return observation.value if observation else None


def own_power(snapshot: WorldSnapshotV2, entity: EntityV1) -> ObservationV1 | None:
    """What the entity draws, if its device has one meter and nothing else that could draw it."""
    parts = [
        other
        for other in snapshot.entities.values()
        if other is entity or (other.device and other.device == entity.device)
    ]
    meters = [part for part in parts if (spec := part.properties.get("power")) and spec.unit == "W"]
    loads = [part for part in parts if family_of(part) and not part.diagnostic]
    seen = snapshot.observations.get((meters[0].id, "power")) if len(meters) == 1 and len(loads) == 1 else None
    return seen if seen and seen.evidence() is not None else None


def label(entity: EntityV1) -> str:
    return " ".join(filter(None, (entity.device.name if entity.device else "", entity.name))) or entity.id
