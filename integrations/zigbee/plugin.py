"""The plugin's roles. zha is imported only once it starts, which takes a small board many seconds."""

import asyncio
import importlib
import logging
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    ContractError,
    DirectController,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ImmediateExecutor,
    Mirror,
    Plugin,
    PluginContext,
    PluginManifestV2,
)
from engine_sdk.flows import Conflict, FlowRequest, OperationRequest, Result, Step
from integrations.wire.errors import RequestRefused, Unreachable
from integrations.zigbee import sticks
from integrations.zigbee.setup import ADD, STARTING, WAIT, wait_for_start
from integrations.zigbee.storage import Storage

if TYPE_CHECKING:
    from integrations.zigbee.connection import ZigbeeConnection
    from integrations.zigbee.device import ZigbeeDevice
    from integrations.zigbee.dialogs import ZigbeeFlows

LOAD_PATIENCE = 20.0
RECEIPT_MARGIN = 1.0  # a receipt has to reach the hub before the authorization ends
# Their warnings are for their developers, and may quote the network's key.
_QUIET_LOGS = (
    "aiosqlite",
    "bellows",
    "serialx",
    "zha",
    "zhaquirks",
    "zigpy",
    "zigpy_deconz",
    "zigpy_xbee",
    "zigpy_zigate",
    "zigpy_znp",
)


class ZigbeePlugin(Plugin):
    """The plugin: it runs a Zigbee network on a stick, and offers its devices to the hub."""

    _storage: Storage

    def __init__(self, manifest: PluginManifestV2) -> None:
        self.mirror = _Provider(self, "zigbee.provider", manifest.id, "zigbee")
        super().__init__(
            manifest,
            providers=[self.mirror],
            controllers=[DirectController("zigbee.controller", manifest.id, manifest.implements)],
            executors=[_Executor(self, manifest.id)],
        )
        self.connection: ZigbeeConnection | None = None
        self._dialogs: ZigbeeFlows | None = None
        self._loaded = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def check_settings(self, settings: Mapping[str, Any], hub_dir: Path) -> None:
        try:
            sticks.parse_port(settings["port"])
        except ContractError as error:
            raise ContractError(f"[zigbee] port: {error}") from None

    async def start(self, context: PluginContext) -> None:
        self.check_settings(context.settings, context.hub_dir)
        self.context = context
        self._storage = Storage(context.data_dir)
        self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def run_flow(self, request: FlowRequest) -> Step:
        if await self._has_loaded() and self._dialogs:
            return await self._dialogs.run_flow(request)
        if request.flow == ADD or request.step == WAIT:
            return wait_for_start(request)
        raise Conflict(STARTING)

    async def run_operation(self, request: OperationRequest) -> Result:
        if await self._has_loaded() and self._dialogs:
            return await self._dialogs.run_operation(request)
        raise Conflict(STARTING)

    async def copy_data(self, folder: str) -> None:
        if self.connection and (network := self.connection.network):
            await network.read_record()
            await network.finish_writing()
        await asyncio.to_thread(self._storage.copy_to, Path(folder))

    def device_of(self, entity_id: str) -> "ZigbeeDevice | None":
        network = self.connection.network if self.connection else None
        return network.devices.get(entity_id.partition("#")[0]) if network else None

    async def _has_loaded(self) -> bool:
        try:
            return await asyncio.wait_for(self._loaded.wait(), LOAD_PATIENCE)
        except TimeoutError:
            return False

    async def _run(self) -> None:
        for name in _QUIET_LOGS:
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        asyncio.get_running_loop().set_exception_handler(_log_without_text)
        try:
            await asyncio.to_thread(importlib.import_module, "integrations.zigbee.dialogs")
        except ImportError as error:
            self.context.report_health(f"Its library {error.name} is missing. Run: engine plugins install zigbee")
            return
        from integrations.zigbee.connection import ZigbeeConnection
        from integrations.zigbee.dialogs import ZigbeeFlows

        self.connection = ZigbeeConnection(self.mirror, self.context, self._storage)
        self._dialogs = ZigbeeFlows(self.connection, self.mirror, self.context.clock)
        self._loaded.set()
        await self.connection.run()


def _log_without_text(_: asyncio.AbstractEventLoop, failure: dict[str, Any]) -> None:
    """zha leaves tasks to fail whenever a device is out of reach. Only a fault in this plugin is worth a line."""
    error = failure.get("exception")
    place = error.__traceback__ if error else None
    while place and place.tb_next and "integrations" not in place.tb_frame.f_code.co_filename:
        place = place.tb_next
    if place and "integrations" in place.tb_frame.f_code.co_filename:
        logging.getLogger(__name__).error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(place)))


class _Provider(Mirror):
    def __init__(self, plugin: ZigbeePlugin, id: str, plugin_id: str, target_id: str) -> None:
        super().__init__(id, plugin_id, target_id)
        self._plugin = plugin

    def describe(self, entity_id: str) -> Mapping[str, Any]:
        device = self._plugin.device_of(entity_id)
        return {"address": str(device.zha.ieee), "sleeps": device.sleeps} if device else {}


class _Executor(ImmediateExecutor):
    """Sends an authorized request to the Zigbee device that owns its entity."""

    id = "zigbee.executor"

    def __init__(self, plugin: ZigbeePlugin, plugin_id: str) -> None:
        self.plugin_id = plugin_id
        self._plugin = plugin

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        def receipt(state: ExecutionStateV2, error: str | None = None, takes: float = 0) -> ExecutionReceiptV2:
            return ExecutionReceiptV2(request.id, authorization.id, state, error, takes_seconds=takes)

        plugin = self._plugin
        parameters = request.parameters
        network = plugin.connection.network if plugin.connection else None
        device = plugin.device_of(request.entity_id)
        described = device.parts.get(request.entity_id) if device else None
        if not authorization.covers(request):
            return receipt(ExecutionStateV2.FAILED, "the request is not the one that was authorized")
        if network is None:
            return receipt(ExecutionStateV2.FAILED, "the Zigbee stick is not connected")
        if not (device and described) or request.capability_family != described.part.family:
            return receipt(ExecutionStateV2.FAILED, "it is no longer what it was")
        if unknown := parameters.keys() - {*described.entity.properties, *described.entity.limits, "stop"}:
            return receipt(ExecutionStateV2.FAILED, f"it has no {' or '.join(sorted(unknown))}")
        try:
            seconds = authorization.expires_at - plugin.context.clock.now() - RECEIPT_MARGIN
            takes = await device.command(request.entity_id, parameters, max(seconds, RECEIPT_MARGIN))
        except Unreachable as trouble:
            return receipt(ExecutionStateV2.UNKNOWN, str(trouble))
        except (RequestRefused, ContractError) as refusal:
            return receipt(ExecutionStateV2.FAILED, str(refusal))
        if described.part.is_held_by_zha:
            network.remember_choice(request.entity_id, parameters["value"])
        return receipt(ExecutionStateV2.SUCCEEDED, takes=takes)
