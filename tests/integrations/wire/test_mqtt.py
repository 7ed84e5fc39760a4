import asyncio
import select
import socket
import ssl

import pytest

from integrations.wire import mqtt
from integrations.wire.mqtt import Broker, MqttConnection
from integrations.wire.mqtt_packets import Message, read_publish
from integrations.wire.mqtt_stream import MAX_PACKET_BYTES
from tests.support.mosquitto import Mosquitto, free_port, until

CONNECT = b"\x10\x0d\0\4MQTT\4\2\0\x3c\0\1x"


class Peer:
    def __init__(self, broker, *filters, **options):
        self.heard, self.causes, self.oversized, self.settled = [], [], [], 0
        self.link = MqttConnection(
            broker,
            options.pop("on_message", self.heard.append),
            on_down=self.causes.append,
            on_subscribed=self._settle,
            on_oversized=self.oversized.append,
            **options,
        )
        self.link.subscribe(*filters)
        self.link.start()

    def _settle(self):
        self.settled += 1

    async def ready(self):
        await until(lambda: self.settled)
        return self


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
async def connect():
    peers = []

    def connect(broker, *filters, **options):
        broker = broker if isinstance(broker, Broker) else Broker("127.0.0.1", broker.port)
        peers.append(Peer(broker, *filters, **options))
        return peers[-1]

    yield connect
    for peer in peers:
        await peer.link.stop()


async def test_subscriptions_outlive_a_broker_restart_and_nothing_is_queued(mosquitto, connect):
    peer = await connect(mosquitto, "a/#").ready()
    mosquitto.stop()
    await until(lambda: peer.causes)
    with pytest.raises(ConnectionError):
        peer.link.publish("a/late", "x", qos=1)
    mosquitto.start()
    await until(lambda: peer.settled == 2)
    peer.link.publish("a/b", "back")
    assert await until(lambda: peer.heard) == [Message("a/b", b"back")]


async def test_a_publish_reaches_the_socket_without_a_turn_of_the_loop(mosquitto, connect):
    peer = await connect(mosquitto, "a").ready()
    peer.link.publish("a", "now")
    own_socket = peer.link._session.stream.transport.get_extra_info("socket")
    assert select.select([own_socket], [], [], 5)[0]
    assert own_socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize("qos", [0, 1, 2])
async def test_messages_at_each_step_of_the_length_encoding_pass_through_mosquitto(mosquitto, connect, qos):
    peer, topic = await connect(mosquitto, "é/#").ready(), "é/x"
    sizes = [0, *(edge - 6 + past for edge in (127, 16_383, 2_097_151) for past in (0, 1))]
    for count, size in enumerate(sizes, 1):
        peer.link.publish(topic, b"\xff" * size, qos=qos)
        await until(lambda count=count: len(peer.heard) == count)
    assert peer.heard == [Message(topic, b"\xff" * size) for size in sizes]
    for bad in "", "a/+", "a/#", "x" * 65_536:
        with pytest.raises(ValueError, match="opic"):
            peer.link.publish(bad, "x", qos=qos)
    assert not peer.causes


def test_the_packet_id_of_an_acknowledged_message_is_no_part_of_its_payload():
    assert read_publish(0x33, b"\0\1a\0\7on") == Message("a", b"on", retained=True)


