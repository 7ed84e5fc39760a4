"""What each kind of entity reads and sends. State comes on `x`, and commands go to `x/set`, unless a row says more."""

import asyncio

import pytest

pytestmark = pytest.mark.virtual

POSITIONED = {"state_topic": None, "position_topic": "x", "set_position_topic": "x/to"}
TILTED = {"tilt_status_topic": "x", "tilt_command_topic": "x/tilt", "tilt_min": 0, "tilt_max": 180, "state_topic": None}
THREE_SPEEDS = {"percentage_state_topic": "x/speed", "percentage_command_topic": "x/speed/set", "speed_range_max": 3}
PRESETS = {"preset_modes": ["eco"], "preset_mode_state_topic": "x/preset", "preset_mode_command_topic": "x/preset/set"}
THERMOSTAT = {
    **{f"{stem}_state_topic": f"x/{stem}" for stem in ("mode", "temperature", "fan_mode")},
    **{f"{stem}_command_topic": f"x/{stem}/set" for stem in ("mode", "temperature", "fan_mode")},
    "current_temperature_topic": "x/now",
    "action_topic": "x/action",
    **PRESETS,
}
RANGED = {
    **{f"{stem}_state_topic": f"x/{stem}" for stem in ("mode", "temperature_low", "temperature_high")},
    **{f"{stem}_command_topic": f"x/{stem}/set" for stem in ("mode", "temperature_low", "temperature_high")},
}

