"""Rooms and devices under the names that people give them, as they are renamed and as lamps come and go."""

from asyncio import sleep

import pytest

from hub.errors import Cause, Refusal
from integrations.simulator import Lamp, Lock, MotionSensor, Relay, Thermometer
from tests.support.home import MINUTE, sent
from tests.support.refusals import refused_with

pytestmark = pytest.mark.virtual

MOTION = '[lit]\nwhen = "den.occupancy"\nmaintain = "den.lights.on"\notherwise = "den.lights.off"\n'
EACH = MOTION.replace("den.", "area.") + 'for_each = ["den", "hall"]\n'


@pytest.fixture
async def den(home):
    den, hall = home.house.room("den"), home.house.room("hall")
    MotionSensor(den, "motion"), Lamp(den, "lamp"), Lamp(den, "spot")
    MotionSensor(hall, "hall_motion"), Lamp(hall, "hall_lamp")
    return den


def lit(home):
    return sorted(name for name, each in home.house.devices.items() if isinstance(each, Lamp) and each.on)


async def offered(home):
    return {each["goal"]: each["devices"] for each in (await home.ask("status"))["offers"]}


@pytest.mark.parametrize(
    "typed",
    ["Children's room", "2nd floor WC", "Küche", "Кухня", "客厅", 'The "St. Anne" room', "Time", "Lock", "A & and"],
)
async def test_a_name_shows_as_typed_and_works_in_recipes(home, den, typed):
    Lock(den, "lock")
    await home.start()
    await home.ask("devices.assign", devices=["motion", "lamp"], area=typed)
    await home.restart()
    label = (await home.ask("devices.show", name="lamp"))["area_label"]
    assert label == typed
    await home.ask("flags.set", flag="away", value=False)
    for recipe, more in ("motion_light", {}), ("away", {"lock": "lock"}):
        filled = await home.ask("recipes.fill", recipe=recipe, values={"area": label} | more)
        await home.ask("setup", files={f"{recipe}.toml": filled["text"]}, activate=True)
    den.enter()
    await sleep(5)
    assert lit(home) == ["lamp"]
    await home.ask("flags.set", flag="away", value=True)
    await sleep(5)
    assert [each.text for each in home.messages] == [f"Movement in {label} while you are away."]
    assert (await home.ask("areas.rename", area=typed, name="Study"))["devices"] == ["lamp", "motion"]


@pytest.mark.parametrize("goals", [MOTION, EACH])
async def test_goals_follow_a_room_that_is_renamed(home, den, goals):
    await home.start(f'{goals}\n[seen]\nwhen = "area.occupancy"\nalert = "In {{area}}"\nfor_each = ["den"]')
    renamed = await home.ask("areas.rename", area="den", name="Children's room")
    assert (renamed["label"], renamed["devices"]) == ("Children's room", ["lamp", "motion", "spot"])
    await home.restart()
    den.enter()
    await sleep(5)
    assert lit(home) == ["lamp", "spot"] and [each.text for each in home.messages] == ["In Children's room"]
    again = await home.activate(goals)
    assert {(each["change"], *each["warnings"]) for each in again["goals"]} == {("unchanged",)}
    assert await offered(home) == {}


async def test_a_name_that_a_goal_uses_cannot_come_to_mean_another_room(home, den):
    await home.start(MOTION)
    await home.ask("areas.rename", area="den", name="Study")
    for operation, arguments in (
        ("areas.rename", {"area": "hall", "name": "Den"}),
        ("areas.rename", {"area": "hall", "name": "study"}),
        ("devices.assign", {"devices": ["spot"], "name": "den"}),
    ):
        with pytest.raises(Refusal) as refused:
            await home.ask(operation, **arguments)
        assert refused.value.cause is Cause.CONFLICT


