"""mDNS over IPv4, by zeroconf. Import it only to use it: it takes time and memory."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address

import ifaddr
import zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from engine_sdk import Announcement
from hub.discovery.sightings import Sightings

RESOLVE_MILLISECONDS = 3000
MAX_RESOLVING = 500


@dataclass(frozen=True, slots=True)
class OwnPage:
    host: str
    """The address that it listens on."""
    port: int
    secure: bool


def own_addresses(only: Collection[str]) -> list[str]:
    present = {
        address.ip for adapter in ifaddr.get_adapters() for address in adapter.ips if isinstance(address.ip, str)
    }
    return sorted(present.intersection(only) if only else present)


@contextlib.asynccontextmanager
async def looking(
    addresses: Sequence[str],
    service_types: Collection[str],
    page: OwnPage | None,
    sightings: Sightings,
    on_sight: Callable[[Announcement], object],
) -> AsyncIterator[None]:
    """Browse, and announce the page, on the interfaces with these addresses."""
    resolving: dict[tuple[str, str], asyncio.Task[None]] = {}
    loopback = all(IPv4Address(address).is_loopback for address in addresses)

    def changed(service_type: str, name: str, state_change: zeroconf.ServiceStateChange, **_: object) -> None:
        key = service_type.removesuffix(".local."), name[: -len(service_type) - 1]
        if earlier := resolving.pop(key, None):
            earlier.cancel()
        if state_change is zeroconf.ServiceStateChange.Removed:
            sightings.remove(*key)
        elif len(resolving) < MAX_RESOLVING and sightings.has_room(*key):
            resolving[key] = asyncio.create_task(resolve(service_type, name, key))

    async def resolve(service_type: str, name: str, key: tuple[str, str]) -> None:
        with contextlib.suppress(zeroconf.Error):  # a name that DNS-SD does not allow
            info = AsyncServiceInfo(service_type, name)
            if await info.async_request(mdns.zeroconf, RESOLVE_MILLISECONDS):
                found = map(IPv4Address, info.addresses)
                for announcement in sightings.add(
                    *key, found, info.port or 0, info.decoded_properties, loopback=loopback
                ):
                    on_sight(announcement)
        del resolving[key]

    async with AsyncZeroconf(list(addresses), ip_version=zeroconf.IPVersion.V4Only) as mdns:
        types = [f"{service_type}.local." for service_type in service_types]
        announcing = asyncio.create_task(_announce(mdns, page, addresses))
        try:
            async with AsyncServiceBrowser(mdns.zeroconf, types, handlers=[changed]):
                yield
        finally:
            for task in (announcing, *resolving.values()):
                task.cancel()
            sightings.clear()


async def _announce(mdns: AsyncZeroconf, page: OwnPage | None, addresses: Sequence[str]) -> None:
    """A page that listens only on loopback is of no use to anyone who would hear of it."""
    if page is None:
        return
    served = [address for address in addresses if page.host in ("0.0.0.0", "::", address)]
    if not (served := [address for address in served if not IPv4Address(address).is_loopback]):
        return
    host = socket.gethostname().partition(".")[0]
    kind = f"_http{'s' * page.secure}._tcp.local."
    info = AsyncServiceInfo(
        kind,
        f"Engine Hub on {host[:40]}.{kind}",
        page.port,
        properties={"path": "/"},
        server=f"{host}.local.",
        # The system's own responder takes another link's address under its name for a clash, and renames the machine.
        parsed_addresses=served if len(served) == 1 else [],
    )
    with contextlib.suppress(zeroconf.Error):
        await (await mdns.async_register_service(info, allow_name_change=True))
