import json

import pytest

from integrations.simulator import GarageDoor, Lock, Relay, example_house, load_plugin
from integrations.simulator.over_mqtt import MqttDevices
from integrations.wire.mqtt import Broker, MqttConnection
from tests.integrations.lender import Lender
from tests.support.mosquitto import Mosquitto, until


class Subscriber:
    """It finds its way by the discovery configs alone."""

    def __init__(self, port):
        self.topics = {}
        self.connection = MqttConnection(Broker("127.0.0.1", port), self._hear)
        self.connection.subscribe("#")
        self.connection.start()

    def _hear(self, message):
        self.topics[message.topic] = message.payload.decode()

    def config(self, device):
        return next(json.loads(text) for topic, text in self.topics.items() if topic.endswith(f"/{device}/main/config"))

    def read(self, device, key):
        return self.topics.get(self.config(device)[key])

    def send(self, device, key, payload):
        self.connection.publish(self.config(device)[key], payload)

    def available(self, device):
        return all(self.topics.get(each["topic"]) == "online" for each in self.config(device)["availability"])


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as mosquitto:
        yield mosquitto


@pytest.fixture
async def subscriber(broker):
    subscriber = Subscriber(broker.port)
    yield subscriber
    await subscriber.connection.stop()


@pytest.fixture
async def house(broker, subscriber):
    house = example_house()
    house.devices["living_room_blind"].travel = 0.1
    async with MqttDevices(house, "127.0.0.1", broker.port):
        await until(lambda: subscriber.topics.get("simulator/status") == "online" and len(subscriber.topics) > 100)
        yield house
    house.close()


async def test_every_kind_obeys_and_reports_on_the_topics_it_announced(house, subscriber):
    lit = '{"state": "ON", "color_mode": "brightness", "brightness": 127}'
    for device, command_key, payload, state_key, state in [
        ("study_lamp", "command_topic", '{"state":"ON","brightness":127}', "state_topic", lit),
        ("sprinkler", "command_topic", "ON", "state_topic", "ON"),
        ("bathroom_fan", "percentage_command_topic", "40", "percentage_state_topic", "40"),
        ("living_room_blind", "set_position_topic", "30", "position_topic", "30"),
        ("living_room_blind", "command_topic", "CLOSE", "state_topic", "closed"),
        ("main_valve", "command_topic", "CLOSE", "state_topic", "closed"),
        ("front_lock", "command_topic", "UNLOCK", "state_topic", "UNLOCKED"),
        ("radiator", "temperature_command_topic", "24.5", "action_topic", "heating"),
        ("radiator", "mode_command_topic", "off", "mode_state_topic", "off"),
    ]:
        subscriber.send(device, command_key, payload)
        await until(lambda device=device, key=state_key, state=state: subscriber.read(device, key) == state)
    assert (house.rooms["study"].lux, house.devices["sprinkler"].flow) == (400, 12)


async def test_sensors_and_buttons_speak(house, subscriber):
    house.devices["living_room_window"].open = True
    house.devices["bedside_button"].press("double")
    await until(lambda: subscriber.read("bedside_button", "state_topic") == '{"event_type": "double"}')
    assert subscriber.config("living_room_window")["device_class"] == "window"
    assert subscriber.read("living_room_window", "state_topic") == "ON"


async def test_a_device_returns_at_a_new_address_with_its_identity(house, subscriber):
    lamp, before = house.devices["porch_lamp"], subscriber.config("porch_lamp")
    lamp.drop_out()
    await until(lambda: not subscriber.available("porch_lamp"))
    lamp.come_back(name="Outside", address="front/door lamp")
    await until(lambda: subscriber.available("porch_lamp"))
    after = subscriber.config("porch_lamp")
    assert (after["unique_id"], after["device"]["name"]) == (before["unique_id"], "Outside")
    assert subscriber.topics[before["state_topic"]] == ""
    subscriber.connection.publish(before["command_topic"], '{"state":"OFF"}')
    subscriber.send("porch_lamp", "command_topic", '{"state":"ON"}')
    await until(lambda: lamp.on)
    assert len(lamp.commands) == 1


async def test_nonsense_moves_nothing(house, subscriber):
    for payload in b"\xff", "ON", "[]", '{"state":"ON","brightness":NaN}', '{"state":"ON","brightness":"x"}':
        subscriber.send("hall_lamp", "command_topic", payload)
    subscriber.send("sprinkler", "command_topic", "ON")
    await until(lambda: house.devices["sprinkler"].on)
    assert not house.devices["hall_lamp"].commands


async def test_the_plugin_serves_a_broker_instead_of_the_hub_and_outlasts_its_restart(tmp_path, broker, subscriber):
    hub = Lender(tmp_path)
    plugin = await hub.start(load_plugin(), story="none", mqtt_port=broker.port)
    await until(lambda: subscriber.topics.get("simulator/status") == "online")
    broker.restart()
    subscriber.topics.clear()
    await until(lambda: subscriber.topics.get("simulator/status") == "online" and len(subscriber.topics) > 100)
    await plugin.stop()
    await until(lambda: subscriber.topics["simulator/status"] == "offline")
    assert not hub.entities
    assert any(hub.health) and hub.health[-1] is None


async def test_awkward_devices_use_the_words_of_discovery(house, subscriber):
    door = GarageDoor(house, "garage", one_button=True, travel=600)
    Lock(house, "bolt", reports_activity=True, jam_next=1)
    socket = Relay(house, "socket", reports_state=False)
    await until(lambda: any("/socket/main/" in topic for topic in subscriber.topics))
    assert subscriber.config("garage")["payload_open"] == subscriber.config("garage")["payload_close"]
    assert "state_topic" not in subscriber.config("socket")
    subscriber.send("garage", "command_topic", subscriber.config("garage")["payload_open"])
    subscriber.send("bolt", "command_topic", "UNLOCK")
    subscriber.send("socket", "command_topic", "ON")
    await until(lambda: subscriber.read("garage", "state_topic") == "closing" == door.activity)
    await until(lambda: subscriber.read("bolt", "state_topic") == "JAMMED" and socket.on)
