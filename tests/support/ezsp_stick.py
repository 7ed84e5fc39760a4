"""A Silicon Labs stick with EmberZNet 7.4, such as Sonoff's Dongle-E: version 13 of EZSP, in ASH frames."""

import binascii
import re
import struct

from integrations.simulator.zigbee_node import HOME_AUTOMATION, Frame
from integrations.simulator.zigbee_stick import BROADCAST, SimulatedStick

VERSION = 13
FLAG, CANCEL, RESET, RESET_DONE = b"\x7e", b"\x1a", b"\xc0", b"\xc1\x02\x0b"
OK, FAILED, NOT_FOUND = b"\x00", b"\x01", struct.pack("<I", 0x2D)
NETWORK_UP, NETWORK_DOWN, NOT_JOINED, NOT_DELIVERED, INVALID_CALL = b"\x90", b"\x91", b"\x93", b"\x66", b"\x70"
STACK_STATUS, INCOMING, SENT, INVALID_COMMAND, ENERGY, SCANNED = 0x19, 0x45, 0x3F, 0x58, 0x48, 0x1C
UNSET = b"\xff" * 8
ADDRESS_TOKEN, COUNTER_VALUE, SECURITY_LEVEL, ADDRESS_IN_FLASH = 0xE12A, 0x23, 0x0D, 0x0C
FIXED_ANSWERS = {
    0x02: OK,  # addEndpoint
    0x10: OK,  # setConcentrator
    0x27: bytes(2),  # getNodeId
    0x4A: NOT_JOINED + bytes(18),  # getChildData
    0x53: OK,  # setConfigurationValue
    0x55: OK,  # setPolicy
    0x5A: bytes(4),  # setSourceRouteDiscoveryMode
    0x5E: bytes(8),  # getAddressTableRemoteEui64
    0x5F: b"\xff\xff",  # getAddressTableRemoteNodeId
    0x60: b"\x01\x10",  # lookupNodeIdByEui64
    0x63: OK + bytes(4),  # getMulticastTableEntry
    0x64: OK,  # setMulticastTableEntry
    0x7E: b"",  # setExtendedTimeout
    0x7F: b"\x00",  # getExtendedTimeout
    0x99: OK,  # setRadioPower
    0xAC: OK,  # setChildData
    0xB1: OK,  # clearKeyTable
    0xF1: bytes(82),  # readCounters
    0x10E: bytes(4),  # importLinkKey
    0x10F: bytes(36) + NOT_FOUND,  # exportLinkKeyByIndex
    0x111: bytes(4),  # importTransientKey
}


