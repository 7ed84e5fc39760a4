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


class Candidate(NamedTuple):
    part: HousePart
    name: str
    """As the owner types it."""
    caution: Caution | None


def candidates(hub: Hub, device_id: str, triggers: Container[str]) -> list[Candidate]:
    """A device's main parts and diagnostics. The device `house` stands for the scenes and house values.

    `triggers` are those of `doors.triggers`. To move one of them is as good as a key.
    """
    if device_id == HOUSE:
        return [*_scenes(hub, triggers), *_values(hub, triggers)]
    entities = (each for each in hub.layout.parts(device_id) if each.role in (Role.MAIN, Role.DIAGNOSTIC))
    found = [Candidate(_part(hub, device_id, each), hub.layout.name(each.id), _caution(hub, each)) for each in entities]
    if any(each.caution is Caution.OPENS for each in found):
        found = [each._replace(caution=each.caution or _caution_beside_a_lock(each.part)) for each in found]
    return [it._replace(caution=Caution.OPENS) if it.part.parameters and it.part.id in triggers else it for it in found]


def _caution_beside_a_lock(part: HousePart) -> Caution | None:
    """A lock's events tell when it is opened, and by whom."""
    return Caution.SENSITIVE if any(spec.event for spec in part.properties.values()) else None


def covered(found: list[Candidate], grant: Grant) -> list[HousePart]:
    """Of one device's candidates. Diagnostics can give away what a withheld sibling reads, so they go with it."""
    main = [each for each in found if each.part.main]
    shared = {each.part.id: each.part for each in main if grant.covers(each.part.id, each.caution)}
    if shared and all(each.part.id in shared for each in main if each.caution):
        shared |= {each.part.id: each.part for each in found if not each.part.main and not each.caution}
    parts = shared.values()
    return [*parts] if grant.access is HouseAccess.COMMAND else [replace(each, parameters={}) for each in parts]


def _part(hub: Hub, device_id: str, entity: EntityV1) -> HousePart:
    layout, main = hub.layout, entity.role is Role.MAIN
    placed = layout.devices[device_id]
    capabilities = hub.registry.capabilities(entity) if main else ()
    return HousePart(
        id=entity.id,
        kind=entity.entity_type,
        label=layout.label(entity.id),
        name=entity.name,
        properties=entity.properties,
        parameters={name: schema for each in capabilities for name, schema in accepted(entity, each).items()},
        limits=entity.limits,
        families=entity.families,
        attributes=entity.attributes,
        main=main,
        device_id=device_id,
        device_label=layout.names.label(device_id),
        model=placed.device.model,
        room=layout.label(placed.area) if placed.area else None,
    )


def _scenes(hub: Hub, triggers: Container[str]) -> Iterator[Candidate]:
    for name, scene in sorted(hub.scenes.scenes.items()):
        cautions = {_caution_of_moving(hub, id, triggers) for id in scene.movable}
        caution = next((each for each in Caution if each in cautions), None)
        yield Candidate(HousePart(id=f"{SCENE}:{name}", kind=SCENE, label=titled(name)), scene.id, caution)


def _values(hub: Hub, triggers: Container[str]) -> Iterator[Candidate]:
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
        yield Candidate(part, f"{HOUSE}.{name}", caution)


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
