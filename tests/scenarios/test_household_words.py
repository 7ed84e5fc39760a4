"""The functions of conditions, `restore` and `over`, and a press as a person."""

from asyncio import sleep
from itertools import pairwise

import pytest

from hub.errors import Refusal
from integrations.simulator import Button, Contact, Cover, Lamp, MotionSensor, Relay, Thermometer, Thermostat
from tests.support.home import DAY, HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
STEP = '[up]\nwhen = "key.pressed"\nachieve = "{0}.brightness == was({0}.brightness) + 10"\n'
MOTION = '[lit]\nwhen = "den.occupancy"\nmaintain = "lamp.on"\notherwise = "lamp.off"\n'
OFF_KEY = '[key]\nwhen = "key.pressed"\nachieve = "lamp.off"\n'


@pytest.fixture
async def den(home):
    return home.house.room("den")


def alerts(home):
    return [each.text for each in home.messages if each.kind == "alert"]


async def test_each_press_is_one_step_for_each_lamp_and_stops_at_the_end(home, den):
    key, lamps = Button(den, "key"), [Lamp(den, f"lamp_{level}", on=True, brightness=level) for level in (20, 85)]
    await home.start(STEP.format("den.lights"))
    for expected in [30, 95], [40, 100], [50, 100]:
        key.press()
        await sleep(3)
        assert [lamp.brightness for lamp in lamps] == expected
    await sleep(HOUR)
    assert [len(lamp.commands) for lamp in lamps] == [3, 2] and home.messages == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('when = "key.pressed"\nachieve = "lamp.brightness == lamp.brightness + 10"', r"was\(lamp.brightness\)"),
        ('when = "key.pressed"\nachieve = "den.lights.on != den.lights.on"', "was"),
        ('when = "was(lamp.on)"\nalert = "x"', "cannot use it"),
        ('when = "changed(time.now)"\nalert = "x"', "all the time"),
        ('when = "changed(lamp.on)"\nmaintain = "lamp.off"', "instant"),
        ('when = "count(lamp.on) > 1"\nalert = "x"', "write it as"),
        ('when = "lamp.on"\nalert = "x"\nover = "5m"', "needs maintain"),
        ('maintain = "lamp.on"\notherwise = "restore"', "needs a guard"),
    ],
)
async def test_what_cannot_work_is_refused_with_its_cause(home, den, keys, cause):
    Button(den, "key"), Lamp(den, "lamp")
    await home.start()
    with pytest.raises(Refusal, match=cause):
        await home.activate(f"[goal]\n{keys}")


async def test_changed_fires_for_each_change_and_not_for_a_dropout_or_a_restart(home, den):
    door = Contact(den, "door")
    await home.start('[moved]\nwhen = "count(changed(door.open), \'1h\') == 3"\nalert = "Thrice"')
    for door.open in True, False:
        await sleep(1)
    door.drop_out()
    await sleep(5)
    door.come_back()
    await home.restart()
    await sleep(MINUTE)
    assert alerts(home) == []
    door.open = True
    await sleep(1)
    assert alerts(home) == ["Thrice"]


async def test_count_forgets_what_is_older_than_its_span(home, den):
    door = Contact(den, "door")
    await home.start('[busy]\nwhen = "count(door.open, \'1h\') > 2"\nalert = "Busy"')
    for minutes, expected in (40, 0), (40, 0), (10, 0), (10, 1):
        door.open = True
        await sleep(1)
        door.open = False
        await sleep(1)
        assert len(alerts(home)) == expected
        await home.restart(down_for=minutes * MINUTE)
    await sleep(DAY)
    assert (await home.goal("busy"))["code"] == "outside_guard"


async def test_unknown_is_never_unknown_and_is_the_only_message_about_that(home, den):
    sensor = Thermometer(den, "sensor")
    await home.start('[gone]\nwhen = "unknown(sensor.temperature)"\nalert = "No temperature"')
    await home.restart()
    await sleep(HOUR)
    sensor.drop_out()
    await sleep(HOUR)
    assert [each.text for each in home.messages] == ["No temperature"]


def while_open(condition):
    return f'[airing]\nwhen = "window.open"\nmaintain = "{condition}"\notherwise = "restore"\n'


