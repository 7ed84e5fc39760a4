"""A plugin reads and commands the house, within the owner's grant."""

import asyncio
import re
import runpy
from asyncio import sleep
from dataclasses import replace
from pathlib import Path

import pytest

from engine_sdk import ContractError, Plugin, PluginManifestV3, validate_manifest
from engine_sdk.flow_specs import OperationSpec
from engine_sdk.house import CommandStatus, HouseAccess
from hub.errors import Cause, Refusal
from integrations.simulator import Button, Contact, Cover, Lamp, Lock, MotionSensor, Relay
from tests.support.home import MINUTE, as_installed
from tests.support.mqtt_home import MqttHome

pytestmark = pytest.mark.virtual
MANIFEST = PluginManifestV3(
    id="test.panel",
    version="1",
    engine_api=">=3,<4",
    contract_version="engine.plugin/v3",
    title="Hall panel",
    house_access=HouseAccess.COMMAND,
)


class Panel(Plugin):
    async def start(self, context):
        self.house, self.changes = context.house, []
        if self.house:
            self.house.subscribe(self.changes.append)

    def labels(self):
        return {part.label for part in self.house.parts() if part.main}

    def id(self, label):
        everything = {part.id: part.label for part in self.house.parts()} | dict(self.house.withheld())
        return next(id for id, each in everything.items() if each == label)

    async def command(self, label, **parameters):
        return (await self.house.command(self.id(label), parameters)).status

    def heard(self, label, name):
        key = self.id(label), name
        return [it.value for change in self.changes for it in change.readings if (it.part_id, it.property) == key]


@pytest.fixture
async def hall(home):
    return home.house.room("hall")


async def start(home, goals="", manifest=MANIFEST):
    panel = Panel(manifest)
    home.catalog["panel"] = as_installed("panel", lambda: panel)
    await home.start(goals, settings="[panel]")
    await sleep(1)
    return panel


async def test_a_command_is_a_persons_by_the_plugins_title_and_goals_yield_to_it(home, hall):
    lamp = Lamp(hall, "lamp")
    panel = await start(home, '[keep]\nmaintain = "lamp.on"')
    assert await panel.command("Lamp", on=False) is CommandStatus.CONFIRMED
    await sleep(MINUTE)
    assert not lamp.on
    assert (await home.goal("keep"))["code"] == "held"
    assert any("Hall panel" in each["text"] for each in await home.journal("intent"))


async def test_the_outcome_says_whether_the_device_followed(home, hall):
    lamp, _ = Lamp(hall, "lamp"), Cover(hall, "blind", position=100)
    panel = await start(home)
    assert await panel.command("Blind", position=0) is CommandStatus.UNDER_WAY
    lamp.lose_next = 9
    assert await panel.command("Lamp", on=True) is CommandStatus.FAILED


@pytest.mark.parametrize(
    "parameters",
    [{}, {"on": None}, {"on": "yes"}, {"brightness": 900}, {"brightness": float("nan")}, {"locked": False}, {"on": []}],
)
async def test_parameters_that_do_not_fit_are_refused(home, hall, parameters):
    lamp = Lamp(hall, "lamp")
    panel = await start(home)
    assert await panel.command("Lamp", **parameters) is CommandStatus.REFUSED
    assert not lamp.on


async def test_changes_events_and_absence_are_heard_and_a_new_device_appears(home, hall):
    lamp, button = Lamp(hall, "lamp"), Button(hall, "bell")
    panel = await start(home)
    panel.changes.clear()
    lamp.by_hand(on=True)
    button.press()
    await sleep(5)
    button.press()
    lamp.cut_power()
    await sleep(5)
    assert panel.heard("Lamp", "on") == [True, None]
    assert panel.heard("Bell", "pressed") == [True, True]
    assert panel.house.read(panel.id("Lamp"), "available") is False
    assert not any(each.parts_changed for each in panel.changes)
    Contact(hall, "window")
    await sleep(5)
    assert "Window" in panel.labels()
    assert any(each.parts_changed for each in panel.changes)


async def test_locks_and_motion_wait_for_a_tick_which_lasts_through_a_rename_and_a_restart(home, hall):
    lock, _, _ = Lock(hall, "door"), MotionSensor(hall, "motion"), Lamp(hall, "lamp")
    panel = await start(home)
    door = panel.id("Door")
    hall.enter()
    await sleep(5)
    assert panel.labels() & {"Door", "Motion", "Lamp"} == {"Lamp"}
    assert {part.device_label for part in panel.house.parts()} & {"Door", "Motion"} == set()
    assert panel.heard("Motion", "occupancy") == []
    assert panel.house.read(door, "locked") is None
    assert await panel.command("Door", locked=False) is CommandStatus.REFUSED
    assert lock.locked

    await home.ask("grants.set", plugin="panel", share=["Door"], withhold=["lamp"])
    await home.ask("devices.assign", devices=["door"], name="front")
    await home.restart()
    assert panel.labels() & {"Front", "Motion", "Lamp"} == {"Front"}
    await panel.house.command(door, {"locked": False})
    await sleep(10)
    assert not lock.locked


