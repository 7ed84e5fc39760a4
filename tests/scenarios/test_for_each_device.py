"""`for_each = { reading = ... }`."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Lamp, Thermometer
from tests.support.home import HOUR

pytestmark = pytest.mark.virtual
COLD = """
    [cold]
    for_each = { reading = "Temperature" }
    when = "device.temperature < 25"
    alert = "{device} reads {device.temperature}"
"""
FOLLOW = """
    [follow]
    for_each = { reading = "color_temperature" }
    when = "device.on"
    maintain = "device.color_temperature == 2400 and device.brightness == 40"
"""


def named(home):
    return [each.text.partition(" reads ")[0] for each in home.messages if each.kind == "alert"]


async def test_a_table_that_only_tells_takes_in_new_devices_also_while_the_hub_is_down(home):
    den = home.house.room("den")
    Thermometer(den, "first"), Lamp(den, "lamp")
    await home.start(COLD)
    Thermometer(den, "second")
    await sleep(10)
    await home.kill()
    Thermometer(den, "third")
    await home.revive()
    await sleep(60)
    assert sorted(home.hub.heart.goals) == ["cold_first", "cold_second", "cold_third"]
    assert named(home) == ["First", "Second", "Third"]
    assert {each["change"] for each in (await home.activate(COLD))["goals"]} == {"unchanged"}


async def test_it_may_begin_with_no_device_and_ends_when_it_is_pruned(home):
    den = home.house.room("den")
    await home.start()
    assert "no device has" in (await home.activate(COLD))["warnings"][0]
    Thermometer(den, "first")
    await sleep(10)
    assert list(home.hub.heart.goals) == ["cold_first"]
    await home.activate("", prune=True)
    await home.restart()
    Thermometer(den, "second")
    await sleep(10)
    assert not home.hub.heart.goals


async def test_a_rename_or_a_retirement_makes_no_second_goal(home):
    den = home.house.room("den")
    Thermometer(den, "first"), Thermometer(den, "second")
    await home.start(COLD)
    await home.ask("devices.assign", devices=["first"], name="Sill")
    await home.ask("goals.retire", name="cold_second")
    await home.restart()
    await sleep(60)
    assert list(home.hub.heart.goals) == ["cold_first"]
    result = await home.activate(COLD)
    assert {each["id"]: each["change"] for each in result["goals"]} == {"cold_first": "unchanged", "cold_second": "new"}


async def test_a_table_that_moves_things_waits_for_the_owner(home):
    den = home.house.room("den")
    old = Lamp(den, "old", color_temperature=4000)
    await home.start(FOLLOW)
    new = Lamp(den, "new", on=True, color_temperature=4000)
    old.by_hand(on=True)
    await sleep(HOUR)
    assert (old.color_temperature, old.brightness, new.color_temperature) == (2400, 40, 4000)
    old.by_hand(brightness=70)
    await home.activate(FOLLOW)
    await sleep(HOUR / 2)
    assert (new.color_temperature, old.brightness) == (2400, 70)


async def test_a_device_that_does_not_fit_is_left_out_and_named(home):
    den = home.house.room("den")
    Lamp(den, "good", color_temperature=4000), Lamp(den, "undimmable", dimmable=False, color_temperature=4000)
    await home.start()
    result = await home.activate(FOLLOW)
    assert [each["id"] for each in result["goals"]] == ["follow_good"] and "undimmable" in result["warnings"][0]
    with pytest.raises(Refusal, match="brightnes"):
        await home.activate(FOLLOW.replace("brightness", "brightnes"))
