"""MQTT's framing and field types, and the packets that a 3.1.1 client writes. No I/O.

The embedded broker builds on the same fields. A library's way with PUBLISH cost a quarter of the CPU time of a reading.
"""

from collections.abc import Iterable
from typing import NamedTuple

# A packet's first byte, with the flags that its kind must have.
CONNECT = 0x10
CONNACK = 0x20
PUBLISH = 0x30
PUBACK = 0x40
PUBREC = 0x50
PUBREL = 0x62
PUBCOMP = 0x70
SUBSCRIBE = 0x82
SUBACK = 0x90
UNSUBSCRIBE = 0xA2
UNSUBACK = 0xB0
PINGREQ = 0xC0
PINGRESP = 0xD0
DISCONNECT = 0xE0

KIND_BITS = 0xF0
QOS_BITS = 0x06
RETAIN_BIT = 0x01

# The flags inside a CONNECT.
CLEAN_START = 0x02
HAS_WILL = 0x04
WILL_RETAIN = 0x20
HAS_PASSWORD = 0x40
HAS_USERNAME = 0x80

FIRST_FAILURE_CODE = 0x80
MAX_FIELD_BYTES = 0xFFFF


class MalformedError(ValueError):
    """The bytes are not MQTT."""


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False


def measure(buffer: bytearray) -> tuple[int, int]:
    """The size of the first packet's fixed header and of all of it, or zeros if that is not known yet."""
    length = 0
    for place, byte in enumerate(buffer[1:5]):
        length |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return place + 2, place + 2 + length
    if len(buffer) >= 5:
        raise MalformedError("a packet's length has more than four bytes")
    return 0, 0


def variable_integer(number: int) -> bytes:
    encoded = b""
    while number >= 0x80:
        encoded += (number & 0x7F | 0x80).to_bytes()
        number >>= 7
    return encoded + number.to_bytes()


def sized(field: bytes) -> bytes:
    if len(field) > MAX_FIELD_BYTES:
        raise ValueError("a topic, name or password has at most 65,535 bytes")
    return len(field).to_bytes(2) + field


def packet(first_byte: int, *fields: bytes) -> bytes:
    body = b"".join(fields)
    return first_byte.to_bytes() + variable_integer(len(body)) + body


def read_publish(flags: int, body: bytes) -> Message:
    """Parse a PUBLISH packet from its first byte and its body. Raises `UnicodeDecodeError` for a bad topic."""
    topic_end = 2 + int.from_bytes(body[:2])
    packet_id = 2 if flags & QOS_BITS else 0
    return Message(body[2:topic_end].decode(), body[topic_end + packet_id :], bool(flags & RETAIN_BIT))


def publish(topic: str, payload: bytes, retain: bool, qos: int = 0, packet_id: bytes = b"") -> bytes:
    if not topic or "+" in topic or "#" in topic:
        raise ValueError("a topic to publish on is not empty, and has no wildcard")
    return packet(PUBLISH | qos << 1 | retain, sized(topic.encode()), packet_id, payload)


def connect(client_id: str, keep_alive: int, will: Message | None, username: str | None, password: str | None) -> bytes:
    flags = CLEAN_START
    fields = [client_id.encode()]
    if will:
        flags |= HAS_WILL | (WILL_RETAIN if will.retained else 0)
        fields += will.topic.encode(), will.payload
    if username is not None:
        flags |= HAS_USERNAME
        fields.append(username.encode())
        if password is not None:
            flags |= HAS_PASSWORD
            fields.append(password.encode())
    return packet(CONNECT, sized(b"MQTT"), bytes([4, flags]), keep_alive.to_bytes(2), *map(sized, fields))


def subscribe(packet_id: bytes, filters: Iterable[str]) -> bytes:
    """Return a SUBSCRIBE packet for these filters, at QoS 0."""
    return packet(SUBSCRIBE, packet_id, *(sized(topic_filter.encode()) + b"\0" for topic_filter in filters))


def unsubscribe(packet_id: bytes, topic_filter: str) -> bytes:
    return packet(UNSUBSCRIBE, packet_id, sized(topic_filter.encode()))
