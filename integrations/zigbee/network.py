"""The network while its stick is connected: zha's gateway, the devices on it, and those that are joining."""

import asyncio
import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import zhaquirks
from zha.application.gateway import DevicePairingStatus, Gateway
from zha.application.helpers import (
    CoordinatorConfiguration,
    DeviceOptions,
    LightOptions,
    QuirksConfiguration,
    ZHAConfiguration,
    ZHAData,
)
from zhaquirks.legacy import handle_message_from_uninitialized_sender
from zigpy.backups import NetworkBackup

from engine_sdk import Mirror, PluginContext
from engine_sdk.flows import Conflict
from integrations.wire import files
from integrations.zigbee import stick
from integrations.zigbee.database import Database
from integrations.zigbee.device import ZigbeeDevice, device_id
from integrations.zigbee.sticks import Radio
from integrations.zigbee.storage import Storage

MAX_DEVICES = 400
INTERVIEW_TRIES = 3
STICK_SECONDS = 15.0
KEYS_SECONDS = 300.0  # an `ezsp` or `znp` stick gives its tables one entry at a time
_ANNOUNCEMENT = 0x0013

_load_quirks = functools.cache(zhaquirks.setup)  # once, however often the stick comes back


class JoinStage(StrEnum):
    INTERVIEW = auto()
    FAILED = auto()
    READY = auto()


@dataclass
class Arrival:
    """A device that has joined, or joined anew."""

    ieee: Any
    at: float
    stage: JoinStage = JoinStage.INTERVIEW
    failures: int = 0


class _Gateway(Gateway):  # type: ignore[misc]
    def get_application_controller_data(self) -> tuple[type, dict[str, Any]]:
        usual, config = super().get_application_controller_data()

        class Application(usual):  # type: ignore[misc,valid-type]
            async def _load_db(self) -> None:
                self._dblistener = self.database = await Database.new(self.config["database_path"], self)
                await self.database.load()
                self._add_db_listeners()

            async def connect(self) -> None:
                await stick.connect_patiently(super().connect)

            async def start_network(self) -> None:
                """zigpy may have saved a ConBee in mid-interview, and would never start from that record again."""
                own = self.devices.get(self.state.node_info.ieee)
                if own is not None and not own.is_initialized:
                    del self.devices[own.ieee]
                await super().start_network()

        return Application, config

    async def load_devices(self) -> None:
        """zha's own never pauses, and on a small board the hub would take that for a hang."""
        for device in list(self.application_controller.devices.values()):
            await self.get_or_create_device(device).async_initialize(from_cache=True)
            await asyncio.sleep(0)


