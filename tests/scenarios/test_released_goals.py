"""Goals of release 0.1.0 that the cookbook now says in another way. They still mean what they meant."""

from asyncio import sleep

import pytest

from integrations.simulator import Button, Contact, Lamp
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual
RELEASED = """
[toggle_button]
when      = "toggle(bedside_button.pressed)"
maintain  = "bedroom_lamp.on"
otherwise = "bedroom_lamp.off"

[door_left_open]
when      = 'held(front_door.open, "10m")'
alert     = "front_door has been open for 10m."

[flat_battery]
maintain  = "bedside_button.battery >= 20"
alert     = "The battery of bedside_button is below 20 %."
"""


async def test_a_toggle_a_door_left_open_and_a_flat_battery(home):
    room = home.house.room("bedroom")
    button, lamp = Button(room, "bedside_button", battery=22), Lamp(room, "bedroom_lamp")
    door = Contact(room, "front_door")
    await home.start()
    assert (await home.activate(RELEASED))["warnings"] == []
    for presses, lit in (1, True), (1, False), (3, True), (2, True):
        for _ in range(presses):
            button.press()
        await sleep(MINUTE)
        assert lamp.on is lit
    for minutes in 9, 45:
        door.open = True
        await sleep(minutes * MINUTE)
        door.open = False
        await sleep(MINUTE)
    for level in 19, 12:
        button.battery = level
        await sleep(2 * HOUR)
    assert [each.text for each in home.messages] == [
        "front_door has been open for 10m.",
        "The battery of bedside_button is below 20 %.",
    ]
