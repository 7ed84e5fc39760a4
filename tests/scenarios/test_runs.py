"""What the hub started, it ends."""

from asyncio import sleep
from pathlib import Path

import pytest

from hub.control.system.restore import restore
from hub.errors import Cause
from integrations.simulator import Lamp, Load, PowerMeter, Relay, Thermometer, Thermostat
from tests.support.home import HOUR, MINUTE, sent
from tests.support.refusals import refused_with

pytestmark = pytest.mark.virtual
WARM = '[warm]\nmaintain = "den.temperature >= 21"\nusing = ["heater"]\n'
HEATER = '[devices.heater]\ndoes = "heat"\n'


@pytest.fixture
async def sensor(home):
    sensor = Thermometer(home.house.room("den", temperature=17), "thermometer", check_in=30 * MINUTE)
    sensor.forced = 17.0
    return sensor


@pytest.fixture
async def heater(home, sensor):
    return Relay(sensor.room, "heater", load=1000)


def about(home, name):
    return [each.text for each in home.messages if name in each.text]


@pytest.mark.parametrize("killed", [False, True])
async def test_a_run_ends_after_two_minutes_without_its_reading_and_resumes_with_it(home, sensor, heater, killed):
    await home.start(WARM, HEATER)
    await sleep(MINUTE)
    sensor.drop_out()
    await sleep(1)
    await (home.restart(down_for=MINUTE) if killed else sleep(MINUTE))
    await sleep(MINUTE - 2)
    assert heater.on
    await sleep(2)
    assert not heater.on
    await sleep(HOUR)
    assert len(about(home, "heater")) == 1 and sent(heater) == [{"on": True}, {"on": False}]
    sensor.come_back()
    await sleep(1)
    assert heater.on


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [
        ("", 2 * HOUR),
        ('max_on = "45m"\nmin_off = "10m"', 2 * HOUR),
        ('[devices.thermometer]\nsilent_after = "40m"', 40 * MINUTE),
    ],
)
async def test_a_run_ends_when_its_sensor_has_said_nothing_for_too_long(home, sensor, heater, settings, seconds):
    await home.start(WARM, HEATER + settings)
    sensor.silent = True
    await sleep(10 * HOUR)
    assert sum(end - start for start, end in heater.spans("on")) == pytest.approx(seconds, abs=2)
    assert len([each for each in about(home, "heater") if "because" in each]) == 1
    sensor.silent = False
    sensor.changed()  # the same value as before
    await sleep(31 * MINUTE)
    assert heater.spans("on")[-1][0] > 10 * HOUR


async def test_a_sensor_that_only_checks_in_keeps_a_run_going(home, heater):
    await home.start(WARM, HEATER)
    await sleep(10 * HOUR)
    assert sent(heater) == [{"on": True}]


async def test_a_fallback_goes_first(home, sensor, heater):
    await home.start(f'{WARM}fallback = "heater.on"', HEATER)
    sensor.drop_out()
    await sleep(HOUR)
    assert sent(heater) == [{"on": True}]
    await home.ask("goals.pause", name="warm")
    await sleep(1)
    assert not heater.on


async def edit(home):
    await home.activate('[warm]\nmaintain = "den.temperature >= 5"\nusing = []\n')


LETTING_GO = {
    "goal paused": lambda home: home.ask("goals.pause", name="warm"),
    "house paused": lambda home: home.ask("pause"),
    "mode paused": lambda home: home.ask("mode", name="paused"),
    "observe": lambda home: home.ask("mode", name="observe"),
    "retired": lambda home: home.ask("goals.retire", name="warm"),
    "expired": lambda home: sleep(9 * MINUTE),
    "edited": edit,
}


@pytest.mark.parametrize("how", LETTING_GO)
@pytest.mark.parametrize(
    "goal", [WARM, '[warm]\nwhen = "not house.away"\nmaintain = "heater.on"\notherwise = "heater.off"\n']
)
async def test_a_goal_that_lets_go_ends_its_run_at_once(home, heater, goal, how):
    await home.start(f'{goal}expires = "10m"', f'{HEATER}min_on = "1h"')
    await sleep(MINUTE)
    await LETTING_GO[how](home)
    await sleep(1)
    assert not heater.on
    await sleep(HOUR)
    assert sent(heater) == [{"on": True}, {"on": False}]


async def test_a_run_is_ended_although_its_stop_is_lost_and_the_hub_is_killed(home, heater):
    await home.start(WARM, HEATER)
    await sleep(MINUTE)
    heater.lose_next = 2
    await home.ask("goals.retire", name="warm")
    await home.restart()
    await sleep(MINUTE)
    assert not heater.on


async def test_a_start_that_was_never_answered_is_ended_too(home, heater):
    await home.start(settings=HEATER)
    heater.silent = True
    await home.activate(WARM)
    await sleep(MINUTE)
    assert heater.on
    await home.ask("goals.pause", name="warm")
    await sleep(1)
    assert not heater.on


