"""Moving is an answer: what a device does on its way is no person, and nothing is sent again meanwhile."""

import math
from asyncio import sleep

import pytest

from integrations.simulator import Cover, Faults, GarageDoor, Lamp, Lock, Thermostat, Valve
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
ACTIVITY = {"reports_activity": True}
BLINDS = {
    "position": {},
    "position and activity": ACTIVITY,
    "activity": {"reports_position": False, **ACTIVITY},
    "an echo, then position": {"echoes_target": True},
    "an echo, then position and activity": {"echoes_target": True, **ACTIVITY},
}


async def code(home, goal_id="goal"):
    return (await home.goal(goal_id))["code"]


async def keep(home, condition):
    await home.start(f'[goal]\nmaintain = "{condition}"')


async def assert_met_by_one_command(home, device):
    await sleep(10 * MINUTE)
    assert len(sent(device)) == 1
    assert await home.journal("moved") == []
    assert await home.status("goal") == "monitoring"
    assert home.messages == []


@pytest.mark.parametrize("travel", [3, 25, 120])
@pytest.mark.parametrize("reports", BLINDS)
@pytest.mark.parametrize(("position", "condition"), [(100, "blind.closed"), (0, "blind.open")])
async def test_a_blind_is_told_once_however_long_it_travels(home, reports, travel, position, condition):
    blind = Cover(home.house, "blind", position=position, travel=travel, **BLINDS[reports])
    await keep(home, condition)
    await assert_met_by_one_command(home, blind)
    assert blind.position == 100 - position


@pytest.mark.parametrize("reports", [{}, ACTIVITY, {"echoes_target": True}], ids=str)
@pytest.mark.parametrize("lands", [{"overshoot": 4}, {"rounds_to": 5}], ids=str)
async def test_a_blind_that_lands_beside_its_target_is_left_there(home, lands, reports):
    blind = Cover(home.house, "blind", **lands, **reports)
    await keep(home, "blind.position == 33")
    await assert_met_by_one_command(home, blind)
    assert await code(home) == "near_enough"


async def test_a_blind_that_overshoots_by_far_is_not_driven_to_and_fro(home):
    blind = Cover(home.house, "blind", overshoot=12)
    await keep(home, "blind.position == 40")
    await sleep(HOUR)
    assert len(sent(blind)) <= 3
    assert await home.journal("moved") == []
    assert await code(home) == "no_effect"


@pytest.mark.parametrize(
    "options",
    [
        {"fade": 2},
        {"fade": 6},
        {"fade": 4, "echoes_target": True},
        {"rounds_to": 10},
        {"color_temperature": 4000, "recalls": {"color_temperature": 2700}, "recall_after": 8},
    ],
    ids=str,
)
@pytest.mark.parametrize("on", [False, True])
async def test_a_lamps_fade_rounding_and_late_colour_are_no_person(home, options, on):
    lamp = Lamp(home.house, "lamp", on=on, **options)
    await keep(home, "lamp.on and lamp.brightness == 63")
    await assert_met_by_one_command(home, lamp)


async def test_the_level_that_a_lamp_recalls_is_no_person(home):
    lamp = Lamp(home.house, "lamp", recalls={"brightness": 40})
    await keep(home, "lamp.on")
    await assert_met_by_one_command(home, lamp)


@pytest.mark.parametrize("shift_after", [1, 20, 55])
async def test_a_setpoint_that_shifts_after_our_change_of_mode_is_put_right(home, shift_after):
    radiator = Thermostat(home.house, "radiator", mode="off", mode_setpoints={"heat": 16}, shift_after=shift_after)
    await keep(home, "radiator.mode == 'heat' and radiator.setpoint == 21")
    await sleep(2 * MINUTE)
    assert (radiator.setpoint, len(sent(radiator)), await home.journal("moved")) == (21, 2, [])
    radiator.by_hand(setpoint=18)
    await sleep(10 * MINUTE)
    assert (radiator.setpoint, await code(home)) == (18, "held")


@pytest.mark.parametrize(
    ("kind", "options", "condition"),
    [
        (Valve, {"open": True, "travel": 45, **ACTIVITY}, "it.closed"),
        (Valve, {"travel": 45, **ACTIVITY}, "it.open"),
        (Valve, {"open": True, "travel": 4}, "it.closed"),
        (Lock, {"locked": False, "travel": 20, **ACTIVITY}, "it.locked"),
        (Lock, {"locked": False, "travel": 6}, "it.locked"),
    ],
)
async def test_a_slow_valve_or_lock_is_told_once(home, kind, options, condition):
    device = kind(home.house, "it", **options)
    await keep(home, condition)
    await assert_met_by_one_command(home, device)


@pytest.mark.parametrize("reports", BLINDS)
async def test_travel_that_arrives_in_a_burst_is_no_person(home, reports):
    blind = Cover(home.house, "blind", **BLINDS[reports])
    await keep(home, "blind.closed")
    await sleep(5)
    blind.stall(20)
    await assert_met_by_one_command(home, blind)


