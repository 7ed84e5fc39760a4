"""Why did it not? The answer names the condition that failed, now and at a moment of the past."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from hub.reasons import Reason
from integrations.simulator import Lamp, MotionSensor
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual
GOAL = """
[hall_light]
when      = "hall.occupancy and not house.away"
maintain  = "lamp.on"
otherwise = "lamp.off"
"""


@pytest.fixture
async def hall(home):
    hall = home.house.room("hall")
    Lamp(hall, "lamp"), Lamp(home.house.room("den"), "spare")
    MotionSensor(hall, "motion")
    await home.start()
    await home.ask("flags.set", flag="away", value=False)
    await home.activate(GOAL)
    return hall


async def holds(home, name="lamp", **at):
    [goal] = (await home.ask("why.not", name=name, **at))["goals"]
    return [check["holds"] for check in goal["checks"]]


async def test_each_condition_is_judged_as_it_stood_then(home, hall):
    await home.wait_until("13:00:00")
    await home.ask("flags.set", flag="away", value=True)
    await home.wait_until("14:00:10")
    hall.enter()
    await sleep(1)
    assert await holds(home) == [True, False]
    await sleep(MINUTE)
    hall.leave()
    await sleep(HOUR)
    await home.ask("flags.set", flag="away", value=False)
    for _ in "from memory", "from the store":
        assert await holds(home) == [False, True]
        for name in "lamp", "hall", "hall_light":
            assert await holds(home, name, at="14:00:15") == [True, False]
        assert await holds(home, at="14:00") == await holds(home, at="14:01") == [True, False]  # left within 14:01
        assert await holds(home, at="12:30") == [False, True]
        await home.hub.flush()


async def test_a_hold_is_the_answer_though_every_condition_held(home, hall):
    await home.wait_until("14:00:00")
    hall.enter()
    await sleep(10)
    await home.ask("devices.set", name="lamp", words=["off"])
    await sleep(HOUR)
    [goal] = (await home.ask("why.not", name="lamp", at="14:00:20"))["goals"]
    assert goal["code"] == Reason.HELD and all(check["holds"] for check in goal["checks"])


async def test_a_moment_when_the_hub_was_off_gets_no_made_up_answer(home, hall):
    await home.wait_until("13:00:00")
    await home.hub.flush()
    await home.restart(down_for=2 * HOUR)
    await sleep(MINUTE)
    answer = await home.ask("why.not", name="lamp", at="14:00")
    assert answer["goals"] == [] and "13:00 to 15:00" in answer["notes"][0]


async def test_todays_conditions_are_not_shown_for_an_earlier_version(home, hall):
    await home.wait_until("14:00:00")
    await home.activate(GOAL.replace("not house.away", "house.away"))
    [goal] = (await home.ask("why.not", name="lamp", at="13:00"))["goals"]
    assert goal["checks"] == [] and goal["remark"]


async def test_a_device_without_a_goal_and_a_moment_to_come(home, hall):
    answer = await home.ask("why.not", name="spare")
    assert answer["goals"] == [] and answer["notes"]
    with pytest.raises(Refusal, match="has not come yet"):
        await home.ask("why.not", name="lamp", at="2027-01-01")


async def test_a_minute_does_not_include_the_next(home, hall):
    await home.activate("[late]\nwhen = \"time.now >= '19:00'\"\nmaintain = 'spare.on'")
    await home.wait_until("20:00:00")
    assert [await holds(home, "spare", at=at) for at in ("18:59", "19:00")] == [[False], [True]]
