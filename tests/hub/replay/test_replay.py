"""A goal played against history does what the Heart did, and says where history cannot tell."""

import asyncio
import random
import textwrap
from asyncio import sleep
from datetime import datetime

import pytest

from hub.errors import Cause, Refusal
from integrations.simulator import Button, Contact, Hygrometer, Lamp, MotionSensor, Relay
from tests.support.home import HOUR, MINUTE, installed

pytestmark = pytest.mark.virtual
LIGHT = '[light]\nwhen = "door.open"\nmaintain = "lamp.on"\notherwise = "lamp.off"\n'


@pytest.fixture
def hall(home):
    return home.house.room("hall")


@pytest.fixture
async def door(home, hall):
    Lamp(hall, "lamp")
    Button(hall, "key")
    Hygrometer(hall, "damp", forced=50)
    door = Contact(hall, "door")
    await home.start(check_clock_every=900)
    await sleep(HOUR)
    return door


async def replay(home, goals, span="2026-03-02 12:30"):
    return (await home.ask("setup", files={"new.toml": textwrap.dedent(goals)}, replay=span))["replay"]


async def played(home, goals, span="2026-03-02 12:30"):
    [goal] = (await replay(home, goals, span))["goals"]
    return goal


def turns(goal):
    return [f"{turn['at'][11:16]} {turn['kind']}" for turn in goal["turns"]]


def notes(goal):
    return [(note["code"], note["reading"]) for note in goal["notes"]]


async def swing(door, each=10 * MINUTE):
    for door.open in True, False:
        await sleep(each)


async def test_it_says_when_and_what_and_changes_nothing(home, door):
    await swing(door)
    entries = len(await home.journal())
    result = await replay(home, f'{LIGHT}linger = "2m"\nalert = "Open"')
    [goal] = result["goals"]
    assert turns(goal) == ["13:00 fired", "13:12 ended"] and goal["fired"] == 1 and not goal["notes"]
    asked = [(turn["wants"], turn["would"], turn["alert"]) for turn in goal["turns"]]
    assert asked == [("lamp.on", ["set lamp to on"], "Open"), ("lamp.off", ["set lamp to off"], None)]
    assert result["complete"] and result["effects_simulated"] is False and not result["history_begins"]
    assert not home.hub.heart.goals and not home.house.devices["lamp"].commands and not home.messages
    assert len(await home.journal()) == entries


GUARDS = [
    'when = "hall.occupancy"\nlinger = "3m"',
    'when = "hall.occupancy"\nstart_if = "door.closed"',
    'when = "hall.occupancy"\nuntil = "door.open"',
    "when = \"held(door.open, '7m')\"",
    "when = \"after(key.pressed, '4m')\"",
    'when = "toggle(key.pressed)"',
    'when = "key.action == \'double\'"\nlinger = "1m"',
    'when = "changed(door.open)"\nlinger = "30s"',
    "when = \"count(door.open, '1h') >= 2\"",
    'when = "hall.humidity > 60"\nuntil = "hall.humidity < was(hall.humidity) - 5"',
    'when = "house.away and door.open"',
    'when = "unknown(damp.humidity)"',
    "when = \"between(time.now, 'sunset+2h', '00:20')\"",
    "when = \"time.weekday == 'tue'\"",
    'when = "sun.elevation < -25"',
]


