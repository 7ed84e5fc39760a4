"""Dangerous commands go once, whatever becomes of them and of the hub."""

import contextlib
from asyncio import gather, sleep
from pathlib import Path

import pytest

from hub.control.system.restore import restore
from hub.errors import Refusal
from integrations.simulator import Faults, GarageDoor, LeakSensor, Lock
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
SHUT = '[shut]\nmaintain = "garage.closed"'
GUESTS = '[guests]\nwhen = "house.guests"\nmaintain = "lock.unlocked"'
DOORS = {
    "activity": {},
    "position": {"reports_activity": False, "reports_position": True},
    "only its end": {"reports_activity": False},
    "an echo, then position": {"reports_activity": False, "reports_position": True, "echoes_target": True},
}
buttons = pytest.mark.parametrize("one_button", [False, True], ids=["two buttons", "one button"])


async def code(home, goal_id="shut"):
    return (await home.goal(goal_id))["code"]


def told_of(home, name):
    return [message for message in home.messages if name in message.text]


async def interrupt(home, how):
    match how:
        case "kill":
            await home.restart()
        case "long kill":
            await home.restart(down_for=10 * MINUTE)
        case "pause":
            await home.ask("pause")
            await sleep(1)
            await home.ask("resume")
        case "goal paused":
            await home.ask("goals.pause", name="shut")
            await sleep(1)
            await home.ask("goals.resume", name="shut")
        case "mode paused":
            mode = (await home.ask("mode"))["mode"]
            await home.ask("mode", name="paused")
            await sleep(1)
            await home.ask("mode", name=mode)
        case "edit":
            await home.activate(f"{SHUT}\npriority = 5")
        case "dropout":
            home.house.devices["garage"].drop_out()
            await sleep(3)
            home.house.devices["garage"].come_back()


INTERRUPTIONS = ("nothing", "kill", "long kill", "pause", "goal paused", "mode paused", "edit", "dropout")


@pytest.mark.parametrize("how", INTERRUPTIONS)
@pytest.mark.parametrize("reports", DOORS)
async def test_one_closing_is_one_pulse(home, reports, how):
    door = GarageDoor(home.house, "garage", one_button=True, travel=25, **DOORS[reports])
    await home.start(SHUT)
    await sleep(6)
    await interrupt(home, how)
    await sleep(2 * HOUR)
    assert (len(sent(door)), door.position, await code(home)) == (1, 0, "met")
    assert await home.journal("moved") == []


@pytest.mark.parametrize("turns", range(0, 12, 2))
async def test_a_kill_around_the_moment_of_sending_doubles_no_pulse(home, turns):
    door = GarageDoor(home.house, "garage", one_button=True, faults=Faults(delay=3))
    await home.start(f'{SHUT}\nwhen = "house.night"')
    await home.ask("flags.set", flag="night", value=True)
    for _ in range(turns):
        await sleep(0)
    await home.restart(down_for=0.1)
    await sleep(2 * HOUR)
    assert len(sent(door)) <= 1
    assert door.position == 0 or told_of(home, "garage")


@buttons
@pytest.mark.parametrize("how", INTERRUPTIONS)
async def test_a_lost_closing_is_not_sent_again_and_the_owner_hears(home, one_button, how):
    door = GarageDoor(home.house, "garage", one_button=one_button, lose_next=1)
    await home.start(SHUT)
    await sleep(5 * MINUTE)
    await interrupt(home, how)
    await sleep(3 * HOUR)
    assert (len(sent(door)), await home.status("shut")) == (1, "degraded")
    assert told_of(home, "garage")


@pytest.mark.parametrize("how", INTERRUPTIONS)
@pytest.mark.parametrize("after", [3, 9, 5 * MINUTE], ids=["on its way down", "on its way back", "later"])
@pytest.mark.parametrize("reports", DOORS)
async def test_a_door_that_turns_back_is_left_alone_and_the_owner_hears(home, reports, after, how):
    door = GarageDoor(home.house, "garage", obstructed=True, **DOORS[reports])
    await home.start(SHUT)
    await sleep(after)
    await interrupt(home, how)
    await sleep(3 * HOUR)
    assert (len(sent(door)), door.position, await home.status("shut")) == (1, 100, "degraded")
    assert told_of(home, "garage")


async def test_a_door_that_turned_back_is_left_alone_when_an_older_form_of_its_goal_is_restored(home):
    (home.directory / "engine.toml").write_text("")
    door, goal = GarageDoor(home.house, "garage", obstructed=True), f'{SHUT}\nwhen = "pantry.moisture"'
    sensor = LeakSensor(home.house.room("cellar"), "pantry")
    await home.start(goal)
    backup = Path((await home.ask("backups.create"))["path"]).rename(home.directory / "backup.zip")
    await home.activate(f"{goal}\npriority = 5")
    sensor.room.wet = True
    await sleep(5 * MINUTE)
    await home.kill()
    await restore(home.directory, backup)
    await home.revive()
    await sleep(HOUR)
    assert len(sent(door)) == 1


