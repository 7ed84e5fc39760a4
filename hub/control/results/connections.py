"""Results about plugins, things on the network, and controllers."""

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


class ChannelInfo(TypedDict):
    entity: str
    device: str
    name: str
    kind: str
    state: str | None
    range: str | None
    safe: str | None
    lease: float | None
    max_run: float | None


class ControllerName(TypedDict):
    name: str


class AdoptedController(ControllerName):
    port: str


class ControllerInfo(ControllerName):
    address: str
    state: str
    problem: str | None
    firmware: str | None
    booted: str | None
    uptime: int | None
    round_trip_ms: float | None
    frames: int
    noise: int
    resent: int
    channels: list[ChannelInfo]


class ControllerList(TypedDict):
    controllers: list[ControllerInfo]
    ports: list[str]


class TrafficMessage(TypedDict):
    number: int
    at: str
    sent: bool
    text: str


class TrafficList(TypedDict):
    messages: list[TrafficMessage]
