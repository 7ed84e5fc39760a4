from asyncio import sleep

import pytest

from hub.errors import Cause
from integrations.simulator import Lamp, MotionSensor
from tests.support.home import DAY, HOUR, MINUTE, sent
from tests.support.household import ROUTINES, Household
from tests.support.refusals import refused_with

pytestmark = [pytest.mark.virtual, pytest.mark.slow]
ID = "hall_daily_off"


@pytest.fixture
async def lamp(home):
    hall = home.house.room("hall")
    MotionSensor(hall, "hall_motion", check_in=DAY / 2)
    lamp = Lamp(hall, "hall_lamp", check_in=DAY)
    await home.start(check_clock_every=900)
    return lamp


async def evenings(home, lamp, *off_at):
    for time in off_at:
        await home.wait_until("19:00")
        lamp.by_hand(on=True)
        await home.wait_until(time or "23:59")
        if time:
            lamp.room.move()
            lamp.by_hand(on=False)
    await home.wait_until("12:00")


async def routine(home, id=ID):
    return await home.ask("routines.inspect", id=id)


async def become_ready(home, lamp):
    await evenings(home, lamp, "23:12", "23:20", "23:15", "23:09", "23:18", *["23:14", "23:21"] * 4)
    assert (await routine(home))["status"] == "ready_for_approval"


async def test_a_habit_is_watched_offered_approved_kept_and_undone(home, lamp):
    await evenings(home, lamp, "23:12", "23:20", "23:15", "23:09")
    assert (await home.ask("routines.list"))["routines"] == []
    await evenings(home, lamp, "23:18", "23:16", "23:11")
    await home.hub.flush()
    await home.restart()
    with refused_with(Cause.CONFLICT):
        await home.ask("routines.approve", id=ID)
    await evenings(home, lamp, "23:14", "23:21", "23:25", "23:05", "23:15", "22:10", "23:17")
    [offer] = (await home.ask("suggestions.list"))["suggestions"]
    assert offer["evidence"] == "You switched the hall lights off near 23:15 on 13 of 14 nights."
    assert offer["permission"].startswith("may move hall_lamp, and nothing else")
    assert sent(lamp) == [] and [each.kind for each in home.messages] == ["candidate_created", "candidate_ready"]
    late = Lamp(lamp.room, "late_lamp", on=True)
    await home.ask("routines.approve", id=ID)
    await home.restart()
    await evenings(home, lamp, None, None)
    assert [home.clock(each.at) for each in lamp.commands] == ["23:15:00"] * 2 and sent(late) == []
    await home.ask("routines.rollback", id=ID)
    await evenings(home, lamp, *["23:15"] * 14, None)
    assert len(lamp.commands) == 2 and (await routine(home))["status"] == "rolled_back"
    assert (await home.ask("status"))["goals"] == []


@pytest.mark.parametrize("afterwards", [["22:00", None, "00:30", "23:50"] * 2, []], ids=["at other times", "unused"])
async def test_a_habit_that_stops_during_its_shadow_is_rejected(home, lamp, afterwards):
    await evenings(home, lamp, *["23:15"] * 8, *afterwards)
    await sleep((25 - len(afterwards) * 3) * DAY)
    assert (await routine(home))["status"] == "rejected"
    assert "candidate_ready" not in [each.kind for each in home.messages]


async def test_three_overrides_in_a_week_roll_a_routine_back(home, lamp):
    await become_ready(home, lamp)
    await home.ask("routines.approve", id=ID)
    lamp.by_hand(on=True)
    for night in range(1, 4):
        assert (await routine(home))["stage"] == "promoted"
        await home.wait_until("23:17")
        lamp.by_hand(on=True)
        await home.wait_until("12:00")
        assert lamp.on and len(lamp.commands) == night
    assert (await routine(home))["status"] == "rolled_back"


async def test_the_hubs_own_commands_and_power_ups_are_no_examples(home, lamp):
    cut = Lamp(home.house.room("porch"), "porch_lamp", power_on="off", reports_reboot=True, check_in=DAY)
    await home.activate("""
        [evening]
        when      = 'between(time.now, "19:00", "23:15")'
        maintain  = "hall_lamp.on"
        otherwise = "hall_lamp.off"
    """)
    for _ in range(7):
        cut.by_hand(on=True)
        await home.wait_until("23:00")
        cut.cut_power()
        await sleep(MINUTE)
        cut.restore_power()
        await home.wait_until("12:00")
    await home.ask("goals.retire", name="evening")
    await evenings(home, lamp, "23:15")
    assert (await home.ask("routines.list"))["routines"] == []


ENROLLMENT = {
    "plugin": "engine.home",
    "strategy": "lighting.empty-room/v1",
    "targets": ["simulator"],
    "entities": ["hall_lamp"],
    "capabilities": ["home.light"],
    "privacy": ["sensitive"],
    "expires_hours": 24 * 30,
}


async def test_a_routine_promotes_itself_only_when_delegated_with_the_privilege(home, lamp):
    await home.ask("mode", name="delegated")
    await home.ask("autonomy.enroll", **ENROLLMENT)
    await become_ready(home, lamp)
    await home.ask("enrollments.disable", id="1")
    await home.ask("autonomy.enroll", **ENROLLMENT, promote_proven_routines=True)
    await evenings(home, lamp, None, None, None)
    assert len(lamp.commands) == 3
    goal = await home.ask("goals.show", name=f"routine_{ID}")
    assert goal["may_move"] == ["hall_lamp"] and goal["expires"] < home.local(home.house.now + DAY + HOUR).isoformat()
    await home.ask("mode", name="supervised")
    await evenings(home, lamp, None)
    assert lamp.on and (await routine(home))["status"] == "suspended"
    await home.ask("mode", name="delegated")
    await home.ask("enrollments.disable", id="2")
    await evenings(home, lamp, None)
    assert len(lamp.commands) == 3
    assert "mandate_expiring" not in [each.kind for each in home.messages]


async def test_all_three_lighting_habits_are_offered_and_then_kept(home):
    people = Household(home, 1, ROUTINES)
    await home.start(check_clock_every=900)
    await people.live(21)
    assert not any(each.commands for each in people.lamps.values())
    for id in ROUTINES.values():
        await home.ask("routines.approve", id=id)
    lounge, attic = people.rooms["lounge"], people.rooms["attic"]
    lounge.daylight = 3
    await sleep(MINUTE)
    lounge.enter()
    attic.move()
    people.lamps["attic"].by_hand(on=True)
    await sleep(5 * MINUTE)
    assert 60 <= lounge.lux <= 120 and people.lamps["attic"].on
    people.lamps["lounge"].by_hand(on=False)  # they want it dark for once
    await sleep(HOUR)
    assert not people.lamps["attic"].on and not people.lamps["lounge"].on
