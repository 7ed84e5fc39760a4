"""Conditions and statuses in everyday words."""

import ast
import random
import re
from asyncio import sleep
from pathlib import Path

import pytest

import hub.sentences
from hub.goals.binding import Binder
from hub.goals.syntax import parse
from hub.reasons import Reason
from hub.sentences import conditions, language, statuses
from hub.sentences.conditions import Clauses
from hub.sentences.labels import Labels
from integrations.simulator import Button, Contact, Lamp, MotionSensor, Phone, Relay, Thermometer, Thermostat
from tests.hub.goals.test_operators import BOUND, example
from tests.support.home import MINUTE

pytestmark = pytest.mark.virtual
DECLARED = """
[scene.evening]
set = "lamp.brightness == 30"
[house.mode]
choices = ["home", "away"]
[house.wake]
default = "06:30"
[house.muggy]
is = "air.temperature > 30"
"""
MOTION = '[hall_light]\nwhen = "hall.occupancy"\nmaintain = "hall.lights.on"\notherwise = "hall.lights.off"\n'
CLAUSES = {
    "hall.lights.off": "the hall lights are off",
    "not hall.lights.on": "one of the hall lights is off",
    "any(house.lights.on)": "one of the lights of the house is on",
    "not hall.occupancy": "nobody is in the hall",
    "not (door.open or lamp.on)": "the door is closed and the lamp is off",
    "lamp.on and spot.on": "the lamp and the spot are on",
    "door.open and (lamp.on or pump.off)": "the door is open, and either the lamp is on or the pump is off",
    "hall.doors.closed": "every door in the hall is closed",
    "19 <= hall.temperature <= 21.5": "the temperature in the hall is between 19 °C and 21.5 °C",
    "not air.temperature > -5": "the temperature of the air is at most -5 °C",
    "air.temperature - radiator.setpoint > 2": (
        "the temperature of the air minus the target temperature of the radiator is above 2 degrees"
    ),
    "abs(air.temperature - 20) < 1": "the difference between the temperature of the air and 20 °C is below 1 °C",
    "min(lamp.brightness, spot.brightness) > 1": "the brightness of each of the lamp and the spot is above 1 %",
    "lamp.brightness == 30": "the lamp is at 30 %",
    "lamp.brightness < 30": "the brightness of the lamp is below 30 %",
    "lamp.brightness == was(lamp.brightness) + 10": "the brightness of the lamp is what it was before plus 10 %",
    "lamp.brightness == scale(sun.elevation, [0, 30], [20, 100])": (
        "the brightness of the lamp is between 20 % and 100 %, in step with the height of the sun"
    ),
    "lamp.color == 'red'": "the lamp is red",
    "lamp.on == false": "the lamp is off",
    "radiator.mode != 'heat'": "the radiator is not set to heat",
    "not lamp.available": "the lamp is unreachable",
    "key.action in ['single', 'double']": "the key is pressed with “single” or “double”",
    "between(time.now, 'sunset-30m', '23:00')": "it is between 30 minutes before sunset and 23:00",
    "between(time.now, house.wake, '09:00')": "it is between “Wake” and 09:00",
    "time.now < '07:00'": "it is before 07:00",
    "time.now == '07:00'": "it is 07:00",
    "time.weekday not in ['sat', 'sun']": "it is not Saturday or Sunday",
    "between(time.date, '12-01', '01-06')": "it is between 1 December and 6 January",
    "between(sun.azimuth, 300, 60)": "the direction of the sun is between 300° and 60°",
    "not sun.up": "the sun is down",
    "held(not hall.occupancy, '1h30m')": "nobody has been in the hall for 1 hour and 30 minutes",
    "after(key.pressed, '5m')": "the key has been pressed in the last 5 minutes",
    "count(door.open, '1d') > 10": "the door has been open more than 10 times in the last 24 hours",
    "toggle(key.pressed)": "the key is toggled on",
    "changed(house.mode)": "there is a change in “Mode”",
    "ended(door.open)": "the door is closed again",
    "unknown(air.temperature)": "the temperature of the air is unknown",
    "scene.evening": "the scene “Evening” is set",
    "house.mode == 'away'": "“Mode” is away",
    "not house.guests": "“Guests” is off",
    "house.muggy": "the temperature of the air is above 30 °C",
    "not hub.simulator.available": "the simulator plugin is not working",
}


