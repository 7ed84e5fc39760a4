"""The flows and operations that the installed plugins declare. None of them is imported for this."""

from collections.abc import Mapping
from typing import NamedTuple

from engine_sdk.flow_specs import FlowSpec, OperationSpec
from hub.control.hub import Hub
from hub.control.rights import UserRole
from hub.errors import Cause, Refusal
from hub.plugins.catalog import InstalledPlugin
from hub.plugins.hosted import HostedPlugin
from hub.words import suggestion


class Flow(NamedTuple):
    plugin: str
    spec: FlowSpec


class PluginOperation(NamedTuple):
    plugin: str
    spec: OperationSpec


def flows(catalog: Mapping[str, InstalledPlugin]) -> dict[str, Flow]:
    """Return the declared flows by id. If two plugins declare one id, the first counts."""
    found: dict[str, Flow] = {}
    for name, installed in catalog.items():
        for spec in installed.manifest.flows if installed.manifest else ():
            found.setdefault(spec.id, Flow(name, spec))
    return found


def operations(catalog: Mapping[str, InstalledPlugin]) -> dict[str, PluginOperation]:
    found: dict[str, PluginOperation] = {}
    for name, installed in catalog.items():
        for spec in installed.manifest.operations if installed.manifest else ():
            found.setdefault(spec.id, PluginOperation(name, spec))
    return found


def find_flow(catalog: Mapping[str, InstalledPlugin], id: str) -> Flow:
    if id not in (known := flows(catalog)):
        raise Refusal(Cause.UNKNOWN_NAME, f"no plugin has a flow {id[:80]!r}{suggestion(id, known)}")
    return known[id]


def title_of(catalog: Mapping[str, InstalledPlugin], plugin: str) -> str:
    """A plugin's name for people."""
    manifest = catalog[plugin].manifest if plugin in catalog else None
    return (manifest.title if manifest else "") or plugin


def running(hub: Hub, plugin: str) -> HostedPlugin | None:
    return None if plugin in hub.host.refused else hub.registry.plugins.get(plugin)


def role_of(spec: FlowSpec | OperationSpec) -> UserRole:
    return "member" if spec.role == "member" else "owner"
