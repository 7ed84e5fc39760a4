"""The cookbook's house, with a hub that takes the cookbook's files as they are shipped."""

import asyncio
from pathlib import Path

from integrations.simulator import example_house, load_plugin
from tests.support.home import as_installed
from tests.support.mqtt_home import MqttHome

CONFIG = Path(__file__).parents[2] / "config"
FILES = {each.stem: each for each in sorted((CONFIG / "goals").glob("*.toml"))}


class ExampleHome(MqttHome):
    """It has a broker too, with nothing on it."""

    def __init__(self, directory):
        super().__init__(directory)
        self.house = example_house()
        self.devices, self.rooms = self.house.devices, self.house.rooms
        self.catalog["simulator"] = as_installed("simulator", lambda: load_plugin(self.house))

    async def cook(self, *recipes, at="2026-03-02 12:00"):
        await self.start(place=(CONFIG / "engine.toml").read_text(), at=at, check_clock_every=300)
        if recipes:
            files = {FILES[each].name: FILES[each].read_text() for each in recipes}
            warnings = (await self.ask("setup", files=files, activate=True))["warnings"]
            assert not warnings, warnings
        await asyncio.sleep(60)

    @property
    def texts(self):
        return [each.text for each in self.messages]
