"""Holds, pauses, bursts, restores and upgrades do not defeat what protects the house, and messages tell the truth."""

from asyncio import sleep
from dataclasses import replace
from pathlib import Path

import pytest

from engine_sdk import RiskClass
from hub.control.system import restore
from hub.errors import Cause, Refusal
from integrations import home as home_plugin
from integrations.simulator import (
    Contact,
    Lamp,
    LeakSensor,
    Load,
    Lock,
    MotionSensor,
    PowerMeter,
    Relay,
    Thermometer,
    Valve,
)
from tests.support.home import HOUR, MINUTE, as_installed, sent

pytestmark = pytest.mark.virtual
LEAK = """[leak]
when = "leak_sensor.moisture"
maintain = "main_valve.closed"
latch = true
urgent = true
alert = "Water. The hub is shutting the valve."
"""
FUSE = '[fuse]\nmaintain = "meter.power <= 3000"\nusing = ["charger"]\n'
UNLOCK = '[door]\nwhen = "house.guest"\nmaintain = "lock.unlocked"\n'


@pytest.fixture
async def room(home):
    return home.house.room("kitchen")


@pytest.fixture
async def valve(room):
    LeakSensor(room, "leak_sensor")
    return Valve(room, "main_valve", open=True)


def alerts(home):
    return [each.text for each in home.messages if each.kind == "alert"]


@pytest.mark.parametrize("key", ["latch = true", "urgent = true", "priority = 100"])
async def test_a_protective_goal_yields_to_nobody_and_overrules_only_min_on(home, room, key):
    pump = Relay(room, "pump", on=True)
    await home.start(f'[cut]\nwhen = "house.hot"\nmaintain = "pump.off"\n{key}', '[devices.pump]\nmin_on = "1h"')
    await home.ask("flags.set", flag="hot", value=True)
    await sleep(MINUTE)
    pump.by_hand(on=True)
    await sleep(1)
    with pytest.raises(Refusal, match="engine goals pause cut") as refused:
        await home.ask("devices.set", name="pump", words=["on"])
    assert refused.value.cause is Cause.NOT_PERMITTED and sent(pump) == [{"on": False}] * 2
    await home.ask("goals.pause", name="cut")
    await home.ask("devices.set", name="pump", words=["on"])
    assert pump.on


async def test_a_protective_goal_yields_for_as_long_as_it_says_and_keeps_to_a_rest(home, room):
    fan = Relay(room, "fan")
    await home.start('[vent]\nmaintain = "fan.on"\nurgent = true\nyield_for = "1h"', '[devices.fan]\nmin_off = "2h"')
    await sleep(MINUTE)
    await home.ask("devices.set", name="fan", words=["off"])
    assert (await home.goal("vent"))["code"] == "held"
    await sleep(HOUR + 1)
    assert (await home.goal("vent"))["code"] == "deferred"
    await sleep(HOUR)
    assert fan.on


@pytest.mark.parametrize("priority", [0, 100])
@pytest.mark.parametrize("stopped_by", [None, "hand", "command"])
async def test_a_power_limit_sheds_a_persons_load_and_restarts_it_unless_they_stopped_it(
    home, room, priority, stopped_by
):
    charger, oven = Relay(room, "charger", load=2000, meter=True), Load(home.house, "oven", load=2000)
    PowerMeter(home.house, "meter")
    await home.start(f"{FUSE}priority = {priority}")
    charger.by_hand(on=True)
    await sleep(MINUTE)
    assert not charger.on
    oven.load = 0
    await sleep(20)
    if stopped_by == "command":
        await home.ask("devices.set", name="charger", words=["off"])
    elif stopped_by:
        charger.by_hand(on=True)
        await sleep(5)
        charger.by_hand(on=False)
    await sleep(3 * HOUR)
    assert charger.on == (stopped_by is None)


