"""House values: choices, numbers, times, flags, schedules and derived readings."""

from asyncio import sleep
from pathlib import Path

import pytest

from hub.control.system.restore import restore
from hub.errors import Cause, Refusal
from integrations.simulator import Button, Contact, Lamp, Thermometer, Thermostat
from tests.support.home import DAY, HOUR, MINUTE, PLACE

pytestmark = pytest.mark.virtual
MODE = '[house.mode]\nchoices = ["away", "home", "Night out"]\n'
COMFORT = "[house.comfort]\nmin = 16\nmax = 24\nstep = 0.5\ndefault = 20.5\n"
WEEK = COMFORT + 'schedule = [{from = "06:30", value = 21, days = ["mon", "tue"]}, {from = "22:30", value = 17}]\n'
WAKE = '[house.wake]\ndefault = "06:30"\n'
ARRIVE = "[arrive]\nwhen = 'door.open'\nachieve = \"house.mode == 'home'\"\n"


@pytest.fixture
async def den(home):
    return home.house.room("den")


async def value(home, name):
    return (await home.ask("flags.list"))["flags"][name]


async def put(home, name, typed):
    result = await home.ask("flags.set", flag=name, value=typed)
    await sleep(1)
    return result


async def swing(door):
    for state in True, False:
        door.open = state
        await sleep(2)


async def test_values_start_at_their_defaults_are_taken_as_typed_and_survive_a_kill(home):
    await home.start(MODE + COMFORT + WAKE + "[house.guests]\n")
    assert (await home.ask("flags.list"))["flags"] == {
        "mode": "away",
        "comfort": 20.5,
        "wake": "06:30",
        "guests": False,
    }
    for name, typed in ("Mode", " night_OUT"), ("house.comfort", "19.0"), ("wake", "7:05"), ("guests", "Yes"):
        await home.ask("flags.set", flag=name, value=typed)
    await home.restart()
    assert (await home.ask("flags.list"))["flags"] == {
        "mode": "Night out",
        "comfort": 19,
        "wake": "07:05",
        "guests": True,
    }
    assert "house" not in [each["name"] for each in (await home.ask("devices.list"))["devices"]]


async def test_a_value_that_does_not_fit_is_refused_and_changes_nothing(home, den):
    Thermometer(den, "probe")
    await home.start(MODE + COMFORT + WAKE + '[house.hot]\nis = "probe.temperature > 30"\n')
    before = await home.ask("flags.list")
    for name, typed, cause in [
        ("mode", "hom", "nearest is 'home'"),
        ("mode", True, "not one of"),
        ("mod", "home", "nearest is 'mode'"),
        ("comfort", 25, "above the most, 24"),
        ("comfort", "20.3", "the nearest is 20.5"),
        ("comfort", "20,5", "with a point"),
        ("comfort", "nan", "not a number"),
        ("comfort", True, "not a number"),
        ("wake", "25:00", "not a time of day"),
        ("hot", True, "follows from other readings"),
    ]:
        with pytest.raises(Refusal, match=cause) as refused:
            await put(home, name, typed)
        assert refused.value.cause is Cause.INVALID_VALUE
    assert await home.ask("flags.list") == before


