"""A client's side of the connection to a broker, cut into whole MQTT packets of bounded size."""

import asyncio
from collections.abc import Callable
from typing import cast

from integrations.wire.mqtt_packets import MalformedError, measure

MAX_PACKET_BYTES = 8 * 2**20  # Zigbee2MQTT's list of devices runs to a few MiB
MAX_UNREAD_BYTES = 16 * 2**20  # past this the broker has to wait, or drop
PACKETS_PER_TURN = 200  # so that a flood cannot starve the rest of the loop
_READ_BYTES = 2**18
_BURST_BYTES = 2**15
_LULL_SECONDS = 0.002
_LONGEST_HEAD = 5 + 2 + 0xFFFF  # fixed header, topic length, topic


class PacketStream(asyncio.BufferedProtocol):
    """Gives `received` the first byte and the body of each packet, and skips one that is too large as it arrives."""

    transport: asyncio.Transport

    def __init__(self, received: Callable[[int, bytes], None], oversized: Callable[[str], None]) -> None:
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.heard = False
        """Set whenever bytes arrive."""
        self._received = received
        self._oversized = oversized
        self._chunk = memoryview(bytearray(_READ_BYTES))
        self._buffer = bytearray()
        self._skip = 0
        self._open = self._paused = False
        self._later: asyncio.Handle | None = None

    @property
    def busy(self) -> bool:
        """Packets have arrived that are still to be handed over."""
        return self._later is not None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._open = True

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()
        # Its session is in a reference cycle, and would hold these until some later collection.
        self._chunk = memoryview(b"")
        self._buffer = bytearray()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._chunk

    def buffer_updated(self, nbytes: int) -> None:
        self._buffer += self._chunk[:nbytes]
        self.heard = True
        if self._later:
            self._later.cancel()
        if len(self._buffer) > MAX_UNREAD_BYTES:
            self._paused = True
            self.transport.pause_reading()
        if nbytes >= _BURST_BYTES and not self._paused:
            # A broker drops what a client is slow to read, so take a burst off the socket before looking at it.
            self._later = self.closed.get_loop().call_later(_LULL_SECONDS, self._hand_over)
        else:
            self._hand_over()

    def _hand_over(self) -> None:
        self._later = None
        for _ in range(PACKETS_PER_TURN):
            if not self._open:
                return
            if self._skip:
                skipped = min(self._skip, len(self._buffer))
                del self._buffer[:skipped]
                self._skip -= skipped
            try:
                header, size = measure(self._buffer) if self._buffer else (0, 0)
            except MalformedError:
                self.close()
                return
            if size > MAX_PACKET_BYTES and len(self._buffer) >= _LONGEST_HEAD:
                length = int.from_bytes(self._buffer[header : header + 2])
                self._oversized(self._buffer[header + 2 : header + 2 + length].decode(errors="replace"))
                self._skip = size
            elif 0 < size <= len(self._buffer):
                first_byte = self._buffer[0]
                body = bytes(self._buffer[header:size])
                del self._buffer[:size]
                self._received(first_byte, body)
            else:
                if self._paused:
                    self._paused = False
                    self.transport.resume_reading()
                return
        self._later = self.closed.get_loop().call_soon(self._hand_over)

    def close(self) -> None:
        if self._open:
            self._open = False
            self.transport.abort()  # closing gently would send what is still buffered, however late
            self.closed.set_result(None)
