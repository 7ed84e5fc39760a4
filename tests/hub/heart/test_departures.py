"""What the hub keeps of an entity that has left the world."""

from asyncio import sleep

import pytest

from integrations.simulator import Lamp, Relay
from tests.support.home import MINUTE

pytestmark = pytest.mark.virtual


async def leave(home, device):
    layout = home.hub.layout
    [mirror] = home.hub.registry.plugins["simulator"].plugin.providers
    for part in layout.parts(layout.names.find(device.name)):
        mirror.remove(part.id)
    await sleep(1)


async def test_a_light_that_no_goal_may_move_is_no_longer_followed(home):
    room = home.house.room("hall")
    guest, _ = Lamp(room, "guest"), Lamp(room, "resident")
    await home.start()
    for lamp in home.house.devices.values():
        lamp.by_hand(on=True)
    await sleep(MINUTE)
    assert len(home.hub.commands.devices) == 2
    await leave(home, guest)
    assert list(map(home.hub.layout.name, home.hub.commands.devices)) == ["resident"]


async def test_a_rest_outlasts_an_absence(home):
    pump = Relay(home.house.room("cellar"), "pump")
    await home.start(settings='[devices.pump]\nmin_off = "10m"')
    for on in True, False:
        pump.by_hand(on=on)
        await sleep(MINUTE)
    await leave(home, pump)
    await home.hub.flush()
    await home.restart()
    await home.activate('[drain]\nmaintain = "pump.on"\nyield_for = "0s"')
    await sleep(8 * MINUTE)
    assert not pump.on
    await sleep(2 * MINUTE)
    assert pump.on
