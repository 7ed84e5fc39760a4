"""Lamps that follow people and daylight, and what happens when they fail or are switched by hand."""

from asyncio import sleep

import pytest

from integrations.simulator import Lamp, MotionSensor
from tests.scenarios import study
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual


async def test_the_lamp_lights_its_own_sensor(home):
    room, lamp = study.build(home.house)
    await home.start(study.GOAL)
    room.enter(moving_every=4 * MINUTE)
    await sleep(1)
    assert lamp.on
    await sleep(59)
    assert 350 <= room.lux <= 450
    assert len(lamp.commands) <= 4
    settled = home.house.now
    await sleep(HOUR)
    assert sent(lamp, settled) == []
    assert await home.status("study") == "monitoring"
    room.daylight = 500
    await sleep(MINUTE)
    assert not lamp.on
    dark = home.house.now
    await sleep(HOUR)
    assert sent(lamp, dark) == []
    assert room.peak_watts <= 40


async def test_the_lamp_goes_off_five_minutes_after_motion_clears(home):
    room, lamp = study.build(home.house)
    await home.start(study.GOAL)
    room.enter()
    await sleep(HOUR)
    room.leave()
    cleared = home.house.now + 30
    await sleep(HOUR)
    [(_, off_at)] = lamp.spans("on")
    assert off_at == pytest.approx(cleared + 5 * MINUTE, abs=1)


@pytest.mark.parametrize("curve", ["linear", "gamma", "exponential"])
@pytest.mark.parametrize("interval", [1, 10, 60])
async def test_any_lamp_and_a_slow_sensor_reach_the_band_and_remember_how(home, curve, interval):
    room, lamp = study.build(home.house, interval=interval, curve=curve)
    await home.start(study.GOAL)
    room.enter()
    await sleep(10 * MINUTE)
    assert 350 <= room.lux <= 450
    assert room.peak_watts <= 40
    room.leave()
    await home.hub.flush()
    await home.restart(down_for=10 * MINUTE)
    await sleep(10 * MINUTE)
    assert not lamp.on
    returned = home.house.now
    room.enter()
    await sleep(10 * MINUTE)
    assert 350 <= room.lux <= 450
    assert len(sent(lamp, returned)) == 1


@pytest.mark.parametrize("curve", ["linear", "gamma", "exponential"])
@pytest.mark.parametrize("after", [5, 15, 25])
@pytest.mark.parametrize(("daylight", "lit"), [(500, False), (250, True), (0, True)])
async def test_daylight_that_changes_during_a_measurement_misleads_it_only_briefly(home, curve, after, daylight, lit):
    room, lamp = study.build(home.house, curve=curve)
    await home.start(study.GOAL)
    room.enter()
    await sleep(after)
    room.daylight = daylight
    await sleep(15 * MINUTE)
    assert (lamp.on and 350 <= room.lux <= 450) if lit else not lamp.on
    assert room.peak_watts <= 40


async def test_a_lamp_that_is_found_over_the_power_cap_is_dimmed(home):
    room, lamp = study.build(home.house, max_lux=300)
    lamp.by_hand(on=True, brightness=100)
    room.enter()
    await sleep(MINUTE)
    await home.start(study.GOAL)
    await sleep(5 * MINUTE)
    assert 30 < room.watts <= 40


async def test_a_light_level_out_of_reach_degrades_its_goal(home):
    room, lamp = study.build(home.house, daylight=0, max_lux=400)
    await home.start(study.GOAL)
    room.enter()
    await sleep(5 * MINUTE)
    settled = home.house.now
    await sleep(2 * HOUR)
    assert 36 <= room.watts <= room.peak_watts <= 40
    assert sent(lamp, settled) == []
    goal = await home.goal("study")
    assert goal["status"] == "degraded"
    assert "too dark" in goal["reason"] and "power cap" in goal["reason"]
    assert len(home.messages) == 1


async def test_the_wall_switch_wins_across_a_restart(home):
    room, lamp = study.build(home.house)
    await home.start(study.GOAL)
    room.enter()
    await home.wait_until("12:10")
    lamp.by_hand(on=False)
    switched = home.house.now
    await sleep(20 * MINUTE)
    await home.restart()
    await sleep(MINUTE)
    goal = await home.goal("study")
    assert goal["status"] == "waiting"
    assert goal["code"] == "held" and goal["until"].startswith("2026-03-02T13:10:0")
    await home.wait_until("13:09:59")
    assert sent(lamp, switched) == []
    await sleep(2 * MINUTE)
    assert 350 <= room.lux <= 450


