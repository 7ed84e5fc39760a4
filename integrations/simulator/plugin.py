"""The simulator as a plugin."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

from engine_sdk import DirectController, Mirror, Plugin, PluginContext, load_static_manifest
from integrations.simulator.demo import play_demo
from integrations.simulator.example import example_house
from integrations.simulator.house import House
from integrations.simulator.in_process import InProcess


class Simulator(Plugin):
    """The plugin. It shows the house to the hub directly or over MQTT, and may play a story in it."""

    def __init__(self, house: House | None) -> None:
        manifest = load_static_manifest(Path(__file__).parent)
        mirror = Mirror("simulator.provider", manifest.id, "simulator")
        self.house = self._given = house
        self._in_process = InProcess(mirror)
        self._running = AsyncExitStack()
        controller = DirectController("simulator.controller", manifest.id, manifest.implements)
        super().__init__(manifest, providers=[mirror], controllers=[controller], executors=[self._in_process])

    async def start(self, context: PluginContext) -> None:
        story = context.settings.get("story", "none" if self._given else "day")
        self.house = house = self._given or example_house(context.settings.get("seed", 0), brisk=story == "demo")
        if not self._given:
            self._running.callback(house.close)
        if port := context.settings.get("mqtt_port"):
            from integrations.simulator.over_mqtt import MqttDevices

            await self._running.enter_async_context(MqttDevices(house, "127.0.0.1", port, context.report_health))
        else:
            self._in_process.attach(house, context.clock)
            self._running.callback(self._in_process.detach, house)
        workshop = None
        if ports := context.settings.get("workshop_ports"):
            from integrations.simulator.workshop import open_workshop

            workshop = await open_workshop(ports, self._running)
        if port := context.settings.get("zigbee_port"):
            from integrations.simulator.as_zigbee import open_stick

            await open_stick(port, self._running)
        if story == "demo":
            self._running.callback(asyncio.create_task(play_demo(house, context.note, workshop)).cancel)
        elif story == "day":
            from integrations.simulator.day import play_day

            self._running.callback(asyncio.create_task(play_day(house, context)).cancel)

    async def stop(self) -> None:
        await self._running.aclose()


def load_plugin(house: House | None = None) -> Simulator:
    """Given a house it serves that one, and leaves it running when it stops. Otherwise it builds the example."""
    return Simulator(house)
