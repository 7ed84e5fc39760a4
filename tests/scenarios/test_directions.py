"""Which way a device moves a reading is known, said by the owner, or watched. It is never guessed."""

from asyncio import sleep

import pytest

from integrations.simulator import Relay, Thermometer
from tests.support.home import DAY, HOUR, sent

pytestmark = pytest.mark.virtual

WARM = '[warm]\nmaintain = "den.temperature >= 20"\nusing = ["plug"]'


def den_with_a_plug(home, heat, outside, temperature=19):
    home.house.outside_temperature = outside
    room = home.house.room("den", temperature=temperature)
    Thermometer(room, "sensor")
    return room, Relay(room, "plug", heat=heat)


@pytest.mark.parametrize(("bound", "does"), [(">= 20", "heat"), ("<= 18", "cool")])
async def test_the_preview_says_what_one_bound_implies(home, bound, does):
    den_with_a_plug(home, 3, 10)
    await home.start()
    [preview] = (await home.activate(WARM.replace(">= 20", bound)))["goals"]
    [warning] = preview["warnings"]
    assert f"plug is taken to {does}" in warning


@pytest.mark.parametrize(("heat", "outside", "bound"), [(-4, 19, ">= 20"), (-4, 12, ">= 20"), (4, 19, "<= 18")])
async def test_a_switch_that_works_the_other_way_is_stopped_for_good(home, heat, outside, bound):
    _, plug = den_with_a_plug(home, heat, outside)
    await home.start(WARM.replace(">= 20", bound))
    await sleep(2 * HOUR)
    await home.restart()
    await sleep(DAY)
    assert sent(plug) == [{"on": True}, {"on": False}] and await home.status("warm") == "degraded"
    assert "wrong way" in home.messages[0].text


async def test_a_heater_that_is_only_too_weak_is_started_again(home):
    _, plug = den_with_a_plug(home, 1, -10)
    await home.start(WARM)
    await sleep(DAY)
    assert sent(plug) == [{"on": True}, {"on": False}, {"on": True}]
    assert plug.spans("on")[1][0] - plug.spans("on")[0][1] < HOUR


async def test_a_heater_that_has_warmed_the_room_is_not_doubted_in_a_cold_snap(home):
    room, plug = den_with_a_plug(home, 4, 10, temperature=17)
    await home.start(WARM)
    await sleep(6 * HOUR)
    home.house.outside_temperature = -40
    await sleep(6 * HOUR)
    assert room.temperature < 17 and plug.on
    assert not any("wrong way" in each.text for each in home.messages)
