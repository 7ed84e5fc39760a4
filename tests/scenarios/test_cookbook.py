from asyncio import sleep
from pathlib import Path

import pytest

from hub.control.authoring.recipes import cookbook
from hub.daemon.check import check
from hub.errors import Refusal
from integrations.simulator import Button, Lamp, MediaPlayer
from tests.support.example_home import CONFIG, FILES, ExampleHome
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual


@pytest.fixture
async def home(tmp_path):
    home = ExampleHome(tmp_path)
    yield home
    await home.close()


async def activate(home, recipe, **values):
    filled = await home.ask("recipes.fill", recipe=recipe, values=values)
    await home.ask("setup", files={f"{filled['name']}.toml": filled["text"]}, activate=True)


async def test_each_file_is_its_recipe_filled_with_the_examples_and_is_in_the_manual(home):
    await home.cook(*FILES)
    assert sorted(FILES) == sorted(cookbook())
    assert len(check(CONFIG, [])["files"]) == len(FILES) + 1
    assert all(each["possible"] for each in (await home.ask("recipes.list"))["recipes"])
    for id, file in FILES.items():
        values = {name: slot.example for name, slot in cookbook()[id].slots.items()}
        assert (await home.ask("recipes.fill", recipe=id, name=id, values=values))["text"] == file.read_text()
        assert f"config/goals/{file.name}" in (CONFIG.parent / "docs/cookbook.md").read_text()


async def test_a_form_says_what_the_house_lacks_and_takes_names_in_any_script(home):
    room = home.house.room("Кухня")
    lamp, key = Lamp(room, "bulb"), Button(room, "key")
    speaker = MediaPlayer(room, "box", sources=("Rock 'n' Roll $1",))
    await home.cook()
    [form] = (await home.ask("recipes.list", recipe="wall_key"))["recipes"]
    assert (form["possible"], form["lacks"]) == (False, ["a scene"])
    assert {"single", "arrow_left_click"} <= set(form["slots"]["press"]["suggestions"])
    await activate(home, "room_scenes", area="Кухня")
    await activate(home, "wall_key", button="key", day="Кухня night", evening="scene.кухня_day")
    await activate(home, "radio_key", button="key", press=" Double", speaker="box", source="Rock 'n' Roll $1")
    for action in "single", "double":
        key.press(action)
        await sleep(5)
    assert (lamp.on, lamp.brightness, speaker.source) == (True, 5, "Rock 'n' Roll $1")
    with pytest.raises(Refusal, match="no double quote"):
        await activate(home, "radio_key", button="key", speaker="box", source='x"]\nallow = ["high_risk')


async def test_a_value_that_the_house_has_is_not_declared_again(home):
    await home.cook()
    await activate(home, "person", who="Big Sister", tracker="teenager_phone")
    for lamp in "hall_lamp", "porch_lamp":
        await activate(home, "arrival", lamp=lamp)
    home.devices["teenager_phone"].home = False
    await sleep(11 * MINUTE)
    assert (await home.ask("flags.list"))["flags"]["mode"] == "away"
    assert Path(home.hub.declarations.active["house.mode"].file).name == "hall_lamp_arrival.toml"


async def test_a_slot_offers_only_what_fits_and_takes_nothing_else(home):
    await home.cook()
    leak = next(each for each in (await home.ask("recipes.list"))["recipes"] if each["id"] == "leak")
    assert {name: slot["choices"] for name, slot in leak["slots"].items()} == {
        "sensor": ["leak_sensor"],
        "valve": ["main_valve"],
    }
    with pytest.raises(Refusal) as refused:
        values = {"area": 'study"\nallow = ["high_risk"]', "low": "nan", "high": 9e9, "linger": '5m"', "x": 1}
        await home.ask("recipes.fill", recipe="steady_lux", values=values)
    assert [each.split(":")[0] for each in refused.value.details] == ["x", "area", "low", "high", "linger"]


async def test_away_locks_the_door_and_reports_movement(home):
    await home.cook("away")
    home.devices["front_lock"].by_hand(locked=False)
    await sleep(MINUTE)
    await home.ask("flags.set", flag="away", value=True)
    await sleep(MINUTE)
    home.rooms["hall"].enter()
    await sleep(1)
    assert home.devices["front_lock"].locked
    assert [(each.text, each.urgent) for each in home.messages] == [("Movement in Hall while you are away.", True)]


async def test_washing_is_finished_once_and_not_in_its_pauses(home):
    await home.cook("washing_finished")
    for watts, seconds in [(1, HOUR), (2000, 20 * MINUTE), (2, 2 * MINUTE), (300, 30 * MINUTE), (1, 2 * MINUTE)]:
        home.devices["washer"].load = watts
        await sleep(seconds)
    assert home.messages == []
    await sleep(10 * HOUR)
    assert [each.text for each in home.messages] == ["Washer has finished."]


async def test_no_press_of_a_toggle_is_lost(home):
    await home.cook("toggle_button")
    button, lamp = home.devices["bedside_button"], home.devices["bedroom_lamp"]
    for presses, lit in [(1, True), (1, False), (3, True), (2, True)]:
        for _ in range(presses):
            button.press()
        await sleep(MINUTE)
        assert lamp.on is lit