async def test_a_run_goes_on_while_another_goal_wants_it_and_then_ends_with_that_one(home, sensor, heater):
    await home.start(WARM + WARM.replace("warm", "cosy").replace("21", "22"), HEATER)
    await home.ask("goals.pause", name="warm")
    await home.activate(WARM.replace("warm", "cosy").replace("21", "23"))
    await sleep(HOUR)
    assert sent(heater) == [{"on": True}]
    await home.ask("goals.resume", name="warm")
    sensor.drop_out()
    await sleep(2 * MINUTE + 1)
    assert not heater.on


@pytest.mark.parametrize("goals", [2, 3])
async def test_goals_that_share_a_silent_sensor_do_not_hand_their_run_to_and_fro(home, sensor, heater, goals):
    await home.start("".join(WARM.replace("warm", f"warm_{each}") for each in range(goals)), HEATER)
    sensor.silent = True
    await sleep(10 * HOUR)
    assert sum(end - start for start, end in heater.spans("on")) == pytest.approx(2 * HOUR, abs=2)
    assert len([each for each in about(home, "heater") if "because" in each]) == 1


@pytest.mark.parametrize("stops_by", ["warmth", "guard"])
async def test_the_owner_hears_once_of_a_run_that_its_goal_cannot_stop(home, sensor, heater, stops_by):
    await home.start(f'{WARM}when = "not house.away"', HEATER)
    await sleep(MINUTE)
    heater.lose_next = 1000
    if stops_by == "warmth":
        sensor.forced = 30.0
    else:
        await home.ask("flags.set", flag="away", value=True)
    await sleep(HOUR)
    assert heater.on and len(about(home, "heater")) == 1


async def test_a_run_that_was_found_running_ends_with_its_sensors_silence_too(home, sensor, heater):
    heater.on, heater.check_in, sensor.forced = True, None, 17.0
    await home.start('[cold]\nwhen = "thermometer.temperature < 18"\nmaintain = "heater.on"\notherwise = "heater.off"')
    sensor.silent = True
    await sleep(2 * HOUR + MINUTE)
    assert not heater.on


async def test_a_spent_budget_does_not_keep_a_run_going(home, sensor, heater):
    await home.start(f"{WARM}budget.actions_per_hour = 1", HEATER)
    for degrees in 30.0, 17.0:
        await sleep(MINUTE)
        sensor.forced = degrees
    await sleep(MINUTE)
    assert sent(heater) == [{"on": True}, {"on": False}]


async def test_a_light_and_what_a_person_started_are_no_runs(home, sensor, heater):
    lamp, sensor.forced = Lamp(sensor.room, "lamp"), 23.0
    await home.start(f'{WARM}[lit]\nwhen = "not house.away"\nmaintain = "lamp.on"\notherwise = "lamp.off"', HEATER)
    await sleep(MINUTE)
    heater.by_hand(on=True)
    sensor.forced = 17.0
    await sleep(MINUTE)
    await home.ask("pause")
    await sleep(HOUR)
    assert lamp.on and heater.on


async def test_a_run_that_cannot_be_ended_is_told_and_keeps_the_hub_from_only_observing(home, heater):
    await home.start(WARM, HEATER)
    await sleep(MINUTE)
    heater.drop_out()
    with refused_with(Cause.NO_ANSWER):
        await home.ask("mode", name="observe")
    assert (await home.ask("status"))["mode"] == "paused" and any("cannot" in each for each in about(home, "heater"))
    heater.come_back()
    await sleep(1)
    assert not heater.on


@pytest.mark.parametrize("how", ["sensor gone", "goal paused", "retired"])
async def test_a_thermostat_stays_on_without_the_trim(home, sensor, how):
    thermostat = Thermostat(sensor.room, "heater", heat=10)
    await home.start(WARM)
    await sleep(3 * HOUR)
    assert thermostat.setpoint > 21.5
    sensor.drop_out() if how == "sensor gone" else await LETTING_GO[how](home)
    await sleep(3 * MINUTE)
    assert (thermostat.mode, thermostat.setpoint) == ("heat", 21.5)


async def test_an_unknown_constraint_blocks_a_start_and_never_a_stop(home, sensor, heater):
    meter = PowerMeter(home.house, "meter")
    await home.start(f'{WARM}within = "meter.power <= 3000"', HEATER)
    await sleep(MINUTE)
    meter.drop_out()
    await sleep(1)
    assert heater.on
    sensor.forced = 25.0
    await sleep(30)
    assert not heater.on
    sensor.forced = 15.0
    await sleep(HOUR)
    assert not heater.on


