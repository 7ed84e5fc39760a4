"""Taps, leaks and the main fuse."""

from asyncio import sleep

import pytest

from integrations.simulator import FlowMeter, LeakSensor, Load, PowerMeter, Relay, Valve
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual

WATERING = """
    [watering]
    when      = 'between(time.now, "06:00", "06:20")'
    maintain  = "sprinkler.on"
    otherwise = "sprinkler.off"
"""
LEAK = """
    [leak]
    when      = "leak_sensor.moisture"
    maintain  = "main_valve.closed"
    latch     = true
    priority  = 100
    yield_for = "0s"
    alert     = "Water under the sink"
    urgent    = true

    [still_flowing]
    when      = 'held(leak_sensor.moisture and flow_meter.volume_flow_rate > 0.5, "60s")'
    alert     = "The water is still running"
    urgent    = true

    [supply]
    maintain  = "main_valve.open"
"""


@pytest.mark.parametrize("returns", ["06:12", "09:00"])
async def test_the_hub_dies_with_the_tap_open(home, returns):
    relay = Relay(home.house.room("garden"), "sprinkler", supply=12, has_timer=True)
    await home.start(WATERING, at="2026-03-02 05:00")
    await home.wait_until("06:05")
    await home.kill()
    await home.wait_until(returns)
    await home.revive()
    await home.wait_until("23:59")
    [(opened, shut)] = relay.spans("on")
    assert home.clock(opened) == "06:00:00"
    assert "06:20:00" <= home.clock(shut) <= "06:20:10"


async def leak_at_two(home, stuck):
    room = home.house.room("kitchen")
    LeakSensor(room, "leak_sensor", battery=90)
    valve = Valve(room, "main_valve", open=False, supply=9)
    FlowMeter(room, "flow_meter", valve)
    await home.start(
        LEAK.replace('maintain  = "main_valve.open"', 'maintain = "main_valve.closed"'), at="2026-03-02 01:00"
    )
    await home.wait_until("01:45")
    valve.by_hand(open=True)
    await home.wait_until("02:00")
    assert valve.flow > 0 and await home.code("supply") == "held"
    valve.broken, room.wet = stuck, True
    await sleep(2)
    assert sent(valve) == [{"open": False}]
    assert [(each.text, each.urgent) for each in home.messages] == [("Water under the sink", True)]
    return room, valve


async def test_a_leak_stays_shut_off(home):
    room, valve = await leak_at_two(home, stuck=False)
    await home.activate(LEAK)  # a lower goal now wants the water on
    await sleep(10 * MINUTE)
    room.wet = False
    await sleep(HOUR)
    await home.restart()
    await sleep(HOUR)
    assert valve.flow == 0 and len(home.messages) == 1
    await home.ask("goals.release", name="leak")
    await sleep(MINUTE)
    assert valve.flow > 0


async def test_water_that_still_flows_raises_a_second_message(home):
    await leak_at_two(home, stuck=True)
    await sleep(60)
    assert ("The water is still running", True) in [(each.text, each.urgent) for each in home.messages]


async def test_stay_under_the_fuse(home):
    house = home.house
    room = house.room("utility")
    Load(house, "base", load=600)
    oven = Load(house, "oven")
    charger = Relay(room, "charger", load=1400, meter=True, on=True)
    heater = Relay(room, "water_heater", load=2000, meter=True, on=True)
    PowerMeter(house, "meter")
    await home.start('[fuse]\nmaintain = "meter.power <= 5000"\nusing = ["charger", "water_heater"]')
    await sleep(10 * MINUTE)
    oven.load = 2200
    await sleep(15)
    assert charger.on and not heater.on
    await sleep(HOUR)
    assert house.watts == 4200 and sent(heater) == [{"on": False}]
    oven.load = 0
    await sleep(5 * MINUTE)
    assert heater.on and sent(charger) == []