async def test_a_bad_declaration_is_refused_with_its_cause(home, den):
    Contact(den, "door")
    await home.start()
    goal = "[g]\nwhen = 'door.open'\nachieve = \"{}\"\n".format
    for text, cause in [
        ("[house.a]\nchoices = []", r"goals.toml:2: house.a.choices: must be a list"),
        ('[house.a]\nchoices = ["x", "X"]', "same choice twice"),
        ('[house.a]\nchoices = ["x"]\ndefault = "y"', "in default, 'y' is not one of"),
        ('[house.a]\nchoises = ["x"]', "nearest is 'choices'"),
        ("[house.a]\nmin = 5\nmax = 1", "less than max"),
        ('[house.a]\ndefault = "cosy"', "add choices"),
        (COMFORT + 'schedule = [{from = "06:00", value = 30}]', "in schedule, 30 is above"),
        (COMFORT + 'schedule = [{from = "06:00", value = 20, days = ["mnd"]}]', "nearest is 'mon'"),
        (COMFORT + 'schedule = [{from = "06:00", value = 20}, {from = "6:00", value = 21}]', "two entries begin"),
        (COMFORT + 'schedule = [{at = "06:00", value = 20}]', "no key 'at'"),
        ('[house.a]\nis = "door.open"\ndefault = true', "leave out default"),
        ('[house.a]\nis = "dor.open"', "nearest is 'door'"),
        ('[house.a]\nis = "house.b"\n[house.b]\nis = "not house.a"', r"house.(.) -> house.. -> house.\1"),
        ("[house.a]\n[house.A]\n", "already declared"),
        ("".join(f"[house.v{n}]\n" for n in range(501)), "at most 500"),
        (MODE + goal("house.mode == 'hom'"), "nearest is 'home'"),
        (MODE + goal("house.mod == 'home'"), "not declared.*nearest is 'house.mode'"),
        (COMFORT + goal("house.comfort == 30"), "above the most"),
        (COMFORT + goal("house.comfort == house.comfort + 1"), "chase itself"),
    ]:
        with pytest.raises(Refusal, match=cause):
            await home.activate(text)
    assert (await home.ask("flags.list"))["flags"] == {}


async def test_a_preview_changes_nothing_and_warns_of_a_likely_slip(home, den):
    Lamp(den, "lamp"), Contact(den, "door", open=True)
    await home.start()
    entities = set(home.hub.layout.entities)
    text = MODE + ARRIVE + '[house.guests]\n[g]\nwhen = "house.guets or house.party"\nmaintain = "lamp.on"'
    preview = await home.ask("setup", files={"goals.toml": text})
    assert [(each["id"], each["change"]) for each in preview["declarations"]] == [
        ("house.mode", "new"),
        ("house.guests", "new"),
    ]
    assert preview["goals"][0]["may_move"] == ["house.mode"]
    [warning] = preview["warnings"]
    assert "house.guets" in warning and "house.guests" in warning
    assert (await home.ask("flags.list"))["flags"] == {} and set(home.hub.layout.entities) == entities


async def test_a_goal_called_house_or_scene_lives_beside_declarations(home, den):
    lamp, other = Lamp(den, "scene"), Lamp(den, "hub")
    await home.start(
        '[house]\nwhen = "house.house"\nmaintain = "scene.on"\nbudget = {actions_per_hour = 9}\n'
        + MODE
        + '[scene]\nmaintain = "scene.lit"\n[scene.lit]\nset = "hub.on"\n'
    )
    await put(home, "house", True)
    assert lamp.on and other.on and await value(home, "mode") == "away"
    with pytest.raises(Refusal, match="already a reading"):
        await home.activate('[scene.on]\nset = "hub.on"')


async def test_a_goal_sets_a_value_by_a_command_each_time_its_guard_rises(home, den):
    door = Contact(den, "door")
    await home.start(MODE + ARRIVE)
    for _ in range(2):
        await swing(door)
        await home.restart()
        assert await value(home, "mode") == "home"
        await put(home, "mode", "away")  # on the way out, and back within the hour
    assert [each["actor"] for each in await home.journal("intent")].count("goal:arrive") == 2
    await home.ask("mode", name="observe")
    await swing(door)
    assert await value(home, "mode") == "away"
    await put(home, "mode", "home")
    assert await value(home, "mode") == "home" and home.messages == []


