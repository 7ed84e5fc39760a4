"""Tasmota's own discovery."""

import asyncio

import pytest

from engine_sdk import Role
from engine_sdk.roles import infer_roles

pytestmark = pytest.mark.virtual

CONFIG, SENSORS = "tasmota/discovery/02AB00C0FFEE/config", "tasmota/discovery/02AB00C0FFEE/sensors"
TIMER, POWER = "cmnd/pump/PulseTime1", "cmnd/pump/POWER1"
PUMP = {
    "dn": "Pump",
    "fn": ["Pump", "Heater"],
    "hn": "pump-8174",
    "t": "pump",
    "ft": "%prefix%/%topic%/",
    "tp": ["cmnd", "stat", "tele"],
    "state": ["OFF", "ON", "TOGGLE", "HOLD"],
    "onln": "Online",
    "ofln": "Offline",
    "rl": [1, 0, 0, 0],
    "lk": 1,
}


def join(rig, sample=None, **config):
    rig.say(CONFIG, PUMP | config, retain=True)
    if sample:
        rig.say(SENSORS, {"sn": sample}, retain=True)
    rig.say("tele/pump/LWT", "Online", retain=True)


async def test_a_relay_is_read_from_telemetry_and_from_answers(rig):
    join(rig)
    for topic, message, on in (
        ("tele/pump/STATE", {"POWER": "ON"}, True),
        ("stat/pump/RESULT", {"POWER1": "OFF"}, False),
        ("stat/pump/RESULT", {"Command": "Unknown"}, False),
        ("stat/pump/POWER", "ON", True),
        ("tele/pump/LWT", "Offline", None),
    ):
        rig.say(topic, message)
        assert rig.value("Pump", "on") is on
    assert rig.notes == []


async def test_topics_and_words_are_the_devices_own(rig):
    join(rig, ft="home/%hostname%/%id%/%prefix%", tp=["do", "did", "is"], state=["UIT", "AAN"], rl=[1, 1])
    rig.say("home/pump-8174/C0FFEE/is/LWT", "Online")
    rig.say("home/pump-8174/C0FFEE/did/RESULT", {"POWER2": "AAN"})
    assert (rig.value("Pump.Pump", "on"), rig.value("Pump.Heater", "on")) == (None, True)
    assert await rig.command("Pump.Heater", on=False) == [("home/pump-8174/C0FFEE/do/POWER2", "OFF")]


async def test_options_make_a_relay_a_light_and_move_its_answers(rig):
    join(rig, so={"30": 1, "4": 1})
    rig.say("stat/pump/POWER", {"POWER": "ON"})
    assert (rig["Pump"].families, rig.value("Pump", "on")) == (("home.light",), True)


async def test_it_is_asked_for_its_state_and_readings_when_it_comes_online(rig):
    join(rig, {"ENERGY": {"Power": 0}})
    await asyncio.sleep(5)
    assert rig.take_sent() == [("cmnd/pump/STATE", ""), ("cmnd/pump/STATUS", "10")]


@pytest.mark.parametrize(("seconds", "pulse"), [(1, "10"), (11, "110"), (12, "112"), (600, "700")])
async def test_a_timed_run_borrows_the_timer_until_the_next_command_even_after_a_restart(rig, seconds, pulse):
    join(rig)
    assert await rig.command("Pump", on=True, off_after=seconds) == [(TIMER, ""), (TIMER, pulse), (POWER, "ON")]
    answers(rig, 0, int(pulse))
    await rig.boot()
    assert await rig.command("Pump", on=True) == [(TIMER, "0"), (POWER, "ON")]
    answers(rig, 0)
    assert await rig.command("Pump", on=True) == [(POWER, "ON")]


def answers(rig, *said):
    """A number is its `PulseTime`, and a word its power."""
    for value in said:
        message = {"POWER": value} if isinstance(value, str) else {"PulseTime1": {"Set": value, "Remaining": 0}}
        rig.say("stat/pump/RESULT", message)
    return rig.take_sent()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("owners", [0, 700, 1900])
async def test_the_owners_timer_is_put_back_when_the_run_ends(rig, owners, restart):
    join(rig)
    await rig.command("Pump", on=True, off_after=600)
    assert answers(rig, "OFF", owners, 700, "ON") == []
    await rig.command("Pump", on=True, off_after=500)
    assert answers(rig, 600, "ON") == []
    if restart:
        await rig.boot()
        rig.take_sent()
    assert answers(rig, "OFF") == [(TIMER, str(owners))]
    assert answers(rig, "OFF") == [(TIMER, str(owners))]  # the first was lost
    assert answers(rig, owners, "ON", "OFF") == []