async def test_it_fires_and_ends_when_the_heart_did(home, hall):
    door, key, damp = Contact(hall, "door"), Button(hall, "key"), Hygrometer(hall, "damp", forced=50)
    motion = MotionSensor(hall, "motion", forced=False)
    loft = home.house.room("loft")
    lamps = [Lamp(loft, f"lamp{index}") for index in range(len(GUARDS))]
    goals = "\n".join(
        f'[g{index}]\n{guard}\nmaintain = "lamp{index}.on"\notherwise = "lamp{index}.off"'
        for index, guard in enumerate(GUARDS)
    )
    await home.start(goals, at="2026-03-02 20:00", check_clock_every=900)
    chance = random.Random(1)
    for _ in range(42):
        await sleep(chance.uniform(301, 400))
        door.open, motion.forced, damp.forced = chance.random() < 0.5, chance.random() < 0.5, chance.randrange(50, 80)
        await sleep(5)
        key.press(chance.choice(Button.ACTIONS))
        await home.ask("flags.set", flag="away", value=chance.random() < 0.5)
    damp.drop_out()
    await sleep(20 * MINUTE)
    result = await replay(home, goals, "2026-03-02 20:01")
    for guard, lamp, goal in zip(GUARDS, lamps, result["goals"], strict=True):
        wanted = [(False, 0)]
        for turn in (each for each in goal["turns"] if each["wants"]):
            at = datetime.fromisoformat(turn["at"]).timestamp()
            if (on := turn["wants"].endswith(".on")) != wanted[-1][0]:
                wanted += [(on, at)] if at > wanted[-1][1] else []
                wanted[-1:] = wanted[-1:] if wanted[-1][0] == on else []
        sent = [(each.parameters["on"], home.local(each.at).timestamp()) for each in lamp.commands]
        assert sent and wanted[1:] == [(on, pytest.approx(at, abs=1.5)) for on, at in sent], guard


async def test_the_time_and_the_sun_need_no_history(home, door):
    dusk = LIGHT.replace("door.open", "between(time.now, 'sunset', '23:00')")
    result = await replay(home, dusk, "3d")
    assert turns(result["goals"][0])[-4:] == ["18:17 fired", "23:00 ended", "18:19 fired", "23:00 ended"]
    assert result["goals"][0]["fired"] == 3 and result["history_begins"].startswith("2026-03-02T12:00")


async def test_a_fixed_time_follows_the_change_of_the_clocks(home, hall):
    await home.start(at="2026-03-30 12:00")
    goal = await played(home, "[wake]\nwhen = \"between(time.now, '06:30', '07:00')\"\nalert = 'Up'", "3d")
    fired = [turn["at"][8:] for turn in goal["turns"] if turn["kind"] == "fired"]
    assert fired == ["28T06:30:00+01:00", "29T06:30:00+02:00", "30T06:30:00+02:00"]


async def test_each_press_fires_once_and_one_before_the_span_does_not(home, door):
    key = home.house.devices["key"]
    for wait in 10 * MINUTE, 0, 0.2, MINUTE:
        key.press()
        await sleep(wait)
    goal = await played(home, '[bell]\nwhen = "key.pressed"\nachieve = "lamp.on"', "5m")
    assert turns(goal) == ["13:10 fired"] * 3


async def test_a_remote_shows_what_each_press_would_have_asked(home, door):
    for on in False, True:
        home.house.devices["lamp"].by_hand(on=on)
        await sleep(MINUTE)
        home.house.devices["key"].press()
        await sleep(5 * MINUTE)
    goal = await played(home, '[wall]\nremote = "key"\ncontrols = "lamp"')
    assert [turn["would"] for turn in goal["turns"]] == [["set lamp to on"], ["set lamp to off"]]


COMFORT = """
    [house.comfort]
    min = 16
    max = 24
    schedule = [{ from = "06:30", value = 21 }, { from = "22:30", value = 17 }]
    [house.mode]
    choices = ["home", "away"]
    [house.muggy]
    is = "hall.humidity > 70"
    [scene.bright]
    set = "lamp.brightness == 90"
"""
WARM = """
    [warm]
    when = "house.comfort > 20 and house.mode == 'home' or house.muggy"
    maintain = "scene.bright"
"""


async def test_values_that_are_not_active_yet_follow_their_schedule_and_default(home, door):
    await sleep(12 * HOUR)
    home.house.devices["damp"].forced = 80
    await sleep(HOUR)
    goal = await played(home, COMFORT + WARM)
    assert turns(goal) == ["12:30 fired", "22:30 ended", "01:00 fired"]
    assert notes(goal) == [("assumed", "house.comfort"), ("assumed", "house.mode")]
    assert (
        goal["turns"][0]["would"] == ["set lamp to on, brightness 90"] and not home.hub.layout.declared_names.readings
    )


