"""A hub in this process, beside a simulated house, driven only as its owner could."""

import asyncio
import contextlib
import functools
import itertools
import textwrap
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from engine_sdk import LifecycleEventV1, Plugin, PluginManifestV3
from hub.clock.machine import VirtualMachine
from hub.control.operations import perform
from hub.daemon.assembly import open_hub
from hub.plugins.catalog import InstalledPlugin, installed_plugins
from hub.settings import parse_settings
from hub.toml_file import TomlFile
from integrations.simulator import House, load_plugin
from tests.support.results import as_declared

MINUTE, HOUR, DAY = 60, 3600, 86_400
ZONE = ZoneInfo("Europe/Amsterdam")
PLACE = '[home]\ntimezone = "Europe/Amsterdam"\nlatitude = 52.4\nlongitude = 4.9\n'
installed = functools.cache(installed_plugins)


def as_installed(name, load):
    return InstalledPlugin(name, load, load().manifest)


class Phone:
    """A lifecycle observer that keeps what the owner would have been sent."""

    id, plugin_id = "test.phone", "test.phone"
    manifest = PluginManifestV3(
        id=plugin_id,
        version="1",
        engine_api=">=3,<4",
        contract_version="engine.plugin/v3",
        autostart=True,
        lifecycle_observers=(id,),
    )

    def __init__(self):
        self.events: dict[int, LifecycleEventV1] = {}

    async def observe(self, events):
        self.events |= {each.sequence: each for each in events if each.kind != "goal_added"}

    def load(self):
        return Plugin(self.manifest, lifecycle_observers=[self])


class Home:
    """Build devices in `house`, then `start`. The house goes on while the hub is dead."""

    def __init__(self, directory, seed=0):
        self.directory, self.house, self.phone = directory, House(seed=seed), Phone()
        self.catalog = {name: installed()[name] for name in ("context", "home")}
        self.catalog["simulator"] = as_installed("simulator", lambda: load_plugin(self.house))
        self.catalog["phone"] = as_installed("phone", self.phone.load)
        self.hub = self.machine = None
        self._settings, self._boots = "", itertools.count()
        self._running = contextlib.AsyncExitStack()

    async def start(self, goals="", settings="", at="2026-03-02 12:00", place=PLACE, check_clock_every=10, uptime=HOUR):
        simulator = "[simulator]\nstory = 'none'" if "simulator" in self.catalog else ""
        self._settings = f"{place}\n{simulator}\n{textwrap.dedent(settings)}"
        self.machine = VirtualMachine(datetime.fromisoformat(at).replace(tzinfo=ZONE).timestamp(), uptime)
        self.machine.check_every = check_clock_every  # where it never jumps, weeks pass sooner with fewer looks
        self._true_offset = self.machine.wall_offset
        await self.revive()
        if goals:
            await self.activate(goals)

    async def revive(self):
        settings = parse_settings(TomlFile("engine.toml", self._settings))
        self.hub = await self._running.enter_async_context(
            open_hub(self.directory, settings, self.machine, self.catalog)
        )
        await asyncio.sleep(0.01)

    async def kill(self):
        """Nothing is flushed, as with `kill -9`."""
        crashed = self.hub and self.hub.crashed.done() and self.hub.crashed
        await self._running.aclose()
        self.hub = None
        if crashed:
            crashed.result()

    async def restart(self, down_for=1):
        await self.kill()
        await asyncio.sleep(down_for)
        await self.revive()

    async def reboot(self, *, clock_error=0, synced=True):
        """Start the dead hub on a machine that has just booted."""
        wall = self.house.now + self._true_offset + clock_error
        self.machine = VirtualMachine(wall, uptime=20, boot_id=f"boot {next(self._boots)}", synced=synced)
        await self.revive()

    async def close(self):
        await self.kill()
        self.house.close()

    async def ask(self, operation, /, **arguments):
        return as_declared(operation, await perform(self.hub, operation, arguments))

    async def activate(self, goals, **flags):
        result = await self.ask("setup", files={"goals.toml": textwrap.dedent(goals)}, activate=True, **flags)
        await asyncio.sleep(0.01)
        return result

    async def goal(self, id):
        return next(each for each in (await self.ask("status"))["goals"] if each["id"] == id)

    async def status(self, id):
        return (await self.goal(id))["status"]

    async def code(self, id):
        return (await self.goal(id))["code"]

    async def reason(self, id):
        return (await self.goal(id))["reason"]

    async def journal(self, kind=None):
        entries = (await self.ask("log", limit=10_000))["entries"]
        return [each for each in entries if kind in (None, each["kind"])]

    @property
    def messages(self):
        return list(self.phone.events.values())

    def local(self, instant=None):
        """The true local time at an instant of the house, by default now."""
        return datetime.fromtimestamp((self.house.now if instant is None else instant) + self._true_offset, ZONE)

    def clock(self, instant=None):
        return f"{self.local(instant):%H:%M:%S}"

    async def wait_until(self, time_of_day):
        now = self.local()
        then = datetime.combine(now.date(), time.fromisoformat(time_of_day), ZONE)
        await asyncio.sleep((then if then > now else then + timedelta(days=1)).timestamp() - now.timestamp())


def sent(device, since=0):
    return [dict(each.parameters) for each in device.commands if each.at >= since]
