"""A Texas Instruments CC2652 with Z-Stack 3.x, such as Sonoff's Dongle-P. It keeps its network in items of flash."""

import functools
import operator
import os
import struct

from integrations.simulator.zigbee_node import Frame
from integrations.simulator.zigbee_stick import BROADCAST, SimulatedStick

START, ANSWER = b"\xfe", 0x4000
OK, CREATED, FAILED, NO_ACKNOWLEDGEMENT = b"\x00", b"\x09", b"\x0a", b"\xe9"
RESET, RESET_DONE, UNKNOWN_COMMAND = 0x4100, 0x4180, 0x6000
STATE, COMMISSIONED, PERMITTED, CONFIRMED, INCOMING, INCOMING_ZDO = 0x45C0, 0x4F80, 0x45B6, 0x4480, 0x4481, 0x45FF
# Items of its flash. Those of a table are kept under the table's number and their place in it.
ADDRESS, AT_START, NETWORK, KEY, LINK_KEYS, IS_ON_A_NETWORK, SEED = 0x01, 0x03, 0x21, 0x3A, 0x4C, 0x55, 0x101
ADDRESSES, HASHED_KEYS, PLAIN_KEYS, COUNTERS = 1, 4, 6, 7
SETTINGS = AT_START, 0x30, 0x32, 0x33, 0x36, 0x38, 0x3E, 0x87, 0x8F
FIXED_ANSWERS = {
    0x2101: struct.pack("<H", 0x0659),  # ping
    0x2102: struct.pack("<5BIBI", 2, 1, 2, 7, 1, 20240710, 0, 0xFFFFFFFF),  # version
    0x2114: OK,  # set the power
    0x2400: OK,  # register an endpoint
    0x253E: OK,  # register for ZDO messages
    0x2545: OK,  # discover a route
    0x2546: OK,  # check a route
    0x270A: OK,  # set the LED
    0x2749: b"\xff" * 36,  # find a child; the size of the answer tells the chip
    0x2F08: OK,  # set the channels
}


class ZnpStick(SimulatedStick):
    def __init__(self, ieee=0x00124B0029000001, link=None):
        super().__init__(ieee, link)
        self.flash = {}
        self._factory_address = struct.pack("<Q", ieee)
        self._erase()
        self._later = []
        self._commands = {
            0x2107: self._create,
            0x2112: lambda body: OK if self.flash.pop(number(body), None) else CREATED,
            0x2113: lambda body: struct.pack("<H", len(self.flash.get(number(body), b""))),
            0x211C: lambda body: OK + sized(self.flash[number(body)][number(body[2:]) :]),
            0x211D: lambda body: self._store(number(body), body[6:]),
            0x2132: lambda body: struct.pack("<I", len(self.flash.get(place(body), b""))),
            0x2133: lambda body: OK + sized(self.flash[place(body)]),
            0x2134: lambda body: self._store(place(body), body[8:]),
            0x2402: self._send,
            0x2536: self._permit,
            0x2F05: self._commission,
        }

    @property
    def key(self):
        return self.flash[KEY][1:]

    @property
    def counter(self):
        return int.from_bytes(self.flash[COUNTERS, 0][:4], "little")

    def form(self, key, pan_id=0x1A62, channel=15):
        long_id = 0xDDDD0000 + pan_id
        network = struct.pack("<12xB11xB11xH2xI13xQB50x", 5, channel, pan_id, 1 << channel, long_id, 1)
        self.flash |= {NETWORK: network, KEY: b"\x00" + key, IS_ON_A_NETWORK: b"\x01"}
        self.flash[COUNTERS, 0] = struct.pack("<IQ", 0, long_id)

    def feed(self, data):
        self._buffer += data
        while (start := self._buffer.find(START)) >= 0 and len(frame := self._buffer[start + 1 :]) >= 4:
            if len(frame) < (size := frame[0] + 4):
                return
            is_whole = checksum(frame[:size]) == 0
            self._buffer = frame[size:] if is_whole else frame
            if is_whole:
                self.answer(int.from_bytes(frame[1:3], "big"), frame[3 : size - 1])

    def _put(self, command, body):
        frame = struct.pack(">BH", len(body), command) + body
        self._write(START + frame + bytes([checksum(frame)]))

    def answer(self, command, body):
        if command == RESET:
            self._restart()
        elif command in self._commands:
            self._put(command + ANSWER, self._commands[command](body))
        elif command in FIXED_ANSWERS:
            self._put(command + ANSWER, FIXED_ANSWERS[command])
        else:
            self._put(UNKNOWN_COMMAND, struct.pack(">BH", 2, command))
        while self._later:
            self._later.pop(0)()

    def _restart(self):
        self._is_running, self._open_until = False, 0
        if any(self.flash[AT_START]):
            self._erase()
        self.flash.setdefault(ADDRESS, self._factory_address)
        self._put(RESET_DONE, bytes([0, 2, 1, 2, 7, 1]))

    def _erase(self):
        self.flash = dict.fromkeys(SETTINGS, b"\x00")
        self.flash |= {ADDRESS: self._factory_address, KEY: bytes(17), LINK_KEYS: bytes(20), SEED: os.urandom(16)}
        for table, entry in (ADDRESSES, 12), (HASHED_KEYS, 20), (PLAIN_KEYS, 24), (COUNTERS, 12):
            self.flash |= {(table, index): bytes(entry) for index in range(4)}

    def _create(self, body):
        self.flash[number(body)] = body[5:]
        return CREATED

    def _store(self, item, value):
        if len(value) != len(self.flash.get(item, b"")):
            return FAILED
        self.flash[item] = value
        return OK

    def _commission(self, _):
        if IS_ON_A_NETWORK not in self.flash:
            self.form(os.urandom(16), pan_id=0x0BAD, channel=11)
        self._is_running = True
        self._later += [lambda: self._put(STATE, b"\x09"), lambda: self._put(COMMISSIONED, b"\x00\x02\x00")]
        return OK

    def _permit(self, body):
        self._later += [lambda: self._put(PERMITTED, bytes(3)), lambda: self._open_for(body[3])]
        return OK

    def _send(self, body):
        mode, address, endpoint, source, cluster, sequence = struct.unpack_from("<BH6xB2xBHB", body)

        def confirm(arrived):
            self._put(CONFIRMED, (OK if arrived else NO_ACKNOWLEDGEMENT) + bytes([source, sequence]))

        frame = Frame(endpoint, cluster, body[20:])
        self._later.append(lambda: self._deliver(address if mode == 2 else BROADCAST, frame, confirm))
        return OK

    def _pass_on(self, node, frame):
        if frame.endpoint == 0:
            route = struct.pack("<HBHBBH", node.address, 0, frame.cluster, 0, frame.data[0], 0)
            self._put(INCOMING_ZDO, route + frame.data[1:])
        else:
            route = struct.pack("<HHHBBBB6x", 0, frame.cluster, node.address, frame.endpoint, 1, 0, 200)
            self._put(INCOMING, route + sized(frame.data) + struct.pack("<HB", node.address, 29))


def number(body):
    return int.from_bytes(body[:2], "little")


def place(body):
    return struct.unpack_from("<xHH", body)


def sized(data):
    return bytes([len(data)]) + data


def checksum(data):
    return functools.reduce(operator.xor, data)
