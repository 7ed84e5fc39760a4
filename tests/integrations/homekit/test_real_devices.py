"""The real discovery messages of Zigbee2MQTT's devices. What is expected is worked out from the configs alone."""

import json
from asyncio import sleep
from collections import Counter, defaultdict

import pytest
from aiohomekit.model import Accessories
from pyhap.loader import get_loader

from tests.integrations.homekit.rig import NO_RESPONSE, SETTLED
from tests.integrations.mqtt import samples

pytestmark = [pytest.mark.virtual, pytest.mark.skipif(not samples.FOLDER.exists(), reason="the samples are absent")]

APPLIANCES = {
    "light": "Lightbulb",
    "cover": "WindowCovering",
    "climate": "Thermostat",
    "lock": "LockMechanism",
    "fan": "Fanv2",
}
DETECTORS = {"door": "ContactSensor", "moisture": "LeakSensor", "smoke": "SmokeSensor", "occupancy": "OccupancySensor"}


async def furnish(siri):
    """Every model, with a state for each of its readings, and all of it ticked."""
    home, models, states = siri.home, defaultdict(dict), defaultdict(dict)
    await siri.start()
    for row in samples.rows("zigbee2mqtt.jsonl"):
        models[row["model"]][row["topic"]] = json.loads(row["payload"])
    models = {f"Model{number}": configs for number, configs in enumerate(models.values())}
    for name, configs in models.items():
        for topic, config in configs.items():
            config["device"]["name"] = name
            home.broker.say(topic, config)
            for source in config.get("availability", ()):
                states[source["topic"]] = {"state": "online"}
            for state_topic, message, _ in samples.states(topic.split("/")[1], config):
                states[state_topic] |= message
            for end in (f"temperature_{each}_state" for each in ("low", "high")):
                if f"{end}_topic" in config:
                    states[config[f"{end}_topic"]][samples.key(config[f"{end}_template"])] = 20
            if "tilt_status_topic" in config:
                states[config["tilt_status_topic"]][samples.key(config["tilt_status_template"])] = 50
    await sleep(1)
    for topic, state in states.items():
        home.broker.say(topic, state)
    await sleep(1)
    await siri.share(*(each["id"] for each in (await home.ask("grants.show", plugin="homekit"))["parts"]))
    return models


def check_against_the_specification(kind, characteristics):
    known = get_loader().serv_types[kind]
    required = {"StatusLowBattery"} if kind == "BatteryService" else set(known["RequiredCharacteristics"])
    allowed = {*known["RequiredCharacteristics"], *known["OptionalCharacteristics"], "ConfiguredName"}
    assert required <= characteristics.keys() <= allowed
    for name, it in characteristics.items():
        if "pr" in it["perms"] and name != "ProgrammableSwitchEvent":
            assert it["value"] is not None and it["value"] in it.get("valid-values", [it["value"]])
            assert "minValue" not in it or it["minValue"] <= it["value"] <= it["maxValue"]


@pytest.mark.slow
async def test_every_model_has_its_services_and_they_can_be_read(over_mqtt):
    siri = over_mqtt
    models = await furnish(siri)
    accessories = siri.accessories()
    assert len(Accessories.from_list(siri.driver.get_accessories()["accessories"]).accessories) == len(accessories) + 1
    assert await siri.left_out("limit") == []
    unreadable = Counter()
    for name, configs in models.items():
        services = accessories.get(name, [])
        own = [(topic.split("/")[1], it) for topic, it in configs.items() if "entity_category" not in it]
        expected = Counter(APPLIANCES[kind] for kind, _ in own if kind in APPLIANCES)
        found = Counter(kind for kind, _ in services)
        assert {kind: found[kind] for kind in APPLIANCES.values() if found[kind]} == expected, name
        classes = {it.get("device_class") for kind, it in own if kind == "binary_sensor"}
        assert {DETECTORS[each] for each in classes & DETECTORS.keys()} <= found.keys(), name
        has_battery = any(it.get("device_class") == "battery" for it in configs.values())
        assert found["BatteryService"] == (has_battery and bool(services)), name
        names = [it["Name"]["value"] for kind, it in services if kind == "StatelessProgrammableSwitch"]
        assert len(set(names)) == len(names)
        for kind, characteristics in services:
            check_against_the_specification(kind, characteristics)
            readable = {key: it for key, it in characteristics.items() if "pr" in it["perms"]}
            ids = ["{aid}.{iid}".format(**it) for it in readable.values()]
            answers = (await siri.driver.async_get_characteristics(ids))["characteristics"]
            unreadable.update(key for key, it in zip(readable, answers, strict=True) if it["status"] == NO_RESPONSE)
    assert unreadable == {"On": 2}, "only the sirens, which report nothing"


async def test_a_press_that_zigbee2mqtt_announces_in_three_ways_is_one_event(over_mqtt):
    siri, home = over_mqtt, over_mqtt.home
    await siri.start()
    rows = samples.rows("zigbee2mqtt.jsonl")
    model = next(it["model"] for it in rows if "/event/" in it["topic"] and '"single","double","long"' in it["payload"])
    configs = {it["topic"]: json.loads(it["payload"]) for it in rows if it["model"] == model}
    for topic, config in configs.items():
        home.broker.say(topic, config)
    event = next(it for topic, it in configs.items() if "/event/" in topic)
    for source in event["availability"]:
        home.broker.say(source["topic"], {"state": "online"})
    await sleep(SETTLED)
    siri.events.clear()
    home.broker.say(event["state_topic"], {"action": "double"})
    home.broker.say(f"{event['state_topic']}/action", "double")
    await sleep(1)
    assert [each["value"] for each in siri.events] == [1]
