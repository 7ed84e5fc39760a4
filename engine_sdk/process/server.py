"""A plugin's own process: it loads the plugin, and serves the hub's calls until the hub closes the socket."""

import asyncio
import functools
import logging
import os
import pkgutil
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    DirectController,
    ExecutionReceiptV2,
    ExecutionStateV2,
    Place,
    PluginContext,
    TargetObservationV2,
    WorldProvider,
    load_static_manifest,
)
from engine_sdk.conformance import require_conformance
from engine_sdk.process.channel import Channel
from engine_sdk.process.context import RemoteHubStatus, SharedClock

MAX_NOTE_LENGTH = 2000
PLUGIN_METHODS = ("run_flow", "run_operation", "offers", "copy_data")
_ROLES = ("providers", "controllers", "executors", "oracles")
_ATTRIBUTES = ("id", "target_id", "poll_interval_seconds", "freshness_seconds", "supported_families")
_OPTIONAL_METHODS = ("describe", "traffic", "read_streams")


class PluginServer:
    """Holds the plugin in its own process, and turns the hub's messages into calls on it."""

    def __init__(self, connection: socket.socket) -> None:
        self._loop = asyncio.get_running_loop()
        self._plugin: Any = None
        self._clock = SharedClock()
        self._awake: set[str] = set()
        """The providers whose wake the hub has not followed up yet. One such message is enough."""
        handlers: dict[str, Callable[..., Any]] = {
            "load": self._load,
            "start": self._start,
            "invoke": self._invoke,
            "observe": self._observe,
            "dispatch": self._dispatch,
            "ping": lambda: self.channel.notify("pong"),
            "clock": self._clock.set,
            "status": lambda goal_id: self._loop.call_soon(self._hub.changed, goal_id),
        }
        self.channel: Channel = Channel(connection, handlers)
        self._hub: RemoteHubStatus = RemoteHubStatus(self.channel)

    def _load(self, entry_point: str, folder: Path) -> None:
        self._plugin = pkgutil.resolve_name(entry_point)()
        require_conformance(self._plugin, load_static_manifest(folder))

    async def _start(self, settings: Mapping[str, Any], hub_dir: Path, data_dir: Path, place: Place) -> object:
        """Start the plugin, and return a description of its roles and the optional methods that it has."""
        note = functools.partial(self._tell, "note")
        report = functools.partial(self._tell, "health")
        if start := getattr(self._plugin, "start", None):
            await start(PluginContext(settings, self._clock, hub_dir, data_dir, place, self._hub, note, report))
        roles = {kind: [_described(role) for role in getattr(self._plugin, kind)] for kind in _ROLES}
        for provider, described in zip(self._plugin.providers, roles["providers"], strict=True):
            described["pushes"] = provider.subscribe(functools.partial(self._wake, provider.id)) is not None
        return roles, [name for name in PLUGIN_METHODS if hasattr(self._plugin, name)]

    def _tell(self, name: str, text: str | None) -> None:
        self._loop.call_soon_threadsafe(self.channel.notify, name, text and text[:MAX_NOTE_LENGTH])

    def _wake(self, provider_id: str) -> None:
        if provider_id not in self._awake:
            self._awake.add(provider_id)
            self.channel.notify("wake", provider_id)

    def _role(self, kind: str, role_id: str) -> Any:
        return next(role for role in getattr(self._plugin, kind) if role.id == role_id)

    def _invoke(self, kind: str, role_id: str, method: str, *arguments: object) -> object:
        """Call a method of a role, or of the plugin itself if `kind` is empty.

        Return None if there is no such method.
        """
        function = getattr(self._role(kind, role_id) if kind else self._plugin, method, None)
        return function(*arguments) if function else None

    async def _observe(self, provider_id: str, since: int | None) -> TargetObservationV2:
        self._awake.discard(provider_id)
        provider: WorldProvider = self._role("providers", provider_id)
        return await provider.observe(since)

    async def _dispatch(self, executor_id: str, request: ActionRequestV1, authorization: AuthorizationV1) -> object:
        if self._clock.now() >= authorization.expires_at:  # it lay unread while this process was busy or stopped
            return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.FAILED, "its authorization lapsed")
        return await self._role("executors", executor_id).dispatch(request, authorization)


def _described(role: Any) -> dict[str, Any]:
    described = {name: getattr(role, name) for name in _ATTRIBUTES if hasattr(role, name)}
    described["methods"] = [name for name in _OPTIONAL_METHODS if hasattr(role, name)]
    described["direct"] = getattr(type(role), "concretize", None) is DirectController.concretize
    return described


async def _serve(descriptor: int) -> NoReturn:
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    await PluginServer(connection).channel.closed
    os._exit(0)  # the plugin has had its `stop`; no thread or task of it may keep the process alive


def main(name: str, descriptor: int) -> None:
    logging.basicConfig(format=f"{name}: %(message)s")
    asyncio.run(_serve(descriptor))
