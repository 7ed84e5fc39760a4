"""The devices, scenes and house values as parts that can be shared, and the caution that each needs."""

from collections.abc import Iterator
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


def candidates(hub: Hub, device_id: str) -> list[Candidate]:
    """A device's main parts and diagnostics. The device `house` stands for the scenes and house values."""
    if device_id == HOUSE:
        return [*_scenes(hub), *_values(hub)]
    entities = (each for each in hub.layout.parts(device_id) if each.role in (Role.MAIN, Role.DIAGNOSTIC))
    found = [Candidate(_part(hub, device_id, each), hub.layout.name(each.id), _caution(hub, each)) for each in entities]
    if any(each.caution is Caution.OPENS for each in found):
        return [each._replace(caution=each.caution or _caution_beside_a_lock(each.part)) for each in found]
    return found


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


def _scenes(hub: Hub) -> Iterator[Candidate]:
    for name, scene in sorted(hub.scenes.scenes.items()):
        cautions = {_caution_of_moving(hub, id) for id in scene.movable}
        caution = next((each for each in Caution if each in cautions), None)
        yield Candidate(HousePart(id=f"{SCENE}:{name}", kind=SCENE, label=titled(name)), scene.id, caution)


def _values(hub: Hub) -> Iterator[Candidate]:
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
        yield Candidate(part, f"{HOUSE}.{name}", Caution.SENSITIVE if derived else _caution_of_value(hub, name))


def _caution(hub: Hub, entity: EntityV1) -> Caution | None:
    if hub.registry.capabilities(entity) and guards_a_door(hub, entity):
        return Caution.OPENS
    is_private = any(hub.registry.privacy(entity, name) in _PRIVATE for name in entity.properties)
    return Caution.SENSITIVE if is_private else None


def _caution_of_moving(hub: Hub, entity_id: str) -> Caution | None:
    if entity_id.startswith(SETTER):
        return _caution_of_value(hub, entity_id.removeprefix(SETTER))
    entity = hub.layout.entities.get(entity_id)
    return Caution.OPENS if entity and _caution(hub, entity) is Caution.OPENS else None


def _caution_of_value(hub: Hub, name: str) -> Caution | None:
    readers = hub.feed.readers[HOUSE, name]
    if any(may_open_unasked(hub, goal_id) for goal_id in readers):
        return Caution.OPENS
    return Caution.SENSITIVE if hub.registry.privacy(hub.layout.entities[HOUSE], name) in _PRIVATE else None


def may_open_unasked(hub: Hub, goal_id: str) -> bool:
    """Whether the goal may unlock and open with no approval, so that what it reads is as good as a key."""
    goal = hub.heart.goals.get(goal_id)
    return goal is not None and bool(goal.activation.mandate.limits.get("allow_high_risk"))
