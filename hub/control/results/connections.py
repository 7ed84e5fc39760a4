"""Results about plugins, and things on the network."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import TypedDict


class PluginInfo(TypedDict):
    name: str
    id: str | None
    version: str | None
    description: str | None
    state: str
    problem: str | None


class PluginList(TypedDict):
    plugins: list[PluginInfo]


class PluginDetails(PluginInfo):
    manifest: dict[str, Any] | None


class FoundThing(TypedDict):
    name: str
    label: str
    kind: str
    plugin: str | None
    address: str
    adopted_as: str | None
    advice: str | None


class PermitInfo(TypedDict):
    mode: str
    allow: list[str]
    lacks: Sequence[str] | None


class ConnectionName(TypedDict):
    name: str
    plugin: str


class ConnectionInfo(ConnectionName):
    address: str
    state: str
    moved_to: str | None
    problem: str | None
    wants_secret: str | None
    permit: PermitInfo | None


class DiscoveryList(TypedDict):
    problem: str | None
    found: list[FoundThing]
    adopted: list[ConnectionInfo]
    kinds: list[str]


class SharedPart(TypedDict):
    id: str
    name: str
    label: str
    kind: str
    room: str | None
    caution: str | None
    """Why it is shared only once it is ticked: `opens` or `sensitive`."""
    shared: bool


class GrantInfo(TypedDict):
    plugin: str
    title: str
    access: str
    asks: str
    parts: list[SharedPart]