async def test_a_timer_that_the_owner_sets_during_a_run_is_the_one_that_stays(rig):
    join(rig)
    await rig.command("Pump", on=True, off_after=600)
    assert answers(rig, 1900, 700, "ON", 700, 160, "OFF") == [(TIMER, "160")]


@pytest.mark.parametrize(
    ("mode", "actions", "has_state"),
    [(0, ["single"], False), (1, [], True), (5, ["single", "hold"], True), (8, ["single", "double"], False)],
)
async def test_the_switch_mode_says_what_is_a_press(rig, mode, actions, has_state):
    join(rig, swc=[mode], state=["OFF", "ON", "WISSEL", "HOLD"])
    for word in "WISSEL", *(["HOLD"] if mode else []):
        rig.say("stat/pump/RESULT", {"Switch1": {"Action": word}})
    assert (await rig.actions("Pump.Switch1"), "value" in rig["Pump.Switch1"].properties) == (actions, has_state)


async def test_an_input_that_says_only_on_resets(rig):
    join(rig, swc=[13])
    rig.say("stat/pump/RESULT", {"Switch1": {"Action": "ON"}})
    assert rig.value("Pump.Switch1", "value") is True
    await asyncio.sleep(2)
    rig.say("tele/pump/SENSOR", {"Switch1": "ON"})
    assert rig.value("Pump.Switch1", "value") is False


@pytest.mark.parametrize(("inverted", "activities"), [(0, ["opening", "closing"]), (1, ["closing", "opening"])])
async def test_a_shutter_says_which_way_it_travels(rig, inverted, activities):
    join(rig, rl=[3, 3], sho=[inverted])
    for direction, activity in zip((1, -1, 0), (*activities, "idle"), strict=True):
        rig.say("stat/pump/RESULT", {"Shutter1": {"Position": 30, "Direction": direction, "Target": 80}})
        assert rig.value("Pump", "activity") == activity


async def test_a_light_shows_either_its_colour_or_its_white(rig):
    join(rig, rl=[2], lt_st=5)
    rig.say("stat/pump/RESULT", {"POWER": "ON", "Dimmer": 50, "Color": "8000000000", "CT": 153})
    assert rig.state("Pump") == {"on": True, "brightness": 50, "color_temperature": None, "color": "#ff0000"}
    rig.say("stat/pump/RESULT", {"Color": "0,0,0,20,108", "CT": 400})
    assert rig.state("Pump") == {"on": True, "brightness": 50, "color_temperature": 2500, "color": None}


@pytest.mark.parametrize(
    ("config", "output", "parameters", "orders"),
    [
        ({"lt_st": 1}, 1, {"brightness": 30}, {"Dimmer": "30"}),
        ({"lt_st": 1, "ty": 1}, 1, {"brightness": 30}, {"Dimmer3": "30"}),
        ({"lt_st": 2}, 1, {"color_temperature": 4000}, {"CT": "250"}),
        ({"lt_st": 2, "so": {"82": 1}}, 1, {"color_temperature": 2000}, {"CT": "380"}),
        ({"lt_st": 3}, 1, {"color": "#00ff00"}, {"Color2": "0,255,0"}),
        ({"lt_st": 4, "lk": 0}, 1, {"color": "#00ff00", "brightness": 9}, {"Color2": "0,255,0=", "Dimmer1": "9"}),
        ({"lt_st": 4, "lk": 0}, 2, {"brightness": 9}, {"Dimmer2": "9"}),
        ({"lt_st": 2, "so": {"68": 1}}, 2, {"brightness": 9}, {"Channel2": "9"}),
    ],
)
async def test_light_commands(rig, config, output, parameters, orders):
    join(rig, rl=[2, 2], **config)
    expected = [(f"cmnd/pump/{name}", value) for name, value in (orders | {f"POWER{output}": "ON"}).items()]
    assert await rig.command(f"{CONFIG}#POWER{output}", **parameters) == expected


@pytest.mark.parametrize(("inverted", "position"), [(0, 30), (1, 70)])
async def test_a_shutter_takes_two_relays(rig, inverted, position):
    join(rig, rl=[3, 3], sho=[inverted], sht=[[-90, 90, 24]])
    rig.say("stat/pump/STATUS10", {"StatusSNS": {"Shutter1": {"Position": 30, "Direction": 0, "Tilt": 45}}})
    [shutter] = rig.entities
    assert rig.state(shutter.id) == {"position": position, "open": True, "tilt": 75, "activity": "idle"}
    assert await rig.command("Pump", position=position) == [("cmnd/pump/ShutterPosition1", "30")]
    assert await rig.command("Pump", stop=True) == [("cmnd/pump/ShutterStop1", "")]
    assert await rig.command("Pump", tilt=0) == [("cmnd/pump/ShutterTilt1", "-90")]


