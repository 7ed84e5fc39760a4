"""Devices that travel, jam, turn back, land beside their target or keep quiet."""

from asyncio import sleep

import pytest

from integrations.simulator import Contact, Cover, GarageDoor, House, Lamp, Lock, Relay, Thermostat, Valve

pytestmark = pytest.mark.virtual


class Listener:
    def __init__(self, house):
        self.house = house
        self.heard = []
        house.faces.append(self)

    def reported(self, device, values):
        self.heard += [(self.house.now, name, value) for name, value in values.items()]

    def values(self, wanted):
        return [value for _, name, value in self.heard if name == wanted]


async def test_a_valve_passes_water_until_it_has_arrived():
    valve = Valve(House(), "valve", open=True, supply=6, travel=10, reports_activity=True)
    valve.command({"open": False})
    await sleep(9)
    assert (valve.flow, valve.retained["open"], valve.retained["activity"]) == (6, True, "closing")
    await sleep(2)
    assert (valve.flow, valve.retained["open"], valve.retained["activity"]) == (0, False, "idle")


async def test_a_safety_edge_sends_a_door_back_up():
    door = GarageDoor(House(), "door", obstructed=True)
    listener = Listener(door.house)
    door.command({"open": False})
    await sleep(60)
    assert listener.values("activity") == ["closing", "opening", "idle"]
    assert (min(moment.state["position"] for moment in door.history), door.position) == (50, 100)


async def test_every_command_to_a_one_button_door_is_the_same_pulse():
    door = GarageDoor(House(), "door", one_button=True)
    listener = Listener(door.house)
    for seconds in 10, 2, 2, 30:
        door.command({"open": False})
        await sleep(seconds)
    assert listener.values("activity") == ["closing", "opening", "idle", "closing", "idle"]


async def test_a_jammed_lock_is_neither_locked_nor_unlocked_until_a_move_succeeds():
    lock = Lock(House(), "lock", locked=False, travel=2, reports_activity=True, jam_next=1)
    for expected in (None, "jammed"), (True, "idle"):
        lock.command({"locked": True})
        await sleep(5)
        assert (lock.retained["locked"], lock.retained["activity"]) == expected


@pytest.mark.parametrize(("options", "position"), [({"overshoot": 4}, 29), ({"rounds_to": 5}, 35)])
async def test_a_blind_lands_beside_its_target(options, position):
    blind = Cover(House(), "blind", **options)
    blind.command({"position": 33})
    await sleep(30)
    assert blind.position == position


async def test_a_blind_echoes_its_target_and_then_reports_the_way():
    blind = Cover(House(), "blind", echoes_target=True)
    listener = Listener(blind.house)
    blind.command({"position": 70})
    await sleep(30)
    assert listener.values("position") == [70, 90, 80, 70]


async def test_side_effects_come_late():
    house = House()
    radiator = Thermostat(house, "radiator", mode="off", mode_setpoints={"heat": 16})
    lamp = Lamp(house, "lamp", color_temperature=4000, recalls={"brightness": 40, "color_temperature": 2700})
    radiator.command({"mode": "heat", "setpoint": 21})
    lamp.command({"brightness": 80})
    await sleep(1)
    assert (radiator.setpoint, lamp.brightness, lamp.color_temperature) == (21, 80, 4000)
    await sleep(20)
    assert (radiator.setpoint, lamp.brightness, lamp.color_temperature) == (16, 80, 2700)


async def test_a_one_way_relay_obeys_without_a_word():
    relay = Relay(House(), "relay", reports_state=False)
    relay.command({"on": True})
    await sleep(7200)
    assert relay.on and "on" not in relay.retained


async def test_stalled_reports_arrive_together_and_in_order():
    house = House()
    door = Contact(house.room("hall"), "door")
    listener = Listener(house)
    house.stall(10)
    for is_open in True, False:
        door.open = is_open
        await sleep(2)
    assert listener.heard == []
    await sleep(10)
    assert listener.values("open") == [True, False]
    assert listener.heard[-1][0] == pytest.approx(listener.heard[0][0], abs=0.001)
