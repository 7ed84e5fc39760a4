"""A hub in this process that reaches the simulated house only over the wire, on loopback."""

import asyncio
import contextlib
import json
import textwrap
from datetime import datetime
from ipaddress import ip_address

import pytest

from hub.clock.machine import VirtualMachine
from hub.control.connections.announcements import offer
from hub.daemon.assembly import open_hub
from hub.settings import load_settings
from integrations.simulator.as_homey import HomeyServer
from integrations.simulator.as_shelly import ShellyServer
from integrations.simulator.as_wled import WledServer
from tests.support.home import PLACE, ZONE, Home, installed
from tests.support.home_assistant import HomeAssistantServer

SECRET = "s3cret-of-the-owner"


class Lan(Home):
    """Its settings are a real file, since adopting rewrites them."""

    def __init__(self, directory):
        super().__init__(directory)
        del self.catalog["simulator"]
        self.catalog |= {name: installed()[name] for name in ("homey", "shelly", "wled", "homeassistant")}
        self.tables, self.servers = "", contextlib.AsyncExitStack()
        (directory / "secret").write_text(f"{SECRET}\n")

    async def homey(self, *devices, mode="act", allow=None):
        server = await self.serve(HomeyServer(devices, SECRET))
        self._hub_table("homey", server, "api_key_file", mode, allow)
        return server

    async def home_assistant(self, *devices, mode="act", allow=None):
        server = await self.serve(HomeAssistantServer(devices, SECRET))
        self._hub_table("homeassistant", server, "token_file", mode, allow)
        return server

    async def shelly(self, *devices, password=SECRET):
        server = await self.serve(ShellyServer(devices, password))
        self._device_table("shelly", server, 'password_file = "secret"\n' if password else "")
        return server

    async def wled(self, lamp):
        server = await self.serve(WledServer(lamp))
        self._device_table("wled", server)
        return server

    async def esphome(self, lamp, encrypted=True, **options):
        from tests.support.esphome import KEY, EsphomeServer

        self.catalog["esphome"] = installed()["esphome"]
        (self.directory / "node.key").write_text(f"{KEY}\n")
        server = await self.serve(EsphomeServer(lamp, KEY if encrypted else None, **options))
        self._device_table("esphome", server, 'key_file = "node.key"\n' if encrypted else "")
        return server

    async def serve(self, server):
        return await self.servers.enter_async_context(server)

    def _hub_table(self, name, server, key, mode, allow):
        allow = json.dumps([each.name for each in server.devices] if allow is None else allow)
        self.tables += f'[{name}]\naddress = "{server.address}"\n{key} = "secret"\nmode = "{mode}"\nallow = {allow}\n'

    def _device_table(self, name, server, more=""):
        self.tables += f'[{name}.devices.{server.devices[0].name}]\naddress = "{server.address}"\n{more}'

    async def start(self, goals="", settings="", at="2026-03-02 12:00"):
        (self.directory / "engine.toml").write_text(f"{PLACE}\n{self.tables}\n{textwrap.dedent(settings)}")
        self.machine = VirtualMachine(datetime.fromisoformat(at).replace(tzinfo=ZONE).timestamp())
        self._true_offset = self.machine.wall_offset
        for server in self.house.faces:
            if isinstance(server, HomeAssistantServer):
                server.keep_time_with(self._true_offset)
        await self.revive()
        if goals:
            await self.activate(goals)

    async def revive(self):
        settings = load_settings(self.directory / "engine.toml")
        opened = open_hub(self.directory, settings, self.machine, self.catalog)
        self.hub = await self._running.enter_async_context(opened)
        await asyncio.sleep(0.1)

    async def close(self):
        await super().close()
        await self.servers.aclose()

    def announce(self, server):
        """As mDNS would."""
        said = server.announcement
        host, port = said.address.split(":")
        for each in self.hub.sightings.add(
            said.service_type, said.name, [ip_address(host)], int(port), said.properties, loopback=True
        ):
            offer(self.hub, each)

    async def seen(self, name):
        """The observation of `device.property`, or None if the hub knows no such reading."""
        device, property = name.split(".")
        entities = (await self.ask("world.observe"))["entities"]
        found = (each["observations"].get(property) for each in entities if each["device"] == device)
        return next(filter(None, found), None)

    async def value(self, name):
        seen = await self.seen(name)
        return seen and seen["value"]

    async def shows(self, name, value, within=30):
        """Works on real time too."""
        began = self.house.now
        while (seen := await self.value(name)) != value:
            waited = self.house.now - began
            assert waited < within, f"{name} is {seen}, not {value}"
            await asyncio.sleep(min(0.02 + waited / 10, within - waited + 1e-3))

    async def set(self, name, words):
        [result] = (await self.ask("devices.set", name=name, words=words.split()))["results"]
        return result["result"]

    async def notes(self):
        return [each["text"] for each in await self.journal("note")]

    async def outcomes(self):
        return [each["body"]["result"] for each in await self.journal("outcome")]

    def problem(self, plugin):
        return self.hub.host.problem(plugin)


@pytest.fixture
async def lan(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGINE_HOMEY_ARMED", "1")
    lan = Lan(tmp_path)
    yield lan
    await lan.close()