@pytest.mark.parametrize("more", ["", "priority = 100"])
async def test_a_lock_is_locked_again_after_two_minutes_but_not_while_its_door_is_open(home, room, more):
    lock, door = Lock(room, "lock"), Contact(room, "door")
    Contact(room, "window", "window", open=True)
    await home.start(f'[safe]\nmaintain = "lock.locked"\n{more}')
    await home.ask("devices.set", name="lock", words=["unlock"])
    await sleep(2 * MINUTE - 1)
    assert not lock.locked
    await sleep(2)
    assert lock.locked
    await sleep(MINUTE)
    lock.by_hand(locked=False)
    door.open = True
    await sleep(HOUR)
    assert not lock.locked and (await home.goal("safe"))["code"] == "interlocked"
    door.open = False
    await sleep(1)
    assert lock.locked


@pytest.mark.parametrize(("kind", "stays_on"), [(Relay, False), (Lamp, True)])
async def test_only_a_lamp_that_returns_on_was_switched_by_a_person(home, room, kind, stays_on):
    device = kind(room, "thing", power_on="on")
    await home.start('[dark]\nmaintain = "thing.off"')
    device.cut_power()
    await sleep(MINUTE)
    device.restore_power()
    await sleep(MINUTE)
    assert device.on == stays_on


async def test_one_approval_is_one_command_across_a_kill(home, room):
    lock = Lock(room, "lock", lose_next=1)
    await home.start(UNLOCK)
    await home.ask("flags.set", flag="guest", value=True)
    for tries in 1, 2:
        await sleep(MINUTE)
        [asked] = (await home.ask("approvals.list"))["approvals"]
        await home.ask("approvals.approve", id=asked["id"])
        await sleep(1)
        await home.restart()
        await sleep(HOUR)
        assert len(lock.commands) == tries
    assert not lock.locked


async def test_a_rejection_lasts_until_the_guard_changes(home, room):
    lock = Lock(room, "lock")
    await home.start(UNLOCK)
    await home.ask("flags.set", flag="guest", value=True)
    await home.ask("approvals.reject", id=(await home.ask("approvals.list"))["approvals"][0]["id"])
    lock.drop_out()
    for operation, arguments in [
        *((f"goals.{verb}", {"name": "door"}) for verb in ("pause", "resume")),
        *(("mode", {"name": name}) for name in ("paused", "observe", "supervised")),
        *((verb, {}) for verb in ("pause", "resume")),
    ]:
        await home.ask(operation, **arguments)
        await home.restart()
    lock.come_back()
    await home.activate(f"{UNLOCK}priority = 3")
    await sleep(HOUR)
    assert (await home.goal("door"))["code"] == "rejected" and len(home.messages) == 1
    for value in False, True:
        await home.ask("flags.set", flag="guest", value=value)
    assert len((await home.ask("approvals.list"))["approvals"]) == 1


async def test_a_pause_stops_everyday_goals_only_and_ends_by_itself(home, room, valve):
    lamp, heater, charger = Lamp(room, "lamp"), Relay(room, "heater"), Relay(room, "charger", load=4000)
    sensor = Thermometer(room, "thermometer")
    PowerMeter(home.house, "meter")
    await home.start(f'{LEAK}{FUSE}[frost]\nmaintain = "kitchen.temperature >= 7"\nusing = ["heater"]')
    assert (await home.ask("pause", duration="2h"))["protection_off"] == []
    await home.activate('[lit]\nmaintain = "lamp.on"')
    await home.restart()
    room.wet, sensor.forced = True, 5.0
    charger.by_hand(on=True)
    await sleep(HOUR)
    assert (lamp.on, heater.on, charger.on, valve.open) == (False, True, False, False)
    assert (await home.goal("lit"))["code"] == "house_paused"
    await sleep(HOUR)
    assert lamp.on and not (await home.ask("status"))["paused"]
    assert (await home.ask("mode", name="paused"))["protection_off"] == ["frost", "fuse", "leak"]


