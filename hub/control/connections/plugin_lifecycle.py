"""Putting a plugin to work, and giving it other settings while the hub runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from engine_sdk import Place
from hub.control.connections.plugin_status import StatusForPlugins
from hub.control.hub import Hub
from hub.control.sharing.grants import lend_house
from hub.errors import Cause, Refusal
from hub.plugins import forwarding
from hub.plugins.catalog import configured
from hub.plugins.hosted import HostedPlugin


async def start_plugin(hub: Hub, hosted: HostedPlugin) -> None:
    home = hub.settings.home
    name = hosted.name
    forwarders = [
        forwarding.EventForwarder(
            hosted, observer, await hub.store.get(forwarding.KIND, observer.id, int), hub.journal, hub.store
        )
        for observer in hosted.plugin.lifecycle_observers
    ]
    place = Place(home.timezone, home.latitude, home.longitude)
    if not await hub.host.start(hosted, hub.directory, place, StatusForPlugins(hub, name), lend_house(hub, hosted)):
        return
    if not hosted.manifest.process:
        _follow_providers(hub, hosted)
    elif hosted.plugin.providers:
        await _follow_process(hub, hosted)
    else:
        hub.tasks.spawn(_follow_process(hub, hosted), name)
    for forwarder in forwarders:
        hub.tasks.spawn(forwarder.run(), name)


async def _follow_process(hub: Hub, hosted: HostedPlugin) -> None:
    if await hub.host.await_devices(hosted):
        _follow_providers(hub, hosted)


def _follow_providers(hub: Hub, hosted: HostedPlugin) -> None:
    hub.heart.share_thresholds(only=hosted)
    for provider in hosted.plugin.providers:
        hub.tasks.spawn(hub.feed.attach(hosted, provider).run(), hosted.name)


async def reconfigure_plugin(hub: Hub, name: str, table: Mapping[str, Any] | None) -> None:
    """Start or restart one plugin with this table of settings, or with None as if it had no table.

    It writes no file. A table that does not fit the manifest is refused before anything changes.
    """
    tables = {key: value for key, value in {**hub.settings.plugins, name: table}.items() if value is not None}
    settings = replace(hub.settings, plugins=tables)
    wanted = configured(settings, hub.host.catalog).get(name)
    async with hub.changing_plugins:
        if running := hub.registry.plugins.get(name):
            if any(spec.shared for spec in running.manifest.capability_families):
                raise Refusal(Cause.CONFLICT, f"other plugins rest on {name}; restart the hub to change it")
            await hub.tasks.stop(name)
            for target_id in [target for target, (owner, _) in hub.registry.providers.items() if owner is running]:
                hub.feed.detach(target_id)
            await hub.store.commit()  # its cursors, for the plugin that follows it
        await hub.host.unload(name)
        hub.settings = settings
        if wanted is None and name in hub.host.catalog:
            await forwarding.forget_cursors([hub.host.catalog[name]], hub.store)
        if wanted is not None and (hosted := hub.host.load(name, wanted)):
            await start_plugin(hub, hosted)
    if why := hub.host.refused.get(name):
        raise Refusal(Cause.INVALID_VALUE, f"the plugin {name} is not running: {why}")