async def test_the_hold_ends_when_the_room_empties(home):
    room, lamp = study.build(home.house)
    await home.start(study.GOAL)
    room.enter()
    await sleep(10 * MINUTE)
    lamp.by_hand(on=False)
    await sleep(5 * MINUTE)
    room.leave()
    await sleep(10 * MINUTE)
    room.enter()
    await sleep(1)
    assert lamp.on


async def test_a_command_that_is_accepted_without_effect_does_not_meet_the_goal(home):
    room, lamp = study.build(home.house)
    lamp.broken = True
    await home.start(study.GOAL)
    room.enter()
    for _ in range(10 * MINUTE):
        await sleep(1)
        assert await home.status("study") != "monitoring"
    assert len(lamp.commands) <= 5
    [message] = home.messages
    assert "no effect" in message.text and "the study lamp" in message.text
    lamp.broken = False
    assert room.watts <= 40 and lamp.state()["brightness"] < 100


async def test_unreachable_then_back(home):
    porch = Lamp(home.house.room("porch"), "porch_lamp", dimmable=False)
    hall = home.house.room("hall")
    MotionSensor(hall, "hall_motion")
    hall_lamp = Lamp(hall, "hall_lamp")
    goals = """
        [porch]
        when      = 'between(time.now, "18:00", "23:00")'
        maintain  = "porch_lamp.on"
        otherwise = "porch_lamp.off"

        [hall]
        when      = "hall.occupancy"
        maintain  = "hall.lights.on"
    """
    await home.start(goals, at="2026-03-02 17:00")
    await home.wait_until("17:50")
    porch.drop_out()
    await home.wait_until("19:00")
    assert await home.code("porch") == "unreachable"
    assert (await home.ask("devices.show", name="porch_lamp"))["entities"][0]["observations"]["on"]["value"] is None
    hall.enter()
    await sleep(1)
    assert hall_lamp.on
    await home.wait_until("23:30")
    assert len(porch.commands) <= 5 * 60
    returned = home.house.now
    porch.come_back(name="Outside light", address="elsewhere")
    await sleep(HOUR)
    assert sent(porch, returned) == [] and not porch.on
    assert [each.kind for each in home.messages] == ["goal_uncertain", "goal_recovered"]
    await home.wait_until("18:00:01")
    assert porch.on


async def test_retries_to_a_lamp_that_only_falls_silent_slow_down(home):
    lamp = Lamp(home.house.room("porch"), "porch_lamp", lose_next=10_000)
    await home.start('[porch]\nmaintain = "porch_lamp.on"')
    await sleep(10 * MINUTE)
    slowed = home.house.now
    await sleep(HOUR)
    assert 0 < len(sent(lamp, slowed)) <= 60
    assert [each.kind for each in home.messages] == ["goal_degraded"]


@pytest.mark.parametrize("bulbs_return_after", [0, 45])
async def test_power_returns_at_night(home, bulbs_return_after):
    bedroom = home.house.room("bedroom")
    bulbs = [Lamp(bedroom, f"bulb_{n}", power_on="on") for n in range(4)]
    goal = """
        [dark]
        when     = 'between(time.now, "23:00", "06:30")'
        maintain = "bedroom.lights.off"
    """
    await home.start(goal, at="2026-03-02 22:00")
    await home.wait_until("02:00")
    home.house.cut_power()
    await home.kill()
    await home.wait_until("03:10")
    if not bulbs_return_after:
        home.house.restore_power()
    await home.reboot()
    await sleep(bulbs_return_after)
    home.house.restore_power()
    await sleep(10)
    assert all(bulb.spans("on") and not bulb.on for bulb in bulbs)
    assert (await home.ask("goals.show", name="dark"))["holds"] == []
    await home.wait_until("03:30")
    bulbs[0].cut_power()
    await home.wait_until("03:40")
    bulbs[0].restore_power()
    await sleep(50 * MINUTE)
    assert [bulb.on for bulb in bulbs] == [True, False, False, False]
