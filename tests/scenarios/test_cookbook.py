from asyncio import sleep
from pathlib import Path

import pytest

from hub.control.recipes import cookbook
from hub.daemon.check import check
from hub.errors import Refusal
from integrations.simulator import example_house
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual
ROOT = Path(__file__).parents[2]
FILES = sorted((ROOT / "config/goals").glob("*.toml"))


@pytest.fixture
async def house(home):
    home.house = example_house()
    await home.start(place=(ROOT / "config/engine.toml").read_text())
    return home.house


@pytest.fixture
async def devices(home, house):
    result = await home.ask("setup", files={each.name: each.read_text() for each in FILES}, activate=True)
    assert result["warnings"] == []
    await sleep(MINUTE)
    return house.devices


async def test_each_file_is_its_recipe_filled_with_the_examples_and_is_in_the_manual(home, house):
    assert [each.stem for each in FILES] == sorted(cookbook())
    assert len(check(ROOT / "config", [])["files"]) == len(FILES) + 1
    for file in FILES:
        values = {name: slot.example for name, slot in cookbook()[file.stem].slots.items()}
        filled = await home.ask("recipes.fill", recipe=file.stem, name=file.stem, values=values)
        assert filled["text"] == file.read_text()
        assert f"config/goals/{file.name}" in (ROOT / "docs/cookbook.md").read_text()


async def test_a_slot_offers_only_what_fits_and_takes_nothing_else(home, house):
    leak = next(each for each in (await home.ask("recipes.list"))["recipes"] if each["id"] == "leak")
    assert {name: slot["choices"] for name, slot in leak["slots"].items()} == {
        "sensor": ["leak_sensor"],
        "valve": ["main_valve"],
    }
    with pytest.raises(Refusal) as refused:
        values = {"area": 'study"\nallow = ["high_risk"]', "low": "nan", "high": 9e9, "linger": '5m"', "x": 1}
        await home.ask("recipes.fill", recipe="steady_lux", values=values)
    assert [each.split(":")[0] for each in refused.value.details] == ["x", "area", "low", "high", "linger"]


async def test_away_locks_the_door_and_reports_movement(home, house, devices):
    devices["front_lock"].by_hand(locked=False)
    await sleep(MINUTE)
    await home.ask("flags.set", flag="away", value=True)
    await sleep(MINUTE)
    house.rooms["hall"].enter()
    await sleep(1)
    assert devices["front_lock"].locked
    assert [(each.text, each.urgent) for each in home.messages] == [("Movement in Hall while you are away.", True)]


async def test_washing_is_finished_once_and_not_in_its_pauses(home, devices):
    for watts, seconds in [(1, HOUR), (2000, 20 * MINUTE), (2, 2 * MINUTE), (300, 30 * MINUTE), (1, 2 * MINUTE)]:
        devices["washer"].load = watts
        await sleep(seconds)
    assert home.messages == []
    await sleep(10 * HOUR)
    assert [each.text for each in home.messages] == ["Washer has finished."]


async def test_a_door_is_reported_only_when_left_open(home, devices):
    for minutes in 9, 11:
        devices["front_door"].open = True
        await sleep(minutes * MINUTE)
        devices["front_door"].open = False
        await sleep(MINUTE)
    assert [each.text for each in home.messages] == ["Front door has been open for 10m."]


async def test_a_flat_battery_is_told_once(home, devices):
    for level in 19, 18, 12:
        devices["bedside_button"].battery = level
        await sleep(2 * HOUR)
    assert [each.text for each in home.messages] == ["The battery of Bedside button is below 20 %."]


async def test_no_press_of_a_toggle_is_lost(home, devices):
    button, lamp = devices["bedside_button"], devices["bedroom_lamp"]
    for presses, lit in [(1, True), (1, False), (3, True), (2, True)]:
        for _ in range(presses):
            button.press()
        await sleep(MINUTE)
        assert lamp.on is lit
