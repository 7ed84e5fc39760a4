"""The part of the world that an enrolled strategy is shown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine_sdk import (
    AVAILABLE,
    AutonomyContextV1,
    AutonomyEnrollmentV2,
    AutonomyModeV1,
    EntityV1,
    PrivacyClass,
    ReadingKey,
    WorldSnapshotV2,
)
from hub.plugins.registry import Registry
from hub.world.world import World

MAX_OWN_ENTITIES = 256
# of each context plugin
MAX_CONTEXT_ENTITIES = 16
MAX_CONTEXT_READINGS = 32


@dataclass(frozen=True)
class StrategyView:
    own: tuple[ReadingKey, ...]
    """Of the enrolled entities, and of its own plugin's."""
    foreign: tuple[ReadingKey, ...]
    truncated: bool


def view_of(enrollment: AutonomyEnrollmentV2, world: World, registry: Registry) -> StrategyView:
    entities = world.layout.entities
    granted = {PrivacyClass.PUBLIC, PrivacyClass.LOCAL, *enrollment.privacy_classes}

    def of_plugin(plugin_id: str) -> list[EntityV1]:
        targets = {target for target, (hosted, _) in registry.providers.items() if hosted.manifest.id == plugin_id}
        found = (entity for entity in entities.values() if entity.target_id in targets) if targets else ()
        return sorted(
            (entity for entity in found if entity.id not in enrollment.entity_ids), key=lambda entity: entity.id
        )

    def readings(shown: Sequence[EntityV1]) -> list[ReadingKey]:
        return [
            (entity.id, name)
            for entity in shown
            for name in entity.properties
            if registry.providers[entity.target_id][0].manifest.id == enrollment.plugin_id
            or registry.privacy(entity, name) in granted
        ]

    enrolled = [entities[id] for id in enrollment.entity_ids if id in entities]
    enrolled = [entity for entity in enrolled if entity.target_id in registry.providers]
    kin = of_plugin(enrollment.plugin_id)
    own = (*readings([*enrolled, *kin[:MAX_OWN_ENTITIES]]), *((entity.id, AVAILABLE) for entity in enrolled))
    foreign = []
    truncated = len(kin) > MAX_OWN_ENTITIES
    for found in map(of_plugin, enrollment.context_plugin_ids):
        keys = readings(found[:MAX_CONTEXT_ENTITIES])
        foreign += keys[:MAX_CONTEXT_READINGS]
        truncated |= len(found) > MAX_CONTEXT_ENTITIES or len(keys) > MAX_CONTEXT_READINGS
    return StrategyView(own, tuple(foreign), truncated)


def context_of(
    enrollment: AutonomyEnrollmentV2, mode: AutonomyModeV1, view: StrategyView, snapshot: WorldSnapshotV2, world: World
) -> AutonomyContextV1:
    names = {id: world.layout.name(id) for id in snapshot.entities}
    ages = {key: world.unchanged_for(key, snapshot.now) for key in snapshot.observations}
    # Its own copy, so that nothing a strategy does to what it is shown reaches the permission.
    shown = replace(enrollment, limits=dict(enrollment.limits), budget=dict(enrollment.budget), fingerprints={})
    return AutonomyContextV1(shown, mode, snapshot, names, ages, view.truncated)
