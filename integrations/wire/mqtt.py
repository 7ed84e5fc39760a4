"""An MQTT 3.1.1 connection that keeps itself up, on the event loop.

asyncio owns the socket (name lookup, TLS, TCP_NODELAY). Each attempt gets a clean session, so nothing sent to one
connection can reach the next.
"""

import asyncio
import contextlib
import itertools
import logging
import secrets
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from engine_sdk.backoff import Backoff
from integrations.wire import mqtt_packets as packets
from integrations.wire.mqtt_packets import Message
from integrations.wire.mqtt_stream import PacketStream

CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 30
FIRST_RETRY = 0.1
LONGEST_RETRY = 5.0
STEADY_SECONDS = 10  # a connection that lasted this long starts the retries over
FILTERS_PER_BATCH = 500
MAX_UNSENT_BYTES = 4 * 2**20
REFUSED_LOGIN = "it refused the login"
UNTRUSTED = "its certificate is not trusted"
"""How the causes begin that no retry will mend."""
_MARKER = "$SYS/broker/version"  # Mosquitto always has it retained
_REFUSALS = {
    1: "unsupported protocol version",
    2: "client identifier not valid",
    3: "server unavailable",
    4: "bad user name or password",
    5: "not authorized",
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Broker:
    """Where a broker is, and how to log in to it."""

    host: str
    port: int = 1883
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def _ignore(*_: object) -> None:
    pass


class MqttConnection:
    """Call `subscribe` at any time, and `start` once. The callbacks may publish and subscribe.

    `on_down` gets the cause in the owner's words, after every loss and every failed attempt. `on_subscribed` is
    called whenever all subscriptions are in force and their retained messages have been delivered. `on_refused`
    gets a filter that the broker denied, `on_overrun` one with more retained messages than the broker would send at
    once, and `on_oversized` the topic of a message too large to take in.
    """

    def __init__(
        self,
        broker: Broker,
        on_message: Callable[[Message], None],
        *,
        on_up: Callable[[], None] = _ignore,
        on_down: Callable[[str], None] = _ignore,
        on_subscribed: Callable[[], None] = _ignore,
        on_refused: Callable[[str], None] = _ignore,
        on_overrun: Callable[[str], None] = _ignore,
        on_oversized: Callable[[str], None] = _ignore,
        will: Message | None = None,
    ) -> None:
        self.broker = broker
        self.connected = False
        self._on_message = on_message
        self._on_up = on_up
        self._on_down = on_down
        self._on_subscribed = on_subscribed
        self._on_refused = on_refused
        self._on_oversized = on_oversized
        self._on_overrun = on_overrun
        self._will = will
        # The same on every attempt, so that the broker ends a half-dead session before it starts the next.
        self._client_id = f"engine{secrets.token_hex(8)}"
        self._filters: dict[str, None] = {}
        self._unsent: dict[str, None] = {}
        self._more_filters = asyncio.Event()
        self._session: _Session | None = None
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = asyncio.create_task(self._keep_up(), name=f"mqtt {self.broker}")

    async def stop(self) -> None:
        """Leave, publishing the will as the broker would have."""
        if self._session and self.connected:
            if self._will:
                self._session.publish(self._will.topic, self._will.payload, 0, self._will.retained)
            self._session.send(packets.packet(packets.DISCONNECT))
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    def subscribe(self, *filters: str) -> None:
        """Hold these from now on. Naming one again has the broker repeat its retained messages."""
        for topic_filter in filters:
            self._filters[topic_filter] = self._unsent[topic_filter] = None
        self._more_filters.set()

    def unsubscribe(self, topic_filter: str) -> None:
        self._filters.pop(topic_filter, None)
        self._unsent.pop(topic_filter, None)
        if self._session and self.connected:
            self._session.unsubscribe(topic_filter)

    def publish(self, topic: str, payload: bytes | str, *, qos: int = 0, retain: bool = False) -> None:
        """Write it to the socket now, or raise `ConnectionError`. A topic that cannot be one is a `ValueError`."""
        if not (self._session and self.connected) or (transport := self._session.stream.transport).is_closing():
            raise ConnectionError(f"the broker at {self.broker} is not connected")
        if transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            raise ConnectionError(f"the broker at {self.broker} has stopped reading")
        self._session.publish(topic, payload.encode() if isinstance(payload, str) else payload, qos, retain)

    async def _keep_up(self) -> None:
        loop = asyncio.get_running_loop()
        backoff = Backoff(FIRST_RETRY, LONGEST_RETRY)
        while True:
            began = loop.time()
            try:
                await self._serve()
            except TimeoutError:
                cause = "it does not answer"
            except ssl.SSLCertVerificationError as error:
                cause = f"{UNTRUSTED} ({error.verify_message})"
            except ConnectionRefusedError:
                cause = "nothing is listening there"
            except (OSError, UnicodeError) as error:
                cause = str(error) or "it closed the connection"
            else:
                cause = "it closed the connection"
            self._on_down(cause)
            if loop.time() - began > STEADY_SECONDS:
                backoff.reset()
            await asyncio.sleep(backoff.pause())

    async def _serve(self) -> None:
        """One connection, from the first attempt until it is lost."""
        session = _Session(self._on_message, self._on_refused, self._on_oversized)
        subscribing = None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await session.open(self.broker, self._client_id, self._will)
            self._session = session
            self.connected = True
            self._unsent = dict(self._filters)
            self._more_filters.set()
            subscribing = asyncio.create_task(self._subscribe(session))
            self._on_up()
            await session.keep_alive()
        finally:
            self._session = None
            self.connected = False
            session.stream.close()
            if subscribing:
                subscribing.cancel()

    async def _subscribe(self, session: "_Session") -> None:
        # Mosquitto drops whatever it has for a client that is 1,000 packets behind, retained messages included.
        # So ask for a batch only when the last one has been read.
        while await self._more_filters.wait():
            while batch := list(itertools.islice(self._unsent, FILTERS_PER_BATCH)):
                for topic_filter in batch:
                    del self._unsent[topic_filter]
                await self._fetch(session, batch)
            self._more_filters.clear()
            self._on_subscribed()

    async def _fetch(self, session: "_Session", filters: list[str]) -> None:
        filters = [topic_filter for topic_filter in filters if topic_filter in self._filters]
        if not filters or await session.subscribe_and_drain(filters):
            return
        if half := len(filters) // 2:
            await self._fetch(session, filters[:half])
            await self._fetch(session, filters[half:])
        else:
            self._on_overrun(filters[0])


class _Session:
    """One clean session. It subscribes at QoS 0, and never has to send a packet twice, as it ends with its socket."""

    def __init__(
        self, deliver: Callable[[Message], None], refused: Callable[[str], None], oversized: Callable[[str], None]
    ) -> None:
        self.stream = PacketStream(self._receive, oversized)
        self._deliver = deliver
        self._refused = refused
        self._verdict: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._granted = b""
        self._barriers: set[bytes] = set()
        self._last_id = self._markers = self._retained = 0
        self._drained = asyncio.Event()

    async def open(self, broker: Broker, client_id: str, will: Message | None) -> None:
        await asyncio.get_running_loop().create_connection(
            lambda: self.stream, broker.host, broker.port, ssl=broker.tls
        )
        self.send(packets.connect(client_id, KEEPALIVE_SECONDS, will, broker.username, broker.password))
        endings: list[asyncio.Future[Any]] = [self._verdict, self.stream.closed]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if not self._verdict.done():
            raise ConnectionError("it hung up without a word; check the port, the TLS setting and the password")
        if code := self._verdict.result():
            raise ConnectionError(f"{REFUSED_LOGIN} ({_REFUSALS.get(code, f'code {code}')})")

    def send(self, packet: bytes) -> None:
        if not self.stream.transport.is_closing():
            self.stream.transport.write(packet)

    def publish(self, topic: str, payload: bytes, qos: int, retain: bool) -> None:
        self.send(packets.publish(topic, payload, retain, qos, self._next_id() if qos else b""))

    def unsubscribe(self, topic_filter: str) -> bytes:
        packet_id = self._next_id()
        self.send(packets.unsubscribe(packet_id, topic_filter))
        return packet_id

    async def keep_alive(self) -> None:
        """Ping the broker until the connection closes.

        Any packet counts as an answer, since in a flood the broker may drop the real one.
        """
        stream = self.stream
        while not (await asyncio.wait([stream.closed], timeout=KEEPALIVE_SECONDS))[0]:
            if not stream.heard:
                raise TimeoutError
            stream.heard = False
            self.send(packets.packet(packets.PINGREQ))

    async def subscribe_and_drain(self, filters: list[str]) -> bool:
        """Return once the retained messages are in: true unless the broker dropped some.

        They follow the SUBACK in the order of the filters, so a marker asked for first and last comes once if the
        tail was dropped. They precede the answer to the next request, which may itself be dropped.
        """
        self._granted = b""
        self._barriers.clear()
        self._drained.clear()
        self._markers = self._retained = 0
        self.send(packets.subscribe(self._next_id(), (_MARKER, *filters, _MARKER)))
        while not self._drained.is_set():
            if not self.stream.busy or not self._barriers:
                self._barriers.add(self.unsubscribe(_MARKER))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.25):
                    await self._drained.wait()
        for topic_filter, code in zip(filters, self._granted[1:], strict=False):
            if code >= packets.FIRST_FAILURE_CODE:
                self._refused(topic_filter)
        return self._markers != 1 or self._retained <= len(filters)

    def _next_id(self) -> bytes:
        self._last_id = self._last_id % 0xFFFF + 1
        return self._last_id.to_bytes(2)

    def _receive(self, first_byte: int, body: bytes) -> None:
        kind = first_byte & packets.KIND_BITS
        if kind == packets.PUBLISH:
            self._hand_over(first_byte, body)
            if qos := (first_byte & packets.QOS_BITS) >> 1:  # Mosquitto can be set to raise what was asked for
                topic_end = 2 + int.from_bytes(body[:2])
                answer = packets.PUBACK if qos == 1 else packets.PUBREC
                self.send(packets.packet(answer, body[topic_end : topic_end + 2]))
        elif kind == packets.CONNACK and len(body) >= 2 and not self._verdict.done():
            self._verdict.set_result(body[1])
        elif kind == packets.SUBACK:
            self._granted = body[2:]
        elif kind == packets.UNSUBACK and body in self._barriers:
            self._drained.set()
        elif kind == packets.PUBREC:
            self.send(packets.packet(packets.PUBREL, body))
        elif kind == packets.PUBREL & packets.KIND_BITS:
            self.send(packets.packet(packets.PUBCOMP, body))

    def _hand_over(self, flags: int, body: bytes) -> None:
        try:
            message = packets.read_publish(flags, body)
        except UnicodeDecodeError:
            return
        if message.topic == _MARKER:
            self._markers += 1
            return
        self._retained += message.retained
        try:
            self._deliver(message)
        except Exception:  # a retained message that broke the connection would break every later one too
            _log.exception("A message on %r could not be handled", message.topic)
