"""A line over MQTT 3.1.1 that never waits, since the loop it would hold up is the one that keeps things safe.

It has a clean session and QoS 0, and ignores retained messages, so that nothing old can reach the controller.
"""

import errno
import select
import socket
import struct
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CONNECT = 0x10
_CONNACK = 0x20
_PUBLISH = 0x30
_SUBSCRIBE = 0x82
_PINGREQ = 0xC0
_KEEPALIVE_S = 15
_PING_EVERY = 4000
_DEAD_AFTER = 10_000
_RETRY_AFTER = 1000
_MAX_PACKET = 512
_MAX_UNSENT = 2048


def _text(value: str) -> bytes:
    data = value.encode()
    return struct.pack(">H", len(data)) + data


def _packet(type_: int, body: bytes) -> bytes:
    size = len(body)
    return bytes([type_, size] if size < 128 else [type_, size & 127 | 128, size >> 7]) + body


def _header(data: bytes) -> tuple[int, int] | None:
    """Where a packet's body starts and ends, once that is known."""
    size = 0
    for index, byte in enumerate(data[1:5]):
        size |= (byte & 127) << 7 * index
        if byte < 128:
            return index + 2, index + 2 + size
    if len(data) >= 5:
        raise OSError(errno.EINVAL)
    return None


class MqttLine:
    """`address` is the broker's IP address: looking a name up would wait. `online` says whether the network is up."""

    def __init__(
        self,
        topic: str,
        address: str,
        online: "Callable[[], bool]",
        port: int = 1883,
        login: tuple[str, str] | None = None,
    ) -> None:
        self._address = socket.getaddrinfo(address, port)[0][-1]
        self._online = online
        self._outward = _text(topic + "/from")
        credentials = _text(login[0]) + _text(login[1]) if login else b""
        flags = struct.pack(">BBH", 4, 0xC2 if login else 0x02, _KEEPALIVE_S)
        self._connect = _packet(_CONNECT, _text("MQTT") + flags + _text(topic) + credentials)
        self._subscribe = _packet(_SUBSCRIBE, b"\0\1" + _text(topic + "/to") + b"\0")
        self._socket: socket.socket | None = None
        self._poll = select.poll()
        self._unsent = self._unread = b""
        self._accepted = False
        self._skip = 0
        self._heard_at = self._pinged_at = ticks_ms()

    def read(self, most: int) -> bytes:
        silence = ticks_diff(ticks_ms(), self._heard_at)
        try:
            if self._socket is None:
                if not 0 <= silence < _RETRY_AFTER and self._online():
                    self._open()
                return b""
            if silence > _DEAD_AFTER:
                raise OSError(errno.ETIMEDOUT)
            if self._accepted and ticks_diff(ticks_ms(), self._pinged_at) >= _PING_EVERY:
                self._pinged_at = ticks_ms()
                self._unsent += _packet(_PINGREQ, b"")
            self._exchange(self._socket, most)
            return self._unpack()
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.EINPROGRESS):
                self._close()
            return b""

    def write(self, data: bytes) -> None:
        """It is dropped if the broker is away or has stopped reading."""
        if self._accepted and len(self._unsent) < _MAX_UNSENT:
            self._unsent += _packet(_PUBLISH, self._outward + data)
            self._send()

    def _open(self) -> None:
        self._heard_at = self._pinged_at = ticks_ms()
        self._socket, self._unsent, self._poll = socket.socket(), self._connect, select.poll()
        self._socket.setblocking(False)
        self._poll.register(self._socket, select.POLLIN | select.POLLOUT)
        self._socket.connect(self._address)

    def _close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
        self._unsent = b""
        self._unread = b""
        self._accepted = False
        self._skip = 0
        self._heard_at = ticks_ms()

    def _exchange(self, connection: socket.socket, most: int) -> None:
        for _, events in self._poll.poll(0):
            if events & (select.POLLERR | select.POLLHUP):
                raise OSError(errno.ECONNRESET)
            if events & select.POLLOUT:
                self._send()
            if events & select.POLLIN:
                data = connection.recv(most)
                if not data:
                    raise OSError(errno.ECONNRESET)
                self._unread += data[self._skip :]
                self._skip, self._heard_at = max(self._skip - len(data), 0), ticks_ms()

    def _send(self) -> None:
        try:
            if self._socket and self._unsent:
                self._unsent = self._unsent[self._socket.send(self._unsent) :]
        except OSError as error:
            if error.errno != errno.EAGAIN:
                self._close()

    def _unpack(self) -> bytes:
        payloads = b""
        while span := _header(self._unread):
            start, end = span
            if end > _MAX_PACKET:
                self._unread, self._skip = self._unread[end:], max(end - len(self._unread), 0)
                continue
            if end > len(self._unread):
                break
            type_ = self._unread[0]
            body = self._unread[start:end]
            self._unread = self._unread[end:]
            if type_ == _CONNACK:
                if body[1:] != b"\0":
                    raise OSError(errno.EACCES)
                self._accepted = True
                self._unsent = self._unsent + self._subscribe
            elif type_ == _PUBLISH:  # exactly: with no flag for retained
                payloads += body[2 + int.from_bytes(body[:2], "big") :]
        return payloads