@pytest.mark.parametrize(
    ("make", "condition"),
    [
        (lambda den: Lamp(den, "it", on=True, brightness=70), "it.brightness == 20"),
        (lambda den: Lamp(den, "it", on=True, brightness=70), "it.off"),
        (lambda den: Relay(den, "it"), "it.on"),
        (lambda den: Cover(den, "it", position=60), "it.closed"),
        (lambda den: Thermostat(den, "it", setpoint=20.5, heat=0), "it.setpoint == 7"),
        (lambda den: Thermostat(den, "it", setpoint=20.5, mode="off"), "it.mode == 'heat' and it.setpoint == 25"),
    ],
)
@pytest.mark.parametrize("open_for", [0.02, 10 * MINUTE])
async def test_restore_puts_back_what_was_there_once(home, den, make, condition, open_for):
    def settable():
        return {key: value for key, value in device.state().items() if key not in ("temperature", "action")}

    device, window = make(den), Contact(den, "window", "window")
    before = settable()
    await home.start(while_open(condition))
    window.open = True
    await sleep(open_for)
    if open_for > MINUTE:
        assert settable() != before
        await home.restart()
    window.open = False
    await sleep(2 * MINUTE)
    assert settable() == before and (await home.goal("airing"))["code"] == "outside_guard"
    assert len(device.commands) == 2 and home.hub.heart.goals["airing"].record.saved == {}


async def test_restore_leaves_what_a_person_has_changed_and_waits_for_a_device_that_is_away(home, den):
    window, mine, away = Contact(den, "window", "window"), Lamp(den, "mine"), Lamp(den, "away")
    await home.start(while_open("den.lights.brightness == 20"))
    window.open = True
    await sleep(MINUTE)
    mine.by_hand(brightness=55)
    away.drop_out()
    for window.open in False, True, False:
        await sleep(MINUTE) if window.open is False else await sleep(0)
    away.come_back()
    await sleep(MINUTE)
    assert mine.on and not away.on


async def test_over_spreads_a_change_evenly_across_a_restart(home, den):
    lamp = Lamp(den, "lamp")
    await home.start('[dawn]\nachieve = "lamp.brightness == 100"\nover = "30m"')
    await sleep(1)
    assert lamp.on and lamp.brightness == 1
    await home.restart()
    await sleep(15 * MINUTE)
    assert lamp.brightness == pytest.approx(50, abs=3) and (await home.goal("dawn"))["code"] == "spreading"
    await sleep(15 * MINUTE)
    levels = [each["brightness"] for each in sent(lamp)]
    assert levels[-1] == 100 and all(0 < later - level <= 4 for level, later in pairwise(levels))
    assert await home.status("dawn") == "completed" and home.messages == []


async def test_over_dims_a_lamp_before_it_goes_off_at_a_press(home, den):
    lamp, key = Lamp(den, "lamp", on=True, brightness=80), Button(den, "key")
    await home.start(f'{OFF_KEY}over = "10m"')
    key.press()
    await sleep(5 * MINUTE)
    assert lamp.on and lamp.brightness == pytest.approx(40, abs=4)
    await sleep(5 * MINUTE + 1)
    assert not lamp.on


async def test_a_person_ends_a_gradual_change_for_good(home, den):
    lamp = Lamp(den, "lamp")
    await home.start('[dawn]\nwhen = "not house.away"\nmaintain = "lamp.brightness == 100"\nover = "30m"')
    await sleep(10 * MINUTE + 20)
    lamp.by_hand(on=False)
    await sleep(DAY)
    assert not lamp.on and (await home.goal("dawn"))["code"] == "held"


@pytest.mark.parametrize("paused", [False, True])
async def test_a_press_holds_the_motion_light_off_as_a_wall_switch_does(home, den, paused):
    key, lamp, _ = Button(den, "key"), Lamp(den, "lamp"), MotionSensor(den, "motion")
    await home.start(f"{MOTION}priority = 10\n{OFF_KEY}")
    den.enter()
    await sleep(MINUTE)
    if paused:
        await home.ask("pause", duration="1m")
    key.press()
    await sleep(50 * MINUTE)
    assert sent(lamp) == [{"on": True}, {"on": False}]
    assert [each["actor"] for each in await home.journal("moved")] == ["goal:key"]


async def test_a_protective_goal_refuses_a_press(home, den):
    key, lamp = Button(den, "key"), Lamp(den, "lamp")
    await home.start(f'[escape]\nmaintain = "lamp.on"\npriority = 100\n{OFF_KEY}')
    await sleep(1)
    key.press()
    await sleep(1)
    assert (await home.goal("key"))["code"] == "protected"
    await sleep(HOUR)
    assert sent(lamp) == [{"on": True}]


