"""A hub whose devices are discovery configs on a broker in memory."""

import asyncio
from types import SimpleNamespace

from integrations.mqtt.plugin import Mqtt
from tests.integrations.mqtt.rig import Offline
from tests.support.home import Home, as_installed


class MqttHome(Home):
    def __init__(self, directory):
        super().__init__(directory)
        self.broker = Offline(directory)
        del self.catalog["simulator"]
        self.catalog["mqtt"] = as_installed("mqtt", lambda: Mqtt(self.broker.link))

    async def start(self, goals="", settings="", **more):
        await super().start(goals, f"[mqtt]\nhost = 'memory'\n{settings}", **more)

    async def revive(self):
        await super().revive()
        self.broker.connect()
        await asyncio.sleep(0.01)
        self.broker.take_sent()

    def part(self, device, kind, name=None, state=None, area="den", **config):
        """Its state is on `device/name`, and its commands go to `device/name/set`."""
        key = (name or config.get("device_class") or kind).lower().replace(" ", "_")
        topics = {"state_topic": f"{device}/{key}", "command_topic": f"{device}/{key}/set"}
        block = {"identifiers": [device], "name": device, "suggested_area": area}
        config = {"name": name, "unique_id": key, "device": block, **topics, **config}
        self.broker.say(f"homeassistant/{kind}/{device}/{key}/config", config, retain=True)
        if state is not None:
            self.broker.say(f"{device}/{key}", state, retain=True)

    def on_command(self, hear):
        """From now until a restart, each topic and text that the hub publishes goes to `hear`, a moment later."""
        later = asyncio.get_running_loop().call_later
        self.broker.sent = SimpleNamespace(append=lambda message: later(0.1, lambda: self.hub and hear(*message)))

    async def roles(self, device):
        await asyncio.sleep(0.01)
        return {part["part"]: part["role"] for part in (await self.ask("devices.show", name=device))["entities"]}
