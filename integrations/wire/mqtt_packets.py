"""The MQTT 3.1.1 packets that a house exchanges all day. paho's way with them costs a quarter of a reading."""

from typing import NamedTuple

PINGREQ = b"\xc0\x00"
PUBLISH, KIND_BITS, QOS_BITS, RETAIN_BIT = 0x30, 0xF0, 0x06, 0x01
MAX_TOPIC_BYTES = 0xFFFF


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False


def read_publish(flags: int, body: bytes) -> Message:
    """From a PUBLISH's first byte and all that follows its length. Raises `UnicodeDecodeError` for a bad topic."""
    topic_end = 2 + int.from_bytes(body[:2])
    packet_id = 2 if flags & QOS_BITS else 0
    return Message(body[2:topic_end].decode(), body[topic_end + packet_id :], bool(flags & RETAIN_BIT))


def publish_at_most_once(topic: str, payload: bytes, retain: bool) -> bytes:
    name = topic.encode()
    if not 0 < len(name) <= MAX_TOPIC_BYTES or "+" in topic or "#" in topic:
        raise ValueError("a topic to publish on has 1 to 65,535 bytes, and no wildcard")
    head, length = bytearray([PUBLISH | retain]), 2 + len(name) + len(payload)
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return b"".join((head, length.to_bytes(), len(name).to_bytes(2), name, payload))
