"""A Zigbee device as the air sees it: it answers device (ZDO) and cluster (ZCL) frames, and reports its attributes."""

import asyncio
import contextlib
import itertools
import struct
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from integrations.simulator.device import MAX_HISTORY

Attribute: TypeAlias = bool | int | float | str | bytes

BASIC = 0x0000
POWER = 0x0001
GROUPS = 0x0004
ON_OFF = 0x0006
LEVEL = 0x0008
LOCK = 0x0101
COVER = 0x0102
COLOR = 0x0300
HOME_AUTOMATION = 0x0104
SUCCESS = 0x00
FAILURE = 0x01
UNSUPPORTED_ATTRIBUTE = 0x86

# Device requests. The answer to each has the same number with the top bit set.
_NODE_DESCRIPTOR = 0x0002
_SIMPLE_DESCRIPTOR = 0x0004
_ACTIVE_ENDPOINTS = 0x0005
_ANNOUNCE = 0x0013
_BIND = 0x0021
_LEAVE = 0x0034
_ENERGY_SCAN = 0x0038
# The commands that every cluster has, and the bits of a frame's first byte.
_READ = 0
_READ_ANSWER = 1
_WRITE = 2
_WRITE_ANSWER = 4
_CONFIGURE = 6
_CONFIGURE_ANSWER = 7
_REPORT = 10
_DEFAULT = 11
_OWN_COMMAND = 0x01
_HAS_MAKER = 0x04
_FROM_SERVER = 0x08
_WANTS_NO_ANSWER = 0x10


class Endpoint(NamedTuple):
    device_type: int
    servers: Sequence[int]
    clients: Sequence[int] = ()
    profile: int = HOME_AUTOMATION


class Frame(NamedTuple):
    """`endpoint` is the device's, whichever way the frame goes. Endpoint 0 takes device requests."""

    endpoint: int
    cluster: int
    data: bytes


class ClusterCommand(NamedTuple):
    endpoint: int
    cluster: int
    command: int
    payload: bytes


