from asyncio import sleep

import pytest

from hub.errors import Cause, Refusal
from integrations.simulator import Thermometer, Thermostat
from tests.scenarios import study
from tests.support.home import DAY, HOUR, MINUTE

pytestmark = [pytest.mark.virtual, pytest.mark.slow]
LEARNING = f"{study.GOAL}    learn = true\n"


async def start(home, goal=LEARNING):
    room, lamp = study.build(home.house, daylight=0, interval=None)
    await home.start(goal, check_clock_every=900)
    return room, lamp


async def sit(home, room, lamp, at, dims_to=None):
    """The lux that they end up with."""
    await home.wait_until(at)
    room.enter()
    await sleep(5 * MINUTE)
    if dims_to:
        lamp.by_hand(brightness=dims_to)
    await sleep(5 * MINUTE)
    lux = room.lux
    room.leave()
    await sleep(10 * MINUTE)
    return lux


async def candidates(home):
    return [(each["status"], each["new_value"]) for each in (await home.ask("learning.status"))["candidates"]]


async def test_dimming_every_night_is_learned_for_the_night_and_rolled_back_exactly(home):
    room, lamp = await start(home)
    before = await home.ask("goals.show", name="study")
    for level in [33, 35, 31, 34, 33] * 2:
        await sit(home, room, lamp, "21:00", level)
    assert await candidates(home) == [("shadow", 200)] and 350 <= await sit(home, room, lamp, "21:00") <= 450
    await sit(home, room, lamp, "22:00", 33)
    await sleep(2 * DAY)
    await home.restart()
    await home.activate(LEARNING)
    assert 150 <= await sit(home, room, lamp, "21:00") <= 250
    assert 350 <= await sit(home, room, lamp, "10:00") <= 450
    learned = await home.ask("goals.show", name="study")
    assert learned["version"] == 2 and learned["may_move"] == before["may_move"]
    [preview] = (await home.ask("setup", files={"goals.toml": LEARNING.replace("5m", "6m")}))["goals"]
    assert "its preference for illuminance 200 by night" in preview["drops"] and preview["version"] == 3
    await home.ask("learning.rollback", candidate="1")
    assert 350 <= await sit(home, room, lamp, "21:00") <= 450
    assert [each.kind for each in home.messages] == ["candidate_created", "candidate_promoted"]


@pytest.mark.parametrize("afterwards", [[70, 80, 33, 75, 78, 33], [33, None, None, None, None, None]])
async def test_contrary_behaviour_or_none_during_the_shadow_rejects_it(home, afterwards):
    room, lamp = await start(home)
    for level in [33] * 5 + afterwards:
        await sit(home, room, lamp, "21:00", level)
    await sleep(2 * DAY)
    assert await candidates(home) == [("rejected", 200)]


async def test_nothing_is_learned_unless_the_goal_says_so(home):
    room, lamp = await start(home, study.GOAL)
    for _ in range(6):
        await sit(home, room, lamp, "21:00", 33)
    assert await candidates(home) == []


async def test_a_degree_warmer_every_day_is_learned(home):
    room = home.house.room("den", temperature=20)
    home.house.outside_temperature = 10
    Thermometer(room, "thermometer")
    radiator = Thermostat(room, "radiator", heat=4)
    goal = """
        [warm]
        when      = 'between(time.now, "07:00", "22:00")'
        maintain  = "den.temperature >= 20"
        otherwise = "den.temperature >= 16"
        using     = ["radiator"]
        learn     = true
    """
    await home.start(goal, check_clock_every=900)
    for day in range(12):
        await home.wait_until(f"{9 + day % 3 * 4:02}:00")
        if await candidates(home) != [("promoted", 21)]:
            radiator.by_hand(setpoint=radiator.setpoint + 1)
        await home.wait_until("23:00")
    await home.wait_until("15:00")
    await sleep(DAY)
    assert await candidates(home) == [("promoted", 21)] and room.temperature >= 21
    by_day = radiator.setpoint
    await home.wait_until("23:00")
    assert by_day - radiator.setpoint == 21 - 16


async def test_a_correction_counts_at_once_and_is_checked(home):
    room, lamp = await start(home, study.GOAL)
    for value in 5, "dim", True:
        with pytest.raises(Refusal) as refused:
            await home.ask("learning.correct", goal="study", preference="illuminance", value=value)
        assert refused.value.cause is Cause.INVALID_VALUE
    for value in 300, 2000:
        await home.ask("learning.correct", goal="study", preference="engine.home.preference.illuminance", value=value)
    assert await sit(home, room, lamp, "13:00") > 450 and room.peak_watts <= 40
    with pytest.raises(Refusal, match="has changed since"):
        await home.ask("learning.rollback", candidate="1")
    await home.ask("learning.rollback", candidate="2")
    await sleep(HOUR)
    assert 250 <= await sit(home, room, lamp, "15:00") <= 350
    assert (await home.ask("goals.show", name="study"))["version"] == 4
