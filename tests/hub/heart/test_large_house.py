"""In a large house, long jobs are done a part at a time. These tests count the work of one turn of the loop."""

import asyncio
import contextlib
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from engine_sdk import AVAILABLE, Device, EntityV1, Mirror, ObservationV1, Plugin, PluginManifestV3
from engine_sdk.properties import BOOLEAN, quantity
from hub import memory
from hub.control.authoring import device_tables
from hub.control.authoring.setup import vetted_setup
from hub.control.panels import attention
from hub.control.rights import THE_OWNER
from hub.heart import goal_index
from hub.sensing import feed, portions
from hub.store import history
from hub.web.house import overview
from hub.web.house.rooms import room_of
from hub.web.pieces import Piece, as_viewer, whole
from hub.web.push import GATHER, Pusher
from hub.world.layout import Layout
from hub.world.world import World
from integrations.simulator import Lamp
from tests.support.home import as_installed

pytestmark = pytest.mark.virtual
MANIFEST = PluginManifestV3(
    id="test.many", version="1", engine_api=">=3,<4", contract_version="engine.plugin/v3", world_providers=("many",)
)
PROPERTIES = {"battery": quantity("battery"), "door": BOOLEAN, "window": BOOLEAN}
COUNT, PER_TURN = 100, 10
OWNER = as_viewer(THE_OWNER)
FLAT = '[flat]\nfor_each = { reading = "battery" }\nwhen = "device.battery < 20"\nalert = "Flat"'


class Sensors(Mirror):
    def __init__(self, home):
        super().__init__("many", MANIFEST.id, "many")
        self.home = home
        self.ids = [f"s{number}" for number in range(COUNT)]
        for id in self.ids:
            self.put(EntityV1(id, "many", "sensor", "", PROPERTIES, device=Device(id, id, suggested_area=f"at {id}")))
        home.catalog["many"] = as_installed("many", lambda: Plugin(MANIFEST, providers=[self]))

    def say(self, ids, **values):
        """All at one instant."""
        now = self.home.hub.clock.now()
        for id in ids:
            for name, value in values.items():
                self.report(ObservationV1(id, name, value, now))

    def known(self, name):
        return {self.home.hub.world.read((id, name), self.home.hub.clock.now()).value for id in self.ids}


@pytest.fixture
async def sensors(home, monkeypatch):
    for module in feed, portions:
        monkeypatch.setattr(module, "REPORTS_PER_TURN", PER_TURN)
    sensors = Sensors(home)
    await home.start(settings="[many]")
    sensors.say(sensors.ids, battery=80, door=False, window=False, available=True)
    await asyncio.sleep(60)
    return sensors


@contextlib.contextmanager
def work_by_turn(monkeypatch, owner, name, size=lambda *arguments: 1):
    """Adds up the calls of a function for each turn of the loop."""
    loop, work, real, turn = asyncio.get_running_loop(), Counter(), getattr(owner, name), [0]

    def next_turn():
        turn[0] += 1

    def counted(*arguments):
        if turn[0] not in work:
            loop.call_soon(next_turn)
        work[turn[0]] += size(*arguments)
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, counted)
        yield work


def reports(world, observed, now):
    return len(observed.observations)


async def test_a_bridge_that_goes_and_comes_back_is_taken_in_a_part_at_a_time(sensors, monkeypatch):
    for available in False, True:
        with work_by_turn(monkeypatch, World, "apply", reports) as work:
            sensors.say(sensors.ids, available=available)
            await asyncio.sleep(1)
        assert sensors.known(AVAILABLE) == {available}
        assert max(work.values()) == PER_TURN


async def test_the_regular_look_at_everything_is_taken_in_a_part_at_a_time(sensors, monkeypatch):
    with (
        work_by_turn(monkeypatch, World, "apply", reports) as work,
        work_by_turn(monkeypatch, Layout, "put", lambda layout, entity: entity.target_id == "many") as placed,
    ):
        await asyncio.sleep(sensors.poll_interval_seconds)
    assert placed.total() == 0
    assert work.total() >= 4 * COUNT and max(work.values()) <= 2 * PER_TURN


@pytest.mark.parametrize("complete", [False, True])
async def test_no_goal_sees_half_of_what_changed_at_one_instant(home, sensors, complete):
    await home.activate(f'[odd]\nwhen = "s0.door and not s{COUNT - 1}.window"\nalert = "Only one"')
    await asyncio.sleep(60)
    sensors.say(sensors.ids, door=True, window=True)
    if complete:
        await sensors.observe(None)  # so that the hub has missed something, and gets everything
    await asyncio.sleep(60)
    assert sensors.known("door") == sensors.known("window") == {True}
    assert not home.hub.heart.alerts.alerts


async def test_a_press_that_ends_a_long_burst_is_heard_once(home, sensors):
    key = EntityV1("key", "many", "sensor", "", {"pressed": replace(BOOLEAN, event=True)}, device=Device("key", "key"))
    heard = []
    home.hub.feed.listeners.append(lambda delta, now: heard.extend(delta.events))
    sensors.put(key)
    sensors.say(sensors.ids, available=False)
    sensors.happen(ObservationV1("key", "pressed", True, home.hub.clock.now()))
    await asyncio.sleep(1)
    assert [event.entity_id for event in heard] == ["key"]


