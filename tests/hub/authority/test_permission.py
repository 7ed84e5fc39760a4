from asyncio import sleep

import pytest

from hub.errors import Cause, Refusal
from integrations.simulator import Lamp, Lock, MotionSensor
from tests.support.home import DAY, HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
HALL = '[hall]\nwhen = "hall.occupancy"\nmaintain = "hall.lights.on"\notherwise = "hall.lights.off"\n'
UNLOCK = '[door]\nwhen = "house.guest"\nmaintain = "lock.unlocked"\n'


@pytest.fixture
async def hall(home):
    hall = home.house.room("hall")
    MotionSensor(hall, "hall_motion")
    Lamp(hall, "lamp")
    Lock(hall, "lock", locked=True)
    await home.start()
    return hall


@pytest.mark.parametrize("mode", ["observe", "paused"])
async def test_observe_and_paused_send_nothing_even_across_a_restart(home, hall, mode):
    lamp = home.house.devices["lamp"]
    await home.ask("mode", name=mode)
    await home.activate(HALL)
    hall.enter()
    await sleep(MINUTE)
    await home.restart()
    with pytest.raises(Refusal, match="sends nothing"):
        await home.ask("devices.set", name="lamp", words=["on"])
    await sleep(HOUR)
    assert sent(lamp) == []
    withheld = [(each["device"], each["body"]["effect"]) for each in await home.journal("shadow")]
    assert (("lamp", "main") in withheld) == (mode == "observe")
    await home.ask("mode", name="supervised")
    await sleep(1)
    assert lamp.on


async def test_a_mode_change_between_the_intent_and_the_send_stops_the_command(home, hall):
    await home.activate(HALL)
    hall.enter()
    while not home.hub.commands.open_attempts():  # noqa: ASYNC110
        await sleep(0)
    await home.ask("mode", name="paused")
    await sleep(MINUTE)
    assert len(await home.journal("intent")) == 1
    assert sent(home.house.devices["lamp"]) == []


async def test_a_lamp_found_after_activation_is_offered_and_never_moved(home, hall):
    await home.activate(HALL)
    late = Lamp(hall, "late_lamp")
    hall.enter()
    await sleep(MINUTE)
    await home.restart()
    [preview] = (await home.activate(HALL))["goals"]
    await sleep(HOUR)
    assert home.house.devices["lamp"].on and sent(late) == []
    assert (preview["change"], preview["offered"]) == ("unchanged", ["late_lamp"])
    await home.activate(HALL, rebind=True)
    await sleep(1)
    assert late.on


async def test_unlocking_waits_for_the_owner_each_time(home, hall):
    lock = home.house.devices["lock"]
    await home.activate(UNLOCK)
    await home.ask("flags.set", flag="guest", value=True)
    await sleep(HOUR)
    [asked] = (await home.ask("approvals.list"))["approvals"]
    assert lock.locked and [each.kind for each in home.messages] == ["approval_pending"]
    await home.ask("approvals.approve", id=asked["id"])
    await sleep(10)
    assert not lock.locked
    lock.by_hand(locked=True)
    await sleep(DAY)
    assert lock.locked and len((await home.ask("approvals.list"))["approvals"]) == 1


async def test_an_approval_that_is_no_longer_wanted_opens_nothing(home, hall):
    await home.activate(UNLOCK)
    await home.ask("flags.set", flag="guest", value=True)
    await sleep(1)
    [asked] = (await home.ask("approvals.list"))["approvals"]
    await home.ask("flags.set", flag="guest", value=False)
    with pytest.raises(Refusal) as refused:
        await home.ask("approvals.approve", id=asked["id"])
    await sleep(HOUR)
    assert refused.value.cause is Cause.UNKNOWN_NAME and sent(home.house.devices["lock"]) == []


async def test_allow_high_risk_needs_no_approval(home, hall):
    await home.activate(f'{UNLOCK}allow = ["high_risk"]')
    await home.ask("flags.set", flag="guest", value=True)
    await sleep(10)
    assert not home.house.devices["lock"].locked


async def test_a_mandate_warns_and_then_ends(home, hall):
    await home.activate(f'{HALL}expires = "2d"')
    await sleep(2 * DAY + 1)
    hall.enter()
    await sleep(HOUR)
    assert sent(home.house.devices["lamp"]) == [] and await home.status("hall") == "abandoned"
    assert [each.kind for each in home.messages] == ["mandate_expiring"]


async def test_a_spent_budget_degrades_the_goal_until_it_revives(home, hall):
    lamp = home.house.devices["lamp"]
    await home.activate(f"{HALL}budget.actions_per_hour = 2")
    for _ in range(3):
        hall.move()
        await sleep(MINUTE)
    hall.enter()
    await sleep(MINUTE)
    goal = await home.goal("hall")
    assert len(sent(lamp)) == 2 and goal["status"] == "degraded" and goal["until"].startswith("2026-03-02T13:00")
    await sleep(HOUR)
    assert lamp.on


async def test_the_owners_command_takes_the_same_path_and_is_yielded_to(home, hall):
    await home.activate(HALL)
    await home.ask("devices.set", name="lamp", words=["on"])
    await sleep(50 * MINUTE)
    assert home.house.devices["lamp"].on
    assert "the owner's own command; policy allowed it" in (await home.ask("why", name="lamp", at="12:00"))["text"]
