"""Lighting, a wall switch and a leak through a real broker, in real time and so with shorter waits."""

import asyncio
import contextlib
import time

import pytest

from hub.errors import Refusal
from integrations.simulator import Faults, FlowMeter, Lamp, LeakSensor, LuxSensor, MotionSensor, Relay
from integrations.simulator.over_mqtt import MqttDevices
from tests.scenarios import study
from tests.support.home import installed, sent
from tests.support.mosquitto import Mosquitto, until


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as broker:
        yield broker


async def soon(question, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(Refusal):
            if await question():
                return
        assert time.monotonic() < deadline, "it never came true"
        await asyncio.sleep(0.05)


def has_status(home, goal, status, reason="", *, code=None):
    async def question():
        standing = await home.goal(goal)
        return standing["status"] == status and code in (None, standing["code"]) and reason in standing["reason"]

    return soon(question)


def has_heard_from_all(world):
    """States follow descriptions by a moment. A goal that began in between would send a needless command."""
    switched = (entity for entity in world.layout.entities.values() if entity.families and "on" in entity.properties)
    return all(world.available(entity) and world.reading((entity.id, "on")) for entity in switched)


@contextlib.asynccontextmanager
async def through(broker, home, goals):
    del home.catalog["simulator"]
    home.catalog["mqtt"], home.house.faults = installed()["mqtt"], Faults(delay=0.001)
    async with MqttDevices(home.house, "127.0.0.1", broker.port):
        await home.start(settings=f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}')
        await until(lambda: set(home.house.devices) <= set(map(home.hub.layout.names.of, home.hub.layout.devices)))
        await until(lambda: has_heard_from_all(home.hub.world))
        await soon(lambda: home.activate(goals))
        yield


def brisk_study(house):
    room = house.room("study", daylight=100)
    LuxSensor(room, "study_lux", interval=0.5)
    MotionSensor(room, "study_motion", clears_after=0.2)
    return room, Lamp(room, "study_lamp", max_lux=600, max_watts=50, meter=True)


@pytest.mark.slow
async def test_the_study_is_lit_into_its_band_and_gives_way_to_daylight(home, broker):
    room, lamp = brisk_study(home.house)
    async with through(broker, home, study.GOAL.replace("5m", "1s")):
        await has_status(home, "study", "monitoring")
        room.enter()
        await has_status(home, "study", "monitoring", "350 <=")
        assert 350 <= room.lux <= 450 and len(lamp.commands) <= 4
        room.daylight = 500
        await until(lambda: not lamp.on, 60)
        room.daylight = 100
        await until(lambda: lamp.on, 60)
        room.leave()
        await until(lambda: not lamp.on, 60)
    assert room.peak_watts <= 40


@pytest.mark.slow
async def test_the_wall_switch_wins_across_a_restart_until_the_room_empties(home, broker):
    room, lamp = brisk_study(home.house)
    async with through(broker, home, study.GOAL.replace("5m", "1s")):
        room.enter()
        await has_status(home, "study", "monitoring", "350 <=")
        await asyncio.sleep(16)  # any sooner, off could be a late echo of how the lamp was
        lamp.by_hand(on=False)
        switched = home.house.now
        await has_status(home, "study", "waiting", code="held")
        await home.restart(down_for=0)
        await has_status(home, "study", "waiting", code="held")
        room.leave()
        await has_status(home, "study", "monitoring", "study.lights.off")
        assert sent(lamp, switched) == []
        room.enter()
        await until(lambda: lamp.on, 60)


LEAK = """
    [leak]
    when      = "leak_sensor.moisture"
    maintain  = "main_valve.off"
    latch     = true
    priority  = 100
    yield_for = "0s"
    alert     = "Water under the sink"
    urgent    = true

    [still_flowing]
    when      = 'held(leak_sensor.moisture and flow_meter.volume_flow_rate > 0.5, "3s")'
    alert     = "The water is still running"
    urgent    = true

    [supply]
    maintain  = "main_valve.off"
"""


async def test_a_leak_shuts_a_relay_that_a_person_had_opened(home, broker):
    room = home.house.room("kitchen")
    LeakSensor(room, "leak_sensor")
    valve = Relay(room, "main_valve", supply=9)
    FlowMeter(room, "flow_meter", valve)
    async with through(broker, home, LEAK):
        await has_status(home, "supply", "monitoring")
        valve.by_hand(on=True)
        await has_status(home, "supply", "waiting", code="held")
        room.wet = True
        await until(lambda: not valve.on and home.messages)
        await home.activate(
            LEAK.replace('[supply]\n    maintain  = "main_valve.off"', '[supply]\nmaintain = "main_valve.on"')
        )
        room.wet = False
        await home.restart(down_for=0)
        await has_status(home, "supply", "waiting", code="outranked")
        assert sent(valve) == [{"on": False}]
        await home.ask("goals.release", name="leak")
        await until(lambda: valve.on)
        valve.lose_next, room.wet = 1000, True
        await until(lambda: any("still running" in each.text for each in home.messages), 60)
    assert all(each.urgent for each in home.messages if each.kind == "alert")


async def test_without_the_broker_all_is_unknown_nothing_is_queued_and_the_hub_recovers(home, broker):
    lamp = Lamp(home.house.room("hall"), "lamp")
    async with through(broker, home, '[lit]\nwhen = "house.lit"\nmaintain = "lamp.on"\notherwise = "lamp.off"'):
        await has_status(home, "lit", "monitoring")
        broker.stop()
        await has_status(home, "lit", "uncertain")
        for value in True, False:
            await home.ask("flags.set", flag="lit", value=value)
        broker.start()
        await has_status(home, "lit", "monitoring")
        assert not lamp.spans("on")
        await home.ask("flags.set", flag="lit", value=True)
        await until(lambda: lamp.on)