async def test_a_ceiling_fan_is_a_light_and_three_speeds(rig):
    join(rig, rl=[1, 1, 1, 1], **{"if": 1})
    rig.say("stat/pump/RESULT", {"FanSpeed": 2})
    assert [each.entity_type for each in rig.entities] == ["light", "fan"]
    assert rig.state("Pump.Fan") == {"on": True, "speed": 66.7}
    assert await rig.command("Pump.Fan", speed=100) == [("cmnd/pump/FanSpeed", "3")]


async def test_the_sample_names_the_sensors_but_is_no_reading(rig):
    join(rig, {"Time": "2026-03-01T10:00:00", "ENERGY": {"Total": 3.5, "Today": 1, "Power": [10, 20]}})
    assert rig.value("Pump.Total", "energy") is None
    rig.say("tele/pump/SENSOR", {"ENERGY": {"Total": 3.6, "Today": 1.1, "Power": [11, 0]}})
    assert [rig.state(f"Pump.{name}") for name in ("Total", "Power 1", "Power 2")] == [
        {"energy": 3.6},
        {"power": 11},
        {"power": 0},
    ]
    assert (rig["Pump.Today"].diagnostic, rig["Pump.Total"].diagnostic) == (True, False)


async def test_a_later_reading_adds_a_sensor_and_names_its_own_unit(rig):
    join(rig, {"BME280": {"Temperature": 20}, "TempUnit": "C"})
    reading = {"BME280": {"Temperature": 68, "Pressure": 750}, "TempUnit": "F", "PressureUnit": "mmHg"}
    rig.say("tele/pump/SENSOR", reading)
    assert rig.value("Pump.BME280 Temperature", "temperature") == 20
    assert rig.value("Pump.BME280 Pressure", "pressure") == pytest.approx(999.9, abs=0.1)


async def test_buttons_and_wall_switches(rig):
    join(rig, btn=[1], swc=[1], swn=["Hatch"])
    rig.say("stat/pump/RESULT", {"Button1": {"Action": "DOUBLE"}})
    rig.say("stat/pump/RESULT", {"Hatch": {"Action": "ON"}})
    assert (await rig.actions("Pump.Button1"), rig.value("Pump.Hatch", "value")) == (["double"], True)


async def test_a_boot_is_told_and_a_sleeper_keeps_its_readings(rig):
    join(rig, dslp=1)
    rig.say("tele/pump/INFO1", {"Info1": {"Module": "Generic"}})
    rig.say("tele/pump/STATE", {"POWER": "ON"})
    rig.say("tele/pump/LWT", "Offline")
    assert (await rig.restarted(), rig.value("Pump", "on")) == ({rig["Pump"].id}, True)


async def test_a_new_name_and_topic_leave_it_the_same_device_and_an_empty_config_removes_it(rig):
    join(rig, {"ENERGY": {"Power": 0}})
    before = {each.id for each in rig.entities}
    rig.say(CONFIG, PUMP | {"dn": "Well", "t": "well"})
    assert {each.id for each in rig.entities} == before
    assert await rig.command("Well", on=True) == [("cmnd/well/POWER1", "ON")]
    rig.say(CONFIG, "")
    assert rig.entities == []


async def test_a_config_with_no_usable_topic_is_refused_by_name(rig):
    join(rig, t="pump/#")
    assert (rig.entities, rig.notes) == ([], [f"The config on {CONFIG} is refused: its topics cannot be used."])


async def test_parts_have_roles_and_labels(rig):
    sample = {
        "AM2301": {"Temperature": 20.5, "DewPoint": 9.1},
        "ESP32": {"Temperature": 48},
        "ENERGY": {"ApparentPower": 3, "Today": 0.2},
        "ANALOG": {"A0": 512},
        "Keypad": {"PinCode": "8264"},
    }
    join(rig, sample, rl=[1, 1, 3, 3], fn=["Night lamp", None], swc=[1])
    rig.say("tele/pump/SENSOR", sample)
    assert {
        part.label or part.name: role for part, role in zip(rig.entities, infer_roles(rig.entities), strict=True)
    } == {
        **dict.fromkeys(("Night lamp", "Relay 2", "Shutter 1", "Switch 1"), Role.MAIN),
        **dict.fromkeys(("AM2301 Temperature", "AM2301 Dew point", "Apparent power"), Role.MAIN),
        **dict.fromkeys(("ESP32 Temperature", "Today", "ANALOG A0"), Role.DIAGNOSTIC),
        "Keypad Pin code": Role.SECRET,
    }
    assert not any("8264" in str(rig.describe(part.id)) for part in rig.entities)
