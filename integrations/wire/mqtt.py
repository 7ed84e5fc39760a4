"""An MQTT 3.1.1 connection that keeps itself up, on the event loop.

asyncio owns the socket (name lookup, TLS, TCP_NODELAY) and paho keeps the session over it. Each attempt gets
a new paho client and a clean session, so nothing sent to one connection can reach the next.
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

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from integrations.wire.mqtt_packets import PINGREQ, Message, publish_at_most_once, read_publish
from integrations.wire.mqtt_stream import PacketStream

CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 30
RETRY_SECONDS = (0.1, 0.2, 0.5, 1, 1, 2, 2, 5)
STEADY_SECONDS = 10  # a connection that lasted this long starts the retries over
FILTERS_PER_BATCH = 500
MAX_UNSENT_BYTES = 4 * 2**20
REFUSED_LOGIN, UNTRUSTED = "it refused the login", "its certificate is not trusted"
"""How the causes begin that no retry will mend."""
_MARKER = "$SYS/broker/version"  # Mosquitto always has it retained

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Broker:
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
        self._on_message, self._on_up, self._on_down = on_message, on_up, on_down
        self._on_subscribed, self._on_refused, self._on_oversized = on_subscribed, on_refused, on_oversized
        self._on_overrun, self._will = on_overrun, will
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
                self._session.publish(self._will.topic, self._will.payload, retain=self._will.retained)
            self._session.disconnect()
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    def subscribe(self, *filters: str) -> None:
        """Hold these from now on. Naming one again has the broker repeat its retained messages."""
        for each in filters:
            self._filters[each] = self._unsent[each] = None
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
        if qos:
            self._session.publish(topic, payload, qos, retain)
        else:
            content = payload.encode() if isinstance(payload, str) else payload
            transport.write(publish_at_most_once(topic, content, retain))

    async def _keep_up(self) -> None:
        loop, failures = asyncio.get_running_loop(), 0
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
                failures = 0
            await asyncio.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
            failures += 1

    async def _serve(self) -> None:
        """One connection, from the first attempt until it is lost."""
        session = _Session(self._client_id, self._on_message, self._on_refused, self._on_oversized)
        subscribing = None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await session.open(self.broker, self._will)
            self._session, self.connected = session, True
            self._unsent = dict(self._filters)
            self._more_filters.set()
            subscribing = asyncio.create_task(self._subscribe(session))
            self._on_up()
            await session.keep_alive()
        finally:
            self._session, self.connected = None, False
            session.stream.close()
            if subscribing:
                subscribing.cancel()

    async def _subscribe(self, session: "_Session") -> None:
        # Mosquitto drops whatever it has for a client that is 1,000 packets behind, retained messages included.
        # So ask for a batch only when the last one has been read.
        while await self._more_filters.wait():
            while batch := list(itertools.islice(self._unsent, FILTERS_PER_BATCH)):
                for each in batch:
                    del self._unsent[each]
                await self._fetch(session, batch)
            self._more_filters.clear()
            self._on_subscribed()

    async def _fetch(self, session: "_Session", filters: list[str]) -> None:
        filters = [each for each in filters if each in self._filters]
        if not filters or await session.subscribe_and_drain(filters):
            return
        if half := len(filters) // 2:
            await self._fetch(session, filters[:half])
            await self._fetch(session, filters[half:])
        else:
            self._on_overrun(filters[0])


class _Session(Client):
    """paho's client, on a `PacketStream` instead of a socket of its own."""

    def __init__(
        self,
        client_id: str,
        deliver: Callable[[Message], None],
        refused: Callable[[str], None],
        oversized: Callable[[str], None],
    ) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, client_id, True, None, MQTTProtocolVersion.MQTTv311)
        self._reconnect_on_failure = False
        self.max_inflight_messages = 0  # past a limit paho would hold commands back
        self.stream = PacketStream(self._hand_over, self.loop_read, oversized)
        self._deliver, self._refused = deliver, refused
        self._verdict: asyncio.Future[ReasonCode] = asyncio.get_running_loop().create_future()
        self._granted: list[ReasonCode] = []
        self._barriers: set[int | None] = set()
        self._markers = self._retained = 0
        self._drained = asyncio.Event()
        self.on_connect = lambda _client, _data, _flags, code, _properties: self._verdict.set_result(code)
        self.on_subscribe = lambda _client, _data, _id, codes, _properties: self._granted.extend(codes)
        self.on_unsubscribe = lambda _client, _data, packet_id, _codes, _properties: self._unsubscribed(packet_id)

    async def open(self, broker: Broker, will: Message | None) -> None:
        await asyncio.get_running_loop().create_connection(
            lambda: self.stream, broker.host, broker.port, ssl=broker.tls
        )
        if broker.username is not None:
            self.username_pw_set(broker.username, broker.password)
        if will:
            self.will_set(will.topic, will.payload, retain=will.retained)
        self.connect(broker.host, broker.port, KEEPALIVE_SECONDS)
        endings: list[asyncio.Future[Any]] = [self._verdict, self.stream.closed]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if not self._verdict.done():
            raise ConnectionError("it hung up without a word; check the port, the TLS setting and the password")
        if self._verdict.result().is_failure:
            raise ConnectionError(f"{REFUSED_LOGIN} ({str(self._verdict.result()).lower()})")

    async def keep_alive(self) -> None:
        """Until the connection closes. Any packet answers a ping: in a flood, the broker may drop the true answer."""
        stream = self.stream
        while not (await asyncio.wait([stream.closed], timeout=KEEPALIVE_SECONDS))[0]:
            if not stream.heard:
                raise TimeoutError
            stream.heard = False
            stream.transport.write(PINGREQ)

    async def subscribe_and_drain(self, filters: list[str]) -> bool:
        """Return once the retained messages are in: true unless the broker dropped some.

        They follow the SUBACK in the order of the filters, so a marker asked for first and last comes once if the
        tail was dropped. They precede the answer to the next request, which may itself be dropped.
        """
        self._granted.clear()
        self._barriers.clear()
        self._drained.clear()
        self._markers = self._retained = 0
        self.subscribe([(each, 0) for each in (_MARKER, *filters, _MARKER)])
        while not self._drained.is_set():
            if not self.stream.busy or not self._barriers:
                self._barriers.add(self.unsubscribe(_MARKER)[1])
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.25):
                    await self._drained.wait()
        for each, code in zip(filters, self._granted[1:], strict=False):
            if code.is_failure:
                self._refused(each)
        return self._markers != 1 or self._retained <= len(filters)

    def _unsubscribed(self, packet_id: int) -> None:
        if packet_id in self._barriers:
            self._drained.set()

    def _create_socket(self) -> Any:
        return self.stream

    def _hand_over(self, flags: int, body: bytes) -> None:
        try:
            message = read_publish(flags, body)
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
