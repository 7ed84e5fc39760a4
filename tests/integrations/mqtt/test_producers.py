"""Other people's programs announce their devices through Mosquitto to the real `engine`."""

import contextlib
import json
import random
import socket
import subprocess
import sys
import threading

import pytest
from ha_mqtt_discoverable import DeviceInfo, Settings, sensors

from tests.support.daemon import Daemon, eventually
from tests.support.mosquitto import Mosquitto

RTL_433_SCRIPT = "/usr/share/doc/rtl-433/examples/rtl_433_mqtt_hass.py"
SAMPLES_PER_MS = 250


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def hub(tmp_path, broker):
    with Daemon(tmp_path / "hub", f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n') as hub:
        hub.start()
        yield hub


def readings(world):
    return {
        f"{entity['name']}:{name}": seen["value"]
        for entity in world["entities"]
        for name, seen in entity["observations"].items()
    }


def shows(hub, expected):
    eventually(lambda: expected.items() <= readings(hub.ask("world.observe")).items())
    return expected.items() <= readings(hub.json("world", "observe")).items()


@pytest.fixture
def offer(broker):
    """Announce one part of a shed. It does with each command what `obey` says."""
    parts, shed = [], DeviceInfo(name="Shed", identifiers="shed-1", suggested_area="Garden")

    def offer(kind, name, obey=None, **info):
        entity = getattr(sensors, f"{kind}Info")(name=name, unique_id=name, device=shed, **info)
        settings = Settings(mqtt=Settings.MQTT(host="127.0.0.1", port=broker.port), entity=entity)
        callbacks = [lambda _client, _data, message: obey(part, message.payload.decode())] if obey else []
        parts.append(part := getattr(sensors, kind)(settings, *callbacks))
        part.write_config()
        return part

    yield offer
    for part in parts:
        part.mqtt_client.disconnect()
        part.mqtt_client.loop_stop()


def obey_as_a_lamp(lamp, command):
    wanted = json.loads(command)
    lamp.brightness(wanted["brightness"]) if "brightness" in wanted else lamp.off()


def test_ha_mqtt_discoverable(hub, offer):
    air = offer("Sensor", "air", device_class="temperature", unit_of_measurement="°F")
    door = offer("BinarySensor", "door", device_class="door")
    pump = offer("Switch", "pump", lambda pump, command: pump.on() if command == "ON" else pump.off())
    offer("Light", "lamp", obey_as_a_lamp, brightness=True)
    offer("Cover", "blind", lambda blind, command: blind.open() if command == "OPEN" else blind.closed())
    offer("Lock", "bolt", lambda bolt, command: bolt.locked() if command == "LOCK" else bolt.unlocked())
    offer("Number", "flow", lambda flow, command: flow.set_value(float(command)), max=10, step=0.5)
    offer("Select", "season", lambda season, command: season.select_option(command), options=["summer", "winter"])

    def report():  # it retains no state, so one that comes before the hub listens is lost
        air.set_state(68), door.on(), pump.on(), pump.off()
        return {"shed.air:temperature": 20, "shed.door:door": True, "shed.pump:on": False}

    eventually(lambda: report().items() <= readings(hub.ask("world.observe")).items())
    eventually(lambda: len(hub.ask("devices.show", name="shed")["entities"]) == 8)
    for part, word in ("pump", "on"), ("lamp", "brightness=40"), ("blind", "open"), ("bolt", "locked"):
        assert "reports" in hub.engine("devices", "set", f"shed.{part}", word)
    for part, word in ("flow", "2.5"), ("season", "winter"):
        assert "reports" in hub.engine("devices", "set", f"shed.{part}", word)
    assert shows(hub, {"shed.pump:on": True, "shed.lamp:brightness": 40, "shed.blind:open": True})
    assert shows(hub, {"shed.bolt:locked": True, "shed.flow:value": 2.5, "shed.season:value": "winter"})

    pump.delete()
    eventually(lambda: "shed.pump:on" not in readings(hub.ask("world.observe")))


def nexus_thermometer(tenths_of_a_degree, humidity):
    """What a receiver samples of one transmission by sensor 181 on channel 2: each bit is the gap after a pulse."""
    noise = random.Random(0)

    def silence(ms):
        return bytes(noise.choices((126, 127, 128, 129), k=2 * SAMPLES_PER_MS * ms))

    pulse = b"\xf0\x80" * (SAMPLES_PER_MS // 2)
    bits = f"{181:08b}1001{tenths_of_a_degree:012b}1111{humidity:08b}"
    row = b"".join(pulse + silence(2 if bit == "1" else 1) for bit in bits) + pulse + silence(4)
    return silence(300) + row * 6 + silence(300)


@contextlib.contextmanager
def receiver(signal):
    """An rtl_tcp server that plays one signal over and over, a few times as fast as life. Yields its port."""
    done = threading.Event()

    def serve():
        with contextlib.suppress(OSError), server.accept()[0] as client:
            client.sendall(b"RTL0" + (5).to_bytes(4) + (29).to_bytes(4))
            while not done.wait(0.2):
                client.sendall(signal)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield server.getsockname()[1]
        finally:
            done.set()


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command))) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.peers
def test_rtl_433_and_its_discovery_script(hub, broker):
    with (
        receiver(nexus_thermometer(215, 48)) as port,
        running(sys.executable, RTL_433_SCRIPT, "--host", "127.0.0.1", "--port", broker.port, "--retain"),
        running("rtl_433", "-d", f"rtl_tcp:127.0.0.1:{port}", "-R", 19, "-F", f"mqtt://127.0.0.1:{broker.port}"),
    ):
        name = "nexus_th_2_181"
        assert shows(hub, {f"{name}.t:temperature": 21.5, f"{name}.h:humidity": 48, f"{name}.b:battery": 100})
        assert "Nexus-TH" in hub.engine("devices", "show", name)
