"""The packets that only a broker reads or writes, in MQTT 3.1, 3.1.1 and 5. No I/O."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from integrations.mqtt.config import is_topic
from integrations.wire import mqtt_packets as wire
from integrations.wire.mqtt_packets import MalformedError, packet, sized, variable_integer


class ReasonCode(enum.IntEnum):
    """MQTT 5's reason codes."""

    SUCCESS = 0x00
    NO_SUBSCRIPTION = 0x11
    UNSPECIFIED = 0x80
    MALFORMED = 0x81
    PROTOCOL_ERROR = 0x82
    UNSUPPORTED_VERSION = 0x84
    BAD_CLIENT_ID = 0x85
    NOT_AUTHORIZED = 0x87
    SERVER_BUSY = 0x89
    SHUTTING_DOWN = 0x8B
    BAD_AUTHENTICATION_METHOD = 0x8C
    KEEP_ALIVE_TIMEOUT = 0x8D
    TAKEN_OVER = 0x8E
    BAD_FILTER = 0x8F
    BAD_TOPIC = 0x90
    UNKNOWN_PACKET_ID = 0x92
    BAD_TOPIC_ALIAS = 0x94
    TOO_LARGE = 0x95
    QUOTA_EXCEEDED = 0x97
    NO_SHARED_SUBSCRIPTIONS = 0x9E


class Property(enum.IntEnum):
    PAYLOAD_FORMAT = 0x01
    MESSAGE_EXPIRY = 0x02
    CONTENT_TYPE = 0x03
    RESPONSE_TOPIC = 0x08
    CORRELATION_DATA = 0x09
    SUBSCRIPTION_ID = 0x0B
    SESSION_EXPIRY = 0x11
    ASSIGNED_CLIENT_ID = 0x12
    AUTHENTICATION_METHOD = 0x15
    AUTHENTICATION_DATA = 0x16
    REQUEST_PROBLEM_INFORMATION = 0x17
    WILL_DELAY = 0x18
    REQUEST_RESPONSE_INFORMATION = 0x19
    RECEIVE_MAXIMUM = 0x21
    TOPIC_ALIAS_MAXIMUM = 0x22
    TOPIC_ALIAS = 0x23
    USER = 0x26
    MAXIMUM_PACKET_SIZE = 0x27
    SHARED_SUBSCRIPTIONS = 0x2A


MAX_PROPERTIES = 1000  # in one packet

# The properties that each packet may carry, with their types. A number is the size of an integer.
_Types = dict[int, int | str]
_FORWARDED: _Types = {
    Property.PAYLOAD_FORMAT: 1,
    Property.CONTENT_TYPE: "text",
    Property.RESPONSE_TOPIC: "text",
    Property.CORRELATION_DATA: "binary",
    Property.USER: "pair",
}
_IN_PUBLISH: _Types = {**_FORWARDED, Property.MESSAGE_EXPIRY: 4, Property.TOPIC_ALIAS: 2}
_IN_WILL: _Types = {**_FORWARDED, Property.MESSAGE_EXPIRY: 4, Property.WILL_DELAY: 4}
_IN_UNSUBSCRIBE: _Types = {Property.USER: "pair"}
_IN_SUBSCRIBE: _Types = {Property.USER: "pair", Property.SUBSCRIPTION_ID: "variable"}
_IN_CONNECT: _Types = {
    Property.SESSION_EXPIRY: 4,
    Property.AUTHENTICATION_METHOD: "text",
    Property.AUTHENTICATION_DATA: "binary",
    Property.REQUEST_PROBLEM_INFORMATION: 1,
    Property.REQUEST_RESPONSE_INFORMATION: 1,
    Property.RECEIVE_MAXIMUM: 2,
    Property.TOPIC_ALIAS_MAXIMUM: 2,
    Property.USER: "pair",
    Property.MAXIMUM_PACKET_SIZE: 4,
}
_NEVER_ZERO = (Property.SUBSCRIPTION_ID, Property.RECEIVE_MAXIMUM, Property.MAXIMUM_PACKET_SIZE)
_CONNACK_CODES_BEFORE_5 = {
    ReasonCode.SUCCESS: 0,
    ReasonCode.UNSUPPORTED_VERSION: 1,
    ReasonCode.BAD_CLIENT_ID: 2,
    ReasonCode.SERVER_BUSY: 3,
    ReasonCode.NOT_AUTHORIZED: 5,
}


class PacketRefusedError(Exception):
    """Ends a connection. Its text tells the owner why."""

    def __init__(self, reason: ReasonCode, text: str) -> None:
        super().__init__(text)
        self.reason = reason


@dataclass(slots=True)
class Publication:
    topic: str
    payload: bytes
    retain: bool = False
    properties: bytes = b""
    """Those that go on to MQTT 5 subscribers, as they came."""
    lifetime: int | None = None
    """In seconds from `at`."""
    at: float = 0
    serial: int = 0
    """Its place among the messages that were retained."""

    def expired(self, now: float) -> bool:
        return self.lifetime is not None and now - self.at > self.lifetime