@dataclass(eq=False, kw_only=True)
class Node:
    """A Zigbee device that obeys the usual commands of a lamp, plug, cover and lock at once, and accepts any write."""

    ieee: int
    manufacturer: str | None
    model: str | None
    endpoints: Mapping[int, Endpoint]
    attributes: dict[tuple[int, int, int], Attribute] = field(default_factory=dict)
    """By endpoint, cluster and attribute."""
    lacks: set[tuple[int, int, int]] | None = None
    """If given, it admits to lacking only these attributes, and merely fails to read any other that has no value."""
    on_battery: bool = False
    maker_code: int = 0
    descriptor: bytes | None = None
    """Its node descriptor, if not the usual one for a router or a battery device."""
    answers_after: float = 0
    """Seconds until it next wakes and hears what it was sent."""
    in_range: bool = True
    obeys: bool = True
    """Otherwise it acknowledges each command and write, and does nothing."""
    reports: bool = True
    """Otherwise it tells of a change only when it is asked."""

    def __post_init__(self) -> None:
        self.address = 0
        self.transmit: Callable[[Node, Frame], None] | None = None
        """Set while it is on a network."""
        self.commands: deque[ClusterCommand] = deque(maxlen=MAX_HISTORY)
        self.bound: set[tuple[int, int]] = set()
        self._sequence = itertools.count(0x80)
        for number in self.endpoints:
            for attribute, text in (4, self.manufacturer), (5, self.model):
                if text is not None:
                    self.attributes[number, BASIC, attribute] = text

    # What it does of its own accord.

    def announce(self) -> None:
        """Announce the device, as it does after joining and after a power cut."""
        capabilities = 0x80 if self.on_battery else 0x8E
        self.send(0, _ANNOUNCE, struct.pack("<BHQB", self._next(), self.address, self.ieee, capabilities))

    def change(self, endpoint: int, cluster: int, values: Mapping[int, Attribute], maker: int | None = None) -> None:
        self.attributes.update({(endpoint, cluster, attribute): value for attribute, value in values.items()})
        if self.reports:
            records = b"".join(struct.pack("<H", attribute) + _encode(value) for attribute, value in values.items())
            self._send_cluster(endpoint, cluster, _FROM_SERVER, maker, self._next(), _REPORT, records)

    def press(self, endpoint: int, cluster: int, command: int, payload: bytes = b"", maker: int | None = None) -> None:
        """Send a command of the cluster's own, as a remote or an alarm sensor does."""
        direction = 0 if cluster in self.endpoints[endpoint].clients else _FROM_SERVER
        self._send_cluster(endpoint, cluster, _OWN_COMMAND | direction, maker, self._next(), command, payload)

    def send(self, endpoint: int, cluster: int, data: bytes) -> None:
        if self.transmit and self.in_range:
            self.transmit(self, Frame(endpoint, cluster, data))

    # What it is sent.

    def receive(self, frame: Frame) -> None:
        if frame.endpoint == 0:
            self._device_request(frame.cluster, frame.data[0], frame.data[1:])
            return
        control = frame.data[0]
        data = frame.data[1:]
        maker = None
        if control & _HAS_MAKER:
            maker = int.from_bytes(data[:2], "little")
            data = data[2:]
        sequence = data[0]
        command = data[1]
        payload = data[2:]
        direction = ~control & _FROM_SERVER

        def answer(kind: int, command: int, payload: bytes) -> None:
            self._send_cluster(frame.endpoint, frame.cluster, kind | direction, maker, sequence, command, payload)

        if control & _OWN_COMMAND:
            self._command(ClusterCommand(frame.endpoint, frame.cluster, command, payload), answer)
        elif command == _READ:
            wanted = (attribute for (attribute,) in struct.iter_unpack("<H", payload))
            answer(
                0,
                _READ_ANSWER,
                b"".join(self._record(frame.endpoint, frame.cluster, attribute) for attribute in wanted),
            )
        elif command == _WRITE:
            answer(0, _WRITE_ANSWER, bytes([SUCCESS]))
            if self.obeys:
                self.attributes.update({(*frame[:2], key): value for key, value in _decode_records(payload).items()})
        elif command == _CONFIGURE:
            answer(0, _CONFIGURE_ANSWER, bytes([SUCCESS]))

    def obey(self, command: ClusterCommand) -> None:
        endpoint, cluster, number, payload = command
        if cluster == ON_OFF and number in (0, 1):
            self.change(endpoint, ON_OFF, {0: bool(number)})
        elif cluster == LEVEL and number == 4:
            self.change(endpoint, LEVEL, {0: max(payload[0], 1)})
            self.change(endpoint, ON_OFF, {0: payload[0] > 0})
        elif cluster == COLOR and number == 7:
            self.change(endpoint, COLOR, dict(zip((3, 4), struct.unpack_from("<HH", payload), strict=True)) | {8: 1})
        elif cluster == COLOR and number == 10:
            self.change(endpoint, COLOR, {7: struct.unpack_from("<H", payload)[0], 8: 2})
        elif cluster == LOCK and number in (0, 1):
            self.change(endpoint, LOCK, {0: number + 1})
        elif cluster == COVER and number in (0, 1, 5, 8):
            self.change(endpoint, COVER, {9 if number == 8 else 8: payload[0] if payload else 100 * number})

    def _command(self, command: ClusterCommand, answer: Callable[[int, int, bytes], None]) -> None:
        if command.cluster == LOCK:
            answer(_OWN_COMMAND, command.command, bytes([SUCCESS]))
        elif command.cluster == GROUPS and command.command == 2:
            answer(_OWN_COMMAND, command.command, b"\x08\x00")  # room for eight groups, and a member of none
        else:
            answer(0, _DEFAULT, bytes([command.command, SUCCESS]))
        self.commands.append(command)
        if self.obeys:
            self.obey(command)

    def _device_request(self, request: int, sequence: int, payload: bytes) -> None:
        about = struct.pack("<BH", SUCCESS, self.address)
        answer = bytes([SUCCESS if request in (_BIND, _LEAVE) else 0x84])  # the latter is "not supported"
        if request == _NODE_DESCRIPTOR:
            kind, capabilities = (2, 0x80) if self.on_battery else (1 if self.address else 0, 0x8E)
            usual = struct.pack("<BBBHBHHHB", kind, 0x40, capabilities, self.maker_code, 82, 82, 0x2C00, 82, 0)
            answer = about + (self.descriptor or usual)
        elif request == _ACTIVE_ENDPOINTS:
            answer = about + bytes([len(self.endpoints), *self.endpoints])
        elif request == _SIMPLE_DESCRIPTOR:
            described = describe(payload[2], self.endpoints[payload[2]])
            answer = about + bytes([len(described)]) + described
        elif request == _BIND:
            self.bound.add(struct.unpack_from("<BH", payload, 8))
        elif request == _ENERGY_SCAN:
            answer = struct.pack("<BIHHB", SUCCESS, 0x07FFF800, 0, 0, 16) + bytes(16)  # all 16 channels are quiet
        self.send(0, request | 0x8000, bytes([sequence]) + answer)
        if request == _LEAVE:
            asyncio.get_running_loop().call_soon(setattr, self, "transmit", None)

    def _record(self, endpoint: int, cluster: int, attribute: int) -> bytes:
        key = endpoint, cluster, attribute
        if key in self.attributes:
            return struct.pack("<HB", attribute, SUCCESS) + _encode(self.attributes[key])
        return struct.pack(
            "<HB", attribute, UNSUPPORTED_ATTRIBUTE if self.lacks is None or key in self.lacks else FAILURE
        )

    def _send_cluster(
        self, endpoint: int, cluster: int, control: int, maker: int | None, sequence: int, command: int, payload: bytes
    ) -> None:
        control |= _WANTS_NO_ANSWER
        head = bytes([control]) if maker is None else struct.pack("<BH", control | _HAS_MAKER, maker)
        self.send(endpoint, cluster, head + bytes([sequence, command]) + payload)

    def _next(self) -> int:
        return next(self._sequence) % 256


