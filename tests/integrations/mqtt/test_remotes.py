"""Remotes as Zigbee2MQTT announces them, through the whole hub, to a simulated lamp."""

import json
from asyncio import sleep
from collections import defaultdict

import pytest

from integrations.mqtt.plugin import Mqtt
from integrations.simulator import Lamp
from tests.integrations.mqtt import samples
from tests.integrations.mqtt.rig import Offline, _Link
from tests.support.home import as_installed, sent
from tests.support.remotes import expected_of, failures

pytestmark = pytest.mark.virtual
TWO_LINES = '[sofa]\nremote = "{}"\ncontrols = "lamp"'
DEVICE = {"identifiers": ["zigbee2mqtt_0x01"], "name": "key"}


@pytest.fixture
async def lamp(home):
    return Lamp(home.house.room("den"), "lamp")


@pytest.fixture
async def broker(home, lamp, tmp_path):
    broker = Offline(tmp_path)
    broker._filters, broker._wildcards, broker._queue, broker._up = set(), [], [], False
    home.catalog["mqtt"] = as_installed("mqtt", lambda: Mqtt(lambda *args, **kwargs: _Link(broker, *args, **kwargs)))
    await home.start(settings='[mqtt]\nhost = "memory"')
    broker.connect()
    return broker


def announce(broker, kind, name, /, **config):
    broker.say(f"homeassistant/{kind}/0x01/{name}/config", {"device": DEVICE, **config}, retain=True)


def announce_trigger(broker, action):
    trigger = {"type": "action", "subtype": action, "payload": action, "topic": "zigbee2mqtt/key/action"}
    announce(broker, "device_automation", f"action_{action}", automation_type="trigger", **trigger)


def announce_battery(broker):
    reads = {"state_topic": "zigbee2mqtt/key", "value_template": "{{ value_json.battery }}"}
    announce(broker, "sensor", "battery", device_class="battery", unique_id="battery", **reads)


def announce_event(broker):
    template = '{"event_type": "{{ value_json.action }}"}'
    reads = {"state_topic": "zigbee2mqtt/key", "value_template": template, "event_types": ["single", "double"]}
    announce(broker, "event", "action", name="Action", unique_id="action", **reads)


@pytest.mark.parametrize("with_event", [False, True])
@pytest.mark.parametrize("subscribed_in_time", [False, True])
async def test_a_remote_is_bound_before_its_first_press_and_that_counts_once(
    home, broker, lamp, with_event, subscribed_in_time
):
    announce_battery(broker)
    if with_event:
        announce_event(broker)
    await sleep(1)
    await home.activate(TWO_LINES.format("key"))
    broker.say("zigbee2mqtt/key", {"battery": 90, "action": "single"})
    await sleep(0.01)
    announce_trigger(broker, "single")
    await sleep(0.01)
    if subscribed_in_time:
        broker.say("zigbee2mqtt/key/action", "single")
    await sleep(1)
    assert lamp.on
    broker.say("zigbee2mqtt/key", {"battery": 90, "action": "single"})
    broker.say("zigbee2mqtt/key/action", "single")
    await sleep(5)
    assert sent(lamp) == [{"on": True}, {"on": False}]


async def test_a_retained_action_presses_nothing_at_a_reconnect_or_a_restart(home, broker, lamp):
    announce_battery(broker)
    announce_event(broker)
    announce_trigger(broker, "single")
    await sleep(1)
    await home.activate(TWO_LINES.format("key"))
    broker.disconnect()
    broker.say("zigbee2mqtt/key", {"battery": 90, "action": "single"}, retain=True)
    broker.say("zigbee2mqtt/key/action", "single", retain=True)
    broker.connect()
    await sleep(0.1)
    announce_trigger(broker, "single")
    await sleep(5)
    await home.restart()
    broker.connect()
    await sleep(60)
    assert sent(lamp) == []
    broker.say("zigbee2mqtt/key/action", "single")
    await sleep(1)
    assert lamp.on


async def test_the_announced_triggers_are_the_actions_that_a_key_is_checked_against(home, broker):
    announce_trigger(broker, "single")
    announce_trigger(broker, "double")
    await sleep(1)
    result = await home.activate(TWO_LINES.format("key") + '\nkeys = { single = "lamp.on", duble = "lamp.off" }')
    [warning] = result["goals"][0]["warnings"]
    assert "'duble'; the nearest is 'double'" in warning


@pytest.mark.skipif(not samples.FOLDER.exists(), reason="the samples are absent")
async def test_every_real_remote_with_a_usual_action_works_with_two_lines(home, broker, lamp):
    models, tried = defaultdict(dict), 0
    for row in samples.rows("zigbee2mqtt.jsonl"):
        models[row["model"]][row["topic"]] = json.loads(row["payload"])
    for model, configs in models.items():
        triggers = {each["payload"]: each for each in configs.values() if each.get("type") == "action"}
        if not any(map(expected_of, triggers)):
            continue
        for topic, config in configs.items():
            broker.say(topic, config | {"device": config["device"] | {"name": f"key {tried}"}}, retain=True)
            for source in config.get("availability", []):
                broker.say(source["topic"], {"state": "online"})
        await sleep(1)
        await home.activate(TWO_LINES.format(f"key_{tried}"))

        def press(action, triggers=triggers):
            broker.say(triggers[action]["topic"].removesuffix("/action"), {"action": action})
            broker.say(triggers[action]["topic"], action)

        assert await failures(list(triggers), press, lamp) == [], model
        tried += 1
    assert tried >= 14


async def test_a_slider_sets_the_level_that_it_sends_from_its_first_move(home, broker, lamp):
    action = "brightness_move_to_level"
    announce_battery(broker)
    await sleep(1)
    await home.activate(TWO_LINES.format("key"))
    moves = [(127, 50), (255, 100), (2, 1), (0, 0), (127, 50), ("high", 50), (None, 50), (9999, 50), (51, 20)]
    for count, (level, expected) in enumerate(moves):
        broker.say("zigbee2mqtt/key", {"battery": 90, "action": action, "action_level": level})
        if count == 0:
            announce_trigger(broker, action)
        broker.say("zigbee2mqtt/key/action", action)
        await sleep(5)
        assert (lamp.brightness if lamp.on else 0) == expected
    for level in range(55, 255, 4):
        broker.say("zigbee2mqtt/key", {"battery": 90, "action": action, "action_level": level})
        broker.say("zigbee2mqtt/key/action", action)
        await sleep(0.05)
    await sleep(5)
    assert lamp.brightness == 98 and len(lamp.commands) < 20 and home.messages == []
