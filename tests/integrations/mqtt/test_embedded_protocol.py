"""The embedded broker against paho, Mosquitto's clients and bytes written by hand from the specification."""

import asyncio
import random
import socket

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5, MQTTv31, MQTTv311, topic_matches_sub
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from integrations.mqtt.embedded import EmbeddedBroker, exchange, outbox, server
from integrations.wire.mqtt import Broker
from integrations.wire.mqtt_packets import packet
from integrations.wire.mqtt_topics import TopicTree
from tests.integrations.mqtt.rig import Peer
from tests.support.mosquitto import free_port, until

LOGIN_4 = packet(0x10, b"\0\4MQTT\4\2\0\0\0\3tab")
LOGIN_5 = packet(0x10, b"\0\4MQTT\5\2\0\0\0\0\3tab")


class Bench:
    """A broker, and clients that are closed with it."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.notes = []
        self.closers = []

    async def start(self, *login):
        self.broker = EmbeddedBroker(
            Broker("127.0.0.1", self.port, *login),
            self.folder,
            is_config=lambda topic: False,
            birth_for=lambda topic: None,
            note=self.notes.append,
        )
        await self.broker.start(["127.0.0.1"])

    async def paho(self, name="", protocol=MQTTv5, login=None, will=None, **options):
        client = Client(CallbackAPIVersion.VERSION2, name, protocol=protocol, reconnect_on_failure=False)
        client.heard, client.answers, client.endings = [], [], []
        client.on_connect = lambda _, __, ___, code, properties: client.answers.append((code, properties))
        client.on_subscribe = client.on_unsubscribe = lambda _, __, ___, codes, ____: client.answers.append(codes)
        client.on_message = lambda _, __, message: client.heard.append(message)
        client.on_disconnect = lambda _, __, ___, code, ____: client.endings.append(code)
        if login:
            client.username_pw_set(*login)
        if will:
            client.will_set(*will)
        client.connect("127.0.0.1", self.port, **options)
        self.closers.append(asyncio.create_task(self._pump(client)).cancel)
        await until(lambda: client.answers)
        return client

    async def _pump(self, client):
        try:
            while True:
                if client.loop(0):
                    return
                await asyncio.sleep(0.001)
        finally:
            if client.socket():
                client.socket().close()

    async def raw(self, *packets):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.closers.append(writer.close)
        writer.write(b"".join(packets))
        return reader, writer


@pytest.fixture
async def bench(tmp_path):
    bench = Bench(tmp_path)
    await bench.start()
    yield bench
    for close in bench.closers:
        close()
    await bench.broker.stop()


def properties(kind, **values):
    made = Properties(kind)
    for name, value in values.items():
        setattr(made, name, value)
    return made


async def settled(client):
    """Once the broker has handled all that it sent, and it has read all that the broker had for it."""
    count = len(client.answers)
    client.unsubscribe("settled")
    await until(lambda: len(client.answers) > count and client.answers[-1] in ([], [0x11]))
    return [(each.topic, each.payload, bool(each.retain)) for each in client.heard]


@pytest.mark.parametrize("protocol", [MQTTv31, MQTTv311, MQTTv5])
async def test_each_version_publishes_at_each_qos_and_reads_what_is_retained(bench, protocol):
    writer, reader = await bench.paho("writer", protocol), await bench.paho("reader", protocol)
    sent = [writer.publish(f"é/{qos}", bytes(100_000 * qos + 1), qos, retain=True) for qos in range(3)]
    await until(lambda: all(each.is_published() for each in sent))
    reader.subscribe("é/+", 2)
    assert await settled(reader) == [(f"é/{qos}", bytes(100_000 * qos + 1), True) for qos in range(3)]
    assert bench.notes == []


async def test_an_mqtt_5_client_is_told_its_id_and_what_is_not_offered(bench):
    client = await bench.paho(properties=properties(PacketTypes.CONNECT, SessionExpiryInterval=3600))
    offer = client.answers[0][1]
    assert offer.AssignedClientIdentifier
    assert (offer.SessionExpiryInterval, offer.SharedSubscriptionAvailable, offer.MaximumPacketSize) == (0, 0, 2**23)
    client.subscribe([("$share/group/a", 0), ("a", 1)])
    await settled(client)
    assert client.answers[1] == [0x9E, 0]


async def test_properties_reach_mqtt_5_with_every_subscription_id_and_are_left_out_for_3(bench):
    new, old = await bench.paho(), await bench.paho(protocol=MQTTv311)
    for identifier, topic_filter in (7, "a/#"), (300, "a/+"):
        new.subscribe(topic_filter, properties=properties(PacketTypes.SUBSCRIBE, SubscriptionIdentifier=identifier))
    old.subscribe("a/b")
    await settled(old)
    values = {"ResponseTopic": "r", "CorrelationData": b"\0", "UserProperty": [("k", "1"), ("k", "2")]}
    new.publish("a/b", "x", properties=properties(PacketTypes.PUBLISH, **values))
    assert await settled(new) == await settled(old) == [("a/b", b"x", False)]
    arrived = new.heard[0].properties
    assert {name: getattr(arrived, name) for name in values} == values
    assert sorted(arrived.SubscriptionIdentifier) == [7, 300]


@pytest.mark.parametrize(
    ("options", "heard"),
    [
        ({}, [(b"old", True), (b"old", True), (b"new", False)]),
        ({"retainHandling": 1}, [(b"old", True), (b"new", False)]),
        ({"retainHandling": 2, "retainAsPublished": True}, [(b"new", True)]),
        ({"retainHandling": 2, "noLocal": True}, []),
    ],
)
async def test_subscription_options(bench, options, heard):
    client = await bench.paho()
    client.publish("a", "old", retain=True)
    for _ in range(2):
        client.subscribe("a", options=SubscribeOptions(**options))
    await settled(client)
    client.publish("a", "new", retain=True)
    assert [each[1:] for each in await settled(client)] == heard


async def test_a_message_expires_and_one_too_large_for_its_reader_is_left_out(bench):
    client = await bench.paho(properties=properties(PacketTypes.CONNECT, MaximumPacketSize=100))
    for topic, seconds in ("short", 5), ("long", 60):
        expiry = properties(PacketTypes.PUBLISH, MessageExpiryInterval=seconds)
        client.publish(topic, "x", retain=True, properties=expiry)
    client.publish("large", bytes(100), retain=True)
    await settled(client)
    later = bench.broker.exchange.now() + 10
    bench.broker.exchange.now = lambda: later
    client.subscribe("#")
    assert await settled(client) == [("long", b"x", True)]
    assert client.heard[0].properties.MessageExpiryInterval <= 50


@pytest.mark.parametrize(("goodbye", "wills"), [(b"\xe0\0", 0), (b"\xe0\1\0", 0), (b"\xe0\1\4", 1), (b"", 1)])
async def test_only_a_plain_goodbye_withdraws_the_will(bench, goodbye, wills):
    watcher = await bench.paho()
    watcher.subscribe("w")
    await settled(watcher)
    reader, writer = await bench.raw(packet(0x10, b"\0\4MQTT\5\6\0\0\0\0\1c\5\x18\0\0\0\x09\0\1w\0\3bye"), goodbye)
    writer.write_eof()
    await reader.read()
    assert await settled(watcher) == [("w", b"bye", False)] * wills


async def test_a_silent_client_is_dropped(bench):
    reader, _ = await bench.raw(packet(0x10, b"\0\4MQTT\5\2\0\1\0\0\1c"))
    assert (await reader.read()).endswith(b"\xe0\2\x8d\0")


async def test_only_the_right_password_takes_an_id_over_and_a_wrong_one_is_traced_once(bench):
    await bench.broker.stop()
    await bench.start("home", "right")
    first = await bench.paho("plug", login=("home", "right"))
    for protocol in MQTTv311, MQTTv5:
        assert (await bench.paho("plug", protocol, login=("home", "hunter2"))).answers[0][0] == "Not authorized"
    await settled(first)
    [note] = bench.notes
    assert ("'plug' at 127.0.0.1" in note, "hunter2" in note) == (True, False)
    await bench.paho("plug", login=("home", "right"))
    await until(lambda: first.endings)


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (b"\x16\3\1\2\0", b""),  # TLS
        (packet(0x10, b"\0\4MQTT\6\2\0\0\0\1c"), b"\x20\2\0\1"),
        (packet(0x10, b"\0\4MQTT\4\0\0\0\0\0"), b"\x20\2\0\2"),
        (packet(0x10, b"\0\4MQTT\5\2\0\0\4\x15\0\1x\0\1c"), b"\x20\3\0\x8c\0"),
        (LOGIN_5 + LOGIN_5, b"\xe0\2\x82\0"),
        (LOGIN_5 + packet(0x30, b"\0\1#\0"), b"\xe0\2\x90\0"),
        (LOGIN_5 + packet(0x30, b"\0\1\xff\0"), b"\xe0\2\x81\0"),
        (LOGIN_5 + packet(0x36, b"\0\1a\0\1\0"), b"\xe0\2\x81\0"),
        (LOGIN_5 + packet(0x30, b"\0\1a\3\x23\0\1"), b"\xe0\2\x94\0"),
        (LOGIN_5 + packet(0x30, b"\0\1a\4\1\0\1\0"), b"\xe0\2\x82\0"),
        (LOGIN_5 + packet(0x82, b"\0\1\0"), b"\xe0\2\x81\0"),
        (LOGIN_5 + b"\x30\xff\xff\xff\x7f", b"\xe0\2\x95\0"),
    ],
)
async def test_a_client_that_breaks_the_rules_is_told_why_and_so_is_the_owner(bench, sent, answer):
    reader, _ = await bench.raw(sent)
    assert (await reader.read()).endswith(answer)
    assert ["127.0.0.1" in note for note in bench.notes] == [True]


async def test_damaged_packets_raise_nothing(bench):
    failures = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: failures.append(context))
    chance = random.Random(5)
    talk = packet(0x82, b"\0\1\2\x0b\1\0\1#\0") + packet(0x35, b"\0\1a\0\1\5\2\0\0\0\1x") + b"\x62\2\0\1"
    for _ in range(300):
        sent = bytearray(LOGIN_5 + talk + packet(0xA2, b"\0\2\0\0\1#"))
        sent[chance.randrange(len(sent))] = chance.randrange(256)
        reader, writer = await bench.raw(sent)
        writer.write_eof()
        await reader.read()
    assert (failures, bench.broker.budget.used) == ([], 0)
    assert len(bench.notes) <= server.MAX_TRACES_PER_HOUR


async def test_a_message_sent_again_at_qos_2_arrives_once(bench):
    watcher = await bench.paho()
    watcher.subscribe("a")
    await settled(watcher)
    reader, _ = await bench.raw(LOGIN_4, packet(0x34, b"\0\1a\0\1x"), packet(0x3C, b"\0\1a\0\1x"), b"\x62\2\0\1")
    assert await reader.readexactly(16) == b"\x20\2\0\0\x50\2\0\1\x50\2\0\1\x70\2\0\1"
    assert await settled(watcher) == [("a", b"x", False)]


async def test_sleeping_readers_share_one_budget_and_cost_a_wakeful_one_nothing(bench, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_UNSENT_BYTES", 2**21)
    for number in range(4):
        tablet = socket.create_connection(("127.0.0.1", bench.port))
        bench.closers.append(tablet.close)
        tablet.sendall(LOGIN_4.replace(b"tab", b"ta%d" % number) + packet(0x82, b"\0\1\0\1#\0"))
    async with Peer(bench.port, "camera") as camera:
        for count in range(1, 31):
            camera.say("camera", bytes([count]) * 2**19)
            await until(lambda count=count: len(camera.heard) == count)
            assert bench.broker.budget.used <= 2**21
        assert (len(bench.broker.budget.outboxes), bench.broker.budget.used, camera.causes) == (1, 0, [])
    assert [each.payload for each in camera.heard] == [bytes([count]) * 2**19 for count in range(1, 31)]
    assert "'ta" in bench.notes[0]


async def test_more_can_be_retained_than_the_budget_holds_and_all_of_it_is_read(bench, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_UNSENT_BYTES", 2**16)
    monkeypatch.setattr(exchange, "MAX_RETAINED", 3000)
    sent = (packet(0x31, b"\0\4%04d" % number, bytes(1000)) for number in range(3001))
    await bench.raw(LOGIN_4, *sent)
    await until(lambda: bench.notes)
    async with Peer(bench.port, "#") as reader:
        assert [each.topic for each in reader.heard] == [f"{number:04}" for number in range(3000)]


async def test_clients_past_the_limit_are_refused_and_idle_connections_keep_nobody_out(bench, monkeypatch):
    monkeypatch.setattr(server, "MAX_CLIENTS", 2)
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 4)
    for _ in range(6):
        await bench.raw()
    verdicts = [(await bench.paho(name)).answers[0][0] for name in "abc"]
    assert verdicts == ["Success", "Success", "Server busy"]


@pytest.mark.parametrize("version", ["31", "311", "5"])
async def test_mosquittos_own_clients(bench, version):
    common = ["-h", "127.0.0.1", "-p", str(bench.port), "-V", version, "-q", "2"]
    writer = await asyncio.create_subprocess_exec("mosquitto_pub", *common, "-t", "a/b", "-m", "hello", "-r")
    assert await writer.wait() == 0
    reader = await asyncio.create_subprocess_exec(
        "mosquitto_sub", *common, "-t", "a/#", "-C", "1", "-W", "10", "-v", stdout=asyncio.subprocess.PIPE
    )
    assert (await reader.communicate())[0] == b"a/b hello\n"


def test_filters_match_as_in_paho_in_both_directions():
    chance = random.Random(1)

    def made(levels):
        return "/".join(chance.choices(levels, k=chance.randint(1, 4)))

    topics = {made(["a", "b", "", "$s"]) for _ in range(150)} - {""}
    filters = {made(["a", "", "$s", "+"]) + chance.choice(["", "/#"]) for _ in range(150)} - {""} | {"#"}
    by_topic, by_filter = TopicTree(), TopicTree()
    for tree, keys in (by_topic, topics), (by_filter, filters):
        for key in keys:
            tree.set(key, key)
    pairs = sorted((each, topic) for each in filters for topic in topics if topic_matches_sub(each, topic))
    assert sorted((each, topic) for each in filters for topic in by_topic.search(each) if topic) == pairs
    assert sorted((each, topic) for topic in topics for each in by_filter.matching(topic)) == pairs
    for topic in topics:
        by_topic.remove(topic)
    assert by_topic.nodes == 0


def test_a_search_does_not_visit_what_cannot_match():
    tree = TopicTree()
    for number in range(1000):
        tree.set(f"other/{number}/power", number)
    tree.set("cmnd/plug/POWER", "found")
    assert list(tree.search("cmnd/plug/#")) == [None, None, None, "found"]
