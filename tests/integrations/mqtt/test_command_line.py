"""The real `engine`, its embedded broker, and a few lines that behave as Zigbee2MQTT and Tasmota do."""

import json
import time

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.integrations.mqtt.rig import encoded
from tests.integrations.mqtt.test_tasmota import CONFIG, PUMP
from tests.support.daemon import Daemon, eventually
from tests.support.mosquitto import free_port

ORIGIN = {"origin": {"name": "Zigbee2MQTT"}}
PERMIT_JOIN = {
    "name": "Permit join",
    "device": {"identifiers": "zigbee2mqtt_bridge_0x0", "name": "Zigbee2MQTT Bridge"},
    "state_topic": "zigbee2mqtt/bridge/info",
    "command_topic": "zigbee2mqtt/bridge/request/permit_join",
    "value_template": "{{ value_json.permit_join }}",
    "payload_on": '{"time": 254}',
    "state_on": True,
}


class House:
    """Every lamp echoes a command, and only `alive` answers a read."""

    def __init__(self, port):
        self.heard, self._caches = [], {}
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.username_pw_set("house", "sesame")
        self.client.on_message = lambda _client, _data, message: self._hear(message.topic, message.payload.decode())
        self.client.connect("127.0.0.1", port)
        self.client.subscribe([("zigbee2mqtt/+/set", 0), ("zigbee2mqtt/+/get", 0), ("zigbee2mqtt/bridge/request/+", 0)])
        self.client.subscribe("cmnd/#")
        self.client.loop_start()

    def say(self, topic, payload, retain=False):
        self.client.publish(topic, encoded(payload), retain=retain)

    def _hear(self, topic, payload):
        self.heard.append((topic, payload))
        device, _, verb = topic.rpartition("/")
        if verb == "permit_join":
            self.say("zigbee2mqtt/bridge/info", {"permit_join": json.loads(payload)["time"] > 0})
        elif verb == "set":
            self._caches[device] = payload
            self.say(device, payload)
        elif topic == "zigbee2mqtt/alive/get":
            self.say(device, self._caches.get(device, {"state": "OFF"}))
        elif verb in ("POWER1", "STATE"):
            self.say("stat/pump/RESULT", {"POWER": payload or "OFF"})


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def hub(tmp_path, port):
    (tmp_path / "mqtt.password").write_text("sesame\n")
    settings = f'[mqtt]\nport = {port}\nusername = "house"\npassword_file = "mqtt.password"\n'
    with Daemon(tmp_path, settings + '[devices.pump]\nmax_on = "10m"\n') as hub:
        hub.start()
        yield hub


@pytest.fixture
def house(hub, port):
    yield (house := House(port))
    house.client.disconnect()
    house.client.loop_stop()


def meet(hub, name):
    eventually(lambda: (hub.ask("devices.show", name=name) or {}).get("available"))


def test_a_dead_lamps_echo_is_not_taken_for_its_answer(hub, house):
    for name in "alive", "dead":
        topics = {"state_topic": f"zigbee2mqtt/{name}", "command_topic": f"zigbee2mqtt/{name}/set"}
        house.say(f"homeassistant/light/{name}/config", {"name": name, "schema": "json", **topics, **ORIGIN}, True)
        meet(hub, name)
    eventually(lambda: ("zigbee2mqtt/dead/get", '{"state":""}') in house.heard)
    assert hub.engine("devices", "set", "alive", "on") == "alive reports on.\n"
    assert "nothing confirms the effect" in hub.engine("devices", "set", "dead", "on")


def test_the_owner_lets_new_devices_join(hub, house):
    house.say("homeassistant/switch/bridge/permit_join/config", PERMIT_JOIN | ORIGIN, True)
    meet(hub, "zigbee2mqtt_bridge")
    assert "reports on" in hub.engine("devices", "set", "zigbee2mqtt_bridge.permit_join", "on")
    assert house.heard == [(PERMIT_JOIN["command_topic"], '{"time": 254}')]


def test_a_run_limit_is_handed_to_tasmotas_timer(hub, house):
    house.say(CONFIG, PUMP, True)
    house.say("tele/pump/LWT", "Online", True)
    meet(hub, "pump")
    hub.activate('[well]\nmaintain = "pump.on"\n')
    eventually(lambda: ("cmnd/pump/POWER1", "ON") in house.heard)
    [seconds] = [int(value) - 100 for topic, value in house.heard if topic == "cmnd/pump/PulseTime1" and value]
    assert 590 <= seconds <= 660


def test_a_refused_config_can_be_looked_up_until_it_is_mended(hub, house):
    topic = "homeassistant/sensor/rain/config"
    house.say(topic, '{"name": "rain", "state_topic": rain}', True)
    meet(hub, "refused_configs")
    shown = hub.engine("devices", "show", "refused_configs")
    assert all(part in shown for part in (topic, "the message is not JSON", '\\"state_topic\\": rain'))
    house.say(topic, {"name": "rain", "state_topic": "rain"}, True)
    meet(hub, "rain")
    assert "refused_configs" not in hub.engine("devices", "list")


def test_a_goal_follows_a_device_that_is_renamed(hub, house):
    def announce(name):
        topics = {"state_topic": f"zigbee2mqtt/{name}", "command_topic": f"zigbee2mqtt/{name}/set"}
        device = {"identifiers": "zigbee2mqtt_0x7", "name": name}
        house.say(topic, {"unique_id": "0x7_light", "device": device, "schema": "json", **topics}, True)

    topic = "homeassistant/light/0x7/light/config"
    announce("porch")
    hub.activate('[porch_on]\nmaintain = "porch.on"\nyield_for = "0s"\n')
    eventually(lambda: ("zigbee2mqtt/porch/set", '{"state":"ON"}') in house.heard)
    house.say(topic, "", True)
    eventually(lambda: "porch" not in hub.engine("devices", "list"))
    announce("alive")
    eventually(lambda: ("zigbee2mqtt/alive/set", '{"state":"ON"}') in house.heard)
    eventually(lambda: hub.status("porch_on") == "monitoring")
    assert "porch" in hub.engine("devices", "list")


@pytest.mark.slow
def test_a_backup_made_a_second_later_brings_a_device_back_on_another_hub(hub, house, tmp_path_factory):
    house.say(CONFIG, PUMP, retain=True)
    house.say("tele/pump/LWT", "Online", retain=True)
    eventually(lambda: is_available(hub, "pump"))
    time.sleep(1)
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    hub.engine("backup", elsewhere / "hub.zip")
    house.client.disconnect()
    hub.kill()
    with Daemon(elsewhere / "hub") as restored:
        restored.engine("restore", elsewhere / "hub.zip")
        restored.start()
        eventually(lambda: is_available(restored, "pump"))


def is_available(hub, device):
    entities = (each for each in hub.ask("world.observe")["entities"] if each["device"] == device)
    return any(each["observations"]["available"]["value"] for each in entities)