@buttons
async def test_a_turn_that_arrives_in_a_burst_is_noticed(home, one_button):
    door = GarageDoor(home.house, "garage", one_button=one_button, obstructed=True)
    door.stall(20)
    await home.start(SHUT)
    await sleep(3 * HOUR)
    assert len(sent(door)) == len(told_of(home, "garage")) == 1


@buttons
async def test_a_protective_goal_too_leaves_a_door_alone_until_it_is_released(home, one_button):
    door = GarageDoor(home.house, "garage", one_button=one_button, obstructed=True)
    await home.start(f"{SHUT}\nurgent = true")
    await sleep(HOUR)
    assert (len(sent(door)), await code(home), len(told_of(home, "garage"))) == (1, "reversed", 1)
    door.obstructed = False
    await home.ask("goals.release", name="shut")
    await sleep(MINUTE)
    assert (len(sent(door)), door.position) == (2, 0)


@buttons
async def test_a_door_that_a_person_has_closed_since_is_closed_again_the_next_time(home, one_button):
    door = GarageDoor(home.house, "garage", one_button=one_button, obstructed=True)
    await home.start(SHUT)
    await sleep(5 * MINUTE)
    door.obstructed = False
    for is_open in False, True:
        door.by_hand(open=is_open)
        await sleep(2 * HOUR)
    assert (len(sent(door)), door.position) == (2, 0)


@pytest.mark.parametrize("reports", DOORS)
async def test_a_door_that_a_person_is_opening_gets_no_pulse_on_its_way(home, reports):
    door = GarageDoor(home.house, "garage", one_button=True, position=0, **DOORS[reports])
    await home.start(f"{SHUT}\nurgent = true")
    door.by_hand(open=True)
    await sleep(14)
    assert sent(door) == []
    await sleep(2 * MINUTE)
    assert (len(sent(door)), door.position) == (1, 0)


async def test_an_owner_who_asks_an_open_door_to_open_sends_no_pulse(home):
    door = GarageDoor(home.house, "garage", one_button=True)
    await home.start()
    [result] = (await home.ask("devices.set", name="garage", words=["open"]))["results"]
    assert (result["result"], sent(door)) == ("reported", [])


async def test_an_owners_command_does_not_turn_back_a_door_that_is_going_their_way(home):
    door = GarageDoor(home.house, "garage", one_button=True)
    await home.start()
    door.by_hand(open=False)
    await sleep(3)
    with pytest.raises(Refusal):
        await home.ask("devices.set", name="garage", words=["closed"])
    assert sent(door) == []
    await home.ask("devices.set", name="garage", words=["stop"])
    assert sent(door) == [{"stop": True}]


async def test_an_owner_who_asks_twice_sends_one_pulse(home):
    door = GarageDoor(home.house, "garage", one_button=True)
    await home.start()

    async def close(after):
        await sleep(after)
        with contextlib.suppress(Refusal):
            await home.ask("devices.set", name="garage", words=["closed"])

    await gather(close(0), close(0), close(7))
    await sleep(MINUTE)
    assert (len(sent(door)), door.position) == (1, 0)


async def ask_to_unlock(home, answer):
    await home.ask("flags.set", flag="guests", value=True)
    await sleep(1)
    [approval] = (await home.ask("approvals.list"))["approvals"]
    await home.ask(f"approvals.{answer}", id=approval["id"])


@pytest.mark.parametrize("kill_after", [None, 0, 0.01, 5])
@pytest.mark.parametrize("trouble", [{"lose_next": 9}, {"jam_next": 9}, {"broken": True}], ids=str)
async def test_one_approval_is_one_unlock(home, trouble, kill_after):
    lock = Lock(home.house, "lock", travel=2, reports_activity=True, **trouble)
    await home.start(GUESTS)
    await ask_to_unlock(home, "approve")
    if kill_after is not None:
        await sleep(kill_after)
        await home.restart()
    await sleep(2 * HOUR)
    assert len(sent(lock)) == 1 or (kill_after == 0 and not sent(lock))


async def test_a_rejection_lasts_until_the_guard_changes(home):
    lock = Lock(home.house, "lock")
    await home.start(GUESTS)
    await ask_to_unlock(home, "reject")
    await home.restart()
    for pause, resume, arguments in ("pause", "resume", {}), ("goals.pause", "goals.resume", {"name": "guests"}):
        await home.ask(pause, **arguments)
        await sleep(HOUR)
        await home.ask(resume, **arguments)
        await sleep(HOUR)
    assert (sent(lock), await code(home, "guests"), len(home.messages)) == ([], "rejected", 1)
    await home.ask("flags.set", flag="guests", value=False)
    await sleep(1)
    await ask_to_unlock(home, "approve")
    await sleep(1)
    assert not lock.locked
