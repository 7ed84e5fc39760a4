"""One lamp behind each protocol, and the same mishaps for each."""

import asyncio

from hub.control.connections.plugin_lifecycle import reconfigure_plugin
from integrations.simulator import Lamp
from integrations.simulator.over_mqtt import MqttDevices
from tests.support.home import installed
from tests.support.lan import SECRET
from tests.support.mosquitto import Mosquitto

NEWER_KEY = "A" * 43 + "="


class ServedRig:
    """The lamp's protocol has a server of its own."""

    def __init__(self, lan, plugin):
        self.lan, self.plugin = lan, plugin
        self.lamp = Lamp(lan.house.room("hall"), "lamp", brightness=40)

    async def open(self):
        serve = {"homeassistant": self.lan.home_assistant}.get(self.plugin) or getattr(self.lan, self.plugin)
        self.server = await serve(self.lamp)

    async def go_away(self):
        await self.server.stop()

    async def come_back(self):
        await self.server.start()

    async def move(self):
        self.lan.announce(self.server)
        await self.server.stop()
        self.server.port = 0
        await self.server.start()
        self.lan.announce(self.server)
        await asyncio.sleep(10)

    async def confirm(self):
        """Only what has a secret waits for the owner."""
        for adopted in (await self.lan.ask("discovery.list"))["adopted"]:
            if address := adopted["moved_to"]:
                await self.lan.ask("discovery.confirm", plugin=self.plugin, name=adopted["name"], address=address)

    async def revoke(self):
        setattr(self.server, {"homey": "key", "shelly": "password", "homeassistant": "token"}[self.plugin], "newer")
        self.server.hang_up()

    async def renew(self):
        (self.lan.directory / "secret").write_text("newer")


class EsphomeRig(ServedRig):
    async def revoke(self):
        self.server.key = NEWER_KEY
        self.server.hang_up()

    async def renew(self):
        (self.lan.directory / "node.key").write_text(NEWER_KEY)


class MqttRig:
    """Against Mosquitto, and so on real time."""

    plugin = "mqtt"

    def __init__(self, lan):
        self.lan = lan
        self.lamp = Lamp(lan.house.room("hall"), "lamp", brightness=40)

    async def open(self):
        lan = self.lan
        lan.catalog["mqtt"] = installed()["mqtt"]
        self.broker = lan.servers.enter_context(Mosquitto(lan.directory / "broker", options=self._logins(SECRET)))
        await lan.serve(MqttDevices(lan.house, "127.0.0.1", self.broker.port))
        lan.tables += (
            f'[mqtt]\nhost = "127.0.0.1"\nport = {self.broker.port}\nusername = "hub"\npassword_file = "secret"\n'
        )

    def _logins(self, password):
        """The hub has a login, and the lamp needs none."""
        Mosquitto(self.lan.directory / "logins", login=("hub", password))
        return [f"password_file {self.lan.directory / 'logins/passwords'}"]

    async def go_away(self):
        self.broker.stop()

    async def come_back(self):
        self.broker.start()

    async def move(self):
        self.lamp.drop_out()
        await asyncio.sleep(0.05)
        self.lamp.come_back(address="elsewhere")

    async def confirm(self):
        pass

    async def revoke(self):
        self._logins("newer")
        self.broker.restart()

    async def renew(self):
        (self.lan.directory / "secret").write_text("newer")
        await reconfigure_plugin(self.lan.hub, "mqtt", self.lan.hub.settings.plugins["mqtt"])
