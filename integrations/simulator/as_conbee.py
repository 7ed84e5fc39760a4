"""A ConBee II stick and the network around it. It speaks the deCONZ serial protocol on a socket or a terminal."""

import asyncio
import contextlib
import os
import struct
import tty
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Self

from integrations.simulator.zigbee_node import BASIC, HOME_AUTOMATION, Endpoint, Frame, Node, describe

_END, _ESCAPE = b"\xc0", b"\xdb"
_CONFIRM, _STATE, _CHANGE_STATE, _READ, _WRITE, _VERSION, _STATE_CHANGED = 0x04, 0x07, 0x08, 0x0A, 0x0B, 0x0D, 0x0E
_SEND, _RECEIVE = 0x12, 0x17
_UNSUPPORTED, _ERROR = 4, 5
_OFFLINE, _CONNECTED = 0, 2
_NO_ACKNOWLEDGEMENT = 0xE9
_FIRMWARE = 0x26780700

# Its parameters.
MAC, PAN_ID, NETWORK_KEY, CHANNEL, FRAME_COUNTER = 0x01, 0x05, 0x18, 0x1C, 0x27
_CHANNEL_MASK, _EXTENDED_PAN_ID, _ENDPOINT, _PERMIT_JOIN = 0x0A, 0x0B, 0x13, 0x21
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


