"""What the hub holds in place of a plugin that has a process of its own."""

import asyncio
import contextlib
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from engine_sdk import (
    Adoption,
    Announcement,
    Connection,
    ContractError,
    DirectController,
    Plugin,
    PluginContext,
    PluginManifestV3,
    ProcessSpec,
)
from engine_sdk.flows import Conflict
from engine_sdk.process.channel import ChannelClosed
from engine_sdk.process.server import PLUGIN_METHODS
from hub.plugins.process.child import Program, spawned
from hub.plugins.process.provider import RemoteProvider
from hub.plugins.process.roles import RemoteController, RemoteExecutor, RemoteOracle
from hub.plugins.process.supervisor import Roles, Supervisor

START_WAIT = 15.0  # a process that takes longer goes on starting, and its health says how that ends


class ProcessPlugin(Plugin):
    """Stands in for a plugin that runs in a process of its own.

    It has no roles until that process has first started, since only the plugin's own code can say what they are.
    """

    def __init__(self, name: str, entry_point: str, folder: Path, manifest: PluginManifestV3) -> None:
        super().__init__(manifest)
        self._program = Program(name, entry_point, folder, manifest.process or ProcessSpec())
        self._supervisor: Supervisor | None = None
        self._remote_providers: list[RemoteProvider] = []
        self.has_roles = asyncio.Event()

    async def start(self, context: PluginContext) -> None:
        self._clock = context.clock
        self._supervisor = Supervisor(self._program, context, self._on_started, self._on_ended, self._wake)
        first_try = self._supervisor.first_try
        await asyncio.wait([first_try], timeout=START_WAIT)
        if first_try.done():
            first_try.result()
        else:
            context.report_health("Its process is still starting.")
            first_try.set_result(None)

    async def stop(self) -> None:
        if self._supervisor:
            await self._supervisor.stop()

    def check_settings(self, settings: Mapping[str, Any], hub_dir: Path) -> None:
        asyncio.run(self._call("check_settings", settings, hub_dir))

    async def adopt(self, settings: Mapping[str, Any], candidate: Announcement, secret: str | None) -> Adoption:
        if adoption := await self._call("adopt", settings, candidate, secret):
            return cast(Adoption, adoption)
        raise ContractError(f"{self._program.name} adopts nothing")

    def sight(self, announcement: Announcement) -> str | None:
        return cast(str | None, self._ask_adopter("sight", announcement))

    def connections(self) -> Sequence[Connection]:
        return self._ask_adopter("connections") or ()

    def _ask_adopter(self, method: str, *arguments: object) -> Any:
        if self._supervisor and self.manifest.service_types:
            with contextlib.suppress(ContractError):
                return self._supervisor.call_blocking("invoke", "", "", method, *arguments)
        return None

    async def _call(self, method: str, *arguments: object) -> Any:
        """Call a method whether or not the plugin runs. If it does not, a process is started for the call."""
        try:
            if self._supervisor and self._supervisor.channel:
                return await self._supervisor.call("invoke", "", "", method, *arguments)
            async with spawned(self._program, {}) as child:
                await child.load(self._program)
                return await child.channel.call("invoke", "", "", method, *arguments)
        except TimeoutError:
            raise
        except OSError as error:
            raise ContractError(f"the plugin {self._program.name} failed: {error}") from None

    async def _call_running(self, method: str, *arguments: object) -> Any:
        try:
            return await self._running().call("invoke", "", "", method, *arguments)
        except ChannelClosed:
            raise Conflict(f"the process of {self._program.name} ended before it answered") from None

    def _running(self) -> Supervisor:
        return cast(Supervisor, self._supervisor)

    def _on_started(self, roles: Roles, methods: Sequence[str]) -> None:
        """Take on the started process's roles and methods.

        The hub tells a `FlowRunner` and the like by their methods, so those exist only while the process runs.
        """
        if not self.has_roles.is_set():
            self._take_roles(roles)
        for name in set(methods) & set(PLUGIN_METHODS):
            method = functools.partial(self._call_running, name)
            method.__name__ = name  # type: ignore[attr-defined]
            setattr(self, name, method)
        self._wake_all()

    def _on_ended(self) -> None:
        for name in PLUGIN_METHODS:
            vars(self).pop(name, None)
        self._wake_all()

    def _take_roles(self, roles: Roles) -> None:
        supervisor = self._running()
        plugin_id = self.manifest.id

        def named(role: Mapping[str, Any]) -> tuple[str, str, tuple[str, ...]]:
            return role["id"], plugin_id, tuple(role.get("supported_families", ()))

        self._remote_providers = [
            RemoteProvider(role, plugin_id, supervisor, self._clock) for role in roles["providers"]
        ]
        self.providers = self._remote_providers
        # The SDK's own controller is a pure function, so the hub need not wait for another process to run it.
        self.controllers = [
            DirectController(*named(role)) if role["direct"] else RemoteController(*named(role), supervisor)
            for role in roles["controllers"]
        ]
        self.executors = [RemoteExecutor(*named(role), supervisor) for role in roles["executors"]]
        self.oracles = [RemoteOracle(*named(role), supervisor) for role in roles["oracles"]]
        self.has_roles.set()

    def _wake(self, provider_id: str) -> None:
        for provider in self._remote_providers:
            if provider.id == provider_id:
                provider.wake()

    def _wake_all(self) -> None:
        for provider in self._remote_providers:
            provider.wake()
