"""Sirens, humidifiers and water heaters."""

import json
from asyncio import sleep

import pytest

from integrations.simulator import Button, Humidifier, Hygrometer, PowerMeter, Siren, SmokeAlarm, WaterHeater
from tests.support.home import HOUR, MINUTE
from tests.support.mqtt_home import MqttHome

pytestmark = pytest.mark.virtual


@pytest.fixture
async def mqtt(tmp_path):
    home = MqttHome(tmp_path)
    yield home
    await home.close()


@pytest.mark.parametrize(
    ("kind", "config", "goal", "sent"),
    [
        ("siren", {}, "thing.on", ("thing/siren/set", '{"state":"ON"}')),
        ("siren", {"command_template": "{{ tone | default('wail') }}"}, "thing.on", ("thing/siren/set", "wail")),
        ("siren", {"command_template": "a", "command_off_template": "b"}, "thing.off", ("thing/siren/set", "b")),
        ("siren", {"command_template": "{{ duration | default(10) }}"}, "thing.on", ("thing/siren/set", "900")),
        ("humidifier", {}, "thing.on", ("thing/humidifier/set", "ON")),
        ("humidifier", {"target_humidity_command_topic": "t"}, "thing.target_humidity == 45", ("t", "45")),
        ("water_heater", {"mode_command_topic": "m"}, "thing.mode == 'eco'", ("m", "eco")),
        ("water_heater", {"temperature_command_topic": "t"}, "thing.setpoint == 55", ("t", "55.0")),
    ],
)
async def test_sirens_humidifiers_and_water_heaters_take_commands(mqtt, kind, config, goal, sent):
    mqtt.part("thing", kind, **config)
    await mqtt.start(f'[goal]\nmaintain = "{goal}"')
    assert mqtt.broker.take_sent() == [sent]


@pytest.mark.parametrize("otherwise", ["", 'otherwise = "hall.sirens.off"'])
async def test_smoke_sounds_the_sirens_for_as_long_as_it_lasts(home, otherwise):
    hall = home.house.room("hall")
    SmokeAlarm(hall, "detector")
    sirens = [Siren(hall, "horn"), Siren(hall, "bell")]
    await home.start(f'[fire]\nwhen = "detector.smoke"\nmaintain = "hall.sirens.on"\n{otherwise}')
    hall.smoky = True
    await sleep(5)
    await home.restart()
    await sleep(MINUTE)
    assert [each.on for each in sirens] == [True, True]
    hall.smoky = False
    await sleep(5)
    assert [each.on for each in sirens] == [False, False]


async def test_a_siren_that_reports_nothing_is_kept_sounding_and_then_left_in_peace(mqtt):
    mqtt.part("detector", "binary_sensor", state="ON", device_class="smoke")
    mqtt.part("horn", "siren", state_topic=None, command_template="{{ value }}")
    await mqtt.start('[fire]\nwhen = "detector.smoke"\nmaintain = "horn.on"')
    for _ in range(15):
        assert [text for _, text in mqtt.broker.take_sent()] in (["ON"], ["ON", "ON"])
        await sleep(4 * MINUTE)
    mqtt.broker.take_sent()
    mqtt.broker.say("detector/smoke", "OFF")
    await sleep(HOUR)
    assert mqtt.broker.take_sent() == [("horn/siren/set", "OFF")]


@pytest.mark.parametrize(("stops_after", "again"), [(15 * MINUTE, True), (MINUTE, False)])
async def test_a_siren_is_sounded_again_after_its_duration_but_not_after_a_person_silenced_it(mqtt, stops_after, again):
    mqtt.part("detector", "binary_sensor", state="ON", device_class="smoke")
    mqtt.part("horn", "siren", state="OFF")
    await mqtt.start('[fire]\nwhen = "detector.smoke"\nmaintain = "horn.on"')
    mqtt.broker.say("horn/siren", "ON")
    await sleep(stops_after)
    mqtt.broker.take_sent()
    mqtt.broker.say("horn/siren", "OFF")
    await sleep(2)
    assert bool(mqtt.broker.take_sent()) == again