class Network:
    """zigpy calls the methods that are named after its events."""

    def __init__(self, mirror: Mirror, context: PluginContext, storage: Storage, keep: Callable[[Any], None]) -> None:
        """`keep` is given the network's record each time that it has been read from the stick."""
        self._mirror = mirror
        self._context = context
        self._storage = storage
        self._keep = keep
        self._gateway: Any = None
        self._choices = files.load(storage.choices)
        self._recording: asyncio.Task[None] | None = None
        self.devices: dict[str, ZigbeeDevice] = {}
        self.arrivals: dict[str, Arrival] = {}
        self.open_until = 0.0
        self.lost = asyncio.Event()

    async def start(self, port: str, radio: Radio) -> None:
        config: dict[str, Any] = stick.zigpy_config(port, radio) | {"database_path": str(self._storage.database)}
        settings = ZHAConfiguration(
            coordinator_configuration=CoordinatorConfiguration(radio_type=radio.kind, **config["device"]),
            quirks_configuration=QuirksConfiguration(
                setup_function=_load_quirks, uninitialized_packet_handler=handle_message_from_uninitialized_sender
            ),
            light_options=LightOptions(enable_light_transitioning_flag=False),
            device_options=DeviceOptions(enable_mains_startup_polling=False),
        )
        data = ZHAData(config=settings, zigpy_config=config)
        self._gateway = await _Gateway.async_from_config(data)
        with stick.explained():
            await self._gateway.async_initialize()
        data.allow_polling = True
        self._application.database.cannot_wait = self._cannot_wait
        self._application.add_listener(self)
        self._application.backups.add_listener(self)
        self._gateway.on_event("device_fully_initialized", self._take_interviewed)
        for zha_device in sorted(self._gateway.devices.values(), key=lambda device: -(device.last_seen or 0)):
            if zha_device.device.is_initialized and not zha_device.is_coordinator:
                await self._add(zha_device, just_joined=False).restore(self._choices)
                await asyncio.sleep(0)
        for gone in [
            id for id, entity in self._mirror.entities.items() if entity.device and entity.device.id not in self.devices
        ]:
            self._mirror.remove(gone)

    async def stop(self) -> None:
        if self._gateway and self._application:
            self._application.database.flush()  # a stick that hangs may take longer to close than the process has
        for device in self.devices.values():
            device.close()
        if self._recording:
            self._recording.cancel()
        if self._gateway and self._application:
            await self._gateway.shutdown()

    @property
    def _application(self) -> Any:
        return self._gateway.application_controller

    @property
    def record(self) -> NetworkBackup:
        return self._application.backups.from_network_state()

    async def permit(self, seconds: int) -> None:
        """The stick and the routers count the time themselves, so joining ends even if the hub does."""
        if seconds and len(self.devices) >= MAX_DEVICES:
            raise Conflict(f"the network has {MAX_DEVICES} devices, which is the most")
        try:
            await asyncio.wait_for(self._application.permit(seconds), STICK_SECONDS)
        except Exception:  # each radio library has errors of its own
            raise Conflict("the stick did not answer; try again") from None
        self.open_until = self._context.clock.now() + seconds

    async def remove(self, id: str) -> None:
        """Tell a device to leave, and forget it even if it does not hear that."""
        ieee = self.devices[id].zha.ieee if id in self.devices else self.arrivals[id].ieee
        await self._application.remove(ieee, remove_children=False)

    async def reconfigure(self, id: str) -> None:
        """Interview it anew, and tell it again what to report. How that goes is in `arrivals`."""
        device = self.devices[id]
        if not (id in self.arrivals and self.arrivals[id].stage is JoinStage.INTERVIEW):
            self.arrivals[id] = Arrival(device.zha.ieee, self._context.clock.now())
            self._gateway.async_create_background_task(self._gateway.async_reinterview_device(device.zha.ieee), id)

    def meet(self, network: NetworkBackup) -> None:
        """Interview the devices that another program's backup lists. Any other is met when it next speaks."""
        for ieee, address in list(network.network_info.nwk_addresses.items())[:MAX_DEVICES]:
            if ieee not in self._application.devices:
                self._application.handle_join(address, ieee, 0)

    def remember_choice(self, entity_id: str, option: str) -> None:
        self._choices[entity_id] = option
        files.save(self._storage.choices, self._choices)

    async def read_record(self, seconds: float = STICK_SECONDS) -> None:
        """The stick's counters and keys move on as it runs."""
        with contextlib.suppress(Exception):  # the last record still holds
            await asyncio.wait_for(self._application.backups.create_backup(load_devices=True), seconds)

    async def finish_writing(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._application.database.finish_writing(), STICK_SECONDS)

    def _cannot_wait(self, event: Any) -> bool:
        device = self.devices.get(device_id(event.device_ieee))
        return device is not None and (event.endpoint_id, event.cluster_id, event.attribute_name) in device.said_once

    def _add(self, zha_device: Any, just_joined: bool) -> ZigbeeDevice:
        device = ZigbeeDevice(zha_device, self._mirror, self._context, just_joined)
        self.devices[device.id] = device
        return device

    def _take_interviewed(self, event: Any) -> None:
        zha_device = self._gateway.get_device(event.device_info.ieee)
        if zha_device is None or zha_device.is_coordinator:
            return
        self._application.database.flush()  # what it can do is asked only in its interview
        id = device_id(zha_device.ieee)
        if id in self.devices:
            if event.device_info.pairing_status is not DevicePairingStatus.CONFIGURED:
                return
            self.devices[id].describe_anew(zha_device)
        else:
            self._context.note(f"A Zigbee device has joined: {self._add(zha_device, just_joined=True).model}.")
            if self._recording is None or self._recording.done():
                self._recording = asyncio.create_task(self._record_later())
        self.arrivals.setdefault(id, Arrival(zha_device.ieee, self._context.clock.now())).stage = JoinStage.READY

    async def _record_later(self) -> None:
        """A new device may have a key of its own on the stick. Reading those takes long, so joining comes first."""
        await asyncio.sleep(max(self.open_until - self._context.clock.now(), 0) + STICK_SECONDS)
        await self.read_record(KEYS_SECONDS)

    # zigpy's events.

    def handle_message(self, sender: Any, profile: int, cluster: int, source: int, *_: object) -> None:
        if device := self.devices.get(device_id(sender.ieee)):
            device.frame_arrives(is_announcement=(source, cluster) == (0, _ANNOUNCEMENT))

    def device_joined(self, joined: Any) -> None:
        self.arrivals[device_id(joined.ieee)] = Arrival(joined.ieee, self._context.clock.now())

    def device_init_failure(self, joined: Any) -> None:
        arrival = self.arrivals.setdefault(device_id(joined.ieee), Arrival(joined.ieee, self._context.clock.now()))
        arrival.failures += 1
        if arrival.failures < INTERVIEW_TRIES:
            asyncio.get_running_loop().call_soon(joined.schedule_initialize)
        elif arrival.stage is not JoinStage.FAILED:
            arrival.stage = JoinStage.FAILED
            self._context.note(f"The Zigbee device {joined.ieee} has joined, but did not say what it is. Wake it.")

    def device_reinterview_failure(self, device: Any) -> None:
        if arrival := self.arrivals.get(device_id(device.ieee)):
            arrival.stage = JoinStage.FAILED

    def device_left(self, left: Any) -> None:
        if device := self.devices.get(device_id(left.ieee)):
            device.leaves()

    def device_removed(self, removed: Any) -> None:
        self.arrivals.pop(device_id(removed.ieee), None)
        if device := self.devices.pop(device_id(removed.ieee), None):
            device.close()
            for entity_id in device.entity_ids:
                self._mirror.remove(entity_id)

    def network_backup_created(self, network: NetworkBackup) -> None:
        self._keep(network)

    def connection_lost(self, _: Exception) -> None:
        self.lost.set()