@pytest.mark.parametrize("down_for", [1, 20, 100])
@pytest.mark.parametrize("reports", BLINDS)
async def test_travel_that_outlasts_a_kill_is_no_person(home, reports, down_for):
    blind = Cover(home.house, "blind", travel=80, **BLINDS[reports])
    await keep(home, "blind.closed")
    await sleep(18)
    await home.restart(down_for)
    await assert_met_by_one_command(home, blind)


@pytest.mark.parametrize("seed", range(4))
async def test_a_late_repeat_of_an_earlier_state_is_no_person(home, seed):
    home.house.random.seed(seed)
    lamp = Lamp(home.house, "lamp", faults=Faults(duplicate=1, lateness=10))
    await home.start('[goal]\nwhen = "house.lit"\nmaintain = "lamp.on"\notherwise = "lamp.off"')
    for lit in True, False, True:
        await home.ask("flags.set", flag="lit", value=lit)
        await sleep(1)
    await sleep(MINUTE)
    assert (lamp.on, await home.journal("moved"), await code(home)) == (True, [], "met")


@pytest.mark.parametrize("reports", BLINDS)
async def test_a_person_who_turns_a_blind_back_is_left_their_way(home, reports):
    blind = Cover(home.house, "blind", **BLINDS[reports])
    await keep(home, "blind.closed")
    await sleep(9)
    blind.reverse()
    await sleep(50 * MINUTE)
    assert (blind.position, len(sent(blind)), await code(home)) == (100, 1, "held")
    await sleep(15 * MINUTE)
    assert (blind.position, len(sent(blind))) == (0, 2)


@pytest.mark.parametrize("reports", BLINDS)
async def test_a_person_who_stops_a_blind_is_not_fought(home, reports):
    blind = Cover(home.house, "blind", **BLINDS[reports])
    await keep(home, "blind.closed")
    await sleep(9)
    blind.by_hand(stop=True)
    await sleep(50 * MINUTE)
    assert (blind.position, len(sent(blind))) == (60, 1)
    assert await code(home) in ("held", "stalled")


@pytest.mark.parametrize("travel", [0, 3])
@pytest.mark.parametrize(
    ("kind", "options", "condition"),
    [(Lock, {"locked": False}, "it.locked"), (Valve, {"open": True}, "it.closed"), (Cover, {}, "it.closed")],
)
async def test_a_jam_is_named_told_once_and_tried_three_times_at_most(home, kind, options, condition, travel):
    device = kind(home.house, "it", jam_next=math.inf, travel=travel, **ACTIVITY, **options)
    await keep(home, condition)
    await sleep(3 * HOUR)
    assert 1 <= len(sent(device)) <= 3
    assert (await code(home), await home.journal("moved")) == ("jammed", [])
    assert [message.kind for message in home.messages] == ["goal_degraded"]


@pytest.mark.parametrize("kind", [Valve, GarageDoor])
async def test_a_jam_on_the_way_to_open_is_told_although_it_reads_open(home, kind):
    device = kind(home.house, "it", position=0, travel=10, jam_next=1, **ACTIVITY)
    await home.start('[goal]\nmaintain = "it.open"\nallow = ["high_risk"]')
    await sleep(HOUR)
    assert (device.position, len(home.messages)) == (50, 1)
    assert "jam" in home.messages[0].text


@pytest.mark.parametrize(("kind", "word"), [(Valve, "open"), (GarageDoor, "closed"), (Cover, "closed")])
async def test_a_dropout_on_the_way_is_no_jam(home, kind, word):
    device = kind(home.house, "it", travel=10, **ACTIVITY)
    await home.start(f'[goal]\nmaintain = "it.{word}"')
    await sleep(3)
    device.drop_out()
    await sleep(10 * MINUTE)
    device.come_back()
    await sleep(MINUTE)
    assert not any("jam" in message.text for message in home.messages)
    assert [entry["body"]["result"] for entry in await home.journal("outcome")] == ["unknown"]
    assert (len(sent(device)), (await home.goal("goal"))["code"]) == (1, "met")


async def test_a_lock_that_jams_once_is_locked_at_the_second_try(home):
    lock = Lock(home.house, "lock", locked=False, jam_next=1, travel=3, **ACTIVITY)
    await keep(home, "lock.locked")
    await sleep(MINUTE)
    assert (lock.locked, len(sent(lock)), await code(home)) == (True, 2, "met")


async def test_a_kill_gives_a_jammed_lock_no_more_tries(home):
    lock = Lock(home.house, "lock", locked=False, jam_next=math.inf, travel=3, **ACTIVITY)
    await keep(home, "lock.locked")
    for _ in range(3):
        await sleep(25)
        await home.restart()
    await sleep(HOUR)
    assert (len(sent(lock)), await code(home)) == (3, "jammed")
