"""What there is in the house, and the owner's names, areas and roles for it."""

import asyncio
from collections.abc import Sequence

from engine_sdk import AVAILABLE, ContractError, Describer, EntityV1, Role
from hub.actors import OWNER, Actor
from hub.control.devices import readings
from hub.control.devices.areas import refuse_a_name_in_use
from hub.control.hub import Hub
from hub.control.results.devices import (
    AreaState,
    DeviceDetails,
    DeviceInfo,
    DeviceList,
    EntityDetails,
    EntityInfo,
    WorldState,
)
from hub.errors import Cause, Refusal
from hub.plugins.hosted import PluginFault
from hub.words import fold, slug, spell, suggestion
from hub.world.layout import OWN_TARGET, device_id
from hub.world.lookup import find_place, path_of
from hub.world.names import AREA, HOUSE, RESERVED

_PER_TURN = 100  # then the goals get their turn


async def observe(hub: Hub) -> WorldState:
    layout = hub.layout
    revision = hub.world.revision
    entities = []
    for count, id in enumerate(list(layout.entities), 1):
        if (entity := layout.entities.get(id)) and entity.target_id != OWN_TARGET:
            entities.append(readings.entity(hub, entity))
        if count % _PER_TURN == 0:
            await asyncio.sleep(0)
    areas = [_area(hub, id) for id in sorted(layout.residents, key=layout.names.of)]
    return {"revision": revision, "entities": entities, "areas": areas}


def _area(hub: Hub, area_id: str) -> AreaState:
    area = hub.layout.area(area_id)
    derived = (name for name, derived in area.derived.items() if derived.members)
    groups = (group for group in area.groups.values() if group.members)
    return {
        "name": hub.layout.names.of(area_id),
        "label": hub.layout.label(area_id),
        "observations": {name: readings.observation(hub, (area_id, name)) for name in derived},
        "groups": {group.name: [hub.layout.name(id) for id in group.members] for group in groups},
    }


async def devices(hub: Hub) -> DeviceList:
    listed = [_device(hub, id) for id in hub.layout.devices if id != HOUSE]
    return {"devices": sorted(listed, key=lambda device: (device["area"] is None, device["area"], device["name"]))}


def _device(hub: Hub, id: str) -> DeviceInfo:
    layout = hub.layout
    placed = hub.layout.devices[id]
    parts = hub.layout.parts(id)
    main = readings.row_parts(hub, id)
    keys = readings.row_keys(hub, main)
    seen = [(key[1], readings.observation(hub, key)) for key in keys[:8]]
    return {
        "id": id,
        "name": layout.names.of(id),
        "called": layout.names.label(id),
        "label": placed.device.name,
        "model": placed.device.model,
        "area": placed.area and layout.names.of(placed.area),
        "area_label": placed.area and layout.label(placed.area),
        "types": list(dict.fromkeys(part.entity_type for part in main or parts)),
        "available": any(hub.world.read((part.id, AVAILABLE), hub.clock.now()).value for part in parts),
        "state": ", ".join(f"{name} {spell(observed['value'], observed['unit'])}" for name, observed in seen),
    }


def find_device(hub: Hub, name: str) -> str:
    found = find_place(hub.layout, path_of(name)[0] if hub.layout.names.find(slug(name)) is None else slug(name))
    if found.startswith(AREA):
        within = ", ".join(sorted(hub.layout.names.of(id) for id in hub.layout.residents[found])[:20])
        raise Refusal(Cause.UNKNOWN_NAME, f"{name!r} is an area, not a device; it holds {within}")
    return found


async def show(hub: Hub, name: str) -> DeviceDetails:
    id = find_device(hub, name)
    parts = hub.layout.parts(id)
    settings = hub.layout.names.settings(id)
    return {
        **_device(hub, id),
        "settings": settings.model_dump(exclude_defaults=True),
        "goals": sorted({goal for part in parts for goal in hub.heart.movers(part.id)}),
        "entities": [_in_detail(hub, part) for part in parts],
    }


