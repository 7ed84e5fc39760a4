"""The condition language, judged by what a goal written in it does."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Lamp, LuxSensor, Relay, Thermometer
from tests.support.home import DAY, HOUR, MINUTE, PLACE, sent

pytestmark = pytest.mark.virtual


@pytest.fixture
async def room(home):
    room = home.house.room("den", daylight=100, temperature=20)
    Thermometer(room, "thermometer")
    LuxSensor(room, "blind_sensor").forced = float("nan")
    Lamp(room, "lamp")
    Relay(room, "relay")
    return room


def guarded(condition):
    return f"[goal]\nwhen = '''{condition}'''\nmaintain = 'relay.on'\notherwise = 'relay.off'"


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        ("19 < den.temperature <= 20", True),
        ("abs(den.temperature - 25) / 2 > -1 + max(1, 3)", True),
        ("min(den.temperature, 5) * 2 == 11", False),
        ('time.weekday in ["MON", "tue"] and time.month == 3', True),
        ("Den.Temperature != 20 or house.away", False),
        ("sun.up and not lamp.on and lamp.available", True),
        ("lamp.brightness > 0", False),
        ("den.lights.off", True),
        ("den.illuminance > 5", None),
        ("not den.illuminance > 5", None),
        ("den.illuminance > 5 or true", True),
        ("den.illuminance > 5 and false", False),
        ("den.temperature / 0 > 1", None),
    ],
)
async def test_three_valued_logic(home, room, condition, truth):
    await home.start(guarded(condition))
    await sleep(MINUTE)
    assert home.house.devices["relay"].on is bool(truth)
    assert await home.status("goal") == ("uncertain" if truth is None else "monitoring")


@pytest.mark.parametrize("impossible", [-5, float("nan"), float("inf"), "dark"])
async def test_an_impossible_reading_is_unknown_and_never_zero(home, room, impossible):
    sensor = home.house.devices["blind_sensor"]
    sensor.forced = 100
    await home.start(guarded("den.illuminance < 10"))
    for face in home.house.faces:
        face.reported(sensor, {"illuminance": impossible})
    await sleep(1)
    assert await home.status("goal") == "uncertain" and sent(home.house.devices["relay"]) == []


@pytest.mark.parametrize(
    ("condition", "was_on", "then"),
    [
        ("lamp.brightness == 100", False, {"on": True, "brightness": 100}),
        ("lamp.brightness <= 30", False, {"on": False, "brightness": 100}),
        ("lamp.brightness <= 30", True, {"on": True, "brightness": 30}),
        ("lamp.brightness == 0", True, {"on": False, "brightness": 100}),
        ("lamp.brightness <= 60 and 40 <= lamp.brightness", False, {"on": True, "brightness": 50}),
    ],
)
async def test_a_lamp_that_is_off_has_no_brightness(home, room, condition, was_on, then):
    lamp = home.house.devices["lamp"]
    lamp.by_hand(on=was_on)
    await home.start(f'[goal]\nmaintain = "{condition}"')
    await sleep(MINUTE)
    assert lamp.state() == then and await home.status("goal") == "monitoring"


@pytest.mark.parametrize(("day", "runs"), [("2026-03-29", []), ("2026-10-25", ["02:10:00"])])
async def test_a_span_in_the_hour_that_the_clocks_skip_or_repeat(home, room, day, runs):
    await home.start(guarded('between(time.now, "02:10", "02:30")'), at=f"{day} 00:00")
    await sleep(DAY + 6 * HOUR)
    assert [home.clock(start) for start, _ in home.house.devices["relay"].spans("on")] == [*runs, "02:10:00"]


async def test_a_span_follows_the_sun(home, room):
    await home.start(guarded('between(time.now, "sunset-30m", "sunrise")'), at="2026-06-21 12:00")
    await sleep(DAY)
    [(start, end)] = home.house.devices["relay"].spans("on")
    assert (home.clock(start)[:4], home.clock(end)[:4]) == ("21:3", "05:1")  # Amsterdam: 22:06 and 05:18


async def test_times_of_day_are_unknown_until_an_untrusted_clock_is_set(home, room):
    await home.start(guarded('time.now >= "08:00"'), place=f"{PLACE}trust_clock = false")
    await home.kill()
    await home.reboot(clock_error=-300 * DAY, synced=False)
    await home.activate('[other]\nmaintain = "lamp.on"')
    await sleep(MINUTE)
    assert await home.status("goal") == "uncertain" and home.house.devices["lamp"].on
    await home.ask("clock", time="2026-03-03 07:59")
    await sleep(10)
    assert not home.house.devices["relay"].on
    await sleep(MINUTE)
    assert home.house.devices["relay"].on


async def test_timers_survive_a_kill(home, room):
    await home.start(guarded('after(held(house.go, "10m"), "5m")'))
    await home.ask("flags.set", flag="go", value=True)
    for _ in range(10):
        await sleep(100)
        await home.restart(down_for=7)
    [(start, end)] = home.house.devices["relay"].spans("on")
    assert (home.clock(start), home.clock(end)) == ("12:10:00", "12:15:00")


async def test_until_ends_a_goal_and_achieve_runs_once_for_each_rise(home, room):
    lamp, relay = home.house.devices["lamp"], home.house.devices["relay"]
    await home.start(
        '[a]\nmaintain = "relay.on"\nuntil = "house.done"\nyield_for = "0s"\n'
        '[b]\nwhen = "house.go"\nachieve = "lamp.on"\nyield_for = "0s"'
    )
    await home.ask("flags.set", flag="done", value=True)
    for _ in range(2):
        await home.ask("flags.set", flag="go", value=True)
        await sleep(MINUTE)
        lamp.by_hand(on=False)
        relay.by_hand(on=False)
        await sleep(MINUTE)
        assert not lamp.on and not relay.on
        await home.ask("flags.set", flag="go", value=False)
        await sleep(1)
    assert len(lamp.spans("on")) == 2 and await home.status("a") == "abandoned"


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("den.temprature > 1", "the nearest is 'den.temperature'"),
        ("dem.temperature > 1", "the nearest is 'den'"),
        ("den.brightness > 1", "lamp.brightness"),
        ("den.covers.open", "den.covers is empty"),
        ("den.temperature", "is a number, not true or false"),
        ('time.weekday == "monday"', "the nearest is 'mon'"),
        ('__import__("os").system("true")', ""),
        ("lamp.on if true", ""),
        ("held(lamp.on, 5)", "write it as"),
        ('between(time.now, "25:00", "06:00")', "24-hour clock"),
        ("not " * 400 + "lamp.on", ""),
        ("lamp.on or " * 5000 + "true", ""),
    ],
    ids=lambda each: each[:30],
)
async def test_a_mistake_gives_file_line_and_cause_and_leaves_the_active_goal(home, room, condition, cause):
    await home.start(guarded("true"))
    with pytest.raises(Refusal) as refused:
        await home.activate(guarded(condition))
    await sleep(MINUTE)
    assert str(refused.value).startswith("goals.toml:2: goal.when: ") and cause in str(refused.value)
    assert home.house.devices["relay"].on
