"""The real hub and the real firmware on virtual time, judged at the board's pins."""

import asyncio
import itertools

import pytest

from hub.errors import Refusal
from tests.firmware.rig.boards import DOOR, FAN, HEATER, VALVE
from tests.integrations.controller.rig import reading, said, start

pytestmark = [pytest.mark.peers, pytest.mark.virtual]
on_one = pytest.mark.parametrize("board", ["pico"], indirect=True)  # the hub's part is the same with either

WARM = '[warm]\nmaintain = "20 <= greenhouse_heater.temperature <= 22"\nusing = ["greenhouse_heater"]\n'
WATER = """
[water]
when      = "after(house.dry, '25s')"
maintain  = "greenhouse_valve.open"
otherwise = "greenhouse_valve.closed"
"""
AIR = '[air]\nwhen = "greenhouse_door.open"\nmaintain = "greenhouse_fan.on"\notherwise = "greenhouse_fan.off"\n'


async def pulses(home):
    return round(await reading(home, "greenhouse_water", "water") * 450)


async def test_a_goal_keeps_the_band_with_one_command(home, board):
    board.temperature, board.heats = 19.5, True
    await start(home, board, WARM)
    await asyncio.sleep(150)
    settled = [degrees for at, degrees in board.temperatures if at > board.edges(HEATER)[1]]
    assert len(board.edges(HEATER)) >= 3 and min(settled) > 20.3 and max(settled) < 21.7
    assert await home.status("warm") == "monitoring" and len(await home.journal("intent")) == 1


async def test_the_heater_is_off_within_the_lease_of_a_dead_hub_and_comes_back_with_it(home, board):
    await start(home, board, WARM, "lease_seconds = 4")
    await asyncio.sleep(3)
    await home.hub.flush()
    await home.kill()
    killed_at = board.now
    await asyncio.sleep(25)
    _, off = board.edges(HEATER)
    assert 0 < off - killed_at <= 4000
    await home.revive()
    await asyncio.sleep(1)
    assert board.level(HEATER), "the controller's own doing is no person's, and is repaired at once"
    assert "greenhouse put heater in its safe state: its lease lapsed" in await said(home)


async def test_a_quick_restart_disturbs_no_job(home, board):
    await start(home, board, WARM)
    await home.restart(down_for=3)
    await asyncio.sleep(15)
    assert len(board.edges(HEATER)) == len(await home.journal("intent")) == 1


async def test_a_timed_valve_closes_on_time_with_the_hub_dead(home, board):
    await start(home, board, WATER)
    await home.ask("flags.set", flag="dry", value=True)
    await asyncio.sleep(2)
    await home.kill()
    await asyncio.sleep(30)
    opened, closed = board.edges(VALVE)
    assert closed - opened == pytest.approx(25_000, abs=20)


async def test_one_byte_in_a_hundred_damaged_causes_no_wrong_action(home, board):
    board.corruption = 0.01
    await start(home, board, AIR + '[glow]\nmaintain = "greenhouse_lamp.brightness == 30"')
    moves, duties = [], set()
    for level in itertools.islice(itertools.cycle([1, 0]), 12):
        board.order(f"set {DOOR} {level}")
        moves.append(board.now)
        for _ in range(8):
            board.pulse(5)
            await asyncio.sleep(1)
            duties.add(round(board.duty, 1))
    await asyncio.sleep(8)
    assert {pin for _, pin, _ in board.changes} == {FAN} and duties == {0.3}
    assert all(0 < edge - move < 8000 for move, edge in zip(moves, board.edges(FAN), strict=True))
    assert await pulses(home) == board.pulses
    shown = await home.ask("controllers.show", name="greenhouse")
    assert shown["noise"] > 50 and shown["resent"] > 10