async def test_active_values_are_played_as_they_were_set_also_across_a_restart(home, door):
    await home.activate(COMFORT)
    for flag, value in ("mode", "away"), ("mode", "home"), ("comfort", 18):
        await sleep(10 * MINUTE)
        await home.hub.flush()
        await home.restart()
        await sleep(MINUTE)
        await home.ask("flags.set", flag=flag, value=value)
    goal = await played(home, COMFORT + WARM, "today 13:05")
    assert turns(goal) == ["13:05 fired", "13:11 ended", "13:22 fired", "13:33 ended"] and not goal["notes"]


async def test_a_goal_that_would_set_a_value_says_so_and_leaves_it(home, door):
    await swing(door)
    goal = await played(home, f"{COMFORT}\n[leave]\nwhen = 'door.open'\nachieve = \"house.mode == 'away'\"")
    assert goal["turns"][0]["wants"] == "house.mode == 'away'" and "mode" not in home.hub.world.flags


async def test_a_goal_that_follows_a_plan_is_not_played(home, hall):
    Relay(hall, "charger")
    home.catalog["energy"] = installed()["energy"]
    await home.start(settings="[energy]")
    car = '[car]\ntemplate = "energy.deadline/v1"\nwith = { device = "charger", watts = 900, run = "3h", by = "06:00" }'
    goal = await played(home, car, "1d")
    assert not goal["played"] and notes(goal) == [("planned", None)]


async def test_a_guard_that_held_at_the_start_fires_there(home, door):
    door.open = True
    await sleep(HOUR)
    assert turns(await played(home, LIGHT, "10m")) == ["13:50 fired"]


async def test_nothing_fires_while_the_hub_was_off(home, door):
    await home.hub.flush()
    await home.kill()
    await swing(door, HOUR)
    await home.revive()
    await sleep(MINUTE)
    await swing(door)
    result = await replay(home, LIGHT.replace("door.open", "door.open or between(time.now, '14:00', '14:10')"))
    assert [(gap["since"][11:16], gap["until"][11:16]) for gap in result["gaps"]] == [("13:00", "15:00")]
    assert turns(result["goals"][0]) == ["15:01 fired", "15:11 ended"]
    inside = await replay(home, LIGHT, "today 14:00")
    assert inside["gaps"][0]["since"][11:16] == "14:00" and turns(inside["goals"][0])[0] == "15:01 fired"


async def test_an_unreachable_sensor_is_unknown_and_brings_the_fallback(home, door):
    for change in door.drop_out, door.come_back:
        change()
        await sleep(10 * MINUTE)
    goal = await played(home, f'{LIGHT}fallback = "lamp.on"')
    assert [(turn["kind"], turn["wants"]) for turn in goal["turns"]] == [("unknown", "lamp.on"), ("known", "lamp.off")]


async def test_a_peak_that_a_mean_hides_is_named(home, door):
    for home.house.devices["damp"].forced in 52, 90, 51, 50:
        await sleep(10)
    await sleep(HOUR)
    hidden, clear = [await played(home, LIGHT.replace("door.open", f"hall.humidity > {limit}")) for limit in (80, 95)]
    assert not hidden["fired"] and notes(hidden) == [("averaged", "damp.humidity")]
    assert hidden["notes"][0]["since"][11:16] == "13:00" and not clear["notes"]


async def test_changes_that_were_not_kept_are_counted(home, door):
    await sleep(1)
    for _ in range(50):
        await swing(door, 1)
    goal = await played(home, LIGHT)
    assert notes(goal) == [("thinned", "door.open")] and goal["notes"][0]["count"] == 40


async def test_a_reading_with_no_history_is_named(home, door, hall):
    Contact(hall, "window")
    await sleep(MINUTE)
    goal = await played(home, LIGHT.replace("door.open", "window.open"))
    assert notes(goal) == [("begins_late", "window.open")] and turns(goal) == ["12:30 unknown", "13:00 known"]
    door.drop_out()
    await home.restart()
    await sleep(HOUR)
    assert turns(await played(home, LIGHT, "5m")) == ["13:56 unknown"]


async def test_a_goal_without_a_guard_shows_when_its_condition_failed(home, door):
    await swing(door)
    goal = await played(home, '[shut]\nmaintain = "door.closed"\nusing = []\nalert = "Open"')
    assert turns(goal) == ["13:00 unmet", "13:10 met"] and goal["fired"] == 1
    assert [turn["alert"] for turn in goal["turns"]] == ["Open", None]