@pytest.fixture
async def hall(home):
    room = home.house.room("hall")
    Lamp(room, "lamp", color="#ffffff")
    Lamp(room, "spot")
    for kind, name in (Contact, "door"), (MotionSensor, "eye"), (Thermometer, "air"), (Thermostat, "radiator"):
        kind(room, name)
    Button(room, "key")
    Relay(room, "pump")
    await home.start(DECLARED)
    return room


def bound(home, text):
    return Binder(home.hub.layout).condition(parse(text))


async def told(home, id):
    return (await home.goal(id))["sentence"]


async def test_conditions_read_as_one_would_say_them(home, hall):
    clauses = Clauses(Labels(home.hub.layout))
    assert {text: language.plain(clauses.of(bound(home, text))) for text in CLAUSES} == CLAUSES


async def test_every_op_has_words(home, hall):
    clauses = Clauses(Labels(home.hub.layout))
    read = bound(home, "air.temperature > 2").args[0]
    for op in BOUND:
        if op not in conditions.FORMS:
            node = example(op, bound(home, "door.open") if op == "count" else read)
            assert re.search("air|door", clauses.value(node)), op


@pytest.mark.parametrize("has_goal", [True, False])
async def test_every_reason_has_a_sentence_without_names_or_braces(home, hall, has_goal):
    await home.activate(MOTION)
    goal = home.hub.heart.goals["hall_light"].activation.goal
    for code in Reason:
        explanation = statuses.GoalExplanation(
            Labels(home.hub.layout), goal if has_goal else None, code, effect=goal.effect
        )
        assert re.fullmatch(r"[A-Z][^{}_\x02]+\.", statuses.tell(explanation)), code


async def test_any_mix_of_conditions_is_told_within_the_limit(home, hall):
    chance = random.Random(1)
    leaves = [text for text in CLAUSES if "was(" not in text and "changed" not in text and "ended" not in text]

    def mixed(depth):
        if not depth:
            return f"({chance.choice(leaves)})"
        parts = [mixed(chance.randrange(depth)) for _ in range(chance.randint(2, 4))]
        form = chance.choice(["({})", "({})", "(not ({}))", "held({}, '1m')", "after({}, '1m')", "toggle({})"])
        return form.format(chance.choice([" and ", " or "]).join(parts))

    guards = [text for _ in range(60) if len(text := mixed(3)) < 900]
    await home.activate("".join(f'[g{n}]\nwhen = "{text}"\nalert = "x"\n' for n, text in enumerate(guards)))
    for change in hall.enter, hall.leave, home.house.devices["air"].drop_out:
        change()
        await sleep(2 * MINUTE)
        for goal in (await home.ask("status"))["goals"]:
            assert 5 < len(goal["sentence"]) <= language.MAX_SENTENCE
            assert not re.search(r"[{}_\x02]|\w\.[a-z]|None|Fact", goal["sentence"]), goal["sentence"]


async def test_because_is_only_for_what_the_hub_brought_about(home, hall):
    await home.activate(MOTION + 'linger = "2m"')
    assert await told(home, "hall_light") == "The hall lights are off, as wanted while nobody is there."
    hall.enter()
    await sleep(10)
    assert await told(home, "hall_light") == "The hall lights are on, because someone is there."
    hall.leave()
    await sleep(100)
    assert re.fullmatch(r"The hall lights are on. The goal holds this until 12:0\d.", await told(home, "hall_light"))
    await sleep(10 * MINUTE)
    goal = await home.goal("hall_light")
    assert goal["sentence"] == "The hall lights are off, because nobody is there."
    assert (goal["title"], goal["reason"]) == ("Hall light", "hall.lights.off holds")
    past = await home.ask("why", name="hall_light", at="12:00")
    assert past["goals"][0]["sentence"] == "The hall lights are on."
    assert "“Hall light” asks to switch the lamp on, because someone is in the hall." in past["text"]


