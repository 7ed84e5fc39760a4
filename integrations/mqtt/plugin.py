"""Ties the connection, the two discoveries and the registry together, and sends the hub's commands."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    DirectController,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ImmediateExecutor,
    Plugin,
    PluginContext,
    load_static_manifest,
)
from integrations.mqtt import handover, manual, owntracks
from integrations.mqtt.components.base import CommandRefusedError
from integrations.mqtt.config_cache import ConfigCache
from integrations.mqtt.discovery import MqttDiscovery
from integrations.mqtt.hub_device import HubDevice
from integrations.mqtt.identity import DeviceIndex
from integrations.mqtt.off_delays import OffDelays
from integrations.mqtt.payload import Payload
from integrations.mqtt.registry import EntityRegistry
from integrations.mqtt.saved_state import SavedState
from integrations.mqtt.settings import listening_addresses
from integrations.mqtt.tasmota import Tasmota
from integrations.wire.mqtt import REFUSED_LOGIN, UNTRUSTED, Broker, MqttConnection
from integrations.wire.mqtt_packets import Message
from integrations.wire.mqtt_settings import configured_broker

if TYPE_CHECKING:
    from engine_sdk.flows import FlowRequest, Step

FIRST_TRY_SECONDS = 1.0
SECOND_BIRTH_SECONDS = 10  # after a broker's restart, by when the other clients have reconnected too


class MqttExecutor(ImmediateExecutor):
    """Has the entity publish an authorized command."""

    id = "mqtt.executor"

    def __init__(self, registry: EntityRegistry) -> None:
        self.plugin_id = registry.plugin_id
        self._registry = registry

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        entity = self._registry.live.get(request.entity_id)
        try:
            if not authorization.covers(request):
                raise CommandRefusedError("the request is not the one that was authorized")
            if entity is None or entity.definition.component.family != request.capability_family:
                raise CommandRefusedError("it no longer announces itself as it did")
            seconds = entity.command(request.parameters)
        except (CommandRefusedError, ConnectionError) as error:
            return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.FAILED, str(error))
        return ExecutionReceiptV2(request.id, authorization.id, ExecutionStateV2.SUCCEEDED, takes_seconds=seconds)


class Mqtt(Plugin):
    """The plugin. It starts the embedded broker unless the settings name another."""

    def __init__(self, connect: Callable[..., MqttConnection] = MqttConnection) -> None:
        manifest = load_static_manifest(Path(__file__).parent)
        self._registry = EntityRegistry(manifest.id)
        self._connect = connect
        self._running = contextlib.AsyncExitStack()
        self._born = self._lost = self._was_lost = False
        self._tried = asyncio.Event()
        self._second_birth: asyncio.TimerHandle | None = None
        controller = DirectController("mqtt.controller", manifest.id, manifest.implements)
        super().__init__(manifest, [self._registry], [controller], [MqttExecutor(self._registry)])

    def check_settings(self, settings: Mapping[str, Any], hub_dir: Path) -> None:
        listening_addresses(settings, configured_broker(settings, hub_dir))
        for name, table in settings.get("devices", {}).items():
            manual.definition(name, table)

    async def start(self, context: PluginContext) -> None:
        settings = context.settings
        registry = self._registry
        running = self._running
        if not settings.get("enabled", True):
            return
        broker = configured_broker(settings, context.hub_dir)
        prefix = settings.get("discovery_prefix", "homeassistant")
        described = [manual.definition(name, table) for name, table in settings.get("devices", {}).items()]
        self._context = context
        self._connection = self._connect(
            broker,
            self._hear,
            on_up=self._up,
            on_down=self._down,
            on_subscribed=self._subscribed,
            on_refused=self._refused,
            on_overrun=self._overrun,
            on_oversized=lambda topic: self._hear((topic, None, False)),
            will=Message(f"{prefix}/status", b"offline"),
        )
        registry.open(context, self._connection)
        saved = SavedState(context.data_dir / "ledger.json")
        configs = ConfigCache(registry)
        running.callback(saved.flush)
        registry.off_delays = OffDelays(saved)
        running.callback(registry.off_delays.save)
        devices = DeviceIndex(saved)
        registry.on_device_gone = devices.leave
        self._discovery = MqttDiscovery(prefix, registry, devices, configs, saved)
        self._tasmota = Tasmota(registry, devices, configs, saved)

        if "host" not in settings:
            await self._start_broker(broker)
        registry.replace("engine.toml", described)
        owntracks.OwnTracks(registry, saved)
        self._connection.subscribe(*self._discovery.filters, *self._tasmota.filters)
        self._connection.start()
        running.callback(registry.set_connected, False)
        running.callback(self._cancel_second_birth)
        running.push_async_callback(self._connection.stop)
        if "host" not in settings:
            running.callback(handover.leave, context.data_dir, registry)
        goals = settings.get("announce_goals", False)
        pause = settings.get("pause_switch", False)
        if goals or pause:
            hub_device = HubDevice(broker, prefix, context.hub, saved, goals=goals, pause=pause)
            hub_device.start()
            running.push_async_callback(hub_device.stop)

    async def stop(self) -> None:
        await self._running.aclose()

    async def run_flow(self, request: "FlowRequest") -> "Step":
        """Run the set-up flow once the first try to connect is over, so that the flow can say whether it worked."""
        from integrations.mqtt import setup

        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._tried.wait(), FIRST_TRY_SECONDS)
        return await setup.run_flow(request, connected=self._tried.is_set() and self._connection.connected)

    async def _start_broker(self, broker: Broker) -> None:
        context = self._context
        addresses = listening_addresses(context.settings, broker)
        from integrations.mqtt.embedded import EmbeddedBroker

        embedded = EmbeddedBroker(
            broker,
            context.data_dir,
            is_config=self._is_config,
            birth_for=self._birth_for,
            note=context.note,
            is_secret=self._registry.carries_a_secret,
        )
        await embedded.start(addresses)
        self._running.push_async_callback(embedded.stop)
        self._registry.on_availability_news = embedded.keep

    def _birth_for(self, topic_filter: str) -> bytes | None:
        """A bridge repeats its states when it hears the hub's birth. One that connects later has missed it."""
        if topic_filter != self._discovery.status_topic or not self._born:
            return None
        self._hear((topic_filter, b"online", False))  # so that the hub expects the replay that follows
        return b"online"

    def _is_config(self, topic: str) -> bool:
        return self._tasmota.claims(topic) or self._discovery.claims(topic)

    def _hear(self, message: tuple[str, bytes | None, bool]) -> None:
        topic, raw, retained = message
        self._registry.router.deliver(topic, raw, retained)
        if topic.endswith(("/config", "/sensors")):
            for discovery in self._tasmota, self._discovery:
                if discovery.claims(topic):
                    discovery.hear(Payload(topic, raw, self._context.clock.now(), retained))
                    break

    def _up(self) -> None:
        self._tried.set()
        self._was_lost = self._lost
        self._born = self._lost = False
        self._registry.set_connected(True)
        self._context.report_health(None)

    def _down(self, cause: str) -> None:
        self._tried.set()
        self._born = False
        self._cancel_second_birth()
        self._registry.set_connected(False)
        if not self._lost or cause.startswith((REFUSED_LOGIN, UNTRUSTED)):  # tell of a loss only once
            self._context.report_health(f"The broker at {self._connection.broker} cannot be reached: {cause}.")
        self._lost = True

    def _subscribed(self) -> None:
        self._discovery.settle()
        if not self._born:  # the birth message waits until now, so that the hub hears the answers to it
            self._born = True
            self._registry.settle()
            if "host" not in self._context.settings:
                handover.take(self._context.data_dir, self._registry)
            elif self._was_lost:  # a bridge that reconnects later than the hub misses the first birth message
                self._second_birth = asyncio.get_running_loop().call_later(SECOND_BIRTH_SECONDS, self._announce_birth)
            self._announce_birth()

    def _announce_birth(self) -> None:
        with contextlib.suppress(ConnectionError):
            self._connection.publish(self._discovery.status_topic, "online")

    def _cancel_second_birth(self) -> None:
        if self._second_birth:
            self._second_birth.cancel()
            self._second_birth = None

    def _refused(self, topic_filter: str) -> None:
        if topic_filter not in owntracks.FILTERS:  # the hub asks for those whether or not anyone uses OwnTracks
            self._registry.warn(f"The broker does not let the hub read {topic_filter}.")

    def _overrun(self, topic_filter: str) -> None:
        if self._discovery.claims(topic_filter) and (narrower := self._discovery.narrower(topic_filter)):
            self._connection.subscribe(*narrower)
        if not topic_filter.startswith(self._discovery.filters):
            self._registry.warn(
                f"The broker dropped retained messages under {topic_filter}, so devices may be missing. "
                "In Mosquitto, raise max_queued_messages."
            )


def load_plugin() -> Mqtt:
    return Mqtt()
