"""The plugin: starting and stopping the bridge, and its page and commands."""

import asyncio
import contextlib
import importlib
import shutil
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING

from engine_sdk import ContractError, Plugin, PluginContext, load_static_manifest
from engine_sdk.flows import START, Button, FlowRequest, Item, OperationRequest, Result, Step
from integrations.homekit import setup

if TYPE_CHECKING:
    from integrations.homekit.running import RunningBridge

DEFAULT_PORT = 21080
_FORGET = Button("forget", "Remove what is missing", confirm="Apple Home forgets their rooms and automations. Go on?")


class HomeKit(Plugin):
    """The plugin: it starts and stops the bridge, and serves its page and commands."""

    def __init__(self) -> None:
        super().__init__(load_static_manifest(Path(__file__).parent))
        self.running: RunningBridge | None = None
        self._busy = asyncio.Lock()

    async def start(self, context: PluginContext) -> None:
        self._context = context
        self._host = _host(context.settings.get("address", "0.0.0.0"))
        await asyncio.to_thread(importlib.import_module, "integrations.homekit.running")
        await self._open()

    async def stop(self) -> None:
        async with self._busy:
            await self._close()

    async def run_flow(self, request: FlowRequest) -> Step:
        if request.step == setup.TURN_OFF.step:
            return setup.TURNED_OFF
        if request.step == setup.RESET.step:
            await self._reset()
            return Step(next=START, notice=setup.AFTER_A_RESET)
        async with self._busy:
            if self.running is None:
                return await setup.run_flow(request)
            if request.step == _FORGET.step:
                return Step(next=START, notice=_forgotten(await self.running.forget_missing()))
            buttons = [
                Button("look", "Refresh"),
                *[_FORGET] * bool(self.running.missing()),
                setup.RESET,
                setup.TURN_OFF,
            ]
            shown = Step(items=self.running.report().items, buttons=tuple(buttons))
            return shown if request.step == START else Step(next=START)

    async def run_operation(self, request: OperationRequest) -> Result:
        if request.operation == "homekit.reset":
            setup.require_consent(request)
            await self._reset()
            return Result(items=(Item(setup.AFTER_A_RESET),))
        async with self._busy:
            if self.running is None:
                return await setup.run_operation(request)
            if request.operation == "homekit.forget":
                names = await self.running.forget_missing()
                return Result(data={"forgotten": names}, items=(Item(_forgotten(names)),))
            return self.running.report()

    async def copy_data(self, folder: str) -> None:
        """Each file is replaced whole, but its draft may lie beside it."""
        if self.running:
            await self.running.bridge.driver.saved()
        for name in setup.PAIRING_FILE, setup.CATALOG_FILE:
            with contextlib.suppress(FileNotFoundError):
                await asyncio.to_thread(shutil.copy, self._context.data_dir / name, folder)

    async def _open(self) -> None:
        from integrations.homekit.running import open_bridge

        self.running = await open_bridge(self._context, self._host, self._context.settings.get("port", DEFAULT_PORT))

    async def _close(self) -> None:
        running = self.running
        self.running = None
        if running:
            await running.close()

    async def _reset(self) -> None:
        async with self._busy:
            await self._close()
            setup.erase_pairing(self._context.data_dir)
            self._context.note("the pairing was reset")
            await self._open()


def _forgotten(names: list[str]) -> str:
    return f"Out of Apple Home: {', '.join(names)}." if names else "Nothing is missing."


def _host(address: str) -> str:
    try:
        return str(IPv4Address(address.strip()))
    except ValueError:
        raise ContractError(f"address is an IPv4 address of this machine, as 192.168.1.20, not {address!r}") from None


def load_plugin() -> HomeKit:
    return HomeKit()
