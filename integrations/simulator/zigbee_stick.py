"""A Zigbee stick and the network around it, on a socket or a terminal. Each kind of stick adds its serial protocol."""

import asyncio
import contextlib
import os
import tty
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Self

from integrations.simulator.zigbee_node import BASIC, Endpoint, Frame, Node

BROADCAST = 0xFFF8
"""This address, and any above it, is that of many devices."""


class SimulatedStick(ABC):
    """Use `start` and `stop`, or `async with`. With `link` it is a serial port of that name, else a TCP server."""

    def __init__(self, ieee: int, link: Path | None) -> None:
        self.link = link
        self.port = 0
        self.nodes: dict[int, Node] = {}
        """Those that have joined, by address. They hear only a stick that has the key they joined with."""
        self.waiting: list[Node] = []
        """These join as soon as they are let in."""
        self.mute = False
        self._loop = asyncio.get_running_loop()
        self._own = Node(ieee=ieee, manufacturer=None, model=None, endpoints={1: Endpoint(5, [BASIC])})
        self._own.transmit = self._heard
        self._keys: dict[Node, bytes] = {}
        self._is_running = False
        self._open_until = 0.0
        self._line: Callable[[bytes], object] | None = None
        self._buffer = b""
        self._plugged = contextlib.ExitStack()

    @property
    @abstractmethod
    def key(self) -> bytes:
        """Return the key of the stick's network."""

    @property
    def address(self) -> str:
        """What to give as the `port` of `[zigbee]`."""
        return str(self.link) if self.link else f"socket://127.0.0.1:{self.port}"

    @property
    def is_open(self) -> bool:
        return self._loop.time() < self._open_until

    def pair(self, node: Node) -> None:
        """Put a device in pairing mode."""
        self.waiting.append(node)
        self._admit_waiting()

    def admit(self, node: Node) -> None:
        """Give a device an address and the present key, and tell no one."""
        node.address = max(self.nodes, default=0x1000) + 1
        node.transmit = self._heard
        self.nodes = {address: known for address, known in self.nodes.items() if known is not node}
        self.nodes[node.address] = node
        self._keys[node] = self.key

    def take_the_place_of(self, other: "SimulatedStick") -> None:
        """The other stick's devices are now within reach of this one."""
        self.nodes = other.nodes
        self._keys = other._keys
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
        self._line = lambda data: os.write(ours, data)
        for end in ours, theirs:
            self._plugged.callback(os.close, end)
        self._plugged.callback(self._loop.remove_reader, ours)
        self._plugged.callback(self.link.unlink)

    async def stop(self) -> None:
        """Pull it out. It keeps its network, and forgets what was on its way."""
        self._plugged.close()
        self._line = None
        self._is_running = False
        self._open_until = 0

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    # The serial line.

    def connected(self, transport: asyncio.Transport) -> None:
        self._line = lambda data: None if transport.is_closing() else transport.write(data)
        self._plugged.callback(transport.abort)

    @abstractmethod
    def feed(self, data: bytes) -> None:
        """Take what the host has sent."""

    @abstractmethod
    def _pass_on(self, node: Node, frame: Frame) -> None:
        """Tell the host what a device has sent."""

    def _write(self, data: bytes) -> None:
        if self._line and not self.mute:
            self._line(data)

    # The air.

    def _open_for(self, seconds: int) -> None:
        self._open_until = self._loop.time() + seconds
        self._admit_waiting()

    def _admit_waiting(self) -> None:
        while self.waiting and self.is_open:
            self.admit(node := self.waiting.pop(0))
            node.announce()

    def _deliver(self, address: int, frame: Frame, confirm: Callable[[bool], None]) -> None:
        """Deliver a frame that is addressed to one device. Any other frame is confirmed, and goes nowhere."""
        node = self.nodes.get(address) if address else self._own

        def deliver() -> None:
            heard = node is not None and node.in_range and node.transmit is not None and self._shares_key(node)
            confirm(heard or address >= BROADCAST)
            if node and heard:
                node.receive(frame)

        if node and node.answers_after:
            self._loop.call_later(node.answers_after, deliver)
        else:
            deliver()

    def _shares_key(self, node: Node) -> bool:
        return node is self._own or self._keys[node] == self.key

    def _heard(self, node: Node, frame: Frame) -> None:
        if self._is_running and self._shares_key(node):
            self._pass_on(node, frame)


class _Connection(asyncio.Protocol):
    def __init__(self, stick: SimulatedStick) -> None:
        self._stick = stick

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._stick.connected(transport)

    def data_received(self, data: bytes) -> None:
        self._stick.feed(data)
