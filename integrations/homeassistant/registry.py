"""Home Assistant's registries: what each entity is called, whose part it is and where."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engine_sdk import Device
from integrations.wire.errors import text_of

TARGET = "homeassistant"

Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class RegistryEntry:
    """The id, name and device that one of its entities has in the hub."""

    id: str
    """Ours. It outlasts a change of the entity id, where Home Assistant has something that does."""
    name: str
    device: Device
    diagnostic: bool = False


class Registries:
    """Home Assistant's area, device and entity registries, as they were last read."""

    def __init__(self, areas: Rows = (), devices: Rows = (), entities: Rows = ()) -> None:
        self._areas = {area["area_id"]: text_of(area.get("name")) for area in areas}
        by_id = {device["id"]: device for device in devices}
        self._devices = {
            id: self._device(entry, by_id.get(entry.get("parent_device_id"))) for id, entry in by_id.items()
        }
        # An entity with no device needs its state for a name, so that waits until it is asked for.
        keys = ("id", "device_id", "area_id", "name", "original_name", "entity_category")
        self._rows = {entity["entity_id"]: {key: entity[key] for key in keys if entity.get(key)} for entity in entities}

    def entry(self, entity_id: str, friendly_name: object, *, alone: bool = False) -> RegistryEntry:
        """Return an entity's id, name and device.

        One that is `alone` has no device and no area, so an allow list takes it in only by its own name.
        """
        row = self._rows.get(entity_id, {})
        id = f"{TARGET}:{text_of(row.get('id')) or entity_id}"
        diagnostic = "entity_category" in row
        device = self._devices.get(row.get("device_id"))
        area = self._areas.get(row.get("area_id"))
        if alone:
            device = None
            area = None
        if device is None or (area and area != device.suggested_area):  # a device of ours is in one area
            name = text_of(friendly_name) or entity_id.partition(".")[2]
            return RegistryEntry(id, "", Device(id, name, area, device.model if device else None), diagnostic)
        name = text_of(row.get("name") or row.get("original_name"))
        return RegistryEntry(id, name.removeprefix(device.name).strip(), device, diagnostic)

    def _device(self, row: Mapping[str, Any], parent: Mapping[str, Any] | None) -> Device:
        name = text_of(row.get("name_by_user") or row.get("name")) or "device"
        area = self._areas.get(row.get("area_id") or (parent or {}).get("area_id"))
        return Device(f"{TARGET}:device:{text_of(row['id'])}", name, area, text_of(row.get("model")) or None)