class Subscription(NamedTuple):
    no_local: bool = False
    retain_as_published: bool = False
    retain_handling: int = 0
    """Retained messages are sent always (0), only if the subscription is new (1), or never (2)."""
    identifier: int | None = None


class Connect(NamedTuple):
    client_id: str
    clean: bool
    keep_alive: int
    username: bytes
    password: bytes
    will: Publication | None
    properties: dict[int, int]


class Reader:
    """The fields of one packet's body, in turn."""

    def __init__(self, body: bytes, version: int) -> None:
        self._body = body
        self._place = 0
        self.version = version

    @property
    def more(self) -> bool:
        return self._place < len(self._body)

    def take(self, size: int) -> bytes:
        start = self._place
        self._place += size
        if self._place > len(self._body):
            raise MalformedError("a packet ends too soon")
        return self._body[start : self._place]

    def rest(self) -> bytes:
        return self.take(len(self._body) - self._place)

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def variable_integer(self) -> int:
        number = 0
        for place in range(4):
            byte = self.integer(1)
            number |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return number
        raise MalformedError("a number has more than four bytes")

    def binary(self) -> bytes:
        return self.take(self.integer(2))

    def text(self) -> str:
        try:
            text = self.binary().decode()
        except UnicodeDecodeError:
            raise MalformedError("a text is not UTF-8") from None
        if "\0" in text:
            raise MalformedError("a text has a null character")
        return text

    def packet_id(self) -> bytes:
        if (packet_id := self.take(2)) == b"\0\0":
            raise MalformedError("a packet's identifier is zero")
        return packet_id

    def properties(self, types: _Types) -> tuple[dict[int, int], bytes]:
        """Read MQTT 5 properties.

        Return each one's number (0 for a text), and the bytes of those that are forwarded.
        """
        numbers: dict[int, int] = {}
        if self.version < 5:
            return numbers, b""
        block = Reader(self.take(self.variable_integer()), self.version)
        forwarded = bytearray()
        for _ in range(MAX_PROPERTIES + 1):
            if not block.more:
                return numbers, bytes(forwarded)
            start = block._place
            name = block.variable_integer()
            if name not in types:
                raise MalformedError(f"property {name} does not belong in its packet")
            if name in numbers and name != Property.USER:
                raise PacketRefusedError(ReasonCode.PROTOCOL_ERROR, f"it sent property {name} twice")
            numbers[name] = block._property(name, types[name])
            if name in _FORWARDED:
                forwarded += block._body[start : block._place]
        raise PacketRefusedError(
            ReasonCode.QUOTA_EXCEEDED, f"it sent more than {MAX_PROPERTIES} properties in a packet"
        )

    def _property(self, name: int, kind: int | str) -> int:
        number = 0
        if isinstance(kind, int):
            number = self.integer(kind)
        elif kind == "variable":
            number = self.variable_integer()
        elif kind == "binary":
            self.binary()
        elif kind == "pair":
            self.text()
            self.text()
        elif name == Property.RESPONSE_TOPIC:
            _check_topic(self.text())
        else:
            self.text()
        if (name in _NEVER_ZERO and number == 0) or (kind == 1 and number > 1):
            raise PacketRefusedError(ReasonCode.PROTOCOL_ERROR, f"it set property {name} to {number}")
        return number


def read_version(reader: Reader) -> int:
    """Read the version at the start of a CONNECT: 3 for MQTT 3.1, 4 for 3.1.1, or 5."""
    name = reader.binary()
    version = reader.integer(1)
    if name not in (b"MQTT", b"MQIsdp") or version not in (3, 4, 5):
        raise PacketRefusedError(ReasonCode.UNSUPPORTED_VERSION, "it speaks neither MQTT 3.1, 3.1.1 nor 5")
    return version


def read_connect(reader: Reader) -> Connect:
    """What follows the version."""
    flags = reader.integer(1)
    if flags & 0x01 or flags & 0x18 == 0x18:
        raise MalformedError("its login has flags that do not exist")
    keep_alive = reader.integer(2)
    properties, _ = reader.properties(_IN_CONNECT)
    client_id = reader.text()
    will = None
    if flags & wire.HAS_WILL:
        # A will's delay ends with its session, and here a session ends with its connection.
        numbers, forwarded = reader.properties(_IN_WILL)
        retain = bool(flags & wire.WILL_RETAIN)
        will = Publication(reader.text(), reader.binary(), retain, forwarded, numbers.get(Property.MESSAGE_EXPIRY))
    username = reader.binary() if flags & wire.HAS_USERNAME else b""
    password = reader.binary() if flags & wire.HAS_PASSWORD else b""
    return Connect(client_id, bool(flags & wire.CLEAN_START), keep_alive, username, password, will, properties)


