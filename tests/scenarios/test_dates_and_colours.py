"""Days of the year and colours in conditions."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from hub.goals.literals import parse_colour, parse_day_of_year
from integrations.simulator import Lamp
from tests.support.home import DAY, HOUR

pytestmark = pytest.mark.virtual


@pytest.mark.parametrize("typed", ["12-04", " 12-4", "4 Dec", "December 4", "4th december", "Dec. 4", "4. Dec"])
async def test_a_day_is_the_same_however_it_is_typed(typed):
    assert parse_day_of_year(typed) == "12-04"


@pytest.mark.parametrize(
    ("typed", "colour"),
    [("red", "#ff0000"), ("Green", "#00ff00"), ("Dark Orange", "#ff8c00"), ("#F80", "#ff8800"), ("#FF8000", "#ff8000")],
)
async def test_a_colour_is_its_hue_at_full_brightness(typed, colour):
    assert parse_colour(typed) == colour


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("time.date == '24-12'", "month first"),
        ("time.date >= '02-30'", "no day of the year"),
        ("between(time.date, '12-01', '1/6')", "no day of the year"),
        ("time.date > 5", "not text"),
        ("lamp.color == 'purpel'", "purple"),
        ("lamp.color in ['red', 'black']", "switch it off"),
    ],
)
async def test_a_wrong_day_or_colour_is_refused(home, condition, cause):
    Lamp(home.house.room("den"), "lamp", color="#ffffff")
    await home.start()
    with pytest.raises(Refusal, match=cause):
        await home.activate(f'[goal]\nwhen = "{condition}"\nalert = "x"')


async def test_a_span_of_days_includes_its_ends_and_crosses_new_year(home):
    den = home.house.room("den")
    tree, bin_day = Lamp(den, "tree"), Lamp(den, "bin_day")
    goals = """
        [tree]
        when = "between(time.date, '31 Dec', '1-1')"
        maintain = "tree.on"
        otherwise = "tree.off"
        [bins]
        when = "time.day == 1 or time.date == 'Jan 2'"
        maintain = "bin_day.on"
        otherwise = "bin_day.off"
    """
    await home.start(goals, at="2026-12-30 12:00", check_clock_every=300)
    seen = []
    for _ in range(5):
        seen.append((tree.on, bin_day.on))
        await sleep(DAY)
    assert seen == [(False, False), (True, False), (True, True), (False, True), (False, False)]


async def test_a_named_colour_is_reached_by_a_goal_and_by_hand(home):
    lamp = Lamp(home.house.room("den"), "lamp", color="#ffffff")
    await home.start("[party]\nachieve = \"lamp.on and lamp.color == 'Red'\"")
    await sleep(5)
    assert (lamp.on, lamp.color, await home.status("party")) == (True, "#ff0000", "completed")
    await home.ask("devices.set", name="lamp", words=["color=navy"])
    assert lamp.color == "#0000ff"


@pytest.mark.parametrize(("name", "wanted"), [("color", "'#ff0000'"), ("color_temperature", "2400")])
async def test_a_colour_alone_lights_no_lamp_and_tints_each_that_a_person_lights(home, name, wanted):
    den = home.house.room("den")
    lit, dark = (Lamp(den, f"lamp_{on}", on=on, color="#ffffff", color_temperature=4000) for on in (True, False))
    before = getattr(dark, name)
    await home.start(f'[tint]\nmaintain = "den.lights.{name} == {wanted}"')
    await sleep(HOUR)
    assert repr(getattr(lit, name)) == wanted and not dark.on and not dark.commands
    assert await home.status("tint") == "monitoring"
    dark.by_hand(on=True)
    await sleep(5)
    assert repr(getattr(dark, name)) == wanted
    await sleep(60)
    dark.by_hand(**{name: before})
    await sleep(HOUR / 2)
    assert getattr(dark, name) == before