@pytest.mark.parametrize("area", ["hall", ""])
async def test_a_lamp_that_leaves_a_room_is_no_longer_moved(home, den, area):
    await home.start(MOTION)
    await home.ask("devices.assign", devices=["spot"], area=area)
    for _ in range(2):
        den.enter()
        await sleep(5)
        assert lit(home) == ["lamp"] and await home.status("lit") == "monitoring"
        await home.restart()
    assert (await home.ask("goals.show", name="lit"))["may_move"] == ["lamp"]
    assert not sent(home.house.devices["spot"])
    await home.ask("devices.assign", devices=["spot"], area="den")
    assert await offered(home) == {"lit": ["spot"]}


async def test_a_room_that_loses_its_last_lamp_takes_a_new_one(home, den):
    await home.start(MOTION)
    await home.ask("devices.assign", devices=["spot", "lamp"], area="hall")
    den.enter()
    await sleep(5)
    assert lit(home) == [] and await home.status("lit") != "monitoring"
    await home.ask("devices.assign", devices=["hall_lamp"], area="den")
    await home.ask("goals.accept", name="lit")
    await sleep(5)
    assert lit(home) == ["hall_lamp"]


async def test_a_lamp_that_the_goal_names_stays_its_own_wherever_it_goes(home, den):
    await home.start(MOTION.replace('"den.lights.on"', '"den.lights.on and spot.on"'))
    await home.ask("devices.assign", devices=["spot"], area="hall")
    den.enter()
    await sleep(5)
    assert lit(home) == ["lamp", "spot"]


async def test_a_heater_that_leaves_is_stopped(home, den):
    Thermometer(den, "sensor").forced = 15.0
    heater = Relay(den, "heater", heat=3)
    await home.start('[warm]\nmaintain = "den.temperature >= 20"\nusing = ["den.switches"]')
    await sleep(MINUTE)
    assert heater.on
    await home.ask("devices.assign", devices=["heater"], area="hall")
    await sleep(MINUTE)
    assert not heater.on


@pytest.mark.parametrize(("goals", "id"), [(MOTION, "lit"), (EACH, "lit_den")])
async def test_a_lamp_that_joins_is_offered_and_moved_only_once_accepted(home, den, goals, id):
    await home.start(f'{goals}linger = "90s"\nexpires = "30d"')
    expires = (await home.ask("goals.show", name=id))["expires"]
    await home.ask("devices.assign", devices=["hall_lamp"], area="den")
    den.enter()
    await sleep(5 * MINUTE)
    assert lit(home) == ["lamp", "spot"] and await offered(home) == {id: ["hall_lamp"]}
    with refused_with(Cause.CONFLICT):
        await home.ask("goals.accept", name=id, devices=["spot"])
    assert (await home.ask("goals.accept", name=id))["accepted"] == ["hall_lamp"]
    await sleep(5)
    assert lit(home) == ["hall_lamp", "lamp", "spot"] and await offered(home) == {}
    assert (await home.ask("goals.show", name=id))["expires"] == expires


async def test_reasons_and_messages_call_a_device_what_its_owner_does(home, den):
    await home.start(MOTION)
    await home.ask("devices.assign", devices=["spot"], name="2nd floor Küche")
    home.house.devices["spot"].drop_out()
    den.enter()
    await sleep(30 * MINUTE)
    assert "2nd floor Küche" in await home.reason("lit") and "2nd floor Küche" in home.messages[0].text


async def test_a_wrong_name_is_compared_with_only_a_few_of_many(home):
    for number in range(300):
        Lamp(home.house.room(f"room_{number}"), f"ceiling_lamp_{number}")
    await home.start()
    near = home.hub.layout.names_near("celing_lamp_177")
    assert "ceiling_lamp_177" in near and len(near) < 50


@pytest.mark.parametrize("away_first", [True, False])
async def test_a_lamp_that_was_away_is_lit_with_the_others_once_it_is_back(home, den, away_first):
    await home.start(MOTION)
    spot = home.house.devices["spot"]
    for away in away_first, not away_first, False:
        spot.drop_out() if away else spot.come_back()
        den.enter()
        await sleep(MINUTE)
        assert lit(home) == (["lamp"] if away else ["lamp", "spot"])
        den.leave()
        await sleep(30 * MINUTE)
        assert lit(home) == []