async def test_a_maintained_value_yields_to_a_person_and_is_restored(home, den):
    window = Contact(den, "window")
    keys = 'when = "window.open"\nmaintain = "house.comfort == 16 and house.airing"\notherwise = "restore"'
    await home.start(f"{COMFORT}[air]\n{keys}")
    for by_hand, afterwards in (None, 20.5), (18, 18):
        window.open = True
        await sleep(5)
        assert (await home.ask("flags.list"))["flags"] == {"comfort": 16, "airing": True}
        if by_hand:
            await put(home, "comfort", by_hand)
        window.open = False
        await sleep(5)
        assert (await home.ask("flags.list"))["flags"] == {"comfort": afterwards, "airing": False}


async def test_presses_step_a_number_to_its_end(home, den):
    key = Button(den, "key")
    await home.start(COMFORT + '[up]\nwhen = "key.pressed"\nachieve = "house.comfort == was(house.comfort) + 0.5"')
    for count in range(1, 10):
        key.press()
        await sleep(0.3)
        assert await value(home, "comfort") == min(20.5 + count / 2, 24)
    assert home.messages == []


async def test_a_goal_that_only_reads_a_value_never_sets_it(home, den):
    valve, lamp = Thermostat(den, "valve"), Lamp(den, "lamp", on=True)
    await home.start()
    goals = """
        [heat]
        maintain = "valve.setpoint == house.comfort - 0.5"
        [follow]
        maintain = "house.guests == lamp.on"
        [either]
        maintain = "house.quiet or lamp.off"
        [watch]
        maintain = "not house.away"
        alert = "Away"
    """
    result = await home.activate(COMFORT + goals)
    assert [each["may_move"] for each in result["goals"]] == [["valve"], ["lamp"], ["lamp"], []]
    await put(home, "comfort", 23)
    await sleep(5)
    assert valve.setpoint == 22.5 and not lamp.on


async def test_a_schedule_goes_by_the_day_and_ends_what_was_set_by_hand(home):
    await home.start(WEEK, at="2026-03-03 12:00", check_clock_every=300)  # a Tuesday
    assert await value(home, "comfort") == 21
    await put(home, "comfort", 23)
    await home.restart(down_for=HOUR)
    await home.wait_until("22:29:58")
    assert await value(home, "comfort") == 23
    await sleep(4)
    assert await value(home, "comfort") == 17
    assert "by its schedule" in (await home.ask("why", name="house.comfort"))["text"]
    await put(home, "comfort", 19)
    await home.wait_until("12:00")
    assert await value(home, "comfort") == 19
    await home.restart(down_for=DAY)
    assert await value(home, "comfort") == 17
    await home.wait_until("22:31")
    written = home.hub.journal.last_sequence
    await sleep(3 * DAY)
    assert home.hub.journal.last_sequence == written
    [described] = (await home.ask("values.list"))["values"]
    assert described["next"] == {"at": "2026-03-09T06:30:00+01:00", "value": 21}


async def test_a_schedule_keeps_to_the_wall_clock_across_summer_time(home):
    entries = '[{from = "02:30", value = 18}, {from = "03:10", value = 19}, {from = "12:00", value = 20}]'
    await home.start(f"{COMFORT}schedule = {entries}", at="2026-03-29 01:58")
    for minutes, expected in (1, 20), (2, 18), (10, 19), (30, 19):
        await sleep(minutes * MINUTE)
        assert await value(home, "comfort") == expected
    await home.kill()
    await home.start(at="2026-10-25 02:31")
    await put(home, "comfort", 24)
    await sleep(HOUR + MINUTE)  # past the second 02:30
    assert await value(home, "comfort") == 24


async def test_with_no_clock_a_scheduled_value_stays_and_can_be_set(home):
    await home.start(WEEK, place=f"{PLACE}trust_clock = false")
    await home.kill()
    await sleep(12 * HOUR)
    await home.reboot(clock_error=-400 * DAY, synced=False)
    assert await value(home, "comfort") == 21
    await put(home, "comfort", 22)
    await home.ask("clock", time="2026-03-03 00:00")
    await sleep(6 * HOUR)
    assert await value(home, "comfort") == 22
    await sleep(HOUR)
    assert await value(home, "comfort") == 21


