"""Readings that nothing waits for are taken in together, and nothing that is awaited is ever late."""

from asyncio import sleep

import pytest

from engine_sdk import Device, EntityV1, Mirror, ObservationV1, Plugin, PluginManifestV3
from engine_sdk.properties import BOOLEAN, quantity
from hub.sensing.coordinator import GATHER_SECONDS
from integrations.simulator import Lamp
from tests.support.home import as_installed

pytestmark = pytest.mark.virtual
MANIFEST = PluginManifestV3(
    id="test.probe", version="1", engine_api=">=3,<4", contract_version="engine.plugin/v3", world_providers=("probe",)
)
PROPERTIES = {"temperature": quantity("temperature"), "humidity": quantity("humidity"), "smoke": BOOLEAN}
SOON = 0.001


class Probe(Mirror):
    def __init__(self, home):
        super().__init__("probe", MANIFEST.id, "probe")
        self.home, self.observed = home, 0
        self.put(EntityV1("probe:1", "probe", "sensor", "", PROPERTIES, device=Device("probe", "probe")))
        home.catalog["probe"] = as_installed("probe", lambda: Plugin(MANIFEST, providers=[self]))

    async def observe(self, since):
        self.observed += 1
        return await super().observe(since)

    async def say(self, **values):
        for name, value in values.items():
            self.report(ObservationV1("probe:1", name, value, self.home.hub.clock.now()))
        await sleep(SOON)

    def known(self, name):
        return self.home.hub.world.read(("probe:1", name), self.home.hub.clock.now()).value


@pytest.fixture
async def probe(home):
    probe = Probe(home)
    Lamp(home.house.room("hall"), "lamp")
    await home.start(settings="[probe]")
    await probe.say(temperature=20, humidity=50, smoke=False)
    await home.activate('[warn]\nwhen = "probe.humidity > 70"\nmaintain = "lamp.on"')
    await sleep(60)
    return probe


async def test_a_stream_that_no_goal_reads_is_taken_in_a_few_parts_and_loses_nothing(home, probe):
    seen, probe.observed = [], 0
    home.hub.feed.listeners.append(lambda delta, now: seen.extend(each.value for each in delta.changed))
    for tenth in range(100):
        await probe.say(temperature=21 + tenth / 10, humidity=50, smoke=False)
        await sleep(0.01)
    await sleep(GATHER_SECONDS)
    assert seen == [21 + tenth / 10 for tenth in range(100)]
    assert probe.observed <= 7


async def test_a_reading_that_comes_alone_is_known_at_once(probe):
    await probe.say(temperature=25)
    assert probe.known("temperature") == 25


@pytest.mark.parametrize(("name", "value"), [("humidity", 80), ("smoke", True), ("temperature", None)])
async def test_what_a_goal_reads_and_all_that_is_no_number_is_known_at_once_in_a_stream(probe, name, value):
    await probe.say(temperature=21)
    await probe.say(temperature=22)
    assert probe.known("temperature") == 21
    await probe.say(**{name: value})
    assert probe.known(name) == value


async def test_nothing_is_gathered_while_a_command_is_under_way(probe):
    await probe.say(humidity=80)
    await probe.say(temperature=21)
    assert probe.known("temperature") == 21