async def test_only_the_parts_that_decide_are_told_and_unknown_is_unknown(home, hall):
    door = home.house.devices["door"]
    await home.activate('[g]\nwhen = "(door.open or house.guests) and sun.up"\nmaintain = "pump.on"')
    assert await told(home, "g") == "Nothing to do until the door is open or “Guests” is on."
    door.open = True
    await sleep(10)
    assert await told(home, "g") == "The pump is on, because the door is open and the sun is up."
    door.drop_out()
    await sleep(MINUTE)
    assert (await told(home, "g")).startswith("The hub cannot tell whether the door is open or “Guests” is on, because")


async def test_nothing_is_claimed_of_a_lamp_that_is_off_or_gone(home, hall):
    await home.activate('[red]\nmaintain = "lamp.color == \'red\'"\n[dark]\nmaintain = "hall.lights.off"')
    assert await told(home, "red") == "Waiting until the lamp is on."
    home.house.devices["spot"].drop_out()
    await sleep(MINUTE)
    assert await told(home, "dark") == "The lamp is off. The spot cannot be reached."


async def test_a_goal_in_the_way_and_a_person_are_named(home, hall):
    await home.activate('[on]\nmaintain = "pump.on"\n[night_rest]\nmaintain = "pump.off"\npriority = 5\n' + MOTION)
    await sleep(MINUTE)
    home.house.devices["spot"].by_hand(on=True)
    await sleep(5)
    assert await told(home, "on") == "“Night rest” comes first, and is in charge of the pump."
    assert await told(home, "hall_light") == "Someone has set the spot by hand, so it is left alone until 13:01."


async def test_labels_stay_as_typed(home):
    room = home.house.room("Кухня")
    Lamp(room, "iLamp {0} <b>")
    MotionSensor(room, "eye")
    await home.start('[g]\nwhen = "кухня.occupancy"\nmaintain = "ilamp_0_b.on"\notherwise = "ilamp_0_b.off"')
    assert await told(home, "g") == "iLamp {0} <b> is off, as wanted while nobody is in Кухня."


async def test_a_remote_is_told_by_what_it_works(home, hall):
    await home.activate('[r]\nremote = "key"\ncontrols = "hall.lights"\nkeys = { double = "scene.evening" }')
    goal = await home.ask("goals.show", name="r")
    assert goal["sentence"] == "Nothing to do until the key is pressed."
    assert goal["purpose"] == (
        "When the key is pressed, it works the hall lights; “double” asks that the scene “Evening” is set."
    )


async def test_people_are_told_by_name(home, hall):
    Phone(home.house, "phone")
    await home.activate(
        '[person.parent]\ntrackers = ["phone"]\n'
        '[g]\nwhen = "person.parent.home or not house.anyone_home"\nmaintain = "pump.on"\nallow = ["sensitive"]\n'
    )
    purpose = (await home.ask("goals.show", name="g"))["purpose"]
    assert purpose == "While Parent is at home or nobody is at home, the hub sees to it that the pump is on."


async def test_a_guard_with_two_thresholds_waits_for_the_stricter(home, hall):
    keys = 'when = "sun.up and air.temperature > 30"\nstart_if = "air.temperature > 32"\nmaintain = "pump.on"'
    await home.activate(f"[g]\n{keys}")
    assert await told(home, "g") == "Nothing to do until the temperature of the air is above 32 °C."


async def test_a_reaction_words_nothing(home, hall, monkeypatch):
    await home.activate(MOTION)
    monkeypatch.setattr(language, "_translations", None)
    hall.enter()
    await sleep(MINUTE)
    assert home.hub.heart.goals["hall_light"].status.code is Reason.MET


def test_templates_are_whole_and_their_fields_are_named():
    for file in Path(hub.sentences.__file__).parent.glob("*.py"):
        calls = (node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call))
        for call in (each for each in calls if getattr(each.func, "id", "") in ("say", "say_for", "template")):
            assert not isinstance(call.args[0], ast.JoinedStr | ast.BinOp), (file.name, call.lineno)
            assert not re.search(r"\{\d*\}", str(getattr(call.args[0], "value", ""))), (file.name, call.lineno)