class ConBee:
    """Use `start` and `stop`, or `async with`. With `link` it is a serial port of that name, else a TCP server."""

    def __init__(self, ieee: int = 0x00212EFFFF000001, link: Path | None = None) -> None:
        self.parameters = _BLANK | {MAC: struct.pack("<Q", ieee)}
        self.link, self.port = link, 0
        self.nodes: dict[int, Node] = {}
        """Those that have joined, by address. They hear only a stick that has the key they joined with."""
        self.waiting: list[Node] = []
        """These join as soon as they are let in."""
        self.mute = False
        self._loop = asyncio.get_running_loop()
        self._own = Node(ieee=ieee, manufacturer=None, model=None, endpoints={1: Endpoint(5, [BASIC])})
        self._own.transmit = self._heard
        self._slots = [describe(number, Endpoint(5, [BASIC])) for number in (1, 2)]
        self._keys: dict[Node, bytes] = {}
        self._state = _OFFLINE
        self._open_until = 0.0
        self._confirmations: deque[bytes] = deque()
        self._inbox: deque[bytes] = deque(maxlen=1000)
        self._write: Callable[[bytes], object] | None = None
        self._buffer = b""
        self._plugged = contextlib.ExitStack()

    @property
    def address(self) -> str:
        """What to give as the `port` of `[zigbee]`."""
        return str(self.link) if self.link else f"socket://127.0.0.1:{self.port}"

    @property
    def key(self) -> bytes:
        return self.parameters[NETWORK_KEY][1:]

    @property
    def is_open(self) -> bool:
        return self._loop.time() < self._open_until

    def form(self, key: bytes, pan_id: int = 0x1A62, channel: int = 15) -> None:
        """Give it a network, as other software would have."""
        self.parameters |= {
            NETWORK_KEY: b"\x00" + key,
            PAN_ID: struct.pack("<H", pan_id),
            _EXTENDED_PAN_ID: struct.pack("<Q", 0xDDDD0000 + pan_id),
            _CHANNEL_MASK: struct.pack("<I", 1 << channel),
            CHANNEL: bytes([channel]),
        }

    def pair(self, node: Node) -> None:
        """Put a device in pairing mode."""
        self.waiting.append(node)
        self._admit_waiting()

    def admit(self, node: Node) -> None:
        """Give a device an address and the present key, and tell no one."""
        node.address, node.transmit = max(self.nodes, default=0x1000) + 1, self._heard
        self.nodes = {address: known for address, known in self.nodes.items() if known is not node}
        self.nodes[node.address], self._keys[node] = node, self.key

    def take_the_place_of(self, other: "ConBee") -> None:
        """The other stick's devices are now within reach of this one."""
        self.nodes, self._keys = other.nodes, other._keys
        for node in self.nodes.values():
            node.transmit = self._heard

    async def start(self) -> None:
        if self.link is None:
            server = await self._loop.create_server(lambda: _Connection(self), "127.0.0.1", self.port)
            self.port = server.sockets[0].getsockname()[1]
            self._plugged.callback(server.close)
            return
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        self.link.symlink_to(os.ttyname(theirs))
        self._loop.add_reader(ours, lambda: self.feed(os.read(ours, 4096)))
        self._write = lambda data: os.write(ours, data)
        for end in ours, theirs:
            self._plugged.callback(os.close, end)
        self._plugged.callback(self._loop.remove_reader, ours)
        self._plugged.callback(self.link.unlink)

    async def stop(self) -> None:
        """Pull it out. It keeps its network, and forgets what was on its way."""
        self._plugged.close()
        self._write, self._state, self._open_until = None, _OFFLINE, 0

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    # The serial line.

    def connected(self, transport: asyncio.Transport) -> None:
        self._write = lambda data: None if transport.is_closing() else transport.write(data)
        self._plugged.callback(transport.abort)

    def feed(self, data: bytes) -> None:
        *frames, self._buffer = (self._buffer + data).split(_END)
        for escaped in frames:
            frame = escaped.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", _ESCAPE)
            if len(frame) >= 7 and frame[-2:] == _checksum(frame[:-2]) and not self.mute:
                self._answer(frame[0], frame[1], frame[5:-2])

    def _put(self, command: int, sequence: int, body: bytes, status: int = 0) -> None:
        frame = struct.pack("<BBBH", command, sequence, status, 5 + len(body)) + body
        escaped = (frame + _checksum(frame)).replace(_ESCAPE, b"\xdb\xdd").replace(_END, b"\xdb\xdc")
        if self._write and not self.mute:
            self._write(_END + escaped + _END)

    def _flags(self) -> bytes:
        return bytes([self._state | 0x04 * bool(self._confirmations) | 0x08 * bool(self._inbox) | 0x20])

    def _answer(self, command: int, sequence: int, body: bytes) -> None:
        if command == _VERSION:  # a host has just connected
            self._inbox.clear()
            self._confirmations.clear()
            self._put(command, sequence, struct.pack("<I", _FIRMWARE))
        elif command == _STATE:
            self._put(command, sequence, self._flags() + bytes(2))
        elif command == _CHANGE_STATE:
            self._state = body[0]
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
            self._open_until = self._loop.time() + value[0]
            self._admit_waiting()
        else:
            self.parameters[number] = value

    # The air.

    def _admit_waiting(self) -> None:
        while self.waiting and self.is_open:
            self.admit(node := self.waiting.pop(0))
            node.announce()

    def _send(self, request: bytes, body: bytes) -> None:
        """Only a frame for one short address reaches a device. Any other is confirmed, and goes nowhere."""
        size = {1: 3, 2: 4, 3: 10}[body[0]]  # a group, a short address or a long one; the last two have an endpoint
        destination, address = body[:size], int.from_bytes(body[1:3], "little")
        _, cluster, source, length = struct.unpack_from("<HHBH", body, size)
        frame = Frame(destination[-1], cluster, body[size + 7 : size + 7 + length])
        to_one = body[0] == 2 and address < 0xFFF8
        node = (self.nodes.get(address) if address else self._own) if to_one else None

        def deliver() -> None:
            heard = node is not None and node.in_range and node.transmit is not None and self._shares_key(node)
            status = _NO_ACKNOWLEDGEMENT if to_one and not heard else 0
            self._confirmations.append(request + destination + bytes([source, status]) + bytes(4))
            self._put(_STATE_CHANGED, 0, self._flags() + bytes(1))
            if node and heard:
                node.receive(frame)

        if node and node.answers_after:
            self._loop.call_later(node.answers_after, deliver)
        else:
            deliver()

    def _shares_key(self, node: Node) -> bool:
        return node is self._own or self._keys[node] == self.key

    def _heard(self, node: Node, frame: Frame) -> None:
        if self._state != _CONNECTED or not self._shares_key(node):
            return
        profile = HOME_AUTOMATION if frame.endpoint else 0
        route = struct.pack("<BHBBHB", 2, 0, min(frame.endpoint, 1), 2, node.address, frame.endpoint)
        quality = struct.pack("<2xB4xb", 200, -60)
        self._inbox.append(route + struct.pack("<HH", profile, frame.cluster) + _sized(frame.data) + quality)
        if len(self._inbox) == 1 and not self._confirmations:  # else the next answer tells the host
            self._put(_STATE_CHANGED, 0, self._flags() + bytes(1))


class _Connection(asyncio.Protocol):
    def __init__(self, stick: ConBee) -> None:
        self._stick = stick

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._stick.connected(transport)

    def data_received(self, data: bytes) -> None:
        self._stick.feed(data)


def _sized(data: bytes) -> bytes:
    return struct.pack("<H", len(data)) + data


def _checksum(frame: bytes) -> bytes:
    return struct.pack("<H", -sum(frame) & 0xFFFF)
