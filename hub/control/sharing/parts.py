"""The devices, scenes and house values as parts that can be shared, and the caution that each needs."""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import NamedTuple

from engine_sdk import EntityV1, PrivacyClass, Role
from engine_sdk.house import HOUSE_VALUE, SCENE, HouseAccess, HousePart
from hub.authority.house_grant import Caution, Grant
from hub.control.devices.parameters import accepted
from hub.control.household.values import value_names
from hub.control.hub import Hub
from hub.control.rights import guards_a_door
from hub.words import titled
from hub.world.names import HOUSE
from hub.world.setters import SETTER, VALUE

_PRIVATE = (PrivacyClass.SENSITIVE, PrivacyClass.CAMERA)


class ShareablePart(NamedTuple):
    part: HousePart
    name: str
    """As the owner types it."""
    caution: Caution | None


def candidates(hub: Hub, device_id: str, triggers: Container[str]) -> list[ShareablePart]:
    """A device's main parts and diagnostics. The device `house` stands for the scenes and house values.

    `triggers` are those of `doors.triggers`. To move one of them is as good as a key.
    """
    if device_id == HOUSE:
        return [*_scenes(hub, triggers), *_values(hub, triggers)]
    entities = (entity for entity in hub.layout.parts(device_id) if entity.role in (Role.MAIN, Role.DIAGNOSTIC))
    found = [
        ShareablePart(_part(hub, device_id, entity), hub.layout.name(entity.id), _caution(hub, entity))
        for entity in entities
    ]
    if any(candidate.caution is Caution.OPENS for candidate in found):
        found = [
            candidate._replace(caution=candidate.caution or _caution_beside_a_lock(candidate.part))
            for candidate in found
        ]
    return [
        candidate._replace(caution=Caution.OPENS)
        if candidate.part.parameters and candidate.part.id in triggers
        else candidate
        for candidate in found
    ]


def _caution_beside_a_lock(part: HousePart) -> Caution | None:
    """A lock's events tell when it is opened, and by whom."""
    return Caution.SENSITIVE if any(spec.event for spec in part.properties.values()) else None


def covered(found: list[ShareablePart], grant: Grant) -> list[HousePart]:
    """Return the parts of one device that the grant covers.

    Diagnostics can give away what a withheld part reads, so they are withheld with it.
    """
    main = [candidate for candidate in found if candidate.part.main]
    shared = {
        candidate.part.id: candidate.part for candidate in main if grant.covers(candidate.part.id, candidate.caution)
    }
    if shared and all(candidate.part.id in shared for candidate in main if candidate.caution):
        shared |= {
            candidate.part.id: candidate.part
            for candidate in found
            if not candidate.part.main and not candidate.caution
        }
    parts = shared.values()
    return [*parts] if grant.access is HouseAccess.COMMAND else [replace(part, parameters={}) for part in parts]


def _part(hub: Hub, device_id: str, entity: EntityV1) -> HousePart:
    layout = hub.layout
    main = entity.role is Role.MAIN
    placed = layout.devices[device_id]
    capabilities = hub.registry.capabilities(entity) if main else ()
    return HousePart(
        id=entity.id,
        kind=entity.entity_type,
        label=layout.label(entity.id),
        name=entity.name,
        properties=entity.properties,
        parameters={
            name: schema for capability in capabilities for name, schema in accepted(entity, capability).items()
        },
        limits=entity.limits,
        families=entity.families,
        attributes=entity.attributes,
        main=main,
        device_id=device_id,
        device_label=layout.names.label(device_id),
        model=placed.device.model,
        room=layout.label(placed.area) if placed.area else None,
    )


def _scenes(hub: Hub, triggers: Container[str]) -> Iterator[ShareablePart]:
    for name, scene in sorted(hub.scenes.scenes.items()):
        cautions = {_caution_of_moving(hub, id, triggers) for id in scene.movable}
        caution = next((caution for caution in Caution if caution in cautions), None)
        yield ShareablePart(HousePart(id=f"{SCENE}:{name}", kind=SCENE, label=titled(name)), scene.id, caution)


def _values(hub: Hub, triggers: Container[str]) -> Iterator[ShareablePart]:
    terms = hub.layout.declared_names
    for name in value_names(hub):
        spec = hub.values.spec(name)
        derived = f"{HOUSE}.{name}" in terms.conditions or name in terms.sensed
        part = HousePart(
            id=SETTER + name,
            kind=HOUSE_VALUE,
            label=titled(name),
            properties={VALUE: hub.world.spec((HOUSE, name)) or spec},
            parameters={} if derived else {VALUE: {}},
        )
        # What is worked out from other readings may give away a sensitive one.
        caution = Caution.SENSITIVE if derived else _caution_of_moving(hub, part.id, triggers)
        yield ShareablePart(part, f"{HOUSE}.{name}", caution)


def _caution(hub: Hub, entity: EntityV1) -> Caution | None:
    if hub.registry.capabilities(entity) and guards_a_door(hub, entity):
        return Caution.OPENS
    is_private = any(hub.registry.privacy(entity, name) in _PRIVATE for name in entity.properties)
    return Caution.SENSITIVE if is_private else None


def _caution_of_moving(hub: Hub, entity_id: str, triggers: Container[str]) -> Caution | None:
    if entity_id in triggers:
        return Caution.OPENS
    if entity_id.startswith(SETTER):
        privacy = hub.registry.privacy(hub.layout.entities[HOUSE], entity_id.removeprefix(SETTER))
        return Caution.SENSITIVE if privacy in _PRIVATE else None
    entity = hub.layout.entities.get(entity_id)
    return Caution.OPENS if entity and _caution(hub, entity) is Caution.OPENS else None