@pytest.mark.parametrize("mode", ["supervised", "paused"])
@pytest.mark.parametrize("killed", [False, True])
async def test_max_on_binds_a_person_with_no_goal(home, heater, mode, killed):
    await home.start(settings='[devices.heater]\nmax_on = "10m"')
    await home.ask("mode", name=mode)
    heater.by_hand(on=True)
    await sleep(MINUTE)
    if killed:
        await home.restart(down_for=MINUTE)
    await sleep(HOUR)
    [(start, end)] = heater.spans("on")
    assert end - start == pytest.approx(10 * MINUTE, abs=1)


async def test_max_on_binds_a_relay_that_obeys_and_never_answers(home, heater):
    await home.start(settings='[devices.heater]\nmax_on = "10m"')
    heater.silent = True
    await home.activate('[run]\nmaintain = "heater.on"')
    await sleep(2 * HOUR)
    spans = heater.spans("on")[:-1]
    assert spans and all(end - start <= 10 * MINUTE + 1 for start, end in spans)
    assert sum(end - start for start, end in spans) <= 65 * MINUTE


@pytest.mark.parametrize("how", ["still wanted", "sensor gone", "house paused", "retired"])
async def test_a_power_limit_leaves_the_restart_of_a_run_to_its_goal(home, sensor, heater, how):
    oven = Load(home.house, "oven", load=0)
    PowerMeter(home.house, "meter")
    await home.start(f'{WARM}[fuse]\nmaintain = "meter.power <= 3000"\nusing = ["heater"]\npriority = 80', HEATER)
    await sleep(MINUTE)
    oven.load = 2500
    await sleep(MINUTE)
    assert not heater.on
    if how == "sensor gone":
        sensor.drop_out()
    elif how in LETTING_GO:
        await LETTING_GO[how](home)
    await sleep(5 * MINUTE)
    oven.load = 0
    await sleep(2 * MINUTE)
    assert heater.on == (how == "still wanted")
    await sleep(HOUR)
    assert len(heater.spans("on")) == 1 + (how == "still wanted")


@pytest.mark.parametrize("used_since", [False, True])
@pytest.mark.parametrize("how", ["sensor gone", "goal paused", "house paused", "mode paused"])
async def test_a_power_up_does_not_undo_the_end_of_a_run(home, sensor, heater, how, used_since):
    heater.power_on = "on"
    await home.start(WARM, HEATER)
    await sleep(MINUTE)
    sensor.drop_out() if how == "sensor gone" else await LETTING_GO[how](home)
    await sleep(5 * MINUTE)
    for on in (True, False) * used_since:
        heater.by_hand(on=on)
        await sleep(MINUTE)
    heater.cut_power()
    await sleep(MINUTE)
    heater.restore_power()
    await sleep(MINUTE)
    assert len(heater.spans("on")) == 2 + used_since and heater.on == used_since


@pytest.mark.parametrize("still_wanted", [True, False])
async def test_otherwise_restore_leaves_the_restart_of_a_run_to_its_goal(home, sensor, heater, still_wanted):
    airing = '[airing]\nwhen = "house.airing"\nmaintain = "heater.off"\notherwise = "restore"\npriority = 80'
    await home.start(WARM + airing, HEATER)
    await sleep(MINUTE)
    await home.ask("flags.set", flag="airing", value=True)
    await sleep(MINUTE)
    assert not heater.on
    if not still_wanted:
        await LETTING_GO["goal paused"](home)
    await home.restart()
    await home.ask("flags.set", flag="airing", value=False)
    await sleep(10 * MINUTE)
    assert heater.on == still_wanted


async def test_max_on_counts_from_a_start_whose_answer_a_restore_cut_off(home, heater):
    (home.directory / "engine.toml").write_text("")
    await home.start('[on]\nwhen = "house.cold"\nmaintain = "heater.on"', '[devices.heater]\nmax_on = "10m"')
    await home.ask("flags.set", flag="cold", value=True)
    await sleep(0.02)
    backup = Path((await home.ask("backups.create"))["path"]).rename(home.directory / "backup.zip")
    await home.kill()
    await restore(home.directory, backup)
    await sleep(5 * MINUTE)
    await home.revive()
    await sleep(6 * MINUTE)
    [(start, end)] = heater.spans("on")
    assert end - start <= 10 * MINUTE + 1


@pytest.mark.parametrize("reports_state", [True, False])
async def test_a_spent_limit_is_not_told_again_at_each_start(home, reports_state):
    Relay(home.house, "pump", reports_state=reports_state)
    goal = '[pumping]\nwhen = "house.wet"\nmaintain = "pump.on"\notherwise = "pump.off"'
    await home.start(goal, '[devices.pump]\nmax_on = "5m"')
    await home.ask("flags.set", flag="wet", value=True)
    await sleep(6 * MINUTE)
    for _ in range(3):
        await home.restart()
        await sleep(10)
    assert [message.kind for message in home.messages] == ["warning"]