STATES = [
    ("sensor", {}, ["idle"], {"value": "idle"}),
    ("sensor", {}, ["idle", ""], {"value": ""}),
    ("sensor", {}, ["idle", "None"], {"value": None}),
    ("sensor", {"state_class": "total"}, ["7", ""], {"value": 7}),
    ("sensor", {"device_class": "aqi"}, ["7"], {"aqi": 7}),
    ("sensor", {"device_class": "enum", "options": ["1", "2"]}, ["2"], {"enum": "2"}),
    ("sensor", {"device_class": "timestamp"}, ["2026-03-01T10:00:00Z"], {"timestamp": "2026-03-01T10:00:00Z"}),
    ("sensor", {"device_class": "weather"}, ["rainy"], {"weather": "rainy"}),
    ("sensor", {"encoding": "utf-16"}, ["Küche".encode("utf-16")], {"value": "Küche"}),
    ("sensor", {"encoding": "", "value_template": "{{ value | unpack('>H') }}"}, [b"\0\x20"], {"value": "32"}),
    ("binary_sensor", {"device_class": "motion"}, ["ON"], {"motion": True}),
    ("binary_sensor", {"device_class": "door", "payload_on": False}, ["false"], {"door": True, "open": True}),
    ("binary_sensor", {"payload_on": 255, "payload_off": 0}, ["255.0"], {"value": True}),
    ("binary_sensor", {"payload_on": "A1", "payload_off": "A2"}, ["A1", "B2"], {"value": True}),
    ("switch", {"payload_on": "go", "payload_off": "halt"}, ["go"], {"on": True}),
    ("switch", {"payload_on": "go", "state_on": "going"}, ["OFF", "going"], {"on": True}),
    ("cover", {}, ["closed"], {"open": False, "activity": "idle"}),
    ("cover", {}, ["closing"], {"open": True, "activity": "closing"}),
    ("cover", {}, ["opening", "stopped"], {"open": True, "activity": "idle"}),
    ("cover", {}, ["closing", "stopped"], {"open": False, "activity": "idle"}),
    ("cover", {"device_class": "garage"}, ["closing", "stopped"], {"open": None, "activity": "idle"}),
    (
        "cover",
        {"position_topic": "x/at"},
        ["closing", ("x/at", "30"), "stopped"],
        {"position": 30, "open": True, "activity": "idle"},
    ),
    ("cover", {**POSITIONED, "position_closed": 255, "position_open": 0}, ["51"], {"position": 80, "open": True}),
    ("cover", POSITIONED, [{"position": 0}], {"position": 0, "open": False}),
    ("cover", {**POSITIONED, "value_template": "{{ value_json.v }}"}, [{"v": 9}], {"position": 9, "open": True}),
    ("cover", TILTED, ["45"], {"open": None, "tilt": 25}),
    ("valve", {}, [{"state": "closed"}], {"open": False, "activity": "idle"}),
    (
        "valve",
        {"reports_position": True},
        [{"state": "opening", "position": 20}],
        {"position": 20, "open": True, "activity": "opening"},
    ),
    ("valve", {"reports_position": True}, ["20", "closing"], {"position": 20, "open": True, "activity": "closing"}),
    ("valve", {"reports_position": True}, ["0", "closed"], {"position": 0, "open": False, "activity": "idle"}),
    ("lock", {}, ["LOCKED"], {"locked": True, "activity": "idle"}),
    ("lock", {}, ["OPEN"], {"locked": False, "activity": "idle"}),
    ("lock", {}, ["LOCKED", "JAMMED"], {"locked": None, "activity": "jammed"}),
    ("lock", {}, ["UNLOCKED", "LOCKING"], {"locked": None, "activity": "locking"}),
    ("fan", THREE_SPEEDS, ["ON", ("x/speed", "2")], {"on": True, "speed": 66.7}),
    ("fan", {**THREE_SPEEDS, "speed_range_min": 3, "speed_range_max": 5}, [("x/speed", "0")], {"on": None, "speed": 0}),
    ("fan", PRESETS, [("x/preset", "eco")], {"on": None, "preset": "eco"}),
    ("number", {"max": 10}, ["2.5"], {"value": 2.5}),
    ("number", {"payload_reset": "-"}, ["2", "-"], {"value": None}),
    ("select", {"options": ["low", "high"]}, ["high", "turbo"], {"value": "high"}),
    ("select", {"options": ["low", "high"]}, ["high", "NONE"], {"value": None}),
    ("select", {"options": ["none", "some"]}, ["none"], {"value": "none"}),
    ("select", {"options": ["none", "some"], "value_template": "{{ value_json.a }}"}, [{"a": None}], {"value": None}),
    ("select", {"options": ["None"], "value_template": "{{ value_json.a }}"}, [{"a": "None"}], {"value": "None"}),
    ("select", {"options": ["None"], "value_template": "{{ value_json.a }}"}, [{"a": None}], {"value": None}),
    ("vacuum", {}, [{"state": "docked"}, {"fan_speed": "max"}], {"state": "docked"}),
    (
        "update",
        {},
        [{"installed_version": "1", "latest_version": -1}],
        {"installed_version": "1", "latest_version": None},
    ),
    ("siren", {}, [{"state": "ON", "tone": "ping"}], {"on": True, "value": "ON"}),
    ("alarm_control_panel", {}, ["armed_away"], {"value": "armed_away"}),
    ("lawn_mower", {"state_topic": None, "act_stat_t": "x"}, ["mowing"], {"value": "mowing"}),
    ("text", {"mode": "password"}, ["hunter2"], {"value": None}),
    ("teleporter", {}, ["charging"], {"value": "charging"}),
    (
        "climate",
        {**THERMOSTAT, "temperature_unit": "F"},
        [("x/mode", "heat"), ("x/temperature", "68"), ("x/now", "59"), ("x/action", "heating"), ("x/preset", "none")],
        {"mode": "heat", "preset": "none", "fan_mode": None, "setpoint": 20, "temperature": 15, "action": "heating"},
    ),
    (
        "climate",
        RANGED,
        [("x/temperature_low", "19"), ("x/temperature_high", "25"), ("x/mode", "cool")],
        {"mode": "cool", "setpoint_low": 19, "setpoint_high": 25, "setpoint": 25},
    ),
]


@pytest.mark.parametrize(("kind", "config", "messages", "expected"), STATES)
async def test_states(rig, kind, config, messages, expected):
    rig.announce(kind, "x", **config)
    for message in messages:
        rig.say(*message) if isinstance(message, tuple) else rig.say("x", message)
    assert (rig.state("x"), rig.notes) == (expected, [])