@pytest.mark.parametrize("duration", ["soon", "0s", "-1h", "11111d"])
async def test_a_pause_needs_a_real_duration(home, duration):
    await home.start()
    with pytest.raises(Refusal):
        await home.ask("pause", duration=duration)
    assert not (await home.ask("status"))["paused"]


@pytest.mark.parametrize("then", [{"moisture": False}, {"available": False}])
async def test_a_guard_that_is_true_for_an_instant_within_a_burst_latches_and_alerts(home, valve, then):
    await home.start(LEAK)
    [face] = home.house.faces
    for values in {"moisture": True}, then:
        face.reported(home.house.devices["leak_sensor"], values)
    await sleep(1)
    assert not valve.open and len(alerts(home)) == 1


@pytest.mark.parametrize("still_wet", [False, True])
async def test_a_resumed_goal_latches_and_alerts_only_if_its_guard_holds(home, room, valve, still_wet):
    await home.start(LEAK)
    await home.ask("goals.pause", name="leak")
    room.wet = True
    await home.restart()
    await sleep(MINUTE)
    room.wet = still_wet
    await sleep(MINUTE)
    assert (await home.ask("goals.resume", name="leak"))["latched"] == still_wet
    await sleep(MINUTE)
    assert (valve.open, len(alerts(home))) == (not still_wet, still_wet)


async def test_an_edit_does_not_cut_a_linger_short(home, room):
    MotionSensor(room, "motion", clears_after=5)
    lamp = Lamp(room, "lamp")
    goal = '[lit]\nwhen = "kitchen.occupancy"\nmaintain = "lamp.on"\notherwise = "lamp.off"\nlinger = "5m"\n'
    await home.start(goal)
    room.move()
    await sleep(MINUTE)
    await home.activate(goal.replace('"lamp.on"', '"lamp.brightness == 60"'))
    await sleep(HOUR)
    [(start, end)] = lamp.spans("on")
    assert end - start == pytest.approx(5 * MINUTE + 5, abs=1)


@pytest.mark.parametrize(
    ("trouble", "why"),
    [
        (lambda home, valve: home.ask("mode", name="paused"), "paused"),
        (lambda home, valve: home.ask("mode", name="observe"), "observe"),
        (lambda home, valve: sleep(0, valve.drop_out()), "cannot be reached"),
        (lambda home, valve: sleep(0, setattr(valve, "lose_next", 99)), "not answered"),
        (lambda home, valve: home.activate('[wet]\nmaintain = "main_valve.open"\npriority = 9'), "comes first"),
    ],
)
async def test_an_alert_says_so_and_why_if_its_action_does_not_come_about(home, room, valve, trouble, why):
    await home.start(LEAK)
    await trouble(home, valve)
    room.wet = True
    await sleep(15)
    [truth] = [each for each in home.messages if "has not brought about" in each.text]
    assert valve.open and why in truth.text and truth.urgent and alerts(home)[0].startswith("Water.")


@pytest.mark.parametrize("verb", ["maintain", "achieve"])
@pytest.mark.parametrize(("lost", "wet_for", "shuts"), [(0, 0, False), (99, 7, False), (0, 7, True)])
async def test_an_alert_is_put_right_if_its_guard_ends_before_anything_has_moved(
    home, valve, verb, lost, wet_for, shuts
):
    await home.start(LEAK.replace("latch = true", "").replace("maintain", verb))
    valve.lose_next = lost
    [face], sensor = home.house.faces, home.house.devices["leak_sensor"]
    face.reported(sensor, {"moisture": True})
    if wet_for:
        await sleep(wet_for)
    face.reported(sensor, {"moisture": False})
    await sleep(MINUTE)
    assert valve.open != shuts
    assert ["has not brought about" in text for text in alerts(home)] == ([False] if shuts else [False, True])


async def test_a_person_is_not_told_that_a_goal_without_evidence_will_undo_their_command(home, room, valve):
    await home.start(LEAK.replace("latch = true", ""))
    room.wet = True
    await sleep(MINUTE)
    home.house.devices["leak_sensor"].drop_out()
    await sleep(MINUTE)
    [result] = (await home.ask("devices.set", name="main_valve", words=["open"]))["results"]
    await sleep(HOUR)
    assert valve.open and "leak" not in result["text"]