async def test_a_scene_or_flag_that_can_unlock_waits_for_a_tick_too(home, hall):
    lock, lamp = Lock(hall, "door"), Lamp(hall, "lamp")
    panel = await start(home, '[house.party]\n[house.welcome]\n[scene.bright]\nset = ["lamp.on", "house.party"]')
    assert {"Party", "Welcome", "Bright"} <= panel.labels()
    await home.activate(
        """
        [house.party]
        [house.welcome]
        [scene.bright]
        set = ["lamp.on", "house.party"]
        [scene.open_up]
        set = "door.unlocked"
        allow = ["high_risk"]
        [scene.greet]
        set = "house.welcome"
        [let_in]
        when = "house.welcome"
        achieve = "door.unlocked"
        allow = ["high_risk"]
        """
    )
    assert panel.labels() & {"Party", "Welcome", "Bright", "Open up", "Greet"} == {"Party", "Bright"}
    assert await panel.command("Welcome", value=True) is CommandStatus.REFUSED
    assert await panel.command("Open up") is await panel.command("Greet") is CommandStatus.REFUSED
    assert await panel.command("Bright") is CommandStatus.CONFIRMED
    await sleep(MINUTE)
    assert (lock.locked, lamp.on, panel.heard("Party", "value")[-1]) == (True, True, True)
    assert await panel.command("Party", value=False) is CommandStatus.CONFIRMED
    assert panel.house.read(panel.id("Party"), "value") is False


async def test_read_access_commands_nothing_and_none_sees_nothing(home, hall):
    lamp = Lamp(hall, "lamp")
    panel = await start(home, '[scene.bright]\nset = "lamp.on"')
    await home.ask("grants.set", plugin="panel", access="read")
    assert await panel.command("Lamp", on=True) is await panel.command("Bright") is CommandStatus.REFUSED
    assert panel.house.read(panel.id("Lamp"), "on") is lamp.on is False
    await home.ask("grants.set", plugin="panel", access="none")
    assert panel.house.parts() == []


@pytest.mark.parametrize("before", [HouseAccess.NONE, HouseAccess.READ])
async def test_a_later_version_that_asks_for_more_gets_it_only_from_the_owner(home, hall, before):
    lamp = Lamp(hall, "lamp")
    its_job = OperationSpec(id="panel.show", description="Show the time.")
    await start(home, manifest=replace(MANIFEST, house_access=before, operations=(its_job,)))
    panel = Panel(MANIFEST)
    home.catalog["panel"] = as_installed("panel", lambda: panel)
    await home.restart()
    assert await panel.command("Lamp", on=True) is CommandStatus.REFUSED
    await home.ask("grants.set", plugin="panel", access="command")
    assert await panel.command("Lamp", on=True) is CommandStatus.CONFIRMED
    assert lamp.on


async def test_a_flood_is_refused_and_the_next_minute_works_again(home, hall):
    lamp = Lamp(hall, "lamp")
    panel = await start(home)
    await asyncio.gather(*(panel.command("Lamp", brightness=level) for level in range(1, 101)))
    await sleep(MINUTE)
    assert lamp.brightness == 30
    assert await panel.command("Lamp", brightness=77) is CommandStatus.CONFIRMED


async def test_a_subscriber_that_raises_harms_nothing_and_a_stopped_plugin_has_no_house(home, hall):
    lamp = Lamp(hall, "lamp")
    panel = await start(home)
    id = panel.id("Lamp")
    panel.house.subscribe(lambda change: 1 / 0)
    assert await panel.command("Lamp", on=True) is CommandStatus.CONFIRMED
    await home.kill()
    assert (await panel.house.command(id, {"on": False})).status is CommandStatus.REFUSED
    assert lamp.on


async def test_a_wrong_name_changes_nothing_of_the_grant(home, hall):
    Lock(hall, "door")
    panel = await start(home)
    with pytest.raises(Refusal) as refusal:
        await home.ask("grants.set", plugin="panel", share=["door", "dor"])
    assert refusal.value.cause is Cause.UNKNOWN_NAME
    assert "Door" not in panel.labels()


def test_a_plugin_that_starts_by_itself_cannot_ask_for_the_house():
    with pytest.raises(ContractError, match="autostart"):
        validate_manifest(replace(MANIFEST, autostart=True))


