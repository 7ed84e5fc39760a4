"""Which HomeKit services stand for the parts of one device."""

import re
from collections.abc import Iterable, Mapping, Sequence

from engine_sdk import ValueKind
from engine_sdk.house import HOUSE_VALUE, SCENE, HousePart
from engine_sdk.roles import DEVICE_CLASS
from integrations.homekit.services.base import Read, Service
from integrations.homekit.services.climate import HumidifierService, ThermostatService
from integrations.homekit.services.lights import LightService
from integrations.homekit.services.motors import CoverService, GarageDoorService, LockService, ValveService
from integrations.homekit.services.remotes import KeyNumbers, is_remote, keys
from integrations.homekit.services.sensors import BatteryService, battery, measures, sensors
from integrations.homekit.services.switches import FanService, FlagService, OutletService, SwitchService, TriggerService

AUXILIARY = (BatteryService.type, KeyNumbers.type)
"""The services that have no tile in Apple Home, and so make no accessory by themselves."""
_PLUG = re.compile(r"plug|socket|outlet|power strip", re.IGNORECASE)


def room_sensors(parts: Sequence[HousePart], by_room: Mapping[str, Sequence[HousePart]]) -> list[HousePart]:
    """HomeKit wants a measurement from each thermostat and humidifier. One that has none shows that of its room."""
    room = next((part.room for part in parts if part.kind in ("climate", "humidifier")), None)
    return [other for other in by_room.get(room, ()) if other.kind == "sensor" and other.main] if room else []


def services_of(parts: Sequence[HousePart], in_room: Sequence[HousePart], read: Read) -> list[Service]:
    """What takes commands comes first. The choice never rests on a label, so that a rename changes no service."""
    main = sorted((part for part in parts if part.main), key=lambda part: (not part.families, part.id))
    nearby = [*main, *sorted(in_room, key=lambda part: part.id)]
    found = [service for part in main for service in _of_part(part, nearby, read)]
    if not any(part.kind == "lock" for part in main):  # a lock's events say how it was opened, and are no keys
        found += keys([part for part in main if is_remote(part)], read)
    if found and (its_battery := battery(sorted(parts, key=lambda part: part.id), read)):
        found.append(its_battery)
    return found


def _of_part(part: HousePart, nearby: Sequence[HousePart], read: Read) -> Iterable[Service]:
    def measuring(name: str) -> HousePart:
        return next((candidate for candidate in (part, *nearby) if measures(candidate, name)), part)

    if part.kind in ("sensor", "binary_sensor"):
        return sensors(part, read)
    if part.kind in ("climate", "water_heater"):
        return [ThermostatService(part, read, measuring("temperature"))] if "setpoint" in part.properties else []
    if part.kind == "humidifier" and "on" in part.properties:
        return [HumidifierService(part, read, measuring("humidity"))]
    kind = _plain_kind(part)
    return [kind(part, read)] if kind else []


def _plain_kind(part: HousePart) -> type[Service] | None:
    does = part.attributes.get("does")
    has = part.properties.keys()
    if part.kind == SCENE or "home.button" in part.families:
        return TriggerService
    if part.kind == HOUSE_VALUE:
        return FlagService if part.properties["value"].kind is ValueKind.BOOLEAN else None
    if part.kind == "cover":
        is_gate = "home.gate" in part.families or does == "garage"
        return (
            GarageDoorService
            if is_gate and has & {"open", "on"}
            else CoverService
            if has & {"open", "position"}
            else None
        )
    if part.kind == "valve":
        return ValveService if has & {"open", "on"} else None
    if part.kind == "lock":
        return LockService if "locked" in has else None
    if "on" not in has or not part.families:
        return None
    if part.kind == "light" or does == "light":
        return LightService
    if part.kind == "fan":
        return FanService
    is_plug = part.attributes.get(DEVICE_CLASS) == "outlet" or _PLUG.search(part.model or "")
    return OutletService if part.kind == "switch" and is_plug else SwitchService
