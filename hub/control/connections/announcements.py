"""Keeps discovery going, and shows each running plugin what is announced under its service types."""

import asyncio
import contextlib
import importlib
import logging

from engine_sdk import Adopter, Announcement, ContractError
from hub.control.connections.flows.declared import flows
from hub.control.hub import Hub
from hub.plugins.hosted import PluginFault

BEGIN_AFTER = 5.0  # the goals come first
SETTLE_SECONDS = 2.0
REVIEW_EVERY = 15.0

log = logging.getLogger(__name__)


def adopters(hub: Hub) -> dict[str, str]:
    """Return the installed plugin that adopts each service type. No plugin is imported for this."""
    manifests = ((name, installed.manifest) for name, installed in hub.host.catalog.items() if installed.manifest)
    return {service_type: name for name, manifest in manifests for service_type in manifest.service_types}


def hints(hub: Hub) -> dict[str, tuple[str, str]]:
    """Return the kind and the advice to list for each service type that no plugin adopts."""
    manifests = filter(None, (installed.manifest for installed in hub.host.catalog.values()))
    return {hint.service_type: (hint.kind, hint.advice) for manifest in manifests for hint in manifest.hints}


def offer(hub: Hub, announcement: Announcement) -> str | None:
    """The name of the connection that it claims to be."""
    hosted = hub.registry.plugins.get(adopters(hub).get(announcement.service_type, ""))
    if hosted and isinstance(hosted.plugin, Adopter):
        with contextlib.suppress(PluginFault, ContractError):
            return hosted.call(hosted.plugin.sight, announcement)
    return None


async def follow_announcements(hub: Hub, port: int | None = None, secure: bool = False) -> None:
    """`port` is the page's. Whatever goes wrong here, the hub runs on."""
    settings = hub.settings.discovery
    sightings = hub.sightings
    if not settings.enabled:
        sightings.problem = "discovery is switched off in engine.toml"
        return
    sightings.problem = None
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(sightings.wanted.wait(), BEGIN_AFTER)
    await asyncio.to_thread(importlib.import_module, "hub.discovery.mdns")
    from hub.discovery import mdns

    only = list(settings.interfaces)
    page = mdns.OwnPage(hub.settings.web.host, port, secure) if port else None
    while True:
        try:
            if not (addresses := mdns.own_addresses(only)):
                raise OSError(f"no interface has the IPv4 address {' or '.join(only)}".strip())
            watched = (kind for flow in flows(hub.host.catalog).values() for kind in flow.spec.service_types)
            types = {*hints(hub), *adopters(hub), *watched}
            async with mdns.looking(addresses, types, page, sightings, lambda announcement: offer(hub, announcement)):
                sightings.problem = None
                await asyncio.sleep(SETTLE_SECONDS)
                sightings.settled.set()
                while mdns.own_addresses(only) == addresses:  # Wi-Fi and DHCP may come long after the hub
                    await asyncio.sleep(REVIEW_EVERY)
                    for announcement in (announcement for found in sightings.all() for announcement in found):
                        offer(hub, announcement)  # to a plugin that was started since
        except (OSError, RuntimeError) as error:
            if (problem := f"discovery cannot listen: {error}") != sightings.problem:
                log.warning("The hub runs on, but %s.", problem)
            sightings.problem = problem
            sightings.settled.set()
            await asyncio.sleep(REVIEW_EVERY)
