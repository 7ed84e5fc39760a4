"""Arming a plugin of a hub that runs as a service: a mark in the hub's state stands for the environment variable."""

import os
from collections.abc import Mapping
from pathlib import Path

from hub.actors import OWNER, Actor
from hub.control.connections.flows.declared import title_of
from hub.control.hub import Hub
from hub.control.results.system import ArmingInfo
from hub.control.settings_file import write_file
from hub.errors import Cause, Refusal
from hub.places import is_service, state_dir
from hub.plugins.catalog import InstalledPlugin
from hub.words import fold, suggestion


def armable(catalog: Mapping[str, InstalledPlugin]) -> dict[str, ArmingInfo]:
    """Return, by name, the plugins that write nothing until they are armed."""
    variables = {name: installed.manifest.armed_by for name, installed in catalog.items() if installed.manifest}
    return {
        name: {
            "name": name,
            "title": title_of(catalog, name),
            "variable": variable,
            "armed": os.environ.get(variable) == "1",
        }
        for name, variable in variables.items()
        if variable
    }


def restore(directory: Path, catalog: Mapping[str, InstalledPlugin]) -> None:
    """A copy of the directory that someone runs by hand is not armed."""
    for name, plugin in armable(catalog).items():
        if is_service() and _mark(directory, name).exists():
            os.environ[plugin["variable"]] = "1"


async def set_armed(hub: Hub, name: str, armed: bool, *, actor: Actor = OWNER) -> ArmingInfo:
    name = fold(name)
    known = armable(hub.host.catalog)
    if name not in known:
        raise Refusal(Cause.UNKNOWN_NAME, f"{name!r} is no plugin that needs arming{suggestion(name, known)}")
    plugin = known[name]
    if armed and not is_service():
        raise Refusal(Cause.NOT_PERMITTED, f"this hub was started by hand; start it with {plugin['variable']}=1")
    if armed:
        write_file(_mark(hub.directory, name), "")
        os.environ[plugin["variable"]] = "1"
    else:
        os.environ.pop(plugin["variable"], None)
        _mark(hub.directory, name).unlink(missing_ok=True)
    hub.heart.wake()
    hub.journal.did(actor, f"{'armed' if armed else 'disarmed'} {plugin['title']}")
    await hub.store.save()
    return plugin | {"armed": armed}


def _mark(directory: Path, name: str) -> Path:
    return state_dir(directory) / f"{name}-armed"