async def retain(writer, topics, size):
    for number, topic in enumerate(topics):
        writer.link.publish(topic, bytes(size), retain=True)
        if number % 200 == 199:
            writer.link.publish("done", "")
            await until(lambda number=number: len(writer.heard) > number // 200)


async def test_no_retained_message_is_lost_to_the_brokers_queue_limit(mosquitto, connect):
    topics = [f"house/{number // 100}/{number}" for number in range(4000)]
    await retain(await connect(mosquitto, "done").ready(), topics, 8000)
    by_name = await connect(mosquitto, *topics).ready()
    by_wildcard = await connect(mosquitto, *(f"house/{floor}/+" for floor in range(40))).ready()
    for reader in by_name, by_wildcard:
        assert {message.topic for message in reader.heard if message.retained} == set(topics)


async def test_a_filter_that_overruns_the_broker_is_named(tmp_path, connect):
    overrun, heard = [], []

    def fall_behind(message):
        """A reader that keeps up loses nothing. This one stalls as each fetch begins, until the broker is done."""
        heard.append(message.topic)
        if message.topic == heard[0]:
            with socket.create_connection(("127.0.0.1", stingy.port), timeout=60) as other:
                other.sendall(CONNECT)
                assert other.recv(4)  # Mosquitto has one thread, so it answers only after the fetch

    with Mosquitto(tmp_path, options=["max_queued_messages 10"]) as stingy:
        await retain(await connect(stingy, "done").ready(), [f"house/{number}" for number in range(4000)], 10_000)
        await connect(stingy, "shed/#", "house/#", on_message=fall_behind, on_overrun=overrun.append).ready()
    topics = set(heard)  # it is fetched with its neighbour, and again alone
    assert (len(topics) < 4000, overrun) == (True, ["house/#"])


async def test_the_will_is_published_on_a_clean_stop_too(mosquitto, connect):
    watcher = await connect(mosquitto, "status").ready()
    leaver = await connect(mosquitto, will=Message("status", b"offline")).ready()
    leaver.link._session.stream.close()
    await until(lambda: watcher.heard and leaver.settled == 2)
    await leaver.link.stop()
    await until(lambda: len(watcher.heard) == 2)
    assert watcher.heard == [Message("status", b"offline")] * 2


async def test_an_oversized_message_is_skipped_and_the_next_one_read(mosquitto, connect):
    reader, writer = await connect(mosquitto, "#").ready(), await connect(mosquitto).ready()
    writer.link._session.publish("camera", bytes(MAX_PACKET_BYTES + 1), 0, False)
    writer.link._session.publish("next", b"fine", 0, False)
    assert await until(lambda: reader.heard) == [Message("next", b"fine")]
    assert reader.oversized == ["camera"]


async def test_a_handler_that_raises_does_not_cost_the_connection(mosquitto, connect):
    numbers = []
    peer = await connect(mosquitto, "n", on_message=lambda message: numbers.append(int(message.payload))).ready()
    peer.link.publish("n", "one")
    peer.link.publish("n", "2")
    assert await until(lambda: numbers) == [2]
    assert not peer.causes


async def test_password_and_tls(tmp_path, connect):
    with Mosquitto(tmp_path, login=("hub", "sésame"), tls=True) as secured:
        trusting = ssl.create_default_context(cafile=secured.certificate)
        good = connect(Broker("127.0.0.1", secured.port, "hub", "sésame", trusting))
        wrong = connect(Broker("127.0.0.1", secured.port, "hub", "guess", trusting))
        wary = connect(Broker("127.0.0.1", secured.port, "hub", "sésame", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)))
        plain = connect(Broker("127.0.0.1", secured.port, "hub", "sésame"))
        await until(lambda: good.settled and wrong.causes and wary.causes and plain.causes)
    assert "refused the login" in wrong.causes[0]
    assert "certificate is not trusted" in wary.causes[0]
    assert "TLS" in plain.causes[0]
    assert "sésame" not in repr(good.link.broker)


async def test_a_missing_or_mute_broker_is_named(connect, monkeypatch):
    monkeypatch.setattr(mqtt, "CONNECT_SECONDS", 0.05)
    writers = []
    async with await asyncio.start_server(lambda _, writer: writers.append(writer), "127.0.0.1", 0) as server:
        mute = connect(Broker(*server.sockets[0].getsockname()))
        missing = connect(Broker("127.0.0.1", free_port()))
        await until(lambda: mute.causes and missing.causes)
        for writer in writers:
            writer.close()
    assert (mute.causes[0], missing.causes[0]) == ("it does not answer", "nothing is listening there")
