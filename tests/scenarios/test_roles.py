"""Only the part that was meant is moved, and a secret is never read."""

import json
from asyncio import sleep

import pytest

from engine_sdk.roles import names_a_secret
from hub.control.panels import panel
from hub.errors import Cause, Refusal
from tests.support.home import HOUR, MINUTE
from tests.support.mqtt_home import MqttHome

pytestmark = pytest.mark.virtual

CELSIUS = {"device_class": "temperature", "unit_of_measurement": "°C"}
PERCENT = {"device_class": "humidity", "unit_of_measurement": "%"}
THERMOSTAT = {
    "modes": ["off", "heat"],
    "mode_command_topic": "valve/mode/set",
    "temperature_command_topic": "valve/setpoint/set",
    "current_temperature_topic": "valve/temperature",
}


@pytest.fixture
async def home(tmp_path):
    home = MqttHome(tmp_path)
    yield home
    await home.close()


def furnish(home):
    home.part("plug", "switch", state="ON")
    home.part("plug", "switch", "Child lock", "ON")
    home.part("smoke", "binary_sensor", state="ON", device_class="smoke")
    home.part("smoke", "switch", "Alarm", "ON")
    home.part("valve", "climate", **THERMOSTAT)
    home.part("valve", "switch", "Boost", "ON")


def stored_in(home):
    return b"".join(path.read_bytes() for path in home.directory.rglob("*") if path.is_file())


async def commanded(home):
    await sleep(1)
    return {topic for topic, _ in home.broker.take_sent()}