class EzspStick(SimulatedStick):
    def __init__(self, ieee=0x94DEB8FFFE000001, link=None, has_old_firmware=False):
        """With old firmware it can be given another address only once, and for ever."""
        super().__init__(ieee, link)
        self.counter = 0
        self._has_old_firmware = has_old_firmware
        self._factory_address = self._address = struct.pack("<Q", ieee)
        self._address_token = UNSET
        self._network, self._security = None, bytes(43)
        self._sent = self._received = self._sequence = 0
        self._later = []
        self._commands = {
            0x0B: self._maker_token,
            0x17: self._resume,
            0x18: lambda _: bytes([2 * self._is_running]),
            0x1A: self._scan,
            0x1E: self._form,
            0x20: self._leave,
            0x22: self._permit,
            0x26: lambda _: self._address,
            0x28: lambda _: OK + b"\x01" + self._network,
            0x34: lambda body: self._send(int.from_bytes(body[1:3], "little"), body[:14], body[14], body[16:]),
            0x36: lambda body: self._send(BROADCAST, b"\x06" + body[:13], body[14], body[16:]),
            0x52: lambda body: OK + struct.pack("<H", 5 if body[0] == SECURITY_LEVEL else 4),
            0x68: self._set_security,
            0x69: lambda _: OK + b"\x84\x00" + self._address,
            0x77: self._erase,
            0xAA: lambda _: OK + sized(bytes([0, 0, 7, 4, 4, 0, 0])),
            0xAB: self._set_value,
            0x102: self._token,
            0x103: self._set_token,
            0x114: lambda body: (self.key if body[0] == 1 else self._security[2:18]) + bytes(4),
            0x116: lambda _: struct.pack("<IBBBBI", 0, 1, 0, self._security[34], 0, self.counter),
        }

    @property
    def key(self):
        return self._security[18:34]

    def form(self, key, pan_id=0x1A62, channel=15):
        self._security = bytes(18) + key + bytes(9)
        self._network = struct.pack("<QHBBBHBI", 0xDDDD0000 + pan_id, pan_id, 8, channel, 0, 0, 0, 1 << channel)

    # ASH.

    def feed(self, data):
        *frames, self._buffer = (self._buffer + data).split(FLAG)
        for stuffed in frames:
            frame = re.sub(b"\x7d(.)", lambda it: bytes([it[1][0] ^ 0x20]), stuffed.split(CANCEL)[-1], flags=re.DOTALL)
            if len(frame) < 3 or binascii.crc_hqx(frame, 0xFFFF):
                continue
            if frame[:1] == RESET:
                self._sent = self._received = 0
                self._is_running, self._open_until = False, 0
                self._address = self._factory_address if self._address_token == UNSET else self._address_token
                self._put_frame(RESET_DONE)
            elif frame[0] < 0x80 and frame[0] >> 4 == self._received:
                self._received = (self._received + 1) % 8
                self.answer(scrambled(frame[1:-2]))

    def _put_frame(self, frame):
        whole = frame + binascii.crc_hqx(frame, 0xFFFF).to_bytes(2, "big")
        self._write(re.sub(b"[\x7e\x7d\x11\x13\x18\x1a]", lambda it: bytes([0x7D, it[0][0] ^ 0x20]), whole) + FLAG)

    def _put_data(self, data):
        self._put_frame(bytes([self._sent << 4 | self._received]) + scrambled(data))
        self._sent = (self._sent + 1) % 8

    # EZSP.

    def _put(self, command, body, control=0x90):
        self._put_data(struct.pack("<BBBH", self._sequence, control, 1, command) + body)

    def answer(self, data):
        self._sequence, version = data[0], bytes([VERSION, 2, 0x40, 0x74])
        if len(data) == 4:  # a host first asks for the version in the oldest format
            self._put_data(bytes([data[0], 0x80, 0]) + version)
            return
        command = int.from_bytes(data[3:5], "little")
        if command in self._commands:
            self._put(command, self._commands[command](data[5:]), 0x80)
        elif command in FIXED_ANSWERS or command == 0:
            self._put(command, FIXED_ANSWERS.get(command, version), 0x80)
        else:
            self._put(INVALID_COMMAND, b"\x31", 0x80)
        while self._later:
            self._later.pop(0)()

    def _tell_later(self, callback, body):
        self._later.append(lambda: self._put(callback, body))

    def _maker_token(self, body):
        return sized(UNSET if body[0] == ADDRESS_IN_FLASH else b"Acme")

    def _token(self, body):
        is_known = int.from_bytes(body[:4], "little") == ADDRESS_TOKEN and not self._has_old_firmware
        return OK + struct.pack("<I", 8) + self._address_token if is_known else FAILED

    def _set_token(self, body):
        self._address_token = body[12:]
        return OK

    def _set_value(self, body):
        if body[0] == COUNTER_VALUE:
            if self._is_running:
                return INVALID_CALL
            self.counter = int.from_bytes(body[2:], "little")
        return OK

    def _set_security(self, body):
        self._security = body
        return OK

    def _erase(self, _):
        self._network, self._security, self.counter = None, bytes(43), 0
        return b""

    def _resume(self, _):
        if self._network is None:
            return NOT_JOINED
        self._is_running = True
        self._tell_later(STACK_STATUS, NETWORK_UP)
        return OK

    def _form(self, body):
        if self._is_running:
            return INVALID_CALL
        self._network = body
        return self._resume(b"")

    def _leave(self, _):
        self._network, self._is_running = None, False
        self._tell_later(STACK_STATUS, NETWORK_DOWN)
        return OK

    def _scan(self, body):
        for channel in range(11, 27):
            if int.from_bytes(body[1:5], "little") >> channel & 1:
                self._tell_later(ENERGY, struct.pack("<Bb", channel, -90))
        self._tell_later(SCANNED, bytes(2))
        return OK

    def _permit(self, body):
        self._later.append(lambda: self._open_for(body[0]))
        return OK

    def _send(self, address, route, tag, data):
        def confirm(arrived):
            self._put(SENT, route + bytes([tag]) + (OK if arrived else NOT_DELIVERED) + sized(b""))

        frame = Frame(route[8], int.from_bytes(route[5:7], "little"), data)
        self._later.append(lambda: self._deliver(address, frame, confirm))
        return OK + b"\x00"

    def _pass_on(self, node, frame):
        profile = HOME_AUTOMATION if frame.endpoint else 0
        route = struct.pack("<BHHBB5x", 0, profile, frame.cluster, frame.endpoint, min(frame.endpoint, 1))
        self._put(INCOMING, route + struct.pack("<BbHBB", 200, -60, node.address, 255, 255) + sized(frame.data))


def sized(data):
    return bytes([len(data)]) + data


def scrambled(data):
    """Scrambling it twice gives it back."""
    result, mask = bytearray(), 0x42
    for byte in data:
        result.append(byte ^ mask)
        mask = mask >> 1 ^ (0xB8 if mask & 1 else 0)
    return bytes(result)