async def test_any_is_true_of_one_member_and_compares_each_with_itself(home, den):
    cold, warm = Thermostat(den, "cold", setpoint=5), Thermostat(home.house.room("attic", temperature=25), "warm")
    boiler = Relay(home.house, "boiler")
    asks = "any(house.thermostats.temperature < house.thermostats.setpoint - 1)"
    await home.start(f'[call]\nwhen = "{asks}"\nmaintain = "boiler.on"\notherwise = "boiler.off"')
    for valve, setpoint, burns in (warm, 23, False), (cold, 23, True):
        valve.by_hand(setpoint=setpoint)
        await sleep(5)
        assert boiler.on == burns
    cold.drop_out()
    await sleep(MINUTE)
    assert not boiler.on


async def test_ended_fires_once_as_a_condition_turns_false_and_not_for_a_dropout(home, den):
    door = Contact(den, "door")
    await home.start('[shut]\nwhen = \'ended(held(door.open, "5m"))\'\nalert = "Shut"')
    for minutes, expected in (2, []), (6, ["Shut"]):
        door.open = True
        await sleep(minutes * MINUTE)
        door.drop_out()
        await home.restart()
        door.come_back()
        await sleep(MINUTE)
        assert alerts(home) == []
        door.open = False
        await sleep(MINUTE)
        assert alerts(home) == expected


async def test_scale_follows_a_reading_either_way_and_stops_at_its_ends(home, den):
    probe, lamp = Thermometer(den, "probe"), Lamp(den, "lamp", on=True)
    await home.start('[glow]\nmaintain = "lamp.brightness == scale(probe.temperature, [-10, 10], [90, 10])"')
    for degrees, level in (-20, 90), (5, 30), (30, 10):
        probe.forced = degrees
        await sleep(10 * MINUTE)
        assert lamp.brightness == level


@pytest.mark.parametrize(
    ("guard", "cause"),
    [
        ("any(held(den.lights.on, '5m'))", r"put held\(\) around any"),
        ("any(den.lights.on and den.switches.on)", "one group"),
        ("ended(ended(lamp.on))", "an instant has no end"),
        ("scale(lamp.brightness, [1, 1], [0, 9]) > 1", "starts where it ends"),
        ("scale(lamp.brightness, [0, nan], [0, 9]) > 1", "write it as scale"),
        ("scale(lamp.on, [0, 1], [0, 9]) > 1", "not a number"),
    ],
)
async def test_a_wrong_any_ended_or_scale_is_refused(home, den, guard, cause):
    Lamp(den, "lamp"), Relay(den, "plug")
    await home.start()
    with pytest.raises(Refusal, match=cause):
        await home.activate(f'[g]\nwhen = "{guard}"\nalert = "x"')


async def test_of_alternatives_a_goal_takes_the_one_that_the_time_allows(home, den):
    lamp = Lamp(den, "lamp")
    night, day = "time.now >= '13:00' and lamp.brightness == 30", "time.now < '13:00' and lamp.brightness == 90"
    await home.start(f'[level]\nmaintain = "{night} or {day}"')
    await sleep(HOUR + MINUTE)
    assert [each["brightness"] for each in sent(lamp)] == [90, 30]


async def test_a_timeout_draws_no_warning_of_a_loop_and_a_blinker_does(home, den):
    Relay(den, "iron")
    await home.start()
    timeout = '[iron_off]\nwhen = "held(iron.on, \'30m\')"\nachieve = "iron.off"\n'
    assert (await home.activate(timeout))["warnings"] == []
    assert len((await home.activate(timeout + 'otherwise = "iron.on"'))["warnings"]) == 1


async def test_a_message_names_the_open_windows_and_each_lost_device_once(home, den):
    lamp, _ = Lamp(den, "lamp", meter=True), Contact(den, "shut", "window")
    await home.start("""
        [airing]
        when = "house.windows.open"
        alert = "Open: {house.windows.open}"
        [lost]
        for_each = { reading = "available" }
        when = "held(not device.available, '10m')"
        alert = "Lost: {device}"
    """)
    Contact(den, "skylight", "window", open=True, battery=80)
    lamp.drop_out()
    await sleep(11 * MINUTE)
    assert alerts(home) == ["Open: Skylight", "Lost: Lamp"]