COMMANDS = [
    ("switch", {"payload_on": True}, {"on": True}, {"x/set": "True"}),
    ("switch", {"command_template": "{{ name }}={{ value | lower }}"}, {"on": False}, {"x/set": "x=off"}),
    ("switch", {"payload_on": "é", "encoding": "latin-1"}, {"on": True}, {"x/set": r"\xe9"}),
    ("button", {}, {"pressed": True}, {"x/set": "PRESS"}),
    ("button", {"payload_press": ""}, {"pressed": True}, {"x/set": ""}),
    ("cover", {}, {"open": True}, {"x/set": "OPEN"}),
    ("cover", {}, {"position": 0}, {"x/set": "CLOSE"}),
    ("cover", {}, {"stop": True}, {"x/set": "STOP"}),
    ("cover", {**POSITIONED, "payload_open": None}, {"open": True}, {"x/to": "100"}),
    ("cover", {**POSITIONED, "position_closed": 255, "position_open": 0}, {"position": 80}, {"x/to": "51"}),
    (
        "cover",
        {**POSITIONED, "position_open": 50, "set_position_template": "{{ position }} {{ value }} {{ position_open }}"},
        {"position": 40},
        {"x/to": "40 20 50"},
    ),
    ("cover", TILTED, {"tilt": 50}, {"x/tilt": "90"}),
    ("valve", {}, {"open": False}, {"x/set": "CLOSE"}),
    ("valve", {"reports_position": True, "position_open": 10}, {"open": True}, {"x/set": "10"}),
    ("lock", {}, {"locked": False}, {"x/set": "UNLOCK"}),
    ("fan", THREE_SPEEDS, {"on": True, "speed": 66.7}, {"x/set": "ON", "x/speed/set": "2"}),
    ("fan", THREE_SPEEDS, {"speed": 1}, {"x/speed/set": "1"}),
    ("fan", {**THREE_SPEEDS, "speed_range_min": 0}, {"speed": 0}, {"x/speed/set": "0"}),
    ("fan", PRESETS, {"preset": "eco"}, {"x/preset/set": "eco"}),
    ("number", {}, {"value": 7.0}, {"x/set": "7"}),
    ("number", {"device_class": "temperature", "unit_of_measurement": "°F"}, {"value": 20}, {"x/set": "68"}),
    ("number", {"command_template": "{{ value | pack('>H') }}"}, {"value": 255}, {"x/set": "\0\\xff"}),
    ("select", {"options": [1, 2]}, {"value": "2"}, {"x/set": "2"}),
    ("vacuum", {"payload_return_to_base": "HOME"}, {"command": "return_to_base"}, {"x/set": "HOME"}),
    ("climate", THERMOSTAT, {"setpoint": 21, "mode": "heat"}, {"x/mode/set": "heat", "x/temperature/set": "21.0"}),
    ("climate", THERMOSTAT, {"preset": "eco", "fan_mode": "low"}, {"x/preset/set": "eco", "x/fan_mode/set": "low"}),
    ("climate", {**THERMOSTAT, "temperature_unit": "F"}, {"setpoint": 20}, {"x/temperature/set": "68.0"}),
    ("climate", RANGED, {"setpoint": 24, "mode": "cool"}, {"x/mode/set": "cool", "x/temperature_high/set": "24.0"}),
]


@pytest.mark.parametrize(("kind", "config", "parameters", "sent"), COMMANDS)
async def test_commands(rig, kind, config, parameters, sent):
    rig.announce(kind, "x", **config)
    assert await rig.command("x", **parameters) == list(sent.items())


@pytest.mark.parametrize(
    ("kind", "config", "parameters", "cause"),
    [
        ("cover", {"payload_stop": None}, {"stop": True}, "it cannot be stopped"),
        ("cover", {}, {"position": 40}, "it cannot move to that position"),
        ("select", {"options": ["a", "b"]}, {"value": "c"}, "'c' is none of a, b"),
        ("climate", THERMOSTAT, {"mode": "heat", "preset": "party"}, "'party' is none of eco, none"),
        ("vacuum", {"supported_features": ["start", "return_home"]}, {"command": "pause"}, "start, return_to_base"),
        ("switch", {"command_template": "{{ value / 2 }}"}, {"on": True}, "its template failed"),
        ("switch", {"payload_on": "\ud800"}, {"on": True}, "cannot be written in utf-8"),
        ("lawn_mower", {}, {"on": True}, "no longer announces"),
    ],
)
async def test_a_command_that_cannot_be_given_whole_sends_nothing(rig, kind, config, parameters, cause):
    rig.announce(kind, "x", **config)
    assert cause in await rig.dispatch("x", **parameters)
    assert rig.take_sent() == []


