"""Every real model among the samples: its main parts, its row, and what each recipe that fits it would send.

What is expected is worked out from the configs alone, with none of the hub's rules.
"""

import json
import re
from asyncio import sleep
from collections import defaultdict

import pytest

from hub.control.panels import panel
from tests.integrations.mqtt import samples
from tests.support.mqtt_home import MqttHome

pytestmark = [pytest.mark.virtual, pytest.mark.skipif(not samples.FOLDER.exists(), reason="the samples are absent")]

APPLIANCES = ("light", "cover", "climate", "lock", "fan", "siren")
CONTROLS = (*APPLIANCES, "switch", "number", "select", "button")
SENSORS = {"occupancy": "ON", "temperature": "5", "humidity": "90", "illuminance": "0", "power": "0"}
# Only what is known to run is shed, and the others wait for a press, the morning, the sun or an open window.
WAITING = ("power_limit", "toggle_button", "wake_light", "shade", "open_window")
OTHER_SLOTS = {
    "window": "window",
    "sensor": "leak",
    "button": "button",
    "meter": "meter",
    "second": "spare",
    "start": "20:00",
    "end": "23:00",
}


def main_controls(configs):
    """The topics of the configs that a person would call the device's own controls."""
    controls = {topic: each for topic, each in configs.items() if topic.split("/")[1] in CONTROLS}
    thermostats = [each for topic, each in controls.items() if "/climate/" in topic]
    has_off = any("mode_command_topic" in each and "off" in each["modes"] for each in thermostats)
    for topic, config in controls.items():
        _, kind, _, key, _ = topic.split("/")
        if "entity_category" in config or re.search("alarm|permit_join|restart", key):
            continue
        relay = re.fullmatch(r"switch(_(state|switch\d|l\d|left|right))?", key) and not has_off
        if kind in APPLIANCES or relay or len(controls) == 1:
            yield topic


def can_heat(thermostat):
    return not {"heat", "heat_cool", "auto"}.isdisjoint(thermostat.get("modes", ["heat"]))


@pytest.fixture
async def house(tmp_path):
    """Each model in a room of its own, on a cold, damp and dark evening with someone in every room."""
    home = MqttHome(tmp_path)
    home.models = defaultdict(dict)
    for row in samples.rows("zigbee2mqtt.jsonl"):
        home.models[row["model"]][row["topic"]] = json.loads(row["payload"])
    await home.start(at="2026-03-02 21:00")
    for number, configs in enumerate(home.models.values()):
        for topic, config in configs.items():
            config["device"] |= {"name": f"model{number}", "suggested_area": f"room{number}"}
            home.broker.say(topic, config)
        for name, state in SENSORS.items():
            kind = "binary_sensor" if state == "ON" else "sensor"
            home.part(f"{name}{number}", kind, None, state, f"room{number}", device_class=name)
    meters = defaultdict(dict)
    for config in (config for configs in home.models.values() for config in configs.values()):
        for source in config.get("availability", ()):
            home.broker.retained.setdefault(source["topic"], b'{"state": "online"}')
        if config.get("device_class") == "power" and "command_topic" not in config:
            meters[config["state_topic"]][samples.key(config["value_template"])] = 0
    home.broker.retained |= {topic: json.dumps(state).encode() for topic, state in meters.items()}
    for topic in [topic for topic in home.broker.retained if topic.startswith("zigbee2mqtt/")]:
        home.broker.say(topic, home.broker.retained[topic])
    home.part("window", "binary_sensor", state="OFF", device_class="window")
    home.part("leak", "binary_sensor", state="ON", device_class="moisture")
    home.part("button", "event", event_types=["press"])
    home.part("meter", "sensor", state="9000", device_class="power")
    home.part("spare", "switch", state="OFF")
    await home.ask("flags.set", flag="away", value=True)
    await home.roles("spare")
    yield home
    await home.close()


