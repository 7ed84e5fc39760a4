from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Lamp, MotionSensor
from tests.scenarios import study
from tests.support.home import MINUTE

pytestmark = pytest.mark.virtual

TANK = {"operation_list": ["off", "eco"], "supported_features": 3, "min_temp": 104, "max_temp": 167}
CLIMATE = {"hvac_modes": ["off", "heat"], "supported_features": 1, "temperature": 68, "current_temperature": 59}


@pytest.fixture
async def assistant(lan):
    room = lan.house.room("hall")
    server = await lan.home_assistant(Lamp(room, "lamp"), MotionSensor(room, "motion"), allow=["hall", "thing"])
    server.degrees = "°F"
    return server


async def test_a_lux_goal_is_kept(lan):
    room, _ = study.build(lan.house, meter=False)
    await lan.home_assistant(*room.devices)
    await lan.start(study.GOAL.replace("within", "# within"))
    room.enter()
    await sleep(2 * MINUTE)
    assert 350 <= room.lux <= 450 and await lan.status("study") == "monitoring"


@pytest.mark.parametrize(
    ("domain", "state", "attributes", "name", "value"),
    [
        ("sensor", "1.5", {"device_class": "power", "unit_of_measurement": "kW"}, "power", 1500),
        ("sensor", "68", {"device_class": "temperature", "unit_of_measurement": "°F"}, "temperature", 20),
        ("sensor", "unknown", {"device_class": "power", "unit_of_measurement": "W"}, "power", None),
        ("sensor", "nan", {"unit_of_measurement": "W"}, "value", None),
        ("sensor", "rinse", {}, "value", "rinse"),
        ("binary_sensor", "on", {"device_class": "window"}, "open", True),
        ("light", "on", {"supported_color_modes": ["xy"], "rgb_color": [0, 0, 255]}, "color", "#0000ff"),
        ("cover", "closing", {"supported_features": 15, "current_position": 30}, "position", 30),
        ("lock", "jammed", {}, "locked", None),
        ("climate", "heat", CLIMATE, "setpoint", 20),
        ("person", "not_home", {}, "value", "not_home"),
        ("input_text", "hunter2", {"mode": "password"}, "value", None),
    ],
)
async def test_states_come_in_our_units(lan, assistant, domain, state, attributes, name, value):
    assistant.write(f"{domain}.thing", state, **attributes)
    await lan.start()
    assert (await lan.seen(f"thing.{name}"))["value"] == value


@pytest.mark.parametrize(
    ("domain", "state", "attributes", "words", "service", "data"),
    [
        ("input_boolean", "off", {}, "on", "turn_on", {}),
        (
            "light",
            "on",
            {"supported_color_modes": ["color_temp"]},
            "color_temperature=2700",
            "turn_on",
            {"color_temp_kelvin": 2700},
        ),
        ("light", "on", {"supported_features": 32}, "off transition=2", "turn_off", {"transition": 2}),
        ("fan", "on", {"supported_features": 1}, "speed=40", "turn_on", {"percentage": 40}),
        ("cover", "open", {"supported_features": 15}, "position=20", "set_cover_position", {"position": 20}),
        ("siren", "off", {}, "on", "turn_on", {"duration": 900}),
        ("siren", "on", {}, "off", "turn_off", {}),
        ("humidifier", "on", {"humidity": 40}, "target_humidity=55", "set_humidity", {"humidity": 55}),
        ("water_heater", "off", TANK, "mode=eco", "set_operation_mode", {"operation_mode": "eco"}),
        ("water_heater", "eco", TANK, "setpoint=55", "set_temperature", {"temperature": 131}),
        ("valve", "open", {}, "close", "close_valve", {}),
        ("lock", "unlocked", {}, "lock", "lock", {}),
        ("climate", "heat", CLIMATE, "setpoint=25", "set_temperature", {"temperature": 77}),
        ("number", "1", {"unit_of_measurement": "kW", "min": 0, "max": 5}, "2500", "set_value", {"value": 2.5}),
        ("select", "Eco", {"options": ["Eco", "Boost"]}, "boost", "select_option", {"option": "Boost"}),
    ],
)
async def test_commands_become_service_calls(lan, assistant, domain, state, attributes, words, service, data):
    assistant.write(f"{domain}.thing", state, **attributes)
    await lan.start()
    with pytest.raises(Refusal, match="has not answered"):
        await lan.set("thing", words)
    assert assistant.calls[0] == (f"{domain}.{service}", f"{domain}.thing", data)