@pytest.mark.parametrize(
    ("parts", "main"),
    [
        ([("switch", "Frobnicate")], ["frobnicate"]),
        ([("switch", "Frobnicate"), ("switch", "Quux")], []),
        ([("switch", "Kettle"), ("button", "Restart", {"entity_category": "config"})], ["kettle"]),
        ([("switch", "Beep", {"entity_category": "config"})], []),
        ([("switch", "Siren")], []),
        ([("button", "Boot", {"device_class": "restart"})], []),
        ([("switch", "Relay 1"), ("switch", "Pool pump"), ("switch", "Pump auto mode")], ["pool_pump", "relay_1"]),
        ([("switch", "Sofa", {"device_class": "outlet"}), ("number", "Countdown")], ["sofa"]),
        ([("cover", None), ("switch", "Reverse"), ("switch", None)], ["cover"]),
        ([("light", "Desk"), ("light", "Status LED"), ("select", "Effect", {"options": ["a"]})], ["desk"]),
        ([("climate", None, THERMOSTAT), ("lock", "Child lock"), ("switch", "State")], ["climate"]),
        ([("climate", "Heat", THERMOSTAT), ("climate", "Water", THERMOSTAT)], ["heat"]),
        ([("climate", "A", THERMOSTAT), ("climate", "B", THERMOSTAT), ("switch", "L1")], ["a", "b"]),
        ([("switch", None, {"device_class": "switch"}), ("switch", "Day irrigation switch")], ["switch"]),
        ([("light", None), ("switch", "Fan state"), ("switch", "Fan control")], ["fan_state", "light"]),
        ([("siren", None), ("switch", "Alarm")], ["siren"]),
        ([("siren", None), ("binary_sensor", None, {"device_class": "smoke"})], ["binary_sensor"]),
        ([("sensor", "Air", CELSIUS), ("sensor", "Dew point", CELSIUS), ("sensor", "Reboots")], ["air"]),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
async def test_a_role_follows_from_type_class_name_and_siblings_in_any_order(home, parts, main, order):
    await home.start()
    for kind, name, *config in parts[::order]:
        home.part("thing", kind, name, **dict(*config))
        await sleep(0.01)
    assert sorted(part for part, role in (await home.roles("thing")).items() if role == "main") == main


async def test_a_group_spares_alarms_and_settings(home):
    furnish(home)
    await home.start('[away]\nmaintain = "den.switches.off"')
    assert await commanded(home) == {"plug/switch/set"}


async def test_a_setting_moves_only_when_it_is_named_and_can_always_be_read(home):
    furnish(home)
    await home.start()
    for goal in 'maintain = "smoke.off"', 'maintain = "valve.off"', 'maintain = "smoke.off"\nusing = ["smoke"]':
        with pytest.raises(Refusal, match=r"smoke\.alarm|valve\.boost"):
            await home.activate(f"[quiet]\n{goal}")
    with pytest.raises(Refusal):
        await home.ask("devices.set", name="smoke", words=["off"])
    assert panel.row(home.hub, "mqtt:smoke")["switch"] is None
    assert await commanded(home) == set()
    await home.activate('[calm]\nwhen = "smoke.on"\nmaintain = "valve.boost.off"')
    assert await commanded(home) == {"valve/boost/set"}


async def test_a_goal_that_can_neither_move_nor_tell_is_refused(home):
    home.part("wall", "sensor", state="18", **CELSIUS)
    home.part("plug", "switch", availability_topic="plug/online")
    await home.start()
    with pytest.raises(Refusal) as refused:
        await home.activate('[warm]\nmaintain = "den.temperature >= 21"')
    assert refused.value.cause is Cause.INVALID_FILE
    for rest in "using = []", 'alert = "Cold."', 'using = ["plug"]':
        assert (await home.activate(f'[warm]\nmaintain = "den.temperature >= 21"\n{rest}'))["activated"]
    assert (await home.activate('[offline]\nmaintain = "plug.off"\npriority = 1'))["activated"]


async def test_the_owner_corrects_a_role(home):
    furnish(home)
    corrections = '[devices.plug]\nroles = { "Child lock" = "Main", switch = "setting" }'
    await home.start('[away]\nmaintain = "den.switches.off"', corrections)
    assert await commanded(home) == {"plug/child_lock/set"}


async def test_a_role_is_corrected_at_once_and_for_good_and_widens_no_goal(home):
    furnish(home)
    await home.start('[away]\nmaintain = "den.switches.off"')
    home.broker.say("plug/switch", "OFF", retain=True)
    await commanded(home)
    await home.ask("devices.role", device="plug", part="Child lock", role="Main")
    await home.ask("devices.role", device="plug", part="switch", role="setting")
    assert await commanded(home) == set()
    assert home.hub.heart.goals["away"].activation.mandate.entities == ()
    await home.kill()
    await home.start()
    assert await home.roles("plug") == {"child_lock": "main", "switch": "setting"}
    await home.ask("devices.role", device="plug", part="child_lock", role="auto")
    assert await home.roles("plug") == {"child_lock": "setting", "switch": "setting"}


@pytest.mark.parametrize(
    ("device", "part", "role", "cause"),
    [
        ("plug", "childlock", "main", Cause.UNKNOWN_NAME),
        ("plug", "child_lock", "boss", Cause.INVALID_VALUE),
        ("valve", "boost", "main", Cause.CONFLICT),
        ("keypad", "pin", "main", Cause.NOT_PERMITTED),
    ],
)
async def test_a_correction_that_cannot_be_made_changes_nothing(home, device, part, role, cause):
    furnish(home)
    home.part("keypad", "sensor", "PIN")
    await home.start(settings="[devices.valve]\nroles.boost = 'setting'")
    before = await home.roles(device)
    with pytest.raises(Refusal) as refused:
        await home.ask("devices.role", device=device, part=part, role=role)
    assert (refused.value.cause, await home.roles(device)) == (cause, before)


async def test_what_the_owner_calls_a_secret_is_forgotten_at_once(home):
    home.part("keypad", "sensor", "Entered")
    await home.start()
    home.broker.say("keypad/entered", "735194")
    await sleep(HOUR)
    await home.ask("devices.role", device="keypad", part="entered", role="secret")
    assert "735194" not in json.dumps([await home.ask("devices.show", name="keypad"), await home.ask("world.observe")])
    await sleep(1)
    await home.restart()
    assert b"735194" not in stored_in(home)


async def test_a_contact_is_on_what_its_owner_or_its_own_name_says(home):
    home.part("contact", "binary_sensor", state="ON", device_class="door")
    home.part("lamp", "light", state="OFF")
    home.part("skylight", "binary_sensor", state="OFF", device_class="door")
    home.part("panel", "binary_sensor", "Bay window", "ON", area="hall", device_class="opening")
    await home.start('[draught]\nwhen = "den.windows.open"\nmaintain = "lamp.on"')
    assert await commanded(home) == set()
    await home.ask("devices.assign", devices=["contact"], name="Küchenfenster")
    assert await commanded(home) == {"lamp/light/set"}
    await home.restart()
    await sleep(1)
    areas = (await home.ask("world.observe"))["areas"]
    assert [each["observations"]["windows.open"]["value"] for each in areas] == [True, True]


async def test_a_role_for_a_mistyped_part_is_pointed_out(home):
    furnish(home)
    await home.start(settings="[devices.plug]\nroles = { childlock = 'main', switch = 'main' }")
    [problem] = [each for each in (await home.ask("status"))["problems"] if "role" in each]
    assert "plug.childlock" in problem and "child_lock" in problem


async def test_active_goals_let_go_of_settings_that_they_never_named(home):
    """As at the upgrade, the goals were activated while every part counted as main."""
    goals = """
        [away]
        maintain = "den.switches.off"
        [warm]
        when = "house.cold"
        maintain = "den.temperature >= 21"
        using = ["valve"]
        [locked]
        when = "house.cold"
        maintain = "plug.child_lock.off"
    """
    furnish(home)
    home.part("wall", "sensor", state="18", **CELSIUS)
    parts = {"plug": "child_lock", "smoke": "alarm", "valve": "boost"}
    await home.start(goals, "".join(f"[devices.{name}]\nroles.{part} = 'main'\n" for name, part in parts.items()))
    await home.kill()
    await home.start()
    home.broker.say("plug/switch", "OFF", retain=True)
    await sleep(MINUTE)
    assert {id: goal.activation.mandate.entities for id, goal in home.hub.heart.goals.items()} == {
        "away": ("mqtt:plug/switch/switch",),
        "warm": ("mqtt:valve/climate/climate",),
        "locked": ("mqtt:plug/switch/child_lock",),
    }
    assert await commanded(home) <= {"plug/switch/set"}
    assert await home.status("away") == "monitoring"
    await home.restart()
    previews = (await home.activate(goals))["goals"]
    assert [(each["change"], each["warnings"]) for each in previews] == [("unchanged", [])] * 3
    assert len([each for each in home.messages if "no longer moves" in each.text]) == 2


async def test_a_rooms_temperature_comes_from_the_best_that_it_has(home):
    async def room():
        await sleep(0.01)
        return (await home.ask("world.observe"))["areas"][0]["observations"]["temperature"]["value"]

    home.part("valve", "climate", **THERMOSTAT)
    home.part("valve", "sensor", state="25", **CELSIUS)
    home.broker.say("valve/temperature", "25", retain=True)
    await home.start()
    assert await room() == 25
    home.part("motion", "binary_sensor", device_class="motion")
    home.part("motion", "sensor", state="22", **CELSIUS)
    assert await room() == 22
    home.part("wall", "sensor", state="18", **CELSIUS)
    home.part("wall", "sensor", "Dew point", "7", **CELSIUS)
    home.part("shelf", "sensor", state="19", **CELSIUS)
    assert await room() == 18.5


@pytest.mark.parametrize(
    ("name", "config", "settings"),
    [
        ("Action code", {"value_template": "{{ value_json.c }}"}, ""),
        ("Entered", {"value_template": "{{ value_json.c }}"}, "[devices.keypad]\nroles.entered = 'secret'"),
        ("Entered", {"value_template": "{{ value_json['userCode'] }}", "entity_category": "diagnostic"}, ""),
    ],
)
async def test_a_secret_is_listed_and_never_shown_or_stored(home, name, config, settings):
    home.part("keypad", "sensor", name, state_topic="keypad", **config)
    home.part("keypad", "sensor", "Level", state_topic="keypad", value_template="{{ value_json.level }}")
    await home.start(settings=settings)
    home.broker.say("keypad", {"c": "735194", "userCode": "735194", "level": "full"})
    part = name.lower().replace(" ", "_")
    assert (await home.roles("keypad"))[part] == "secret"
    with pytest.raises(Refusal, match="secret"):
        await home.activate(f'[spy]\nwhen = \'keypad.{part} == "1"\'\nalert = "Yes."')
    await sleep(HOUR)
    asked = [await home.ask(each, name="keypad") for each in ("devices.show", "history")]
    shown = json.dumps([*asked, await home.ask("world.observe"), await home.journal()], default=str)
    await home.kill()
    stored = stored_in(home)
    assert "full" in shown and "735194" not in shown
    assert b"full" in stored and b"735194" not in stored


async def test_what_was_recorded_before_a_part_was_a_secret_is_erased(home):
    home.part("keypad", "sensor", "Entered", "735194")
    home.part("keypad", "sensor", "Level", "full")
    await home.start()
    await sleep(HOUR)
    await home.close()
    assert b"735194" in stored_in(home)
    await home.start(settings="[devices.keypad]\nroles.entered = 'secret'", at="2026-03-02 14:00")
    await sleep(MINUTE)
    [series] = (await home.ask("history", name="keypad"))["series"]
    assert series["points"][0]["value"] == "full"
    await home.close()
    assert b"735194" not in stored_in(home)


async def test_a_record_with_a_secret_in_it_is_not_read(home):
    """Zigbee2MQTT announces a group of settings as one sensor."""
    home.part("box", "sensor", "Wifi config", state_topic="box", value_template="{{ value_json.wifi }}")
    await home.start()
    for said, shown in ({"ssid": "attic"}, True), ({"ssid": "attic", "password": "735194"}, False):
        home.broker.say("box", {"wifi": said})
        await sleep(1)
        device = await home.ask("devices.show", name="box")
        assert ("attic" in device["state"]) is shown
        assert "735194" not in json.dumps(device, default=str)


async def test_the_owner_can_have_a_part_read_that_only_sounds_secret(home):
    home.part("washer", "sensor", "Code", "E4")
    await home.start(settings="[devices.washer]\nroles.code = 'diagnostic'")
    assert "E4" in (await home.ask("devices.show", name="washer"))["state"]


async def test_secrets_are_told_from_other_codes():
    secrets = "PIN", "pin_code", "Last used PIN code", "userCode 3", "Wifi password", "API key", "Code"
    others = "Error code", "Max PIN length", "GPIO pin", "Pin 4", "Learned IR code", "Key state", "Spin speed"
    assert [name for name in (*secrets, *others) if names_a_secret(name)] == list(secrets)


async def test_a_row_tells_of_the_motor_only_while_it_is_busy(home):
    home.part("blind", "cover", state="open")
    await home.start()
    assert [each["name"] for each in panel.row(home.hub, "mqtt:blind")["readings"]] == ["open"]
    home.broker.say("blind/cover", "closing")
    await sleep(0.01)
    assert [each["value"] for each in panel.row(home.hub, "mqtt:blind")["readings"]] == [True, "closing"]