async def test_a_relay_that_reports_nothing_is_not_under_way(home, hall):
    Relay(hall, "socket", reports_state=False)
    panel = await start(home)
    assert await panel.command("Socket", on=True) is CommandStatus.UNCONFIRMED


async def test_a_locks_events_wait_for_a_tick_and_a_withheld_part_is_not_missing(tmp_path):
    home = MqttHome(tmp_path)
    panel = await start(home)
    home.part("door", "lock", state="LOCKED")
    home.part("door", "event", "Action", event_types=["key_unlock"])
    await sleep(1)
    assert "Door Action" in panel.house.withheld().values() and not any("Door" in it for it in panel.labels())
    assert panel.house.has(panel.id("Door Action")) and not panel.house.has("mqtt:gone")
    await home.close()


async def test_what_sets_off_an_unlocking_goal_by_way_of_others_waits_for_a_tick(home, hall):
    lock, _, _ = Lock(hall, "door"), Relay(hall, "plug"), Lamp(hall, "lamp")
    goals = """
        [house.first]
        [house.second]
        [scene.power]
        set = "plug.on"
        [pass_on]
        when = "house.first or plug.on"
        maintain = "house.second"
        """
    panel, keys = await start(home, goals), {"First", "Second", "Plug", "Power"}
    assert keys <= panel.labels()
    await home.activate(f'{goals}[let_in]\nwhen = "house.second"\nachieve = "door.unlocked"\nallow = ["high_risk"]')
    await sleep(1)
    assert panel.labels() & {*keys, "Lamp"} == {"Lamp"}
    assert await panel.command("First", value=True) is await panel.command("Plug", on=True) is CommandStatus.REFUSED
    assert await panel.command("Power") is CommandStatus.REFUSED
    await sleep(MINUTE)
    assert lock.locked

    await home.ask("grants.set", plugin="panel", share=["plug"])
    assert await panel.command("Plug", on=True) is CommandStatus.CONFIRMED
    await home.ask("goals.retire", name="let_in")
    await sleep(1)
    assert keys <= panel.labels()


@pytest.mark.parametrize(
    ("kind", "state", "same", "other"),
    [("switch", "OFF", {"on": False}, {"on": True}), ("lock", "LOCKED", {"locked": True}, {"locked": False})],
)
async def test_a_device_that_reports_only_changes_need_not_say_that_it_is_so(tmp_path, kind, state, same, other):
    home = MqttHome(tmp_path)
    panel = await start(home)
    home.part("quiet", kind, state=state)
    await sleep(1)
    await home.ask("grants.set", plugin="panel", share=["quiet"])
    assert await panel.command("Quiet", **same) is await panel.command("Quiet", **same) is CommandStatus.CONFIRMED
    assert await panel.command("Quiet", **other) is not CommandStatus.CONFIRMED
    assert await panel.command("Quiet", **same) is not CommandStatus.CONFIRMED, "it may have moved unseen"
    await home.close()


async def test_an_echo_does_not_make_a_later_command_one_that_was_so_already(tmp_path):
    home = MqttHome(tmp_path)
    panel = await start(home)
    topics = {"state_topic": "zigbee2mqtt/dead", "command_topic": "zigbee2mqtt/dead/set"}
    home.part("dead", "switch", origin={"name": "Zigbee2MQTT"}, value_template="{{ value_json.state }}", **topics)
    home.broker.say("zigbee2mqtt/dead", '{"state": "OFF"}', retain=True)
    await sleep(MINUTE)
    home.on_command(lambda to, text: to.endswith("/set") and home.broker.say("zigbee2mqtt/dead", '{"state": "ON"}'))
    for _ in range(4):
        assert await panel.command("Dead", on=True) is not CommandStatus.CONFIRMED
        await sleep(2 * MINUTE)
    await home.close()


async def test_the_manuals_plugin_turns_the_lamps_off_when_a_door_opens(home, hall, tmp_path):
    manual = (Path(__file__).parents[3] / "docs/plugins/house.md").read_text()
    for language, name in ("toml", "engine-plugin.toml"), ("python", "panel.py"):
        (tmp_path / name).write_text(re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1])
    home.catalog["panel"] = as_installed("panel", runpy.run_path(str(tmp_path / "panel.py"))["load_plugin"])
    lamp, door, _ = Lamp(hall, "lamp"), Contact(hall, "door"), Cover(hall, "blind", position=0)
    await home.start(settings="[panel]")
    for name, word in ("lamp", "on"), ("blind", "open"):
        await home.ask("devices.set", name=name, words=[word])
    await sleep(MINUTE)
    assert lamp.on
    door.open = True
    await sleep(5)
    assert not lamp.on
