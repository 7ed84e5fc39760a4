"""One client's connection. Its packets are handled strictly in the order in which it sent them."""

import asyncio
import math
import secrets
from collections.abc import Iterator, Sequence
from typing import Protocol, cast

from integrations.mqtt.config import is_topic
from integrations.mqtt.embedded import packets
from integrations.mqtt.embedded.exchange import Exchange
from integrations.mqtt.embedded.outbox import MemoryBudget, Outbox, in_parts
from integrations.mqtt.embedded.packets import (
    PacketRefusedError,
    Property,
    Publication,
    Reader,
    ReasonCode,
    Subscription,
)
from integrations.wire import mqtt_packets as wire
from integrations.wire.mqtt_stream import MAX_PACKET_BYTES, PACKETS_PER_TURN

LOGIN_SECONDS = 10
MAX_LOGIN_BYTES = 2**17
MAX_CONTROL_BYTES = 2**20  # any later packet but a PUBLISH
MAX_FILTERS = 50_000
_FILTER_BYTES = 200  # what Python needs to keep a filter whose retained messages are still to be sent


class SessionHost(Protocol):
    """What a session needs of the broker that accepted it."""

    exchange: Exchange
    budget: MemoryBudget
    read_buffer: memoryview

    def connected(self, session: "ClientSession") -> None: ...
    def check_login(self, username: bytes, password: bytes) -> None: ...
    def admit(self, session: "ClientSession", will: Publication | None) -> None: ...
    def disconnected(self, session: "ClientSession") -> None: ...
    def publish(self, message: Publication, sender: "ClientSession") -> None: ...
    def birth(self, topic_filter: str) -> Publication | None: ...
    def trace(self, session: "ClientSession", verb: str, reason: ReasonCode, cause: str) -> None: ...


