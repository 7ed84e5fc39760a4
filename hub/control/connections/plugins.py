"""The installed plugins, and how they fare."""

import json
from collections.abc import Mapping
from typing import Any

from engine_sdk import canonical_json
from hub.actors import OWNER, Actor
from hub.control.connections.plugin_settings import change_plugin
from hub.control.hub import Hub
from hub.control.results.connections import PluginDetails, PluginInfo, PluginList
from hub.errors import Cause, Refusal
from hub.plugins.catalog import InstalledPlugin
from hub.words import fold, suggestion


async def plugins(hub: Hub) -> PluginList:
    return {"plugins": [_summary(hub, installed) for installed in hub.host.catalog.values()]}


async def inspect(hub: Hub, name: str) -> PluginDetails:
    """Show a plugin, which goes by its id or by the name of its table."""
    catalog = hub.host.catalog
    known = {installed.manifest.id: installed for installed in catalog.values() if installed.manifest} | dict(catalog)
    installed = known.get(name.lower()) or known.get(fold(name))
    if installed is None:
        raise Refusal(Cause.UNKNOWN_NAME, f"no plugin {name[:80]!r} is installed{suggestion(name, known)}")
    return {**_summary(hub, installed), "manifest": json.loads(canonical_json(installed.manifest))}


async def change(hub: Hub, name: str, changes: Mapping[str, Any], *, actor: Actor = OWNER) -> PluginInfo:
    """Change keys of its table in engine.toml, where None removes one. If it will not start, all stays as it was."""
    name = (await inspect(hub, name))["name"]
    await change_plugin(hub, name, {fold(key): value for key, value in changes.items()}, actor=actor)
    return _summary(hub, hub.host.catalog[name])


def _summary(hub: Hub, installed: InstalledPlugin) -> PluginInfo:
    name = installed.name
    manifest = installed.manifest
    host = hub.host
    problem = host.problem(name) or installed.fault
    running = name in host.registry.plugins
    return {
        "name": name,
        "id": manifest.id if manifest else None,
        "version": manifest.version if manifest else None,
        "description": manifest.description if manifest else None,
        "state": "refused" if name in host.refused else "off" if not running else "failing" if problem else "running",
        "problem": problem,
    }