@pytest.mark.parametrize(
    ("domain", "attributes", "accepts", "travels"),
    [
        ("number", {"min": 1, "max": 9, "step": 0.5}, {"value": {"step": 0.5, "range": (1, 9)}}, False),
        ("humidifier", {"min_humidity": 30, "max_humidity": 70}, {"target_humidity": {"range": (30, 70)}}, False),
        ("select", {"options": ["a", "b"]}, {"value": {"options": ("a", "b")}}, False),
        ("cover", {}, {}, True),
    ],
)
async def test_a_part_tells_its_step_range_modes_and_travel(lan, assistant, domain, attributes, accepts, travels):
    assistant.write(f"{domain}.thing", "unknown", **attributes)
    await lan.start()
    [part] = (await lan.ask("devices.show", name="thing"))["entities"]
    assert (part["role"], part["accepts"], part["travels"]) == ("main", accepts, travels)


async def test_what_is_not_allowed_is_never_called(lan, assistant):
    assistant.write("switch.boiler", "off")
    assistant.write("light.thing", "off")
    assistant.states["light.thing"]["attributes"] = {"entity_id": ["light.lamp", "light.other"]}
    await lan.start()
    for name, why in ("boiler", "allow list"), ("thing", "read-only"):
        with pytest.raises(Refusal, match=why):
            await lan.set(name, "on")
    assert assistant.calls == []


async def test_a_refusal_is_passed_on(lan, assistant):
    assistant.refuses = "The bridge is busy"
    await lan.start()
    with pytest.raises(Refusal, match="The bridge is busy"):
        await lan.set("lamp", "on")


async def test_an_assumed_state_is_inferred(lan, assistant):
    await lan.start()
    assistant.write("switch.thing", "on", assumed_state=True)
    await sleep(0.1)
    assert (await lan.seen("thing.on"))["grade"] == "INFERRED"


async def test_a_press_fires_and_a_restored_one_does_not(lan, assistant):
    assistant.write("event.thing", "unavailable")
    await lan.start('[ring]\nwhen = "thing.pressed"\nachieve = "lamp.on"\n')
    assistant.write("event.thing", "2026-03-01T10:00:00", event_type="single")
    await sleep(1)
    assert assistant.calls == []
    assistant.write("event.thing", "2026-03-02T11:00:01", event_type="single")
    await sleep(1)
    assert assistant.devices[0].on


async def test_a_renamed_entity_keeps_its_goal(lan, assistant):
    await lan.start('[hall]\nwhen = "hall.occupancy"\nmaintain = "hall.lights.on"\n')
    old = assistant.states.pop("light.lamp")
    assistant.registry[0]["entity_id"] = "light.renamed"
    assistant.fire("entity_registry_updated", action="update")
    assistant.fire("state_changed", entity_id="light.lamp", old_state=old, new_state=None)
    assistant.write("light.renamed", "off", **old["attributes"])
    await sleep(5)
    lan.house.rooms["hall"].enter()
    await sleep(0.5)
    assert assistant.calls == [("light.turn_on", "light.renamed", {})]
    assert sorted(each["name"] for each in (await lan.ask("devices.list"))["devices"] if each["area"]) == [
        "lamp",
        "motion",
    ]


async def test_a_reading_that_repeats_is_alive_and_one_that_does_not_is_stale(lan, assistant):
    thermometer = {"device_class": "temperature", "unit_of_measurement": "°C"}
    for name in "quiet", "dead":
        assistant.write(f"sensor.{name}", "20", **thermometer)
    await lan.start(settings='[devices.quiet]\nsilent_after = "20m"\n[devices.dead]\nsilent_after = "20m"')
    for _ in range(3):
        await sleep(10 * MINUTE)
        assistant.write("sensor.quiet", "20", **thermometer)
    assert await lan.value("quiet.temperature") == 20 and (await lan.seen("dead.temperature"))["grade"] == "STALE"