class ClientSession(asyncio.BufferedProtocol):
    """The broker's end of one connection: it logs the client in, and then serves its packets."""

    def __init__(self, server: SessionHost) -> None:
        self.client_id = self.address = ""
        self.logged_in = False
        self.will: Publication | None = None
        self._server = server
        self._exchange = server.exchange
        self._loop = asyncio.get_running_loop()
        self._version = 4
        self._largest_accepted: float = math.inf
        self._unread = bytearray()
        self._filters: set[str] = set()
        self._unreleased: set[bytes] = set()
        self._patience: float = LOGIN_SECONDS
        self._heard_at = self._loop.time()
        self._watchdog = self._loop.call_later(LOGIN_SECONDS, self._check_silence)
        self._ended = self._greeted = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._outbox = Outbox(self._transport, self._server.budget, self._overflowed)
        self.address = (transport.get_extra_info("peername") or ("an unknown address",))[0]
        self._server.connected(self)

    def connection_lost(self, exc: Exception | None) -> None:
        while self._take_packet():  # what it sent before it hung up still counts
            pass
        self.end()

    def pause_writing(self) -> None:
        self._outbox.pause()

    def resume_writing(self) -> None:
        self._outbox.resume()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._server.read_buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._unread += self._server.read_buffer[:nbytes]
        self._take_packets()

    def deliver(self, message: Publication, through: Sequence[Subscription]) -> None:
        retain = message.retain and any(subscription.retain_as_published for subscription in through)
        if head := self._head(message, retain, through):
            self._outbox.send(head, message.payload)

    def refuse(self, reason: ReasonCode, cause: str) -> None:
        """End it, and tell the owner why."""
        self._server.trace(self, "dropped" if self.logged_in else "refused", reason, cause)
        self.end(reason)

    def end(self, reason: ReasonCode | None = None) -> None:
        if self._ended:
            return
        self._ended = True
        self._watchdog.cancel()
        self._unread.clear()
        for topic_filter in self._filters:
            self._exchange.unsubscribe(topic_filter, self)
        self._outbox.close(packets.farewell(self._version, reason, logged_in=self.logged_in) if reason else b"")
        self._server.disconnected(self)

    def _overflowed(self) -> None:
        # Its outbox has closed the socket, so the session ends in the loop's next turn, and not within a delivery.
        self._server.trace(self, "dropped", ReasonCode.QUOTA_EXCEEDED, "it does not read what it subscribed to")

    def _check_silence(self) -> None:
        left = self._heard_at + self._patience - self._loop.time()
        if left > 0:
            self._watchdog = self._loop.call_later(left, self._check_silence)
        else:
            self.end(ReasonCode.KEEP_ALIVE_TIMEOUT if self.logged_in else None)

    def _take_packets(self) -> None:
        if self.logged_in:
            self._heard_at = self._loop.time()
        for _ in range(PACKETS_PER_TURN):
            if not self._take_packet():
                self._transport.resume_reading()
                return
        self._transport.pause_reading()
        self._loop.call_soon(self._take_packets)

    def _take_packet(self) -> bool:
        """Handle one packet. Return False if no whole one has arrived, or the session has ended."""
        if self._ended or not self._unread:
            return False
        try:
            first_byte = self._unread[0]
            if not self.logged_in and first_byte != wire.CONNECT:
                raise PacketRefusedError(
                    ReasonCode.MALFORMED, "it did not begin with an MQTT login; turn off TLS and WebSocket"
                )
            header, size = wire.measure(self._unread)
            if size > (limit := self._size_limit(first_byte)):
                raise PacketRefusedError(ReasonCode.TOO_LARGE, f"it sent a packet of more than {limit >> 10} KiB")
            if not 0 < size <= len(self._unread):
                return False
            reader = Reader(bytes(self._unread[header:size]), self._version)
            del self._unread[:size]
            if self.logged_in:
                self._handle(first_byte, reader)
            else:
                self._log_in(reader)
        except wire.MalformedError as error:
            self.refuse(ReasonCode.MALFORMED, str(error))
        except PacketRefusedError as error:
            self.refuse(error.reason, str(error))
        return True

    def _size_limit(self, first_byte: int) -> int:
        if first_byte & wire.KIND_BITS == wire.PUBLISH:
            return MAX_PACKET_BYTES
        return MAX_CONTROL_BYTES if self.logged_in else MAX_LOGIN_BYTES

    def _log_in(self, reader: Reader) -> None:
        self._version = reader.version = packets.read_version(reader)
        connect = packets.read_connect(reader)
        self.client_id = connect.client_id
        if Property.AUTHENTICATION_METHOD in connect.properties:
            raise PacketRefusedError(ReasonCode.BAD_AUTHENTICATION_METHOD, "it wants another login than by password")
        self._server.check_login(connect.username, connect.password)
        if not connect.client_id and not connect.clean and self._version < 5:
            raise PacketRefusedError(ReasonCode.BAD_CLIENT_ID, "it wants a lasting session, but has no client id")
        assigned_id = None if connect.client_id else f"auto-{secrets.token_hex(8)}"
        self.client_id = assigned_id or connect.client_id
        will = connect.will if connect.will and is_topic(connect.will.topic) else None
        self._server.admit(self, will)
        self.logged_in = True
        self.will = will
        self._largest_accepted = connect.properties.get(Property.MAXIMUM_PACKET_SIZE, math.inf)
        self._outbox.send(packets.welcome(self._version, MAX_PACKET_BYTES, assigned_id))
        self._watchdog.cancel()
        if connect.keep_alive:
            self._patience = 1.5 * connect.keep_alive
            self._heard_at = self._loop.time()
            self._check_silence()

    def _handle(self, first_byte: int, reader: Reader) -> None:
        if first_byte & wire.KIND_BITS == wire.PUBLISH:
            self._publish(*packets.read_publish(first_byte, reader))
            return
        if self._version == 3:
            first_byte &= ~0x08  # MQTT 3.1 marks any packet that it sends again
        match first_byte:
            case wire.PUBREL:
                self._release(reader.packet_id())
            case wire.SUBSCRIBE:
                self._subscribe(*packets.read_subscribe(reader))
            case wire.UNSUBSCRIBE:
                self._unsubscribe(*packets.read_unsubscribe(reader))
            case wire.PINGREQ:
                self._outbox.send(wire.packet(wire.PINGRESP))
            case wire.DISCONNECT:
                if not reader.more or reader.integer(1) == ReasonCode.SUCCESS:
                    self.will = None
                self.end()
            case _:
                raise PacketRefusedError(
                    ReasonCode.PROTOCOL_ERROR, f"it sent a packet that has no place here ({first_byte:#x})"
                )

    def _publish(self, message: Publication, qos: int, packet_id: bytes) -> None:
        if qos < 2 or packet_id not in self._unreleased:
            self._server.publish(message, self)
        if qos == 1:
            self._outbox.send(wire.packet(wire.PUBACK, packet_id))
        elif qos == 2:
            self._unreleased.add(packet_id)
            self._outbox.send(wire.packet(wire.PUBREC, packet_id))

    def _release(self, packet_id: bytes) -> None:
        unknown = self._version == 5 and packet_id not in self._unreleased
        self._unreleased.discard(packet_id)
        self._outbox.send(
            wire.packet(wire.PUBCOMP, packet_id, bytes([ReasonCode.UNKNOWN_PACKET_ID]) if unknown else b"")
        )

    def _subscribe(self, packet_id: bytes, wanted: list[tuple[str, Subscription]]) -> None:
        reasons = []
        replays: dict[str, Subscription] = {}
        for topic_filter, subscription in wanted:
            is_new = topic_filter not in self._filters
            reason = self._add_filter(topic_filter, subscription)
            reasons.append(reason)
            if reason != ReasonCode.SUCCESS:
                self._server.trace(self, "refused a subscription of", reason, _why_not(topic_filter, reason))
            elif subscription.retain_handling == 0 or (subscription.retain_handling == 1 and is_new):
                replays[topic_filter] = subscription
        self._outbox.send(packets.suback(self._version, packet_id, reasons))
        cost = sum(_FILTER_BYTES + len(topic_filter) for topic_filter in replays)
        self._outbox.send_lazily(self._replay(replays, self._exchange.serial), cost)
        for topic_filter, subscription in wanted:
            if not self._greeted and topic_filter in self._filters and (birth := self._server.birth(topic_filter)):
                self._greeted = True
                self.deliver(birth, [subscription])

    def _add_filter(self, topic_filter: str, subscription: Subscription) -> ReasonCode:
        if topic_filter.startswith("$share/"):
            return ReasonCode.NO_SHARED_SUBSCRIPTIONS
        if not is_topic(topic_filter, wildcards=True):
            return ReasonCode.BAD_FILTER
        has_room = topic_filter in self._filters or len(self._filters) < MAX_FILTERS
        if not (has_room and self._exchange.subscribe(topic_filter, self, subscription)):
            return ReasonCode.QUOTA_EXCEEDED
        self._filters.add(topic_filter)
        return ReasonCode.SUCCESS

    def _unsubscribe(self, packet_id: bytes, filters: list[str]) -> None:
        reasons = []
        for topic_filter in filters:
            if topic_filter in self._filters:
                self._filters.remove(topic_filter)
                self._exchange.unsubscribe(topic_filter, self)
                reasons.append(ReasonCode.SUCCESS)
            else:
                reasons.append(ReasonCode.NO_SUBSCRIPTION)
        self._outbox.send(packets.unsuback(self._version, packet_id, reasons))

    def _replay(self, subscriptions: dict[str, Subscription], up_to: int) -> Iterator[bytes | memoryview]:
        for topic_filter, subscription in subscriptions.items():
            for message in self._exchange.replay(topic_filter, up_to):
                if message and (head := self._head(message, True, [subscription])):
                    yield from in_parts(head, message.payload)
                else:
                    yield b""

    def _head(self, message: Publication, retain: bool, through: Sequence[Subscription]) -> bytes | None:
        """Return the head of a PUBLISH, or None if the packet is larger than the client said it can take."""
        head = packets.publish_head(self._version, message, retain, through, self._exchange.now())
        return head if len(head) + len(message.payload) <= self._largest_accepted else None


def _why_not(topic_filter: str, reason: ReasonCode) -> str:
    causes = {ReasonCode.NO_SHARED_SUBSCRIPTIONS: "is a shared subscription", ReasonCode.BAD_FILTER: "is no filter"}
    return f"{topic_filter[:80]!r} {causes.get(reason, 'is past the limit on subscriptions')}"
