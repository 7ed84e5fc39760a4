"""A ConBee II stick, which speaks the deCONZ serial protocol."""

import struct
from collections import deque
from pathlib import Path

from integrations.simulator.zigbee_node import BASIC, HOME_AUTOMATION, Endpoint, Frame, Node, describe
from integrations.simulator.zigbee_stick import BROADCAST, SimulatedStick

_END = b"\xc0"
_ESCAPE = b"\xdb"
_CONFIRM = 0x04
_STATE = 0x07
_CHANGE_STATE = 0x08
_READ = 0x0A
_WRITE = 0x0B
_VERSION = 0x0D
_STATE_CHANGED = 0x0E
_SEND = 0x12
_RECEIVE = 0x17
_UNSUPPORTED = 4
_ERROR = 5
_OFFLINE = 0
_CONNECTED = 2
_NO_ACKNOWLEDGEMENT = 0xE9
_FIRMWARE = 0x26780700

# Its parameters.
MAC = 0x01
PAN_ID = 0x05
NETWORK_KEY = 0x18
CHANNEL = 0x1C
FRAME_COUNTER = 0x27
_CHANNEL_MASK = 0x0A
_EXTENDED_PAN_ID = 0x0B
_ENDPOINT = 0x13
_PERMIT_JOIN = 0x21
_BLANK = {
    PAN_ID: b"\xff\xff",
    0x07: bytes(2),  # its address on the network
    0x08: bytes(8),  # the extended PAN id in use
    0x09: b"\x01",  # it is a coordinator
    _CHANNEL_MASK: bytes(4),
    _EXTENDED_PAN_ID: bytes(8),
    0x0E: bytes(8),  # the trust centre
    0x10: b"\x03",  # the security mode
    NETWORK_KEY: bytes(17),
    0x19: bytes(8) + b"ZigBeeAlliance09",  # the link key
    CHANNEL: b"\x00",
    0x22: b"\x0e\x01",  # the protocol's version
    0x24: b"\x00",  # the network's update id
    FRAME_COUNTER: bytes(4),
}


class ConBee(SimulatedStick):
    def __init__(self, ieee: int = 0x00212EFFFF000001, link: Path | None = None) -> None:
        super().__init__(ieee, link)
        self.parameters = _BLANK | {MAC: struct.pack("<Q", ieee)}
        self._slots = [describe(number, Endpoint(5, [BASIC])) for number in (1, 2)]
        self._confirmations: deque[bytes] = deque()
        self._inbox: deque[bytes] = deque(maxlen=1000)

    @property
    def key(self) -> bytes:
        return self.parameters[NETWORK_KEY][1:]

    def form(self, key: bytes, pan_id: int = 0x1A62, channel: int = 15) -> None:
        """Give it a network, as other software would have."""
        self.parameters |= {
            NETWORK_KEY: b"\x00" + key,
            PAN_ID: struct.pack("<H", pan_id),
            _EXTENDED_PAN_ID: struct.pack("<Q", 0xDDDD0000 + pan_id),
            _CHANNEL_MASK: struct.pack("<I", 1 << channel),
            CHANNEL: bytes([channel]),
        }

    # The serial line.

    def feed(self, data: bytes) -> None:
        *frames, self._buffer = (self._buffer + data).split(_END)
        for escaped in frames:
            frame = escaped.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", _ESCAPE)
            if len(frame) >= 7 and frame[-2:] == _checksum(frame[:-2]) and not self.mute:
                self._answer(frame[0], frame[1], frame[5:-2])

    def _put(self, command: int, sequence: int, body: bytes, status: int = 0) -> None:
        frame = struct.pack("<BBBH", command, sequence, status, 5 + len(body)) + body
        escaped = (frame + _checksum(frame)).replace(_ESCAPE, b"\xdb\xdd").replace(_END, b"\xdb\xdc")
        self._write(_END + escaped + _END)

    def _flags(self) -> bytes:
        state = _CONNECTED if self._is_running else _OFFLINE
        return bytes([state | 0x04 * bool(self._confirmations) | 0x08 * bool(self._inbox) | 0x20])

    def _answer(self, command: int, sequence: int, body: bytes) -> None:
        if command == _VERSION:  # a host has just connected
            self._inbox.clear()
            self._confirmations.clear()
            self._put(command, sequence, struct.pack("<I", _FIRMWARE))
        elif command == _STATE:
            self._put(command, sequence, self._flags() + bytes(2))
        elif command == _CHANGE_STATE:
            self._is_running = body[0] == _CONNECTED
            self.parameters[CHANNEL] = bytes(
                [int.from_bytes(self.parameters[_CHANNEL_MASK], "little").bit_length() - 1]
            )
            self._put(command, sequence, body[:1])
        elif command == _READ:
            value = self._parameter(body[2], body[3:])
            self._put(command, sequence, _sized(body[2:3] + (value or b"")), 0 if value else _UNSUPPORTED)
        elif command == _WRITE:
            self._put(command, sequence, _sized(body[2:3]))
            self._set_parameter(body[2], body[3:])
        elif command == _SEND:
            self._put(command, sequence, _sized(self._flags() + body[2:3]))
            self._send(body[2:3], body[4:])
        elif command in (_CONFIRM, _RECEIVE):
            queue = self._confirmations if command == _CONFIRM else self._inbox
            item = queue.popleft() if queue else b""
            self._put(command, sequence, _sized(self._flags() + item), 0 if item else _ERROR)
        else:
            self._put(command, sequence, body)

    def _parameter(self, number: int, index: bytes) -> bytes | None:
        if number == _ENDPOINT:
            return index + self._slots[index[0]] if index[0] < len(self._slots) else None
        return self.parameters.get(number)

    def _set_parameter(self, number: int, value: bytes) -> None:
        if number == _ENDPOINT:
            self._slots[value[0]] = value[1:]
        elif number == _PERMIT_JOIN:
            self._open_for(value[0])
        else:
            self.parameters[number] = value

    # The air.

    def _send(self, request: bytes, body: bytes) -> None:
        size = {1: 3, 2: 4, 3: 10}[body[0]]  # a group, a short address or a long one; the last two have an endpoint
        destination = body[:size]
        address = int.from_bytes(body[1:3], "little")
        _, cluster, source, length = struct.unpack_from("<HHBH", body, size)
        frame = Frame(destination[-1], cluster, body[size + 7 : size + 7 + length])

        def confirm(arrived: bool) -> None:
            status = 0 if arrived else _NO_ACKNOWLEDGEMENT
            self._confirmations.append(request + destination + bytes([source, status]) + bytes(4))
            self._put(_STATE_CHANGED, 0, self._flags() + bytes(1))

        self._deliver(address if body[0] == 2 else BROADCAST, frame, confirm)

    def _pass_on(self, node: Node, frame: Frame) -> None:
        profile = HOME_AUTOMATION if frame.endpoint else 0
        route = struct.pack("<BHBBHB", 2, 0, min(frame.endpoint, 1), 2, node.address, frame.endpoint)
        quality = struct.pack("<2xB4xb", 200, -60)
        self._inbox.append(route + struct.pack("<HH", profile, frame.cluster) + _sized(frame.data) + quality)
        if len(self._inbox) == 1 and not self._confirmations:  # else the next answer tells the host
            self._put(_STATE_CHANGED, 0, self._flags() + bytes(1))


def _sized(data: bytes) -> bytes:
    return struct.pack("<H", len(data)) + data


def _checksum(frame: bytes) -> bytes:
    return struct.pack("<H", -sum(frame) & 0xFFFF)
