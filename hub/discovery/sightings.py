"""What is announced now. Anyone on the network can announce anything, so all of it is bounded and only ever text."""

import asyncio
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Address

from engine_sdk import Announcement

MAX_PER_TYPE = 300
MAX_ADDRESSES = 4
MAX_PROPERTIES = 30


class Sightings:
    """The services that are announced on the network now, up to a fixed number."""

    def __init__(self) -> None:
        self._by_type: dict[str, dict[str, list[Announcement]]] = {}
        self.problem: str | None = "this hub does not look for devices"
        """Why nothing is being looked for."""
        self.wanted = asyncio.Event()
        self.settled = asyncio.Event()
        """The owner has asked; and the first answers have had time to come."""
        self.adopting = asyncio.Lock()

    def all(self) -> list[list[Announcement]]:
        """Return a list for each device, with one announcement for each of its addresses, the newest first."""
        return [sighting for named in self._by_type.values() for sighting in named.values()]

    def has_room(self, service_type: str, name: str) -> bool:
        named = self._by_type.get(service_type, {})
        return name in named or len(named) < MAX_PER_TYPE

    def add(
        self,
        service_type: str,
        name: str,
        addresses: Iterable[IPv4Address],
        port: int,
        properties: Mapping[str, str | None],
        *,
        loopback: bool = False,
    ) -> list[Announcement]:
        said = {key.lower(): value or "" for key, value in list(properties.items())[:MAX_PROPERTIES]}
        usable = [address for address in addresses if _on_lan(address) or (loopback and address.is_loopback)][
            :MAX_ADDRESSES
        ]
        if not (usable and port and self.has_room(service_type, name)):
            self.remove(service_type, name)
            return []
        found = [Announcement(f"{address}:{port}", name, service_type, said) for address in usable]
        self._by_type.setdefault(service_type, {})[name] = found
        return found

    def remove(self, service_type: str, name: str) -> None:
        self._by_type.get(service_type, {}).pop(name, None)

    def clear(self) -> None:
        self._by_type.clear()


def _on_lan(address: IPv4Address) -> bool:
    """An announcement must not point the hub at the internet, at itself, or at a cloud's metadata service."""
    odd = address.is_loopback or address.is_link_local or address.is_reserved or address.packed[0] == 0
    return not (address.is_global or address.is_multicast or odd)
