"""Remotes and wall buttons, judged by what the simulated devices do."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import (
    Button,
    Cover,
    Dimmer,
    Fan,
    Faults,
    Lamp,
    Lock,
    MediaPlayer,
    MotionSensor,
    Relay,
    Remote,
    Thermometer,
    Thermostat,
)
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
MOTION = '[lit]\nwhen = "den.occupancy"\nmaintain = "lamp.on"\notherwise = "lamp.off"\n'
LEVELS = [f"lamp.brightness == {level}" for level in (20, 60, 100)]


def remote(controls="lamp", *lines):
    return "\n".join(("[sofa]", 'remote = "key"', f'controls = "{controls}"', *lines, ""))


@pytest.fixture
async def den(home):
    return home.house.room("den")


async def press(key, *actions, apart=2):
    for action in actions:
        key.press(action)
        await sleep(apart)


@pytest.mark.parametrize("kind", [Remote, Dimmer])
async def test_two_lines_switch_and_dim_and_each_click_is_one_command(home, den, kind):
    key, lamp = kind(den, "key"), Lamp(den, "lamp", brightness=50)
    await home.start()
    assert (await home.activate(remote("den.lights")))["goals"][0]["warnings"] == []
    for name, on in ("on", True), ("off", False), ("on", True):
        await key.click(name)
        await sleep(2)
        assert lamp.on is on
    assert len(lamp.commands) == 3
    await key.hold("on" if kind is Remote else "up", 1.5)
    await sleep(1)
    level = lamp.brightness
    await sleep(HOUR)
    assert 70 <= lamp.brightness == level <= 85
    assert home.messages == [] and (await home.goal("sofa"))["code"] == "outside_guard"


async def test_a_hold_whose_release_is_lost_ends_at_the_lowest_level_and_not_in_the_dark(home, den):
    key, lamp = Remote(den, "key"), Lamp(den, "lamp", on=True, brightness=100)
    await home.start(remote())
    await key.hold("off", 1, release_lost=True)
    await sleep(10)
    steps = home.hub.heart.steps
    await sleep(HOUR)
    assert lamp.on and lamp.brightness == 1 and len(lamp.commands) <= 21 and home.hub.heart.steps < steps + 5


async def test_a_hold_ends_at_a_restart_and_when_someone_else_moves_the_lamp(home, den):
    key, lamp = Remote(den, "key"), Lamp(den, "lamp", on=True, brightness=10)
    await home.start(remote())
    await key.hold("on", 0.9, release_lost=True)
    await home.restart()
    await sleep(MINUTE)
    assert lamp.brightness == 25
    await key.hold("on", 0.9, release_lost=True)
    lamp.by_hand(on=False)
    await sleep(MINUTE)
    assert not lamp.on


@pytest.mark.parametrize(("actions", "expected"), [(("hold", "release"), [65, 80, 65]), (("hold",), [55, 30, 5])])
async def test_one_key_dims_down_and_up_in_turn_or_by_steps_if_it_has_no_release(home, den, actions, expected):
    key, lamp = type("Key", (Button,), {"ACTIONS": actions})(den, "key"), Lamp(den, "lamp", on=True, brightness=80)
    await home.start(remote())
    levels = []
    for _ in range(3):
        await press(key, *actions, apart=0.9)
        levels.append(lamp.brightness)
    assert levels == expected


async def test_a_toggle_goes_by_the_real_state_and_a_group_toggles_as_one(home, den):
    key, lamps = Button(den, "key"), [Lamp(den, "one"), Lamp(den, "two"), Lamp(den, "gone", on=True)]
    await home.start(remote("den.lights"))
    lamps.pop().drop_out()
    await sleep(1)
    await press(key, "single")
    assert [each.on for each in lamps] == [True, True]
    await sleep(MINUTE)
    lamps[0].by_hand(on=False)
    await sleep(1)
    await press(key, "single")
    assert [each.on for each in lamps] == [False, False]


@pytest.mark.parametrize("latency", [0.05, 1.2])
@pytest.mark.parametrize("apart", [0, 0.2, 0.7])
async def test_presses_that_come_before_the_lamp_has_answered_all_count(home, den, latency, apart):
    key, lamp = Button(den, "key"), Lamp(den, "lamp", on=True, brightness=30, faults=Faults(delay=latency))
    await home.start(remote())
    await press(key, *["brightness_step_up"] * 4, apart=apart)
    await sleep(10)
    assert lamp.brightness == 70
    for count, on in (2, True), (3, False), (2, False):
        await press(key, *["toggle"] * count, apart=apart)
        await sleep(20)
        assert lamp.on is on
    assert home.messages == []


async def test_dimming_a_group_leaves_its_dark_lamps_dark_unless_all_are(home, den):
    key, lit, dark = Button(den, "key"), Lamp(den, "lit", on=True, brightness=40), Lamp(den, "dark", brightness=90)
    await home.start(remote("den.lights"))
    await press(key, "rotate_right", "dial_rotate_right_fast", "rotate_left")
    assert (lit.brightness, dark.on) == (60, False)
    await press(key, "off", "down_press")
    assert not (lit.on or dark.on)
    await press(key, "up_press")
    assert [(each.on, each.brightness) for each in (lit, dark)] == [(True, 10)] * 2


@pytest.mark.parametrize(
    ("make", "actions", "expected"),
    [
        (lambda den: Relay(den, "it"), ["up_press"], {"on": True}),
        (lambda den: Relay(den, "it"), ["1_single", "1_double", "1_hold"], {"on": True}),
        (lambda den: Fan(den, "it"), ["up_press", "up_press"], {"on": True, "speed": 50}),
        (lambda den: Thermostat(den, "it", setpoint=20), ["up_press", "rotate_right"], {"setpoint": 21}),
        (lambda den: Thermostat(den, "it", setpoint=20), ["brightness_move_up"], {"setpoint": 23}),
        (lambda den: Thermostat(den, "it", setpoint=20), ["off", "toggle"], {"mode": "heat", "setpoint": 20}),
        (lambda den: MediaPlayer(den, "it"), ["toggle", "volume_up"], {"playing": True, "volume": 35}),
        (lambda den: MediaPlayer(den, "it"), ["volume_up_hold"], {"playing": False, "volume": 54}),
        (lambda den: Cover(den, "it", position=40), ["on"], {"position": 100}),
        (lambda den: Cover(den, "it", position=40), ["down_press"], {"position": 0}),
        (lambda den: Cover(den, "it", position=40), ["rotate_right"], {"position": 50}),
    ],
)
async def test_each_kind_of_device_does_the_natural_thing(home, den, make, actions, expected):
    key, device = Button(den, "key"), make(den)
    await home.start(remote("it"))
    await press(key, *actions, apart=2 * MINUTE)
    assert expected.items() <= device.state().items() and home.messages == []


@pytest.mark.parametrize("actions", [("open", "stop"), ("brightness_move_up", "brightness_stop"), ("single", "single")])
async def test_a_blind_stops_on_its_way(home, den, actions):
    key, blind = Button(den, "key"), Cover(den, "blind", position=0)
    await home.start(remote("blind"))
    await press(key, *actions, apart=5)
    await sleep(HOUR)
    assert 0 < blind.position < 100 and sent(blind) == [{"open": True}, {"stop": True}] and home.messages == []


async def test_one_key_takes_a_blind_that_it_stopped_back_the_way_it_came(home, den):
    key, blind = Button(den, "key"), Cover(den, "blind", position=100)
    await home.start(remote("blind"))
    await press(key, "single", "single", "single", apart=5)
    await sleep(MINUTE)
    assert blind.position == 100 and len(blind.commands) == 3


async def test_a_list_goes_to_the_next_condition_and_its_reverse_to_the_one_before(home, den):
    key, lamp = Remote(den, "key"), Lamp(den, "lamp")
    await home.start(remote("lamp", f"keys.arrow_right_click = {LEVELS}", f"keys.arrow_left_click = {LEVELS[::-1]}"))
    for name, level in ("right", 20), ("right", 60), ("right", 100), ("right", 20), ("left", 100), ("left", 60):
        await key.click(name)
        await sleep(2)
        assert lamp.on and lamp.brightness == level
        await home.restart(down_for=HOUR if level == 60 else 0)
    for _ in range(2):
        await key.click("right")
    await sleep(2)
    assert lamp.brightness == 20


async def test_one_key_picks_by_the_time_of_day(home, den):
    key, lamp = Button(den, "key"), Lamp(den, "lamp")
    by_time = f"between(time.now, '07:00', '19:00') and {LEVELS[2]} or {LEVELS[0]}"
    await home.start(f'[wall]\nremote = "key"\nkeys = {{ single = "{by_time}", double = "den.lights.off" }}')
    for level in 100, 20:
        await press(key, "single")
        assert lamp.on and lamp.brightness == level
        await press(key, "double")
        assert not lamp.on
        await home.wait_until("22:00")


async def test_a_key_picks_by_the_time_even_if_the_other_choice_holds(home, den):
    key, lamp = Button(den, "key"), Lamp(den, "lamp", on=True, brightness=20)
    await home.start(remote("lamp", f"keys.single = \"time.now < '19:00' and {LEVELS[2]} or {LEVELS[0]}\""))
    await press(key, "single")
    assert lamp.brightness == 100


SCENES = """
[scene.day]
set = "lamp.brightness == 100 and plug.off"
[scene.evening]
set = "lamp.brightness == 30 and plug.on"
[scene.night]
set = "lamp.brightness == 5 and plug.off"
[house.mode]
choices = ["home", "away"]
"""


async def test_one_key_turns_everything_off_or_else_picks_a_scene_by_the_mode(home, den):
    key, lamp, _ = Button(den, "key"), Lamp(den, "lamp", on=True, brightness=77), Relay(den, "plug")
    choices = ["house.lights.off", "was(house.mode) == 'away' and scene.night or scene.day"]
    await home.start(f'{SCENES}[wall]\nremote = "key"\nkeys.single = {choices}')
    for mode, level in ("home", 100), ("away", 5):
        await home.ask("flags.set", flag="mode", value=mode)
        await press(key, "single")
        assert not lamp.on
        await press(key, "single")
        assert lamp.on and lamp.brightness == level


async def test_a_lamp_that_leaves_the_room_leaves_its_remote_and_a_new_one_can_be_accepted(home, den):
    key, stays, leaves = Button(den, "key"), Lamp(den, "stays"), Lamp(den, "leaves")
    await home.start(remote("den.lights", 'keys = { double = "stays.off", hold = "up" }'))
    await home.ask("devices.assign", devices=["leaves"], area="attic")
    await press(key, "single")
    assert stays.on and not leaves.on
    new = Lamp(den, "new")
    await sleep(1)
    await home.ask("goals.accept", name="sofa")
    await press(key, "on")
    assert new.on


async def test_keys_replace_what_an_action_does_and_a_held_key_acts_once(home, den):
    key, lamp, plug = Dimmer(den, "key"), Lamp(den, "lamp", on=True, brightness=50), Relay(den, "plug")
    keys = 'keys = { On-Press = "toggle", off_press = "nothing", off_hold = ["plug.on", "plug.off"] }'
    await home.start(remote("lamp", keys))
    await key.hold("off", 3)
    await key.click("on")
    await sleep(1)
    assert sent(plug) == [{"on": True}] and sent(lamp) == [{"on": False}]


async def test_a_key_whose_hold_has_a_job_toggles_only_once_it_is_up(home, den):
    class Wall(Remote):
        KEYS = {"left": Dimmer.KEYS["on"]._make(("1_initial_press", "1_short_release", "1_long_press", "", False))}  # noqa: RUF012

    key, lamp, plug = Wall(den, "key"), Lamp(den, "lamp"), Relay(den, "plug")
    await home.start(remote("lamp", 'keys.1_long_press = "plug.on"'))
    await key.hold("left", 1)
    assert plug.on and not lamp.on
    await key.click("left")
    await sleep(5)
    assert sent(lamp) == [{"on": True}]


async def test_button_and_when_share_one_remote_among_goals(home, den):
    key, lamp, plug = Button(den, "key"), Lamp(den, "lamp"), Relay(den, "plug")
    other = '[other]\nremote = "key"\nbutton = 2\ncontrols = "plug"\nwhen = "lamp.on"'
    await home.start(remote("lamp", 'button = "1"', other))
    for action, expected in ("2_single", (False, False)), ("1_single", (True, False)), ("2_single", (True, True)):
        await press(key, action)
        assert (lamp.on, plug.on) == expected


async def test_a_press_holds_goals_off_is_an_example_and_has_a_why(home, den):
    key, lamp, _ = Remote(den, "key"), Lamp(den, "lamp"), MotionSensor(den, "motion")
    await home.start(MOTION + remote())
    den.enter()
    await sleep(MINUTE)
    seen = []
    home.hub.commands.witnesses.append(lambda id, mover, values, was: seen.append((mover, values)))
    await key.click("off")
    await sleep(50 * MINUTE)
    assert not lamp.on and (await home.goal("lit"))["code"] == "held" and seen == [("person", {"on": False})]
    assert "key sent off" in str(await home.ask("why", name="lamp"))


async def test_a_protective_goal_refuses_a_press_for_good(home, den):
    key, lamp = Remote(den, "key"), Lamp(den, "lamp")
    await home.start('[escape]\nwhen = "not house.safe"\nmaintain = "lamp.on"\npriority = 100\n' + remote())
    await sleep(1)
    await key.click("off")
    await sleep(1)
    assert (await home.goal("sofa"))["code"] == "protected"
    await home.ask("flags.set", flag="safe", value=True)
    await sleep(HOUR)
    assert sent(lamp) == [{"on": True}]


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("action", ["single", "double"])
async def test_a_press_unlocks_nothing_without_allow(home, den, allowed, action):
    key, lock = Button(den, "key"), Lock(den, "lock", locked=True)
    await home.start(remote("lock", 'keys.double = "lock.unlocked"', 'allow = ["high_risk"]' if allowed else ""))
    await press(key, action, apart=20)
    assert lock.locked is not allowed
    assert (await home.goal("sofa"))["code"] == ("outside_guard" if allowed else "needs_approval")


@pytest.mark.parametrize("apart", [0.01, 0.1, 1])
@pytest.mark.parametrize("actions", [["toggle"], ["up_press", "down_press"], ["brightness_move_up"], ["rotate_left"]])
async def test_a_stuck_key_cannot_flood_a_lamp(home, den, actions, apart):
    key, lamp = Button(den, "key"), Lamp(den, "lamp", on=True, brightness=50)
    await home.start(remote())
    await press(key, *actions * 50, apart=apart)
    times = [each.at for each in lamp.commands]
    assert len(times) <= 20 and all(later - at > 0.85 for at, later in zip(times, times[3:], strict=False))
    await sleep(2)
    was_on = lamp.on
    await press(key, "toggle")
    assert lamp.on is not was_on and home.messages == []


async def test_a_lamp_that_was_away_for_minutes_does_not_answer_an_old_press(home, den):
    key, lamp = Button(den, "key"), Lamp(den, "lamp")
    await home.start(remote())
    lamp.drop_out()
    await sleep(1)
    await press(key, "on")
    assert (await home.goal("sofa"))["code"] == "unreachable"
    await sleep(2 * MINUTE)
    lamp.come_back()
    await sleep(MINUTE)
    assert sent(lamp) == []


async def test_a_press_while_paused_is_not_made_up_for(home, den):
    key, lamp = Dimmer(den, "key"), Lamp(den, "lamp")
    await home.start(remote())
    await home.ask("goals.pause", name="sofa")
    await key.click("on")
    await sleep(1)
    await home.ask("goals.resume", name="sofa")
    await sleep(MINUTE)
    assert sent(lamp) == []


async def test_what_the_remote_is_not_known_to_have_draws_a_warning(home, den):
    Remote(den, "key"), Lamp(den, "lamp"), Thermometer(den, "sensor")
    await home.start()
    goals = remote("lamp", 'keys.arow_left_click = "lamp.off"', '[other]\nremote = "sensor"\ncontrols = "lamp"')
    [misspelt], [no_remote] = (each["warnings"] for each in (await home.activate(goals))["goals"])
    assert "the nearest is 'arrow_left_click'" in misspelt and "no key" in no_remote


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('remote = "key"', "needs controls"),
        ('controls = "lamp"', "needs a remote"),
        ('remote = ["key", "lamp"]\ncontrols = "lamp"', "one device"),
        ('remote = "kye"\ncontrols = "lamp"', "nearest is 'key'"),
        ('remote = "den"\ncontrols = "lamp"', "is an area"),
        ('remote = "key"\ncontrols = "sensor"', "read-only"),
        ('remote = "key"\ncontrols = "lamp"\nmaintain = "lamp.on"', "leave out maintain"),
        ('remote = "key"\nkeys = "lamp.on"', "table of actions"),
        ('remote = "key"\nkeys.on = []', "list of them"),
        ('remote = "key"\nkeys.on = "togle"', "nearest is 'toggle'"),
        ('remote = "key"\nkeys.on = "toggle"', "needs controls"),
        ('remote = "key"\nkeys.on = "lamp.onn"', r"goals.toml:3: .*nearest is 'lamp.on'"),
        ('remote = "key"\nkeys.on = "sensor.temperature > 3"', "can be moved"),
        ('remote = "key"\nkeys.on = "lamp.brightness == lamp.brightness + 1"', "was"),
        (f'remote = "key"\nkeys.on = {["lamp.on"] * 21}', "at most 20"),
        ('remote = "key"\n' + "".join(f'keys.k{each} = "lamp.on"\n' for each in range(101)), "at most 100"),
    ],
    ids=lambda text: text[:30],
)
async def test_what_cannot_work_is_refused_with_its_cause(home, den, keys, cause):
    Button(den, "key"), Lamp(den, "lamp"), Thermometer(den, "sensor")
    await home.start()
    with pytest.raises(Refusal, match=cause):
        await home.activate(f"[goal]\n{keys}")