def _in_detail(hub: Hub, entity: EntityV1) -> EntityDetails:
    opaque = [family for family in entity.families if hub.registry.capability(entity, family) is None]
    hosted, provider = hub.registry.providers.get(entity.target_id, (None, None))
    if _may_show_a_secret(hub, entity):
        return {**readings.entity(hub, entity), "opaque": opaque, "details": {}}
    try:
        details = hosted.call(provider.describe, entity.id) if hosted and isinstance(provider, Describer) else {}
    except (PluginFault, ContractError) as fault:
        details = {"fault": str(fault)}
    return {**readings.entity(hub, entity), "opaque": opaque, "details": dict(details)}


def _may_show_a_secret(hub: Hub, entity: EntityV1) -> bool:
    """A plugin hides the secrets that it knows of, but not one that only the owner has marked."""
    marked = (*hub.layout.settings(entity).roles.values(), *hub.layout.names.roles(device_id(entity)).values())
    return entity.role is Role.SECRET or Role.SECRET in marked


async def assign(
    hub: Hub, devices: Sequence[str], area: str | None = None, name: str | None = None, *, actor: Actor = OWNER
) -> DeviceList:
    """An empty `area` takes them out of any. A goal's mandate stays as it is."""
    layout = hub.layout
    ids = list(dict.fromkeys(find_device(hub, device) for device in devices))
    if name is not None and len(ids) != 1:
        raise Refusal(Cause.INVALID_VALUE, "a name is given to one device at a time")
    if area and not slug(area):
        raise Refusal(Cause.INVALID_VALUE, "an area's name needs a letter or a digit")
    for id in ids:
        if layout.names.of(id) in RESERVED:
            raise Refusal(Cause.CONFLICT, f"{layout.names.of(id)} is no device of the house")
        if area is not None and layout.names.settings(id).area:
            raise Refusal(Cause.CONFLICT, f"engine.toml sets the area of {layout.names.of(id)}; change it there")
    for id in ids:
        was = layout.names.label(id)
        if name is not None:
            refuse_a_name_in_use(hub, name, id)
            layout.names.rename(id, name, lambda holder: holder in layout.devices or holder.startswith(AREA))
            if layout.names.label(id) != was:
                hub.journal.did(actor, f"renamed {was} to {layout.names.label(id)}")
        if area is not None:
            layout.names.assign(id, area)
            where = layout.names.area(area)
            hub.journal.did(actor, f"put {layout.names.label(id)} in {layout.label(where) if where else 'no area'}")
        hub.feed.publish(hub.world.refresh(id))
    result: DeviceList = {"devices": [_device(hub, id) for id in ids]}
    await hub.store.save()
    return result


async def set_role(hub: Hub, device: str, part: str, role: str, *, actor: Actor = OWNER) -> EntityInfo:
    """`auto` leaves it to the hub again. A goal lets go of what is no longer main, and gains nothing."""
    layout = hub.layout
    id = find_device(hub, device)
    name = slug(part)
    parts = layout.part_names(id)
    own_name = layout.names.of(id)
    if own_name in RESERVED:
        raise Refusal(Cause.CONFLICT, f"{own_name} is no device of the house")
    if name not in parts:
        raise Refusal(Cause.UNKNOWN_NAME, f"{own_name} has no part {part[:80]!r}{suggestion(name, parts)}")
    if fold(role) not in tuple(Role):
        raise Refusal(Cause.INVALID_VALUE, f"{role[:80]!r} is none of {', '.join(Role)}")
    if name in layout.names.settings(id).roles:
        raise Refusal(Cause.CONFLICT, f"engine.toml sets the role of {own_name}.{name}; change it there")
    if layout.declared[parts[name].id].role is Role.SECRET and fold(role) not in (Role.SECRET, Role.AUTO):
        raise Refusal(Cause.NOT_PERMITTED, f"{own_name}.{name} is a secret; only engine.toml can say otherwise")
    layout.names.give_role(id, parts[name].id, Role(fold(role)))
    hub.feed.publish(hub.world.refresh(id))
    entity = layout.entities[parts[name].id]
    hub.journal.did(actor, f"gave {own_name}.{name} the role {entity.role}")
    result = readings.entity(hub, entity)
    await hub.store.save()
    return result