async def test_a_siren_is_silenced_when_its_goal_is_retired(home):
    horn = Siren(home.house, "horn")
    await home.start('[alarm]\nmaintain = "horn.on"')
    await sleep(5)
    assert horn.on
    await home.ask("goals.retire", name="alarm")
    await sleep(1)
    assert not horn.on


async def test_a_press_sounds_a_siren_for_its_linger(home):
    horn, panic = Siren(home.house, "horn"), Button(home.house, "panic")
    await home.start('[alarm]\nwhen = "panic.pressed"\nmaintain = "horn.on"\nlinger = "2m"')
    panic.press()
    await sleep(MINUTE)
    assert horn.on
    await sleep(2 * MINUTE)
    assert not horn.on


async def test_the_owner_says_which_switches_are_sirens(mqtt):
    mqtt.part("relay", "switch", state="OFF")
    mqtt.part("horn", "switch", "Alarm", "OFF")
    mqtt.part("horn", "switch", "Tamper alarm", "OFF")
    mqtt.part("plug", "switch", state="OFF")
    mqtt.part("smoke", "binary_sensor", state="OFF", device_class="smoke")
    mqtt.part("smoke", "siren", state="OFF")
    await mqtt.start(settings="[devices]\nrelay.does = 'siren'\nhorn.does = 'siren'")
    groups = (await mqtt.ask("world.observe"))["areas"][0]["groups"]
    assert {name: sorted(members) for name, members in groups.items()} == {
        "sirens": ["horn", "relay"],
        "switches": ["plug"],
    }


@pytest.mark.parametrize(
    ("dries", "outside", "own_target", "wanted", "low", "high"),
    [(False, 25, 30, "den.humidity >= 55", 54, 62), (True, 90, 80, "45 <= den.humidity <= 55", 45, 56)],
)
async def test_a_humidifier_is_not_stopped_short_by_its_own_target(home, dries, outside, own_target, wanted, low, high):
    home.house.outside_humidity = outside
    den = home.house.room("den")
    Hygrometer(den, "wall")
    Humidifier(den, "mist", dries=dries, target_humidity=own_target)
    await home.start(f'[air]\nmaintain = "{wanted}"\nusing = ["den.humidifiers"]')
    for _ in range(4):
        await sleep(2 * HOUR)
        assert low <= den.humidity <= high


async def test_a_dehumidifier_is_not_run_in_a_dry_room(home):
    den = home.house.room("den", humidity=30)
    Hygrometer(den, "wall")
    dryer = Humidifier(den, "dryer", dries=True)
    await home.start('[air]\nmaintain = "40 <= den.humidity <= 60"\nusing = ["dryer"]')
    await sleep(MINUTE)
    assert not dryer.commands


async def test_a_water_heater_is_shed_and_returns_to_its_mode(home):
    cellar = home.house.room("cellar")
    PowerMeter(home.house, "meter")
    tank = WaterHeater(cellar, "tank", mode="performance")
    await home.start('[fuse]\nwhen = "not house.free"\nmaintain = "meter.power <= 1000"\nusing = ["tank"]')
    await sleep(MINUTE)
    assert tank.mode == "off"
    await home.ask("flags.set", flag="free", value=True)
    await sleep(MINUTE)
    assert tank.mode == "performance"


@pytest.mark.parametrize(("setpoint", "sent"), [(45, [("m", "eco"), ("t", 56)]), (60, [("m", "eco")])])
async def test_a_water_heater_heats_its_water_and_keeps_a_higher_setpoint(mqtt, setpoint, sent):
    topics = {"mode_state_topic": "mode", "temperature_state_topic": "setpoint", "current_temperature_topic": "water"}
    mqtt.part("tank", "water_heater", mode_command_topic="m", temperature_command_topic="t", **topics)
    for topic, state in ("mode", "off"), ("setpoint", str(setpoint)), ("water", "30"):
        mqtt.broker.say(topic, state, retain=True)
    await mqtt.start('[hot]\nmaintain = "tank.temperature >= 55"\nusing = ["tank"]')
    assert [(topic, json.loads(said) if topic == "t" else said) for topic, said in mqtt.broker.take_sent()] == sent