def read_publish(first_byte: int, reader: Reader) -> tuple[Publication, int, bytes]:
    """The message, its QoS and its packet identifier."""
    qos = (first_byte & wire.QOS_BITS) >> 1
    if qos == 3:
        raise MalformedError("a message has QoS 3")
    topic = reader.text()
    packet_id = reader.packet_id() if qos else b""
    numbers, forwarded = reader.properties(_IN_PUBLISH)
    if Property.TOPIC_ALIAS in numbers:
        raise PacketRefusedError(ReasonCode.BAD_TOPIC_ALIAS, "it used a topic alias, though none was offered")
    _check_topic(topic)
    retain = bool(first_byte & wire.RETAIN_BIT)
    return Publication(topic, reader.rest(), retain, forwarded, numbers.get(Property.MESSAGE_EXPIRY)), qos, packet_id


def read_subscribe(reader: Reader) -> tuple[bytes, list[tuple[str, Subscription]]]:
    packet_id = reader.packet_id()
    identifier = reader.properties(_IN_SUBSCRIBE)[0].get(Property.SUBSCRIPTION_ID)
    wanted: list[tuple[str, Subscription]] = []
    while reader.more or not wanted:
        topic_filter = reader.text()
        options = reader.integer(1)
        if options & 0x03 == 3 or options >> 4 > 2 or (reader.version < 5 and options > 2):
            raise MalformedError("a subscription has options that do not exist")
        wanted.append(
            (topic_filter, Subscription(bool(options & 0x04), bool(options & 0x08), options >> 4, identifier))
        )
    return packet_id, wanted


def read_unsubscribe(reader: Reader) -> tuple[bytes, list[str]]:
    packet_id = reader.packet_id()
    reader.properties(_IN_UNSUBSCRIBE)
    filters = [reader.text()]
    while reader.more:
        filters.append(reader.text())
    return packet_id, filters


def welcome(version: int, max_packet_bytes: int, assigned_id: str | None) -> bytes:
    """The CONNACK that lets a client in. In MQTT 5 it also says what this broker does not offer."""
    if version < 5:
        return packet(wire.CONNACK, b"\0\0")
    properties = (
        Property.SESSION_EXPIRY.to_bytes() + bytes(4),
        Property.MAXIMUM_PACKET_SIZE.to_bytes() + max_packet_bytes.to_bytes(4),
        Property.SHARED_SUBSCRIPTIONS.to_bytes() + b"\0",
        Property.ASSIGNED_CLIENT_ID.to_bytes() + sized(assigned_id.encode()) if assigned_id else b"",
    )
    return packet(wire.CONNACK, b"\0\0", _block(b"".join(properties)))


def farewell(version: int, reason: ReasonCode, *, logged_in: bool) -> bytes:
    """The last packet to a client that is sent away. It is empty where its version has no way to say why."""
    if version == 5:
        return packet(wire.DISCONNECT, bytes([reason, 0])) if logged_in else packet(wire.CONNACK, bytes([0, reason, 0]))
    if logged_in or reason not in _CONNACK_CODES_BEFORE_5:
        return b""
    return packet(wire.CONNACK, bytes([0, _CONNACK_CODES_BEFORE_5[reason]]))


def suback(version: int, packet_id: bytes, reasons: Sequence[ReasonCode]) -> bytes:
    if version == 5:
        return packet(wire.SUBACK, packet_id, _block(b""), bytes(reasons))
    return packet(wire.SUBACK, packet_id, bytes(min(reason, ReasonCode.UNSPECIFIED) for reason in reasons))


def unsuback(version: int, packet_id: bytes, reasons: Sequence[ReasonCode]) -> bytes:
    return packet(wire.UNSUBACK, packet_id, _block(b"") + bytes(reasons) if version == 5 else b"")


def publish_head(
    version: int, message: Publication, retain: bool, through: Sequence[Subscription], now: float
) -> bytes:
    """A PUBLISH at QoS 0 up to its payload, which all subscribers share."""
    fields = sized(message.topic.encode())
    if version == 5:
        properties = message.properties
        if message.lifetime is not None:
            left = max(0, message.lifetime - math.floor(now - message.at))
            properties += Property.MESSAGE_EXPIRY.to_bytes() + left.to_bytes(4)
        for subscription in through:
            if subscription.identifier:
                properties += Property.SUBSCRIPTION_ID.to_bytes() + variable_integer(subscription.identifier)
        fields += _block(properties)
    return (wire.PUBLISH | retain).to_bytes() + variable_integer(len(fields) + len(message.payload)) + fields


def _block(properties: bytes) -> bytes:
    return variable_integer(len(properties)) + properties


def _check_topic(topic: str) -> None:
    if not is_topic(topic):
        raise PacketRefusedError(ReasonCode.BAD_TOPIC, f"{topic[:80]!r} is no topic to publish on")
