"""Which readings tell of a device's use of electricity, and which device measures the whole house."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from engine_sdk import EntityV1, ReadingKey, Role
from hub.control.hub import Hub
from hub.words import fold

KIND = "meter"
Counts = Literal["house", "device", "nothing"]
"""What a meter's use counts as."""

_NOT_A_TOTAL = frozenset(
    {"today", "yesterday", "day", "daily", "week", "weekly", "month", "monthly", "year", "yearly", "session", "start"}
    | {"apparent", "reactive", "max", "peak", "average"}
)
_OUTGOING = frozenset({"produced", "production", "returned", "export", "exported", "exportactive", "exporttariff"})
_OF_ALL_CHANNELS = frozenset(
    {"", "energy", "power", "total", "total_energy", "energy_total", "total_power", "power_ab"}
)
_WHOLE_HOUSE = frozenset({"grid", "mains", "house", "home", "p1", "dsmr", "smartmeter", "electricity", "utility"})
_BARE_METERS = frozenset({"meter", "smart_meter", "main_meter", "power_meter", "energy_meter"})
_SOURCES = frozenset({"solar", "pv", "inverter", "battery", "panels"})


@dataclass(frozen=True)
class Meter:
    device: str
    keys: tuple[ReadingKey, ...]
    """One for each channel. They add up."""
    is_counter: bool
    """Of kWh. Otherwise the readings are watts."""
    counts: Counts
    is_guessed: bool


def meters(hub: Hub, chosen: Mapping[str, Counts]) -> Iterator[Meter]:
    """`chosen` is the owner's word, by device."""
    for id in hub.layout.devices:
        if keys := (counters := _channels(hub, id, "energy", "kWh")) or _channels(hub, id, "power", "W"):
            yield Meter(id, keys, bool(counters), chosen.get(id) or _guess(hub, id), id not in chosen)


def has_meter(hub: Hub, device: str) -> bool:
    return bool(_channels(hub, device, "energy", "kWh") or _channels(hub, device, "power", "W"))


def _channels(hub: Hub, device: str, name: str, unit: str) -> tuple[ReadingKey, ...]:
    """A device may also count today's use, what it sent back, and the sum of its channels. Each kWh counts once."""
    parts = [
        part
        for part in hub.layout.parts(device)
        if (spec := part.properties.get(name))
        and spec.unit == unit
        and part.role is not Role.SECRET
        and _words(part).isdisjoint(_NOT_A_TOTAL | _OUTGOING)
    ]
    total = [part for part in parts if fold(part.name) in _OF_ALL_CHANNELS and not part.families]
    return tuple((part.id, name) for part in total[:1] or parts)


def _words(part: EntityV1) -> frozenset[str]:
    return frozenset(fold(part.name).split("_"))


def _guess(hub: Hub, device: str) -> Counts:
    """Guess from its name what a meter counts. A device that switches a load measures that load."""
    name = hub.layout.names.of(device)
    words = set(name.split("_"))
    switches = any("on" in part.properties for part in hub.layout.main_parts(device))
    if words & _SOURCES and "charger" not in words and not (switches and "battery" in words):
        return "nothing"
    return "house" if not switches and (words & _WHOLE_HOUSE or name in _BARE_METERS) else "device"