async def test_every_other_week_goes_on_across_a_year_of_53_weeks(home):
    goal = '[bins]\nwhen = "time.weekday == \'mon\' and time.fortnight == 1"\nalert = "{time.date}"'
    await home.start(goal, at="2026-12-20 12:00", check_clock_every=DAY)
    for _ in range(4):
        await home.restart(down_for=DAY)
        await home.restart(down_for=6 * DAY)
    assert alerts(home) in (["21 December", "4 January"], ["28 December", "11 January"])


@pytest.mark.parametrize("verb", ["maintain", "achieve"])
@pytest.mark.parametrize("levels", [(10, 100), (100, 10), (10, 10)])
@pytest.mark.parametrize("order", ["abab", "baba", "abba", "baab", "abaaba", "ababbaab"])
async def test_goals_that_overlap_put_back_what_was_there_before_either(home, den, verb, levels, order):
    lamp, doors = Lamp(den, "lamp", on=True, brightness=50), {name: Contact(den, name) for name in "ab"}
    goal = '[{0}]\nwhen = "{0}.open"\n{1} = "lamp.brightness == {2}"\notherwise = "restore"\npriority = {3}\n'
    await home.start(goal.format("a", verb, levels[0], 1) + goal.format("b", "maintain", levels[1], 0))
    for count, name in enumerate(order):
        doors[name].open = not doors[name].open
        await sleep(MINUTE)
        if count == 2:
            await home.restart()
            await sleep(MINUTE)
        assert (lamp.brightness == 50) is not any(door.open for door in doors.values())
    assert all(not goal.record.saved for goal in home.hub.heart.goals.values())


async def test_a_radiator_heats_again_when_the_second_of_two_windows_is_shut(home, den):
    radiator, windows = Thermostat(den, "it"), [Contact(den, name, "window") for name in ("left", "right")]
    goal = '[{0}]\nwhen = "{0}.open"\nmaintain = "it.mode == \'off\'"\notherwise = "restore"\n'
    await home.start(goal.format("left") + goal.format("right"))
    for window in windows * 2:
        window.open = not window.open
        await sleep(5 * MINUTE)
    assert radiator.mode == "heat" and len(radiator.commands) == 2


@pytest.mark.parametrize("level", ["house.level", "house.level * 1", "(house.level if door.open else 70)"])
async def test_a_lamp_that_is_off_is_not_at_a_level_that_is_worked_out(home, den, level):
    lamp, door = Lamp(den, "lamp"), Contact(den, "door")
    goal = f'[lit]\nwhen = "door.open"\nmaintain = "lamp.brightness == {level}"\notherwise = "lamp.off"'
    await home.start(f"[house.level]\nmin = 0\nmax = 100\n{goal}")
    for value in 40, 40, 0, 1, 1:
        await home.ask("flags.set", flag="level", value=value)
        door.open = True
        await sleep(MINUTE)
        assert (lamp.brightness if lamp.on else 0) == value and await home.status("lit") == "monitoring"
        door.open = False
        await sleep(MINUTE)
    assert home.messages == []


async def test_one_lamp_follows_another_on_off_and_in_brightness(home, den):
    first, second = Lamp(den, "first"), Lamp(den, "second")
    await home.start('[follow]\nmaintain = "second.brightness == first.brightness"')
    for change in {"on": True, "brightness": 40}, {"on": False}, {"on": True}, {"brightness": 80}:
        first.by_hand(**change)
        await sleep(MINUTE)
        assert (second.on, second.brightness) == (first.on, first.brightness)
    assert not first.commands


@pytest.mark.parametrize(
    "effect",
    [
        "lamp.brightness == (10 if other.on else 100)",
        "lamp.brightness == 10 if other.on else lamp.brightness == 100",
        "scene.dim if other.on else scene.full",
        "lamp.brightness == house.level",
    ],
)
async def test_if_chooses_between_two_and_never_moves_what_it_asks_about(home, den, effect):
    lamp, other = Lamp(den, "lamp"), Lamp(den, "other")
    scenes = '[scene.dim]\nset = "lamp.brightness == 10"\n[scene.full]\nset = "lamp.brightness == 100"\n'
    await home.start(f'{scenes}[house.level]\nis = "10 if other.on else 100"\n[lit]\nmaintain = "{effect}"')
    for on, level in (False, 100), (True, 10), (False, 100):
        other.by_hand(on=on)
        await sleep(MINUTE)
        assert lamp.on and lamp.brightness == level
    other.drop_out()
    await sleep(MINUTE)
    assert await home.status("lit") == "uncertain" and not other.commands and len(lamp.commands) == 3


