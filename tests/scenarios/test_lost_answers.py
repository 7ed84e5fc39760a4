"""A device that obeyed, and whose answer was lost, is not as its last reading says."""

from asyncio import sleep

import pytest

from integrations.simulator import Cover, Lamp, LeakSensor, Relay, Thermometer, Valve
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
WARM = '[warm]\nwhen = "not house.away"\nmaintain = "den.temperature >= 21"\nusing = ["heater"]\n'
HEATER = '[devices.heater]\ndoes = "heat"\n'


def following(away, at_home):
    return f'[follow]\nwhen = "house.away"\nmaintain = "it.{away}"\notherwise = "it.{at_home}"\n'


async def set_away(home, away):
    await home.ask("flags.set", flag="away", value=away)
    await sleep(1)


@pytest.fixture
async def sensor(home):
    sensor = Thermometer(home.house.room("den"), "thermometer", check_in=30 * MINUTE)
    sensor.forced = 22.0
    return sensor


@pytest.fixture
async def heater(home, sensor):
    heater = Relay(sensor.room, "heater")
    await home.start(WARM, HEATER)
    await sleep(5 * MINUTE)
    return heater


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize(
    ("kind", "state", "there", "back"),
    [
        (Lamp, {"on": False}, "on", "off"),
        (Relay, {"on": True}, "off", "on"),
        (Cover, {"position": 0}, "open", "closed"),
        (Cover, {"position": 0}, "position == 60", "closed"),
    ],
)
async def test_a_command_whose_answer_is_lost_is_undone_all_the_same(home, kind, state, there, back, killed):
    device = kind(home.house.room("den"), "it", **state)
    await home.start(following(there, back))
    await sleep(5 * MINUTE)
    device.silent = True
    await set_away(home, True)
    if killed:
        await home.restart()
        await sleep(2 * MINUTE)
    count = len(sent(device))
    await set_away(home, False)
    await sleep(HOUR)
    assert state.items() <= device.state().items()
    assert 1 <= len(sent(device)) - count <= 3
    assert await home.status("follow") == "monitoring"


async def test_an_answer_that_comes_long_after_the_next_command_is_no_person(home):
    lamp = Lamp(home.house.room("den"), "it")
    await home.start(following("on", "off"))
    await sleep(5 * MINUTE)
    lamp.stall(40)
    await set_away(home, True)
    lamp.lose_next = 3
    await set_away(home, False)
    await sleep(MINUTE)
    assert (lamp.on, await home.journal("moved")) == (False, [])


async def test_a_start_whose_answer_is_lost_ends_with_its_guard(home, sensor, heater):
    heater.silent, sensor.forced = True, 17.0
    await sleep(1)
    assert heater.on
    await set_away(home, True)
    assert not heater.on


@pytest.mark.parametrize("ends_by", ["warmth", "pause", "retirement"])
async def test_a_start_that_is_answered_after_its_stops_were_lost_is_no_person(home, sensor, heater, ends_by):
    heater.silent, sensor.forced = True, 17.0
    await sleep(1)
    heater.lose_next = 1000
    if ends_by == "warmth":
        sensor.forced = 30.0
    else:
        await home.ask("goals.pause" if ends_by == "pause" else "goals.retire", name="warm")
    await sleep(10 * MINUTE)
    assert heater.on
    heater.lose_next, heater.silent = 0, False
    await sleep(2)
    assert not heater.on
    heater.by_hand(on=True)
    await sleep(10 * MINUTE)
    assert heater.on


async def test_a_relay_that_is_slow_to_say_how_it_came_back_has_powered_up(home, sensor, heater):
    heater.power_on, heater.silent = "on", True
    heater.cut_power()
    await sleep(MINUTE)
    heater.restore_power()
    await sleep(30)
    heater.silent = False
    await sleep(1)
    assert not heater.on


async def test_a_valve_that_cannot_answer_is_shut_at_each_leak(home):
    room = home.house.room("den")
    valve = Valve(room, "main_valve", open=True, reports_state=False)
    LeakSensor(room, "leak_sensor")
    await home.start('[leak]\nwhen = "leak_sensor.moisture"\nmaintain = "main_valve.closed"\nurgent = true')
    for leaks in 1, 2:
        room.wet = True
        await sleep(HOUR)
        assert not valve.open and len(sent(valve)) == leaks
        room.wet = False
        await sleep(HOUR)
        valve.by_hand(open=True)
