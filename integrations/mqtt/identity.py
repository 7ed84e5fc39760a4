"""Which device and which entity a config is about. The answer is the same whatever order configs come in."""

import re

from engine_sdk import Device
from integrations.mqtt.config import Config
from integrations.mqtt.payload import tidy
from integrations.mqtt.saved_state import SavedState

PREFIX = "mqtt:"
MAX_KEYS = 16
MAX_DEVICES = 20_000
MAX_KNOWN_KEYS = 60_000


def device_keys(block: Config) -> list[str]:
    """Everything that the device goes by: its identifiers, then its connections."""
    keys = [tidy(identifier) for identifier in block.words("identifiers")]
    connections = block.values.get("connections")
    for pair in connections[:MAX_KEYS] if isinstance(connections, list) else ():
        if isinstance(pair, list) and len(pair) == 2 and pair[1]:
            address = re.sub("[:.-]", "", str(pair[1])).lower() if pair[0] == "mac" else str(pair[1])
            if address.strip("0"):
                keys.append(tidy(f"{pair[0]}={address}"))
    return [key for key in keys[:MAX_KEYS] if key]


class DeviceIndex:
    """Finds the device that a config belongs to, by any identifier or connection that it has gone by."""

    def __init__(self, saved: SavedState) -> None:
        self._saved = saved
        self._ids: dict[str, str] = {}
        self._named: set[str] = set()
        self._latest: dict[str, Device] = {}

    def is_named(self, block: Config) -> bool:
        """Return whether the device has a name.

        Some firmware names a device in one config only, and gives just its identifier in the others.
        """
        return bool(block.text("name")) or any(self._ids.get(key) in self._named for key in device_keys(block))

    def meet(self, block: Config, fallback_name: str) -> Device | None:
        if not (keys := device_keys(block)):
            return None
        known = (self._ids.get(key) or self._saved.get("device", key) for key in keys)
        device_id = next(filter(None, known), PREFIX + keys[0])
        old = self._latest.get(device_id) or Device(device_id, fallback_name or keys[0])
        name = block.text("name")
        device = Device(
            device_id,
            name or old.name,
            block.text("suggested_area") or old.suggested_area,
            block.text("model") or old.model,
        )
        if device_id not in self._latest and len(self._latest) >= MAX_DEVICES:
            return device
        self._latest[device_id] = device = old if device == old else device
        if name:
            self._named.add(device_id)
        for key in keys[: MAX_KNOWN_KEYS - len(self._ids)]:
            self._ids.setdefault(key, device_id)
        if device_id != PREFIX + keys[0]:  # had this config come first, the device would have another id
            self._saved.set("device", keys[0], device_id)
        return device

    def leave(self, device_id: str) -> None:
        """Note that a device has gone. Its keys stay known, so it is the same device if it returns with only some."""
        self._latest.pop(device_id, None)
        self._named.discard(device_id)


def part_name(name: str, device: Device | None) -> str:
    """An entity's name without its device's, which older firmware puts in front."""
    if device and name.casefold().startswith(device.name.casefold()):
        rest = name[len(device.name) :]
        if not rest[:1].isalnum():
            return rest.lstrip(" _-:")
    return name
