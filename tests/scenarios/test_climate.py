"""Heating, cooling and ventilation: silent sensors, rest times and rival goals."""

from asyncio import sleep
from itertools import pairwise

import pytest

from hub.errors import Cause, Refusal
from integrations.simulator import Contact, Fan, Hygrometer, Relay, Thermometer, Thermostat
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual


def runs_and_rests(device):
    spans = [(start, end) for start, end in device.spans("on")]
    return [end - start for start, end in spans if end], [later[0] - each[1] for each, later in pairwise(spans)]


async def test_quiet_is_not_dead(home):
    room = home.house.room("den", temperature=19)
    sensor = Thermometer(room, "den_sensor", threshold=0.5, check_in=55 * MINUTE, battery=80)
    sensor.forced = 19.0
    heater = Relay(room, "heater", heat=3)
    goal = """
        [warm]
        maintain = "den.temperature >= 20"
        using    = ["heater"]
        fallback = "heater.off"
    """
    await home.start(goal, '[devices.den_sensor]\nsilent_after = "2h"\n[devices.heater]\ndoes = "heat"')
    await sleep(6 * HOUR)
    assert heater.on and home.messages == []
    last_check_in = home.house.now - home.house.now % (55 * MINUTE)
    sensor.silent = True
    await home.hub.flush()
    await home.restart()  # the new hub reads the cached value again
    await sleep(last_check_in + 2 * HOUR - 5 - home.house.now)
    assert heater.on
    await sleep(10)
    assert await home.status("warm") == "uncertain" and not heater.on
    await sleep(6 * HOUR)
    [message] = home.messages
    assert "the den sensor" in message.text


async def test_spare_the_compressor(home):
    room = home.house.room("office", temperature=24)
    sensor = Thermometer(room, "office_sensor")
    cooler = Relay(room, "cooler", heat=-3)
    goal = '[cool]\nmaintain = "23 <= office.temperature <= 25"\nusing = ["cooler"]'
    await home.start(goal, '[devices.cooler]\ndoes = "cool"\nmin_on = "5m"\nmin_off = "10m"')
    waits = []
    for minute in range(60):
        sensor.forced = 22.9 if minute % 2 else 25.1
        await (home.restart() if minute == 22 else sleep(1))
        await sleep(59)
        waits += [goal | {"on": cooler.on}] if (goal := await home.goal("cool"))["status"] == "waiting" else []
    runs, rests = runs_and_rests(cooler)
    assert 1 <= len(cooler.spans("on")) <= 4
    assert min(runs) >= 5 * MINUTE and min(rests) >= 10 * MINUTE
    assert {(each["code"], each["on"]) for each in waits} == {("deferred", True), ("deferred", False)}
    assert all(each["until"] for each in waits)


RADIATOR = """
    [frost]
    maintain  = "lounge.temperature >= 7"
    using     = ["radiator"]
    priority  = 30

    [window]
    when      = 'held(window.open, "60s")'
    maintain  = '{off}'
    priority  = 20

    [comfort]
    when      = 'between(time.now, "07:00", "22:00")'
    maintain  = "lounge.temperature >= 21"
    otherwise = "lounge.temperature >= 17"
    using     = ["radiator"]
    priority  = 10
"""


@pytest.mark.parametrize("kind", ["thermostat", "relay"])
async def test_two_goals_one_radiator(home, kind):
    home.house.outside_temperature = 2
    room = home.house.room("lounge", temperature=17.5)
    Thermometer(room, "lounge_sensor", threshold=0.1)
    window = Contact(room, "window", "window")
    relay = kind == "relay"
    (Relay if relay else Thermostat)(room, "radiator", heat=6, load=1000)
    goals = RADIATOR.format(off="radiator.off" if relay else 'radiator.mode == "off"')
    await home.start(goals, '[devices.radiator]\ndoes = "heat"', at="2026-03-02 21:30")
    await home.wait_until("21:50")
    window.open = True
    await sleep(59)
    assert room.watts > 0
    await sleep(2)
    assert room.watts == 0
    assert await home.code("comfort") == "outranked"
    await home.wait_until("22:10")
    assert room.temperature < 17 and room.watts == 0
    window.open = False
    await sleep(2)
    assert room.watts > 0
    await sleep(2 * HOUR)
    for _ in range(60):
        await sleep(2 * MINUTE)
        assert 16.5 < room.temperature < 18.5
    window.open = True
    await sleep(2 * MINUTE)
    assert room.watts == 0
    room.temperature = 6
    await sleep(MINUTE)
    assert room.watts > 0


async def test_contradictory_goals_of_equal_rank_are_refused(home):
    radiator = Relay(home.house.room("lounge"), "radiator")
    await home.start('[heat]\nmaintain = "radiator.on"')
    with pytest.raises(Refusal, match="contradict") as refused:
        await home.activate('[save]\nmaintain = "radiator.off"')
    await sleep(MINUTE)
    assert refused.value.cause is Cause.CONFLICT
    assert sent(radiator) == [{"on": True}]


FAN = """
    [dry]
    when      = "bathroom.humidity > 60"
    start_if  = "bathroom.humidity > 70"
    maintain  = "fan.on"
    otherwise = "fan.off"
"""
FAN_LIMITS = '[devices.fan]\nmax_on = "45m"\nmin_off = "30m"'


async def test_a_shower_starts_the_fan(home):
    room = home.house.room("bathroom")
    sensor, fan = Hygrometer(room, "bathroom_sensor"), Fan(room, "fan")
    await home.start(FAN, FAN_LIMITS)
    room.humidity = 65
    await sleep(10 * MINUTE)
    assert not fan.spans("on")
    room.humidity = 88
    while sensor.retained["humidity"] < 70:  # noqa: ASYNC110
        await sleep(1)
    await sleep(4)
    assert fan.on
    while fan.on:  # noqa: ASYNC110
        await sleep(1)
    assert 55 < room.humidity <= 60.5
    assert home.messages == []


async def test_a_fan_cannot_beat_the_weather(home):
    home.house.outside_humidity = 75
    room = home.house.room("bathroom")
    Hygrometer(room, "bathroom_sensor")
    fan = Fan(room, "fan")
    await home.start(FAN, FAN_LIMITS)
    await sleep(6 * HOUR)
    runs, rests = runs_and_rests(fan)
    assert len(runs) >= 4
    assert max(runs) <= 45 * MINUTE + 1 and min(rests) >= 30 * MINUTE
    [message] = home.messages
    assert "not getting there" in message.text


async def test_a_heater_that_loses_ground_says_so_once_and_keeps_heating(home):
    home.house.outside_temperature = -10
    room = home.house.room("den", temperature=19)
    Thermometer(room, "den_sensor")
    heater = Relay(room, "heater", heat=1)
    await home.start(
        '[warm]\nmaintain = "den.temperature >= 20"\nusing = ["heater"]', '[devices.heater]\ndoes = "heat"'
    )
    await sleep(12 * HOUR)
    [message] = home.messages
    assert "not getting there" in message.text
    assert sent(heater) == [{"on": True}]