async def test_a_latch_stays_while_its_guard_holds(home, room, valve):
    await home.start(LEAK)
    room.wet = True
    await sleep(1)
    released = await home.ask("goals.release", name="leak")
    assert released["latched"] and "stays latched" in released["remark"]
    room.wet = False
    await sleep(1)
    assert not (await home.ask("goals.release", name="leak"))["latched"] and len(alerts(home)) == 1


async def back_up(home):
    return Path((await home.ask("backups.create"))["path"])


async def put_back(home, backup):
    await home.kill()
    await restore.restore(home.directory, backup)


@pytest.mark.parametrize("in_backup", [True, False])
@pytest.mark.parametrize("times", [1, 2])
async def test_a_restore_keeps_the_latch_that_is_set_now(home, room, valve, in_backup, times):
    supply = '[supply]\nmaintain = "main_valve.open"\npriority = -5\n'
    await home.start(supply + LEAK * in_backup)
    backup = await back_up(home)
    await home.activate(supply + LEAK)
    for room.wet in True, False:
        await sleep(MINUTE)
    for _ in range(times):
        await put_back(home, backup)
    await home.revive()
    await sleep(HOUR)
    assert sent(valve) == [{"open": False}] and await home.journal("moved") == []


async def test_a_restore_sets_no_released_latch_and_ends_a_run_that_no_goal_wants(home, room, valve):
    fan = Relay(room, "fan")
    await home.start(LEAK)
    room.wet = True
    await sleep(1)
    backup, room.wet = await back_up(home), False
    await sleep(1)
    await home.ask("goals.release", name="leak")
    await home.activate('[dry]\nwhen = "not house.away"\nmaintain = "fan.on"\notherwise = "fan.off"')
    await put_back(home, backup)
    valve.by_hand(open=True)
    await home.revive()
    await sleep(2)
    assert valve.open and not fan.on and await home.journal("moved") == []


def upgrade(home, change):
    def load():
        plugin = home_plugin.load_plugin()
        families = (
            change(each) if each.family == "home.valve" else each for each in plugin.manifest.capability_families
        )
        return replace(plugin, manifest=replace(plugin.manifest, capability_families=tuple(families)))

    home.catalog["home"] = as_installed("home", load)


def with_a_parameter(spec, **more):
    properties = {**spec.input_schema["properties"], "ramp": {"type": "number"}}
    return replace(spec, version="1.1", input_schema={**spec.input_schema, "properties": properties, **more})


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        (with_a_parameter, True),
        (lambda spec: with_a_parameter(spec, required=["ramp"]), False),
        (lambda spec: replace(spec, version="2"), False),
        (lambda spec: replace(spec, risk_class=RiskClass.MEDIUM), False),
    ],
)
async def test_an_upgrade_leaves_a_goal_armed_or_says_at_the_start_that_it_does_not(home, room, valve, change, holds):
    await home.start(LEAK)
    upgrade(home, change)
    await home.restart()
    await sleep(1)
    status = await home.ask("status")
    assert status["protection_off"] == ([] if holds else ["leak"]) and bool(status["problems"]) != holds
    assert [(each.kind, each.urgent) for each in home.messages] == ([] if holds else [("warning", True)])
    room.wet = True
    await sleep(1)
    assert valve.open != holds


@pytest.mark.parametrize("every", [3, 90])
async def test_the_owner_hears_once_of_a_device_that_keeps_undoing_a_protective_goal(home, every):
    pump = Relay(home.house, "pump", on=True)
    await home.start('[dry]\nmaintain = "pump.off"\nurgent = true')
    for rounds in range(1, 10):
        await sleep(every)
        pump.by_hand(on=True)
        await sleep(1)
        assert not pump.on
        assert [each.kind for each in home.messages] == ["warning"] * (rounds > 1)