async def restarted_without_descriptions(home, sensors, when):
    """Returns the lamp of a goal with this guard, and the description that the hub has yet to get."""
    await home.kill()
    lamp = Lamp(home.house.room("den"), "lamp")
    await home.revive()
    await home.activate(f'[light]\nwhen = "{when}"\nmaintain = "lamp.on"\nyield_for = "0s"')
    await asyncio.sleep(60)
    await home.kill()
    sensors.remove((described := sensors.entities["s0"]).id)
    lamp.by_hand(on=False)
    await home.revive()
    await asyncio.sleep(1)
    assert not lamp.on
    return lamp, described


async def test_after_a_start_a_goal_looks_when_its_devices_speak_and_not_as_each_is_described(home, sensors):
    lamp, described = await restarted_without_descriptions(home, sensors, "s0.door")
    steps = home.hub.heart.steps
    sensors.put(described)
    sensors.say(["s0"], available=True)
    await asyncio.sleep(1)
    assert home.hub.heart.steps == steps
    sensors.say(["s0"], door=True)
    await asyncio.sleep(1)
    assert lamp.on


async def test_after_a_start_a_goal_that_asks_only_for_a_device_acts_once_that_is_described(home, sensors):
    lamp, described = await restarted_without_descriptions(home, sensors, "s0.available")
    sensors.put(described)
    sensors.say(["s0"], available=True)
    await asyncio.sleep(1)
    assert lamp.on


async def test_a_goal_for_each_device_is_worked_out_a_few_devices_at_a_time(home, sensors, monkeypatch):
    with work_by_turn(monkeypatch, device_tables, "compile_goal") as work:
        await home.activate(FLAT)
    assert len(home.hub.heart.goals) == COUNT
    assert max(work.values()) <= device_tables.DEVICES_PER_TURN < COUNT


async def test_the_scopes_of_many_new_goals_are_worked_out_a_few_at_a_time(home, sensors, monkeypatch):
    with work_by_turn(monkeypatch, goal_index, "traits_of") as work:
        await home.activate(FLAT)
    assert max(work.values()) <= COUNT / 2
    sensors.say(sensors.ids, battery=5)
    await asyncio.sleep(60)
    assert len(home.hub.heart.alerts.alerts) == COUNT


async def test_a_goal_sees_a_reading_that_its_room_gained_while_it_was_being_activated(home, sensors):
    motion = {"occupancy": BOOLEAN}
    sensors.put(EntityV1("first", "many", "sensor", "", motion, device=Device("first", "first", suggested_area="den")))
    sensors.say(["first"], occupancy=False)
    await asyncio.sleep(1)

    async def add_a_sensor(*_):
        device = Device("second", "second", suggested_area="den")
        sensors.put(EntityV1("second", "many", "sensor", "", motion, device=device))
        await asyncio.sleep(1)

    files = {"goals/den.toml": '[seen]\nwhen = "den.occupancy"\nalert = "Someone"'}
    await vetted_setup(home.hub, files, add_a_sensor, activate=True)
    await asyncio.sleep(60)
    sensors.say(["second"], occupancy=True)
    await asyncio.sleep(1)
    assert list(home.hub.heart.alerts.alerts) == ["seen"]


async def test_history_is_written_a_part_at_a_time_and_whole(home, sensors, monkeypatch):
    monkeypatch.setattr(history, "READINGS_PER_TURN", PER_TURN)
    await asyncio.sleep(history.BUCKET)
    for level in 70, 60, 50:
        sensors.say(sensors.ids, battery=level)
        await asyncio.sleep(1)
    with work_by_turn(monkeypatch, history, "_range_of") as work:
        await home.hub.flush()
    assert max(work.values()) < work.total() / 3
    await home.kill()
    await home.revive()
    for id in sensors.ids:
        points = await home.hub.runtime.history.read((id, "battery"), 0, home.hub.clock.wall())
        assert [point.value for point in points if point.value is not None][:3] == [80, 60, 50]


async def test_home_looks_for_worries_a_few_devices_at_a_time(home, sensors, monkeypatch):
    monkeypatch.setattr(overview, "_DEVICES_PER_TURN", PER_TURN)
    sensors.say(sensors.ids[-1:], battery=3)
    await asyncio.sleep(1)
    with work_by_turn(monkeypatch, attention, "is_reachable") as work:
        shown = await whole(home.hub, OWNER, Piece("needs", overview.needs))
    assert f"S{COUNT - 1}" in shown and max(work.values()) == PER_TURN


async def test_only_a_reading_that_a_page_shows_wakes_it(home, sensors):
    pusher = Pusher(home.hub)
    with pusher.open(OWNER, [room_of("area:at_s0", 1, ())]) as page:
        await pusher.news(page)
        for id, shown in ("s1", False), ("s0", True):
            sensors.say([id], door=True)
            await asyncio.sleep(2 * GATHER)
            assert page.due.is_set() is shown
        assert await pusher.news(page)


def test_the_heap_is_frozen_only_when_the_house_is_larger_than_ever(monkeypatch):
    calls = []
    monkeypatch.setattr(
        memory,
        "gc",
        SimpleNamespace(collect=lambda **_: calls.append("collect"), freeze=lambda: calls.append("freeze")),
    )
    freezer = memory.GcFreezer()
    for _ in range(3):  # the whole house leaves and comes again
        for entities in range(0, 4 * memory.FREEZE_EVERY + 1, 100):
            freezer.follow(entities, 0)
    assert calls == ["collect", "freeze"] * 4