async def test_a_message_has_a_derived_reading_as_it_is_at_that_moment(home, den):
    door, key = Contact(den, "door"), Button(den, "key")
    await home.start("""
        [house.visits]
        is = "count(door.open, '1d')"
        [house.rings]
        is = "count(key.pressed, '1d')"
        [visit]
        when = "door.open"
        alert = "{house.visits} and {house.rings}"
    """)
    for door.open in True, False, True:
        await sleep(2 * MINUTE)
        key.press()
        await sleep(1)
    assert alerts(home) == ["1 and 0", "2 and 2"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('[a]\nwhen = "key.action == \'singel\'"\nachieve = "lamp.on"', "'single'"),
        ('[a]\nwhen = "house.occupancy"\nachieve = "lamp.on"', "new flag"),
        ('[a]\nwhen = "lamp.on"\nalert = "{count(lamp.on, \'1d\')}"', "house.NAME"),
        ('[a]\nwhen = "lamp.on"\nalert = "{lamp.brightness - 3}"', "house.NAME"),
        ('[a]\nwhen = "house.x"\nmaintain = "lamp.on"\notherwise = "restor"', "'restore'"),
        ('[a]\nachieve = "lamp.brightness == 130"', "above the most, 100"),
        ('[a]\nachieve = "lamp.color_temperature == 250"', "below the least"),
        ('[a]\nachieve = "lamp.brightness == (130 if house.x else 0)"', "above the most, 100"),
        ('[a]\nachieve = "lamp.brightness == 10 if house.x"', "if CONDITION else"),
        ('[a]\nmaintain = "lamp.off and lamp.brightness == 30"', "contradict"),
        ('[scene.a]\nset = ["lamp.on", "lamp.off"]', "contradict"),
        ('[scenes.a]\nset = "lamp.on"', "[scene.a]"),
        ("[people.a]\ntrackers = []", "[person.a]"),
        ('[scene.a]\nset = "lamp.on"\n[b]\nachieve = "scenes.a"', "'scene.a'"),
        ('[scene.a]\nset = "lamp.on"\n[b]\nremote = "key"\ncontrols = "scene.a"', "keys"),
        ('[a]\nremote = "key"\ncontrols = "den"', "'den.lights'"),
    ],
)
async def test_a_near_miss_is_told_what_was_meant(home, den, text, advice):
    Button(den, "key"), Lamp(den, "lamp", color_temperature=2700), MotionSensor(den, "motion")
    await home.start()
    try:
        preview = await home.ask("setup", files={"goals.toml": text})
        said = [*preview["warnings"], *preview["goals"][0]["warnings"]]
    except Refusal as refusal:
        said = refusal.details
    assert advice in " ".join(said)


async def test_a_message_spells_out_the_day(home):
    await home.start('[today]\nwhen = "time.now == \'12:05\'"\nalert = "{time.weekday} {time.date}"')
    await sleep(10 * MINUTE)
    assert alerts(home) == ["Monday 2 March"]


async def test_any_device_that_goes_missing_is_named_and_the_sun_is_none(home, den):
    lamp = Lamp(den, "lamp")
    await home.start("""
        [gone]
        for_each = { reading = "available" }
        when = "held(not device.available, '1h')"
        alert = "{device} is gone"
    """)
    lamp.drop_out()
    await sleep(2 * HOUR)
    assert list(home.hub.heart.goals) == ["gone_lamp"] and [each.text for each in home.messages] == ["Lamp is gone"]


@pytest.mark.parametrize(
    ("step", "on", "before", "after"),
    [("+", False, 100, 10), ("-", False, 100, 0), ("-", True, 10, 1), ("-", True, 50, 40), ("+", True, 95, 100)],
)
async def test_a_step_counts_from_0_for_a_lamp_that_is_off(home, den, step, on, before, after):
    key, lamp = Button(den, "key"), Lamp(den, "lamp", on=on, brightness=before)
    await home.start(STEP.format("lamp").replace("+", step))
    key.press()
    await sleep(2 * MINUTE)
    assert (lamp.brightness if lamp.on else 0) == after and home.messages == []
    assert "lowest" not in (await home.ask("goals.show", name="up"))["purpose"]
