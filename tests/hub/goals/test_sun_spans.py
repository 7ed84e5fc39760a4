"""Spans that follow the sun, in places where it sets after midnight or not at all."""

from asyncio import sleep

import pytest

from integrations.simulator import Relay
from tests.support.home import DAY, HOUR

pytestmark = pytest.mark.virtual

# All keep the time of the test home. At midsummer the sun sets at 00:23 in the west, and rises at 23:46 in the east.
WEST = (65.0, 10.5)
EAST = (65.6, 38.0)
POLAR = (69.6, 19.0)
SUMMER = "2026-06-21"
WINTER = "2026-12-21"


async def hours_on(home, place, day, start, end, seconds=DAY):
    relay = Relay(home.house.room("porch"), "relay")
    goal = f"""[goal]\nwhen = 'between(time.now, "{start}", "{end}")'\nmaintain = 'relay.on'\notherwise = 'relay.off'"""
    settings = f'[home]\ntimezone = "Europe/Amsterdam"\nlatitude = {place[0]}\nlongitude = {place[1]}\n'
    await home.start(goal, at=f"{day} 12:00", place=settings, check_clock_every=900)
    await sleep(seconds)
    assert await home.status("goal") != "uncertain"
    return [(min(until or home.house.now, home.house.now) - since) / HOUR for since, until in relay.spans("on")]


@pytest.mark.parametrize(
    ("place", "day", "start", "end", "hours"),
    [
        (WEST, SUMMER, "sunset", "23:00", 0),
        (WEST, SUMMER, "sunset-2h", "23:00", 0.65),
        (WEST, SUMMER, "sunset", "06:00", 5.65),
        (WEST, SUMMER, "18:00", "sunset", 6.35),
        (WEST, SUMMER, "sunset+90m", "sunrise-90m", 0),
        (WEST, SUMMER, "09:00", "sunrise", 0),
        (WEST, SUMMER, "13:00", "sunrise+11h", 0.3),
        (WEST, WINTER, "22:00", "sunset", 0),
        (WEST, WINTER, "sunrise+2h", "sunset-2h", 0),
        (EAST, SUMMER, "06:00", "sunrise", 0),
        (EAST, SUMMER, "sunrise", "06:00", 6.1),
        (POLAR, SUMMER, "sunset-30m", "06:00", 0),
        (POLAR, SUMMER, "sunset", "sunrise", 0),
        (POLAR, SUMMER, "sunrise", "sunset", 24),
        (POLAR, WINTER, "sunset+30m", "sunrise-30m", 24),
        (POLAR, WINTER, "sunset", "23:00", 11),
        (POLAR, WINTER, "sunrise", "sunset", 0),
        ((52.4, 4.9), "2026-10-24", "sunset", "sunrise", 13.95),
    ],
)
async def test_how_long_a_span_lasts(home, place, day, start, end, hours):
    assert sum(await hours_on(home, place, day, start, end)) == pytest.approx(hours, abs=0.1)


async def test_a_lamp_does_not_blink_in_the_night_that_sunset_passes_midnight(home):
    assert len(await hours_on(home, WEST, "2026-06-05", "sunset", "06:00", 8 * DAY)) == 8
