"""The controller's end of the conversation with the hub. Bytes and elapsed time go in, and bytes come out."""

import os
import struct

from .channel import MALFORMED, NO_CHANNEL, NO_SESSION, OK, RUNNING, STOPPED, Channel
from .frames import Deframer, frame

VERSION = 1
POWER_ON, RESET, WATCHDOG = range(1, 4)

_HELLO, _DESCRIBE, _RENEW, _JOB, _STOP = range(1, 6)
_OTHER_VERSION, _WELCOME, _CHANNEL, _RESULT, _STATE = range(0x80, 0x85)
_BODY_SIZES = {_DESCRIBE: 1, _RENEW: 0, _JOB: 21, _STOP: 5}
_HEADER = "<BBIH"
_HEADER_SIZE = 8
_SESSION_LASTS = 6000  # of silence; a request that was held up for longer is refused
_MAX_CHANNELS = 16


def _message(type_: int, session: int, sequence: int, body: bytes) -> bytes:
    return frame(struct.pack(_HEADER, VERSION, type_, session, sequence) + body)


class Controller:
    def __init__(self, firmware: str, channels: list[Channel], cause: int = POWER_ON) -> None:
        """`firmware` tells the owner what runs here: a name and a version, say."""
        if len(channels) > _MAX_CHANNELS:
            raise ValueError(f"a controller has at most {_MAX_CHANNELS} channels")
        self._firmware = firmware
        self._channels = channels
        self._cause = cause
        self._deframer = Deframer()
        self._uptime = self._boot = self._session = self._sequence = self._reports = 0
        self._session_left = 0  # 0 while there is no session
        self._result = MALFORMED  # of the request numbered _sequence

    def turn(self, elapsed: int, received: bytes) -> bytes:
        """Let this many milliseconds pass, then take in these bytes. Returns what to send."""
        self._uptime += elapsed
        self._session_left = max(self._session_left - elapsed, 0)
        for channel in self._channels:
            channel.tick(elapsed)
        said = b"".join(map(self._take, self._deframer.feed(received))) if received else b""
        for index, channel in enumerate(self._channels):
            if self._session_left and channel.has_news():
                self._reports = (self._reports + 1) & 0xFFFF
                said += _message(_STATE, self._session, self._reports, bytes([index]) + channel.report())
        return said

    def halt(self) -> None:
        for channel in self._channels:
            if channel.status == RUNNING:
                channel.end(STOPPED)

    def _take(self, payload: bytes) -> bytes:
        if payload[1] >= _OTHER_VERSION:  # a controller's, which a line that echoes brings back
            return b""
        if payload[0] != VERSION:
            return frame(bytes([VERSION, _OTHER_VERSION]))
        if len(payload) < _HEADER_SIZE:
            return b""
        _, type_, session, sequence = struct.unpack_from(_HEADER, payload)
        if type_ == _HELLO:
            return self._welcome(session)
        if not self._session_left or session != self._session:
            return _message(_RESULT, session, sequence, bytes([NO_SESSION]))
        ahead = (sequence - self._sequence) & 0xFFFF
        body = payload[_HEADER_SIZE:]
        if ahead >= 0x8000:  # overtaken by a later one
            return b""
        self._session_left = _SESSION_LASTS
        self._sequence = sequence
        if ahead:
            self._result = self._run(type_, body)
        return self._answer(type_, body)

    def _welcome(self, nonce: int) -> bytes:
        # Chosen here, so that a recording of one conversation cannot begin another.
        self._session = int.from_bytes(os.urandom(4), "little") | 1
        self._boot = self._boot or self._session
        self._session_left = _SESSION_LASTS
        self._sequence = 0
        self._result = MALFORMED
        body = struct.pack("<IIIBB", nonce, self._boot, self._uptime // 1000, self._cause, len(self._channels))
        return _message(_WELCOME, self._session, 0, body + self._firmware.encode())

    def _run(self, type_: int, body: bytes) -> int:
        if _BODY_SIZES.get(type_) != len(body):
            return MALFORMED
        if type_ == _RENEW:
            for channel in self._channels:
                channel.renew()
            return OK
        if body[0] >= len(self._channels):
            return NO_CHANNEL
        if type_ == _DESCRIBE:
            return OK
        channel = self._channels[body[0]]
        if type_ == _STOP:
            return channel.stop(*struct.unpack_from("<i", body, 1))
        return channel.accept(*struct.unpack_from("<IiIII", body, 1))

    def _answer(self, type_: int, body: bytes) -> bytes:
        named = body and body[0] < len(self._channels) and self._result != MALFORMED
        if named and type_ == _DESCRIBE:
            return _message(_CHANNEL, self._session, self._sequence, body[:1] + self._channels[body[0]].describe())
        state = body[:1] + self._channels[body[0]].report() if named else b""
        return _message(_RESULT, self._session, self._sequence, bytes([self._result]) + state)