@pytest.mark.parametrize(
    "guard",
    [
        'between(time.now, house.wake - "30m", "09:00")',
        'between(time.now, "house.wake-30m", "09:00")',
        'time.now >= house.wake - "30m" and time.now < "09:00"',
    ],
)
async def test_a_span_follows_a_time_that_the_household_sets(home, den, guard):
    lamp = Lamp(den, "lamp")
    goal = f"[dawn]\nwhen = '{guard}'\nmaintain = 'lamp.on'\notherwise = 'lamp.off'"
    await home.start(WAKE + goal, at="2026-03-02 05:00")
    await put(home, "wake", "07:15")
    await home.wait_until("06:44:58")
    assert not lamp.on
    await sleep(4)
    assert lamp.on
    await put(home, "wake", "10:00")
    await home.wait_until("11:00")
    assert not lamp.on


async def test_a_span_that_has_just_ended_runs_again_at_a_new_time(home, den):
    lamp = Lamp(den, "lamp")
    goal = "[dawn]\nwhen = 'between(time.now, house.wake - \"5m\", house.wake)'\nmaintain = 'lamp.on'\n"
    await home.start(WAKE + goal + "otherwise = 'lamp.off'", at="2026-03-02 06:27")
    await home.wait_until("06:32")
    await put(home, "wake", "06:45")
    assert not lamp.on
    await home.wait_until("06:41")
    assert lamp.on


async def test_a_derived_reading_follows_its_sources_and_is_unknown_without_them(home, den):
    probe, lamp, other = Thermometer(den, "probe"), Lamp(den, "lamp"), Lamp(den, "other")
    probe.forced = 18
    await home.start()
    result = await home.activate(
        COMFORT
        + """
        [house.short]
        is = "house.comfort - probe.temperature"
        [house.cold]
        is = "house.short > 2 and other.off"
        [show]
        maintain = "lamp.on == house.cold"
        """
    )
    assert result["goals"][0]["may_move"] == ["lamp"]
    await home.restart()
    await sleep(12)
    assert (await home.ask("flags.list"))["flags"] == {"comfort": 20.5, "short": 2.5, "cold": True} and lamp.on
    await put(home, "comfort", 19)
    assert await value(home, "cold") is False and not lamp.on and not other.commands
    probe.drop_out()
    await sleep(26 * HOUR)
    assert await value(home, "short") is None and await home.status("show") == "uncertain"


@pytest.mark.parametrize(
    "goals",
    [
        """
        [one]
        when = "house.mode == 'home'"
        achieve = "house.mode == 'Night out'"
        [two]
        when = "house.mode == 'Night out'"
        achieve = "house.mode == 'home'"
        """,
        """
        [one]
        when = "house.mode == 'home' and not house.b"
        maintain = "house.a"
        otherwise = "not house.a"
        [two]
        when = "house.a"
        maintain = "house.b"
        otherwise = "not house.b"
        """,
    ],
)
async def test_goals_that_set_each_others_values_are_stopped_and_named(home, goals):
    await home.start(MODE + goals)
    await put(home, "mode", "home")
    await sleep(HOUR)
    assert len(await home.journal("intent")) < 15
    assert [each for each in home.messages if each.kind == "warning" and "one and two" in each.text]
    assert "circle" in {(await home.goal(id))["code"] for id in ("one", "two")}
    await put(home, "mode", "away")
    await sleep(MINUTE)
    assert await home.code("one") != "circle"


async def test_a_counter_that_a_device_drives_is_no_circle(home, den):
    door = Contact(den, "door")
    await home.start(
        '[house.n]\nmin = 0\n[tally]\nwhen = "door.open and house.n < 99"\nachieve = "house.n == was(house.n) + 1"'
    )
    for state in (True, False) * 12:
        door.open = state
        await sleep(0.5)
    assert await value(home, "n") == 12


