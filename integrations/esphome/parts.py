"""From what a node lists to our entities."""

from collections.abc import Sequence
from dataclasses import replace

from aioesphomeapi import APIVersion, DeviceInfo, EntityCategory, EntityInfo, EntityState

from engine_sdk import Device, EntityV1, Role
from engine_sdk.roles import DEVICE_CLASS, holds_a_secret, is_load
from integrations.esphome.kinds import KINDS, EsphomeKind
from integrations.esphome.target import TARGET
from integrations.wire.errors import text_of

StateKey = tuple[type[EntityState] | None, int, int]
"""The type of a state, and its `device_id` and `key`."""

_NEVER_STILL = frozenset({"temperature", "humidity"})
# Beside one of these, a switch may be the relay that it drives, or may test an alarm.
_WORKS_SWITCHES = frozenset({"climate", "cover", "lock", "valve", "water_heater", "carbon_monoxide", "gas", "smoke"})


def state_key(kind: EsphomeKind) -> StateKey:
    return kind.state_type, kind.info.device_id, kind.info.key


def parts_of(
    name: str, identity: str, node: DeviceInfo, infos: Sequence[EntityInfo], version: APIVersion | None
) -> list[tuple[EntityV1, EsphomeKind]]:
    """What the hub has no meaning for is left out. Each of the node's sub-devices is a device of its own."""
    areas = {area_info.area_id: text_of(area_info.name) for area_info in node.areas}
    area = text_of(node.area.name or node.suggested_area) or None
    box = Device(f"{TARGET}:{identity}", name, area, text_of(node.project_name or node.model) or None)
    devices = {
        device_info.device_id: Device(
            f"{box.id}/{device_info.device_id}", text_of(device_info.name), areas.get(device_info.area_id) or area
        )
        for device_info in node.devices
    }
    parts = {}
    for info in (info for info in infos if type(info) in KINDS):
        kind = KINDS[type(info)](info, version or APIVersion())
        entity = _entity(kind, devices.get(info.device_id, box), node)
        parts[entity.id] = entity, kind
    unsure = {
        entity.device
        for entity, kind in parts.values()
        if not _WORKS_SWITCHES.isdisjoint({kind.platform, *(entity.properties if not entity.families else ())})
    }
    return [(entity if entity.device in unsure else _as_relay(entity), kind) for entity, kind in parts.values()]


def _as_relay(entity: EntityV1) -> EntityV1:
    """Whoever built the node gave a switch no category, so it switches something, unless it is named like an option."""
    if entity.entity_type != "switch" or entity.role is not Role.AUTO:
        return entity
    as_switch = replace(entity, attributes={DEVICE_CLASS: "switch", **entity.attributes})
    return replace(entity, role=Role.MAIN) if is_load(as_switch) else entity


def _entity(kind: EsphomeKind, device: Device, node: DeviceInfo) -> EntityV1:
    """Build an entity. Its id rests on its name, since the node's own keys may change with the version of ESPHome."""
    info = kind.info
    families = (kind.family,) if kind.family else ()
    id = f"{device.id}#{kind.platform}:{text_of(info.name)}"
    name = "" if info.name == node.friendly_name else text_of(info.name)
    if kind.is_secret or holds_a_secret(kind.properties, name):
        role = Role.SECRET
    elif info.entity_category is EntityCategory.CONFIG and families:
        role = Role.SETTING
    elif info.entity_category:
        role = Role.DIAGNOSTIC
    else:  # whoever built the node gave it that class, so it is no thermostat's guess at an open window
        role = Role.MAIN if kind.entity_type == "binary_sensor" and "open" in kind.properties else Role.AUTO
    # The connection shows that the node is alive, and many of its sensors speak only of a change.
    may_be_still = _NEVER_STILL.isdisjoint(kind.properties) and not node.has_deep_sleep
    return EntityV1(
        id,
        TARGET,
        kind.entity_type,
        name,
        kind.properties,
        families,
        device,
        kind.limits,
        origin=id.removeprefix(f"{TARGET}:"),
        silent_after=0 if may_be_still else None,
        attributes=kind.attributes,
        role=role,
    )