def describe(number: int, endpoint: Endpoint) -> bytes:
    """An endpoint's simple descriptor."""
    lists = (
        struct.pack(f"<B{len(clusters)}H", len(clusters), *clusters)
        for clusters in (endpoint.servers, endpoint.clients)
    )
    return struct.pack("<BHHB", number, endpoint.profile, endpoint.device_type, 1) + b"".join(lists)


def _encode(value: Attribute) -> bytes:
    """A value behind its type. A number takes the narrowest type that holds it."""
    if isinstance(value, bool):
        return bytes([0x10, value])
    if isinstance(value, float):
        return struct.pack("<Bf", 0x39, value)
    if isinstance(value, str | bytes):
        text = value.encode() if isinstance(value, str) else value
        return bytes([0x42 if isinstance(value, str) else 0x41, len(text)]) + text
    size = max((value.bit_length() + (value < 0) + 7) // 8, 1)
    return bytes([(0x28 if value < 0 else 0x20) + size - 1]) + value.to_bytes(size, "little", signed=value < 0)


def _decode_records(data: bytes) -> dict[int, Attribute]:
    """The values in a write, up to the first of a type that is not a plain number."""
    values: dict[int, Attribute] = {}
    with contextlib.suppress(struct.error):
        while True:
            attribute, kind = struct.unpack_from("<HB", data)
            size = 4 if kind == 0x39 else kind % 8 + 1
            if kind == 0x39:
                values[attribute] = struct.unpack_from("<f", data, 3)[0]
            elif kind < 0x38:
                values[attribute] = int.from_bytes(data[3 : 3 + size], "little", signed=0x28 <= kind < 0x30)
            else:
                break
            data = data[3 + size :]
    return values