async def test_an_edit_keeps_a_value_that_still_fits_and_a_prune_removes_it(home, den):
    Contact(den, "door")
    await home.start(MODE + COMFORT + ARRIVE)
    await put(home, "comfort", 23), await put(home, "mode", "night out"), await put(home, "guests", True)
    await home.activate(MODE.replace(', "Night out"', "") + COMFORT.replace("24", "26") + ARRIVE + "[house.guests]")
    await home.restart()
    assert (await home.ask("flags.list"))["flags"] == {"comfort": 23, "mode": "away", "guests": True}
    with pytest.raises(Refusal, match="not an option"):
        await home.ask("setup", files={"other.toml": '[house.mode]\nchoices = ["in", "out"]'})
    with pytest.raises(Refusal, match="while the goal arrive names it"):
        await home.activate(ARRIVE, prune=True)
    assert (await home.activate(COMFORT))["gone"] == ["arrive", "house.guests", "house.mode"]
    await home.activate(COMFORT, prune=True)
    await home.restart()
    assert (await home.ask("flags.list"))["flags"] == {"comfort": 23}


async def test_a_flag_is_added_once_and_removed_when_nothing_names_it(home, den):
    Lamp(den, "lamp")
    await home.start('[g]\nwhen = "house.away"\nmaintain = "lamp.on"')
    await put(home, "guests", True)
    assert (await home.ask("flags.add", flag="Guests"))["flags"]["guests"] is True
    assert "house.guests" in (await home.ask("flags.add", flag="guets"))["warning"]
    await home.ask("flags.remove", flag="guets")
    with pytest.raises(Refusal, match="the goal g names it"):
        await home.ask("flags.remove", flag="away")
    await home.restart()
    assert (await home.ask("flags.list"))["flags"] == {"away": False, "guests": True}


async def test_a_value_has_a_history_that_a_new_goal_can_be_tried_on(home, den):
    Lamp(den, "lamp")
    await home.start(MODE)
    for mode in "home", "away", "home":
        await sleep(HOUR)
        await put(home, "mode", mode)
    await sleep(HOUR)
    [series] = (await home.ask("history", name="house.mode"))["series"]
    assert [point["value"] for point in series["points"]] == ["away", "home", "away", "home"]
    goal = "[g]\nwhen = \"house.mode == 'home'\"\nachieve = 'lamp.on and house.comfort == 22'\n"
    result = await home.ask("setup", files={"new.toml": COMFORT + goal}, replay="1d")
    assert result["replay"]["goals"][0]["fired"] == 2


async def test_a_backup_brings_back_values_and_scenes(home, den):
    lamp = Lamp(den, "lamp")
    await home.start(MODE + WEEK + '[scene.lit]\nset = "lamp.on"\n[house.dark]\nis = \'held(lamp.off, "1s")\'')
    await put(home, "mode", "home"), await put(home, "comfort", 23)
    before, made = await home.ask("flags.list"), await home.ask("backups.create")
    await home.kill()
    home.directory /= "elsewhere"
    await restore(home.directory, Path(made["path"]))
    await home.revive()
    await sleep(5)
    assert await home.ask("flags.list") == before
    await home.ask("scenes.set", name="lit")
    assert lamp.on


async def test_a_value_that_is_set_is_told_as_it_is_typed(home):
    await home.start('[house.wake]\ndefault = "06:30"\n[house.mode]\nchoices = ["home", "away"]')
    goal = "[early]\nachieve = \"house.wake == '05:45' and house.mode == 'away' and house.guests\""
    [preview] = (await home.ask("setup", files={"early.toml": goal}, activate=True))["goals"]
    assert preview["would"] == ["set house.wake to 05:45", "set house.mode to away", "set house.guests to on"]
    await sleep(5)
    await put(home, "wake", "07:15")
    await sleep(5)
    told = " ".join(each["text"] for each in await home.journal())
    assert "house.wake to 05:45" in told and "to value" not in told and "26100" not in told