@pytest.mark.parametrize(
    ("kind", "config", "family"),
    [
        ("cover", {"device_class": "blind"}, "home.cover"),
        ("cover", {"device_class": "garage"}, "home.gate"),
        ("cover", {"device_class": " Gate"}, "home.gate"),
        ("cover", {"device_class": "gate", "payload_close": "OPEN", "state_topic": None}, "home.gate"),
        ("lock", {}, "home.lock"),
        ("switch", {"payload_on": "PULSE", "payload_off": "PULSE"}, "home.button"),
        ("switch", {"payload_on": "TOGGLE", "state_topic": None}, "home.button"),
        ("switch", {"command_topic": "x/#"}, None),
        ("water_heater", THERMOSTAT, "home.water_heater"),
        ("scene", {}, None),
    ],
)
async def test_the_family_carries_the_risk(rig, kind, config, family):
    rig.announce(kind, "x", **config)
    assert rig["x"].families == ((family,) if family else ())


async def test_ranges_are_given_in_our_units(rig):
    rig.announce("climate", "a", **THERMOSTAT, temperature_unit="F", min_temp=50, max_temp=86)
    rig.announce("number", "b", min=1, max=3, unit_of_measurement="kW")
    assert (rig["a"].limits, rig["b"].limits) == ({"setpoint": (10, 30)}, {"value": (1000, 3000)})


async def test_a_gate_with_one_button_is_pressed_once_for_each_report_of_the_wrong_state(rig):
    rig.announce("cover", "gate", device_class="gate", payload_open="PULSE", payload_close="PULSE")
    assert "its state is not known" in await rig.dispatch("gate", open=False)
    rig.say("gate", "open")
    assert await rig.command("gate", open=True) == []
    assert await rig.command("gate", open=False) == [("gate/set", "PULSE")]
    await asyncio.sleep(5)
    assert "a second might undo it" in await rig.dispatch("gate", open=False)
    rig.say("gate", "closed")
    assert await rig.command("gate", open=True) == [("gate/set", "PULSE")]


async def test_off_delay_runs_from_the_last_on(rig):
    rig.announce("binary_sensor", "pir", off_delay=30)
    for _ in range(2):
        rig.say("pir", "ON")
        await asyncio.sleep(29)
        assert rig.value("pir", "value") is True
    await asyncio.sleep(2)
    assert (rig.value("pir", "value"), rig.reading("pir", "value").replayed) == (False, True)


async def test_an_event_fires_each_time_for_its_own_types(rig):
    rig.announce("event", "bell", event_types=["ring", "hold"])
    for message in (
        {"event_type": "ring"},
        {"event_type": "ring"},
        {"event_type": "kick"},
        {},
        "",
        {"event_type": "hold"},
    ):
        rig.say("bell", message)
    assert await rig.actions("bell") == ["ring", "ring", "hold"]


async def test_a_devices_triggers_are_one_remote(rig):
    common = {"atype": "trigger", "dev": {"ids": "r", "name": "Remote"}, "type": "button_short_press"}
    triggers = {"up": {"t": "r", "pl": "UP"}, "down": {"t": "r", "pl": "DOWN"}, "any": {"t": "r/any"}}
    for name, trigger in triggers.items():
        rig.say(f"homeassistant/device_automation/r/{name}/config", {**common, "stype": name, **trigger})
    for message in ("r", "DOWN"), ("r", "LEFT"), ("r", ""), ("r/any", ""), ("r", "UP"):
        rig.say(*message)
    assert await rig.actions("Remote") == ["down_short_press", "any_short_press", "up_short_press"]
    for name in triggers:
        rig.say(f"homeassistant/device_automation/r/{name}/config", "")
    assert rig.entities == []


@pytest.mark.parametrize(
    ("mode", "setpoint", "told_mode"), [("heat", 12, False), ("off", 12, True), ("heat", 21, True)]
)
async def test_a_thermostat_is_not_told_its_present_mode_along_with_a_new_setpoint(rig, mode, setpoint, told_mode):
    rig.announce("climate", "x", **THERMOSTAT)
    rig.say("x/mode", mode)
    rig.say("x/temperature", str(setpoint))
    sent = await rig.command("x", mode="heat", setpoint=21)
    assert sent == [("x/mode/set", "heat")] * told_mode + [("x/temperature/set", "21.0")]
