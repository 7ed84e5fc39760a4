"""Frames: a payload and its CRC-32, COBS-encoded, with a zero byte on either side. This does no I/O.

No frame is long enough for COBS's code 255, so every code but the first stands for a zero.
"""

import struct
from binascii import crc32

MAX_PAYLOAD = 116
_LONGEST = 48  # the longest request takes 34
_SHORTEST = 7  # a code, the version and the type, the CRC


def frame(payload: bytes) -> bytes:
    """What does not fit is left off."""
    payload = payload[:MAX_PAYLOAD]
    runs = (payload + struct.pack("<I", crc32(payload))).split(b"\0")
    return b"\0" + b"".join(bytes([len(run) + 1]) + run for run in runs) + b"\0"


class Deframer:
    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads that these bytes complete."""
        pieces = (self._rest + data).split(b"\0")
        self._rest = pieces.pop()[: _LONGEST + 1]
        return [payload for payload in map(_payload, pieces) if payload]


def _payload(piece: bytes) -> bytes | None:
    if not _SHORTEST <= len(piece) <= _LONGEST:
        return None
    runs = []
    at = 0
    while at < len(piece):
        runs.append(piece[at + 1 : at + piece[at]])
        at += piece[at]
    decoded = b"\0".join(runs)
    whole = at == len(piece) and decoded[-4:] == struct.pack("<I", crc32(decoded[:-4]))
    return decoded[:-4] if whole else None
