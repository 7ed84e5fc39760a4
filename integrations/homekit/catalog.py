"""The accessories that the bridge shows, as plain data that is kept on disk.

Apple Home forgets the room, the scenes and the automations of an accessory that the bridge stops listing, even for a
moment. So the bridge starts with the accessories that it had, and keeps those of a device that is missing.
"""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from integrations.homekit.names import apple_name, lasting_id, shortened
from integrations.homekit.services import AUXILIARY
from integrations.homekit.services.base import Service
from integrations.wire import files

MAX_ACCESSORIES = 149
"""Apple allows 150, and the bridge is one."""
MAX_SERVICES = 99
"""Apple allows 100 for an accessory, and its information is one."""


class LeftOutReason(StrEnum):
    """Why something is not in Apple Home."""

    LIMIT = "limit"
    WITHHELD = "withheld"
    UNSUPPORTED = "unsupported"


class LeftOut(NamedTuple):
    name: str
    reason: LeftOutReason


@dataclass(frozen=True, slots=True)
class ServiceEntry:
    id: str
    part_id: str
    type: str
    name: str
    characteristics: Mapping[str, Mapping[str, Any]]
    missing_since: float | None = None
    """POSIX seconds."""


@dataclass(frozen=True, slots=True)
class AccessoryEntry:
    aid: int
    name: str
    model: str
    is_device: bool
    services: tuple[ServiceEntry, ...]


Catalog = Mapping[str, AccessoryEntry]
"""By the id of the device, the scene or the house flag."""
_ENTRY = TypeAdapter(AccessoryEntry)


def service_id(service: Service) -> str:
    return f"{service.part.id} {service.type} {service.key}"


def revised(
    old: Catalog, present: Mapping[str, Sequence[Service]], is_kept: Callable[[str], bool]
) -> tuple[Catalog, list[LeftOut]]:
    """`is_kept` says of a part whether its services stay as they were. What has a place never loses it to another."""
    catalog: dict[str, AccessoryEntry] = {}
    left_out: list[LeftOut] = []
    taken = {entry.aid for entry in old.values()}
    for key in *old, *sorted(present.keys() - old.keys(), key=lambda key: _rank(present[key])):
        before = old.get(key)
        services = present.get(key, ())
        entries = _entries(before.services if before else (), services, is_kept)
        if all(entry.type in AUXILIARY for entry in entries):
            continue
        if services:
            part = services[0].part
            label = part.device_label or part.label
            model = shortened(part.model or part.kind.replace("_", " ").capitalize())
            aid = before.aid if before else lasting_id(key, taken)
            entry = AccessoryEntry(aid, apple_name(label), model, part.device_id is not None, ())
            if len(catalog) == MAX_ACCESSORIES:
                left_out.append(LeftOut(label, LeftOutReason.LIMIT))
                continue
        else:
            entry = old[key]
        taken.add(entry.aid)
        catalog[key] = replace(entry, services=tuple(entries[:MAX_SERVICES]))
        left_out += (
            LeftOut(entry.name, LeftOutReason.LIMIT) for entry in entries[MAX_SERVICES:] if entry.type not in AUXILIARY
        )
    return catalog, left_out


def _entries(
    before: Sequence[ServiceEntry], services: Sequence[Service], is_kept: Callable[[str], bool]
) -> list[ServiceEntry]:
    """Return an accessory's service entries. Earlier ones keep their order, and so their places under the limit."""
    now = {
        service_id(service): ServiceEntry(
            service_id(service), service.part.id, service.type, apple_name(service.label), service.characteristics()
        )
        for service in services
    }
    entries = {entry.id: entry for entry in before if entry.id in now or is_kept(entry.part_id)}
    for id, entry in now.items():
        if id in entries and is_kept(entry.part_id):
            entry = replace(entry, characteristics={**entry.characteristics, **entries[id].characteristics})
        entries[id] = entry
    # An accessory has one battery, and one numbering of its keys.
    renewed = {entry.type for entry in now.values() if entry.type in AUXILIARY}
    kept = [entry for entry in entries.values() if entry.id in now or entry.type not in renewed]
    return sorted(kept, key=lambda entry: entry.type not in AUXILIARY)


def _rank(services: Sequence[Service]) -> tuple[int, str]:
    """Where places are short, scenes and flags come first, then what takes commands, then the rest."""
    if not services:
        return 0, ""
    part = services[0].part
    return 0 if part.device_id is None else 1 if part.families else 2, part.label


def with_services(catalog: Catalog, change: Callable[[ServiceEntry], ServiceEntry]) -> Catalog:
    return {key: replace(entry, services=tuple(map(change, entry.services))) for key, entry in catalog.items()}


def all_services(catalog: Catalog) -> Iterable[ServiceEntry]:
    return (service for entry in catalog.values() for service in entry.services)


def load(file: Path) -> Catalog:
    """An entry that is damaged comes back with its device, under the same ids."""
    catalog = {}
    for key, text in files.load(file).items():
        with contextlib.suppress(ValueError):
            catalog[key] = _ENTRY.validate_json(text)
    return catalog


def save(file: Path, catalog: Catalog) -> None:
    files.save(file, {key: _ENTRY.dump_json(entry).decode() for key, entry in catalog.items()})
