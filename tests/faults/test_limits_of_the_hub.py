"""Each limit on what a running hub is sent, at its edge and just past it, under a cap on memory and time."""

import contextlib
import http.client
import json
import re
import socket

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from hub import places
from tests.faults.capped import capped
from tests.support.daemon import Daemon, eventually
from tests.support.mosquitto import free_port

MIB = 2**20
SETTINGS = """
[simulator]
story = "none"
[mqtt]
port = {port}
[mqtt.devices.tank]
state_topic = "tank"
key = "level"
[mqtt.devices.sign]
state_topic = "sign"
type = "text"
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("limits"), free_port()
    with Daemon(folder / "hub", SETTINGS.format(port=port), program=capped(folder)) as hub:
        hub.start()
        hub.broker_port, hub.web_port = port, int(eventually(lambda: re.search(r"127.0.0.1:(\d+)/", hub.log))[1])
        yield hub


@pytest.fixture
def hub(running):
    """One hub takes it all, and is none the worse."""
    yield running
    assert eventually(lambda: running.ask("status"), 10) and "Traceback" not in running.log, running.log[-5000:]


def connected(hub):
    client = socket.socket(socket.AF_UNIX)
    places.connect(client, places.state_dir(hub.directory))
    return client


def said_to(hub, line):
    """The details of the refusal, if there is one."""
    with connected(hub) as client, client.makefile("rb") as reader:
        with contextlib.suppress(BrokenPipeError):
            client.sendall(line.encode() + b"\n")
        answer = json.loads(reader.readline())
    assert "crash" not in answer
    return " ".join(answer.get("details", ()))


def request(operation, **arguments):
    return json.dumps({"operation": operation, "arguments": arguments})


def setup(count):
    return request("setup", files={f"{each}.toml": "" for each in range(count)})


@pytest.mark.parametrize(
    ("edge", "make", "said"),
    [
        (4 * MIB, lambda n: request("status").ljust(n), "at most 4 MiB"),
        (20, lambda n: request("devices.set", name="hall_lamp", words=["on"] * n), "at most 20 words"),
        (10_000, lambda n: request("log", limit=n), "at most 10000 entries"),
        (256, lambda n: request("password.set", password="x" * n), "8 to 256"),
        (1000, setup, "more than 1000 goal files"),
    ],
    ids=["request", "words", "log", "password", "files"],
)
def test_one_request(hub, edge, make, said):
    assert said_to(hub, make(edge)) == ""
    assert said in said_to(hub, make(edge + 1))


def test_the_command_line_passes_on_why_a_request_is_too_large(hub, tmp_path):
    for name in "abcd":
        (tmp_path / name).write_text("#" * 2 * MIB)
    assert "at most 4 MiB" in hub.engine("setup", *tmp_path.iterdir(), status=10)


@pytest.mark.parametrize("line", ["[" * MIB, f"[{'[],' * MIB}0]"], ids=["deep", "wide"])
def test_a_request_that_would_take_all_memory(hub, line):
    assert "one line of JSON" in said_to(hub, line)


@pytest.mark.parametrize(
    ("edge", "make", "said"),
    [
        (500, lambda n: request("flags.set", flag=f"f{n}", value=True), "at most 500 flags"),
        (100, lambda n: request("tokens.create", name=f"t{n}"), "at most 100 tokens"),
    ],
    ids=["flags", "tokens"],
)
def test_what_adds_up(hub, edge, make, said):
    for each in hub.ask("tokens.list")["tokens"]:
        hub.ask("tokens.revoke", name=each["name"])
    assert not any(said_to(hub, make(each)) for each in range(edge))
    assert said in said_to(hub, make(edge))
    hub.ask("tokens.revoke", name="t0")


def test_names_and_versions(hub):
    def rename(old, new):
        assert hub.ask("devices.assign", devices=[old], name=new)

    rename("porch_lamp", "x" * 81)
    assert hub.ask("devices.show", name="porch_lamp")["name"] == "x" * 80
    for number in range(8):
        assert hub.ask("devices.show", name="x" * 80)
        rename("porch_lamp", f"n{number}")
    assert hub.ask("devices.show", name="x" * 80) is None and hub.ask("devices.show", name="n0")

    for number in range(1, 22):
        goal = f'[a]\nmaintain = "washer.power < {number}"\nusing = []'
        assert hub.ask("setup", files={"a": goal}, activate=True)
    assert len(hub.ask("goals.show", name="a")["versions"]) == 20


def test_clients_of_the_socket(hub):
    with contextlib.ExitStack() as idle:
        for _ in range(63):
            idle.enter_context(connected(hub))
        assert hub.ask("status")
        eventually(lambda: idle.enter_context(connected(hub)) and hub.ask("status") is None)


def test_the_most_goals_are_kept(tmp_path, full):
    """At full length they also have the most terms."""
    more = "house_meter.power < 5000 and " * (6 if full else 0)
    goal = f'[g{{}}]\nmaintain = "{more}main_valve.open"\nusing = []\n'
    settings = "[mqtt]\nenabled = false\n[simulator]\nstory = 'none'"
    with Daemon(tmp_path / "hub", settings, program=capped(tmp_path)) as hub:
        hub.start()
        hub.activate("".join(map(goal.format, range(5000))))
        assert "at most 5000 goals" in said_to(hub, request("setup", files={"more.toml": goal.format("x")}))
        eventually(lambda: hub.status("g4999") == "monitoring")


def post(hub, path, body, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", hub.web_port, timeout=60)) as web:
        web.request("POST", path, body, headers)
        return web.getresponse().status


def test_http_bodies(hub):
    token = {"Authorization": f"Bearer {hub.ask('tokens.create', name='bodies')['token']}"}
    assert [post(hub, "/api/v1/setup", "{}".ljust(4 * MIB + past), **token) for past in (0, 1)] == [200, 413]
    assert post(hub, "/api/v1/setup", "[" * (4 * MIB), **token) == 400
    assert post(hub, "/api/v1/setup", f"[{'[],' * MIB}0]", **token) == 400
    assert [post(hub, "/login", "x" * (8192 + past)) for past in (0, 1)] == [401, 413]


def test_http_connections(hub):
    def answered():
        web = held.enter_context(contextlib.closing(http.client.HTTPConnection("127.0.0.1", hub.web_port, timeout=60)))
        with contextlib.suppress(ConnectionError):
            web.request("GET", "/healthz")
            return web.getresponse().read()

    with contextlib.ExitStack() as held:
        assert [bool(answered()) for _ in range(201)] == [True] * 200 + [False]
    with contextlib.ExitStack() as held:
        eventually(answered)


@contextlib.contextmanager
def publisher(hub, port):
    eventually(lambda: not hub.ask("status")["problems"])
    client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
    client.connect("127.0.0.1", port)
    client.loop_start()
    eventually(client.is_connected)
    yield client
    client.disconnect()
    client.loop_stop()


@pytest.fixture
def device(hub):
    with publisher(hub, hub.broker_port) as client:
        yield client


def value(hub, name):
    (entity,) = hub.ask("devices.show", name=name)["entities"]
    return entity["observations"]["value"]["value"]


@pytest.mark.parametrize(
    ("edge", "make"),
    [
        (256 * 1024, lambda n: '{"level": 7}'.ljust(n)),
        (32, lambda n: f'{{"level": 7, "more": {"[" * (n - 1)}{"]" * (n - 1)}}}'),
    ],
    ids=["bytes", "depth"],
)
def test_a_message_past_a_limit_makes_its_reading_unknown(hub, device, edge, make):
    device.publish("tank", make(edge))
    eventually(lambda: value(hub, "tank") == 7)
    device.publish("tank", make(edge + 1))
    eventually(lambda: value(hub, "tank") is None)


def test_a_reading_past_a_limit(hub, device):
    for number, read in (1e18, 1e18), (1.000001e18, None):
        device.publish("tank", json.dumps({"level": number}))
        eventually(lambda read=read: value(hub, "tank") == read)
    for letter, length in ("a", 255), ("b", 256):
        device.publish("sign", letter * length)
        eventually(lambda letter=letter: value(hub, "sign") == letter * 255)


def announce(device, name, count=1, size=0, **keys):
    parts = {f"c{each}": {"p": "sensor", "unique_id": f"{name}{each}", **keys} for each in range(count)}
    config = {"dev": {"ids": name, "name": name}, "o": {"name": "test"}, "state_topic": name, "cmps": parts}
    device.publish(f"homeassistant/device/{name}/config", json.dumps(config).ljust(size), qos=1).wait_for_publish(60)


def parts(hub, name):
    return len((hub.ask("devices.show", name=name) or {}).get("entities", ()))


def test_a_templates_source(hub, device):
    for name, length in ("fits", 16_384), ("long", 16_385):
        announce(device, name, value_template="{{" + "7".center(length - 4) + "}}")
    eventually(lambda: parts(hub, "fits"))
    eventually(lambda: device.publish("long", "1") and "longer than 16384 characters" in hub.log)
    eventually(lambda: device.publish("fits", "1") and value(hub, "fits") in (7, "7"))
    assert hub.log.count("longer than 16384 characters") == 1


def test_what_devices_announce(tmp_path, full):
    """The configs fill their 48 MiB, and at full length their components also pass the limit on entities."""
    port = free_port()
    with Daemon(tmp_path / "hub", f"[mqtt]\nport = {port}", program=capped(tmp_path)) as hub:
        hub.start()
        with publisher(hub, port) as device:
            for number in range(20 if full else 1):
                announce(device, f"wide{number}", 1001, 256 * 1024)
                eventually(lambda number=number: parts(hub, f"wide{number}") == 1000)
            assert "more than 1000 components" in hub.log and "more than 20000 entities" not in hub.log
            shown = hub.ask("devices.show", name="wide0")["entities"][0]["details"]["config"]
            assert list(shown["cmps"]) == ["c0"]
            for later in range(number + 1, 48 * 4 + 1):
                announce(device, f"large{later}", 1, 256 * 1024)
            eventually(lambda: "48 MiB in all" in hub.log)
            assert re.findall(r"device/(\w+)/config.*48 MiB", hub.log) == ["large192"]
            eventually(lambda: "more than 20000 entities" in hub.log if full else parts(hub, "large191"))
            assert parts(hub, "wide0") == 1000 and "Traceback" not in hub.log


def test_a_packet_past_the_brokers_limit_drops_its_sender(hub, device):
    head = 5 + len("..camera..")  # the fixed header, the topic, its length and the packet's id
    device.publish("camera", bytes(8 * MIB - head), qos=1).wait_for_publish(60)
    assert device.is_connected()
    device.publish("camera", bytes(8 * MIB - head + 1), qos=1)
    eventually(lambda: not device.is_connected())


def test_retained_messages_past_the_brokers_limit_are_passed_over(hub, device):
    heard = []
    device.on_message = lambda _client, _data, message: heard.append(message.topic)
    for number in range(17):
        topic = f"kept/{number:02}"
        device.publish(topic, bytes(4 * MIB - 100), qos=1, retain=True).wait_for_publish(60)
    device.subscribe([("kept/16", 0), ("kept/15", 0)])
    assert eventually(lambda: heard) == ["kept/15"]


def test_the_number_of_retained_messages(tmp_path):
    port, heard = free_port(), []
    with Daemon(tmp_path / "hub", f"[mqtt]\nport = {port}", program=capped(tmp_path)) as hub:
        hub.start()
        with publisher(hub, port) as device:
            device.on_message = lambda _client, _data, message: heard.append(message.topic)
            device.subscribe("#")
            device.publish("start", "", qos=1).wait_for_publish(60)
            own = eventually(lambda: "start" in heard and heard).index("start")
            device.unsubscribe("#")
            for number in range(own + 1, 100_002):
                device.publish(f"kept/{number}", "x" * 600, retain=True)
            device.subscribe([("kept/100001", 0), ("kept/100000", 0)])
            eventually(lambda: "kept/100000" in heard)
            assert "kept/100001" not in heard and hub.stop() == 0 and "Traceback" not in hub.log


def test_clients_of_the_broker(hub):
    def admitted(number):
        client = held.enter_context(socket.create_connection(("127.0.0.1", hub.broker_port), 60))
        with contextlib.suppress(ConnectionError):
            client.sendall(b"\x10\x0f\x00\x04MQTT\x04\x02\x00\x00\x00\x03" + b"%03d" % number)
            return client.recv(4) == b"\x20\x02\x00\x00"

    eventually(lambda: not hub.ask("status")["problems"])
    with contextlib.ExitStack() as held:
        assert [bool(admitted(each)) for each in range(500)] == [True] * 499 + [False]  # the hub is one of them