async def test_each_model_has_the_right_main_parts_row_and_recipes(house):
    layout = house.hub.layout
    for number, (model, configs) in enumerate(house.models.items()):
        id = layout.names.find(f"model{number}")
        main = [part for part in layout.main_parts(id) if part.families]
        assert {part.origin for part in main} == set(main_controls(configs)), model
        secrets = {part.origin for part in layout.parts(id) if part.role == "secret"}
        assert secrets == {topic for topic in configs if re.search("/(pin|action)_code/", topic)}, model
        row = panel.row(house.hub, id)
        shown = [each["name"] for each in row["readings"]]
        assert "activity" not in shown, model
        if main and main[0].entity_type not in ("button", "number", "select"):
            assert any(shown[0] in part.properties for part in main), model
        if any(part.entity_type == "climate" for part in main):
            assert row["type"] == "climate" and "setpoint" in shown, model
        if row["switch"]:
            assert [row["switch"]["target"]] == [layout.name(part.id) for part in main], model

    tried = set()
    for recipe in (await house.ask("recipes.list"))["recipes"]:
        for device, values in fillings(house, recipe):
            text = (await house.ask("recipes.fill", recipe=recipe["id"], values=values))["text"]
            previews = (await house.ask("setup", files={"goal.toml": text}))["goals"]
            sent = {each.split()[1] for preview in previews for each in preview["would"]} - {"spare"}
            assert sent <= {layout.name(part.id) for part in layout.main_parts(layout.names.find(device))}, text
            assert sent or recipe["id"] in WAITING, text
            tried.add(recipe["id"])
    assert tried >= {"motion_light", "steady_lux", "heating", "bathroom_fan", "watering", "away", "evening_light"}


async def test_heating_and_groups_reach_only_the_topics_of_main_parts(house):
    [heating] = [each for each in (await house.ask("recipes.list"))["recipes"] if each["id"] == "heating"]
    texts = [
        (await house.ask("recipes.fill", recipe="heating", values=it))["text"] for _, it in fillings(house, heating)
    ]
    for area in (await house.ask("world.observe"))["areas"]:
        for group in area["groups"].keys() & {"lights", "switches", "fans", "sirens"}:
            texts.append(f'[{area["name"]}_{group}]\nmaintain = "{area["name"]}.{group}.on"')
    await house.activate("\n".join(texts))
    await sleep(0.4)
    sent = dict(house.broker.take_sent())
    for model, configs in house.models.items():
        main = set(main_controls(configs))
        topics = {name: {v for k, v in each.items() if k.endswith("command_topic")} for name, each in configs.items()}
        allowed = {topic for name in main for topic in topics[name]}
        assert sent.keys() & set().union(*topics.values()) <= allowed, model
        for name in main:
            kind, config = name.split("/")[1], configs[name]
            if kind in ("light", "fan", "siren"):
                assert config["command_topic"] in sent, model
            elif (topic := config.get("temperature_command_topic")) and can_heat(config):
                degrees = float(sent[topic])
                assert float(config["min_temp"]) <= degrees <= float(config["max_temp"]), model
                assert round(degrees / config["temp_step"], 6).is_integer(), model


@pytest.mark.parametrize("wanted", ["{} >= 21", "20 <= {} <= 23"])
async def test_a_thermostat_named_whole_heats_and_keeps_its_own_fan(house, wanted):
    thermostats = {
        number: config
        for number, configs in enumerate(house.models.values())
        for topic, config in configs.items()
        if "/climate/" in topic and "temperature_command_topic" in config and can_heat(config)
    }
    goal = '[warm{0}]\nmaintain = "{1}"\nusing = ["model{0}"]\n'
    await house.activate("".join(goal.format(n, wanted.format(f"temperature{n}.temperature")) for n in thermostats))
    await sleep(0.4)
    sent = dict(house.broker.take_sent())
    assert {config["temperature_command_topic"] for config in thermostats.values()} <= sent.keys()
    assert not [topic for topic in sent if "fan" in topic.partition("/set")[2]]


async def test_every_battery_is_covered_by_its_level_or_its_flag(house):
    for reading, kind, when in ("battery", "sensor", " < 15"), ("battery_low", "binary_sensor", ""):
        text = f'[low]\nfor_each.reading = "{reading}"\nwhen = "device.{reading}{when}"\nalert = "Low"'
        previews = (await house.ask("setup", files={"goal.toml": text}))["goals"]
        assert {re.match(r"low_model(\d+)", each["id"])[1] for each in previews} == {
            str(number)
            for number, configs in enumerate(house.models.values())
            for topic, config in configs.items()
            if f"/{kind}/" in topic and config.get("device_class") == "battery"
        }


def fillings(house, recipe):
    """For each model that the recipe could move, its name and the values of the slots."""
    if not recipe["possible"] or recipe["text"].startswith("["):
        return
    slots = recipe["slots"]
    others = {name: value for name, value in OTHER_SLOTS.items() if name in slots and slots[name]["kind"] != "number"}
    moving = next((name for name, slot in slots.items() if slot["moves"]), None)
    if moving is None and "lights.on" not in slots.get("area", {}).get("needs", ()):
        return
    for choice in slots[moving or "area"]["choices"]:
        if found := re.match(r"(?:model|room)(\d+)", choice):
            area = {"area": f"room{found[1]}"} if "area" in slots else {}
            yield f"model{found[1]}", others | area | {moving or "area": choice}