async def test_a_latch_a_restore_and_a_guard_that_reads_its_own_lamp(home, door):
    await swing(door)
    await swing(door)
    latched = await played(home, f"{LIGHT}latch = true")
    assert turns(latched) == ["13:00 fired"] and notes(latched) == [("latched", None)]
    restored = await played(home, LIGHT.replace("lamp.off", "restore"))
    assert [turn["wants"] for turn in restored["turns"]] == ["lamp.on", "things as they were"] * 2
    assert notes(await played(home, f'{LIGHT}start_if = "lamp.off"')) == [("own_effect", None)]


async def test_of_the_hubs_own_files_only_the_new_and_changed_goals_are_played(home, door):
    (home.directory / "goals").mkdir(exist_ok=True)
    file = home.directory / "goals/hall.toml"
    file.write_text(LIGHT)
    await home.ask("setup", activate=True)
    await swing(door)
    assert (await home.ask("setup", replay="1h"))["replay"]["goals"] == []
    await home.ask("goals.pause", name="light")
    file.write_text(f'{LIGHT}linger = "5m"')
    [goal] = (await home.ask("setup", replay="1h"))["replay"]["goals"]
    assert turns(goal)[-2:] == ["13:00 fired", "13:15 ended"]
    assert home.hub.heart.goals["light"].activation.goal.linger == 0


async def test_pages_and_a_write_in_the_middle_lose_and_repeat_nothing(home, door, monkeypatch):
    monkeypatch.setattr("hub.store.history._PAGE", 3)
    for _ in range(20):
        await swing(door, 40)
    key, values = ("simulator:door", "open"), []
    async for _, point in home.hub.history.changes([key], 0, home.hub.clock.wall()):
        values.append(point.value)
        await home.hub.flush()
    assert values == [False] + [True, False] * 20


@pytest.mark.parametrize("arguments", [{"replay": each} for each in ("", "7", "0s", "401d", "2030-01-01")])
async def test_a_span_that_is_none_is_refused(home, door, arguments):
    for each in arguments, {"replay": "7d", "activate": True}:
        with pytest.raises(Refusal) as refused:
            await home.ask("setup", files={"new.toml": LIGHT}, **each)
        assert refused.value.cause is Cause.INVALID_VALUE and not home.hub.heart.goals


async def test_its_limits_are_told(home, door, monkeypatch):
    for _ in range(10):
        await swing(door, MINUTE)
    monkeypatch.setattr("hub.control.authoring.replay.MAX_TURNS", 4)
    goal = await played(home, LIGHT)
    assert (goal["fired"], len(goal["turns"]), goal["earlier_turns"]) == (10, 4, 16)
    monkeypatch.setattr("hub.replay.player.MAX_LOOKS", 6)
    result = await replay(home, LIGHT)
    assert not result["complete"] and result["until"][11:16] == "13:05"
    monkeypatch.setattr("hub.control.authoring.replay.MAX_GOALS", 0)
    with pytest.raises(Refusal):
        await replay(home, LIGHT)


async def test_the_hub_goes_on_meanwhile_and_runs_one_replay_at_a_time(home, door, monkeypatch):
    await home.activate(LIGHT)
    dusk = '[dusk]\nwhen = "sun.elevation < 3"\nalert = "Dusk"'
    reading, values_at = asyncio.Event(), home.hub.history.values_at
    monkeypatch.setattr(home.hub.history, "values_at", lambda *span: reading.set() or values_at(*span))
    running = asyncio.create_task(replay(home, dusk, "7d"))
    await asyncio.wait_for(reading.wait(), MINUTE)
    steps = home.hub.heart.steps
    home.hub.heart.wake()
    for _ in range(20):
        await sleep(0)
    with pytest.raises(Refusal) as refused:
        await replay(home, dusk)
    assert refused.value.cause is Cause.CONFLICT and home.hub.heart.steps > steps and not running.done()
    assert (await running)["goals"][0]["fired"] == 7