async def test_a_stream_loses_and_repeats_nothing(home, board):
    board.pulse(7)  # before any hub has met it
    await start(home, board)
    for trouble in "cable", "kill", "clean stop":
        board.pulse(100)
        await asyncio.sleep(1)
        if trouble == "clean stop":
            await home.hub.flush()
        if trouble != "cable":
            await home.kill()
        board.unplug()
        board.pulse(211)
        await asyncio.sleep(8)
        board.plug()
        if trouble != "cable":
            await home.revive()
        board.pulse(13)
        await asyncio.sleep(3)
        assert await pulses(home) == board.pulses
    assert await reading(home, "greenhouse_water", "water_gaps") == 0 and not home.messages


async def test_a_reset_is_a_gap_in_the_stream_and_the_goal_is_repaired(home, board):
    await start(home, board, '[air]\nmaintain = "greenhouse_fan.on"')
    board.pulse(90)
    await asyncio.sleep(1)
    board.order("hang 1")
    await asyncio.sleep(6)
    board.pulse(45)
    await asyncio.sleep(1)
    assert (await pulses(home), await reading(home, "greenhouse_water", "water_gaps")) == (135, 1)
    assert [each.text.partition(":")[0] for each in home.messages] == ["greenhouse_water.water has a gap"]
    assert len(board.edges(FAN)) == 3 and "has booted again, because its watchdog fired" in await said(home)


@on_one
async def test_a_setpoint_beyond_the_boards_limit_is_refused(home, board):
    await start(home, board)
    with pytest.raises(Refusal, match="setpoint 45 is above its limit of 30"):
        await home.ask("devices.set", name="greenhouse_heater", words=["mode=heat", "setpoint=45"])
    await home.ask("devices.set", name="greenhouse_heater", words=["setpoint=24"])
    assert (await reading(home, "greenhouse_heater", "setpoint"), board.changes) == (24, [])
    await home.ask("devices.set", name="greenhouse_heater", words=["mode=heat"])
    assert board.level(HEATER)


@on_one
async def test_a_cut_out_is_told_and_the_goal_waits_for_the_cool(home, board):
    await start(
        home, board, "[heat]\nmaintain = \"greenhouse_heater.mode == 'heat' and greenhouse_heater.setpoint == 25\""
    )
    board.temperature = 45
    await asyncio.sleep(90)
    assert not board.level(HEATER) and await reading(home, "greenhouse_heater", "fault") == "overheated"
    assert await home.status("heat") == "degraded" and "it is too hot" in await home.reason("heat")
    board.temperature = 20
    await asyncio.sleep(70)
    assert board.level(HEATER) and await home.status("heat") == "monitoring"


@on_one
@pytest.mark.parametrize("fade", [0, 3])
async def test_a_fade_is_the_hubs_own_and_on_returns_to_the_last_level(home, board, fade):
    await start(home, board, '[glow]\nwhen = "house.dusk"\nmaintain = "greenhouse_lamp.on"\n', f"fade_seconds = {fade}")
    for words, duty in (["brightness=40"], 0.4), (["off"], 0), (["on"], 0.4), (["off"], 0):
        await home.ask("devices.set", name="greenhouse_lamp", words=words)
        await asyncio.sleep(20)
        assert board.duty == pytest.approx(duty, abs=0.01)
    assert len(await home.journal("intent")) == len(await home.journal("moved")) == 4


@on_one
async def test_unplugging_and_a_reset_on_opening_are_ordinary(home, board):
    await start(home, board, '[air]\nmaintain = "greenhouse_fan.on"')
    board.unplug()
    await asyncio.sleep(12)
    assert await home.status("air") == "uncertain" and not board.level(FAN)
    assert (await home.ask("controllers.show", name="greenhouse"))["problem"].endswith("is not plugged in")
    assert await reading(home, "greenhouse_controller", "connected") is False
    board.plug()
    board.order("hang 1")  # deaf for two seconds, and then a banner
    await asyncio.sleep(5)
    assert await home.status("air") == "monitoring" and board.level(FAN)
    assert (await home.ask("plugins.inspect", name="controller"))["problem"] is None


@on_one
async def test_the_mode_observe_moves_nothing(home, board):
    await start(home, board)
    await home.ask("mode", name="observe")
    await home.activate(WARM)
    await asyncio.sleep(10)
    assert board.changes == [] and await home.journal("shadow")
