"""ESPHome's side of its API: a lamp of the house as a node, and encryption to put in front of a real node."""

import asyncio
import base64
import contextlib
import struct

from aioesphomeapi import api_pb2 as pb
from aioesphomeapi.core import MESSAGE_TYPE_TO_PROTO
from cryptography.exceptions import InvalidTag
from noise.connection import NoiseConnection

from engine_sdk import AVAILABLE
from integrations.simulator.served import ServedRequest, SimulatedServer

KEY = base64.b64encode(b"the key of the owner, of 32 byte").decode()
OTHER_KEY = base64.b64encode(bytes(32)).decode()
NUMBERS = {kind: number for number, kind in MESSAGE_TYPE_TO_PROTO.items()}
GONE = (OSError, asyncio.IncompleteReadError)


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


class Plain:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def receive(self):
        """A message's number, and its bytes."""
        if await self.reader.readexactly(1) != b"\0":
            self.writer.write(b"\0Bad indicator byte")
            raise ConnectionAbortedError
        size, number = await self._varint(), await self._varint()
        return number, await self.reader.readexactly(size)

    def send(self, number, data):
        self.writer.write(b"\0" + _varint(len(data)) + _varint(number) + data)

    async def _varint(self):
        [byte] = await self.reader.readexactly(1)
        return byte if byte < 128 else byte - 128 + (await self._varint() << 7)


class Encrypted(Plain):
    async def shake_hands(self, key, name, mac):
        hello = await self._frame()
        self._write(b"\1" + f"{name}\0{mac}\0".encode())
        self.noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
        self.noise.set_as_responder()
        self.noise.set_psks(base64.b64decode(key))
        self.noise.set_prologue(b"NoiseAPIInit" + len(hello).to_bytes(2) + hello)
        self.noise.start_handshake()
        try:
            self.noise.read_message((await self._frame())[1:])
        except InvalidTag:
            self._write(b"\1Handshake MAC failure")
            raise ConnectionAbortedError from None
        self._write(b"\0" + self.noise.write_message())
        return self

    async def receive(self):
        data = self.noise.decrypt(await self._frame())
        return int.from_bytes(data[:2]), data[4:]

    def send(self, number, data):
        self._write(self.noise.encrypt(struct.pack(">HH", number, len(data)) + data))

    async def _frame(self):
        marker, size = struct.unpack(">BH", await self.reader.readexactly(3))
        if marker != 1:
            self._write(b"\1Bad indicator byte")
            raise ConnectionAbortedError
        return await self.reader.readexactly(size)

    def _write(self, frame):
        self.writer.write(struct.pack(">BH", 1, len(frame)) + frame)


async def encrypt_for(port, key, name, mac):
    """A server that speaks to the unencrypted node at that port, and encrypted to its own clients."""

    async def relay(source, sink):
        with contextlib.suppress(*GONE), contextlib.closing(sink.writer):
            while True:
                sink.send(*await source.receive())

    async def serve(reader, writer):
        with contextlib.suppress(*GONE), contextlib.closing(writer):
            node = Plain(*await asyncio.open_connection("127.0.0.1", port))
            with contextlib.closing(node.writer):
                client = await Encrypted(reader, writer).shake_hands(key, name, mac)
                await asyncio.gather(relay(client, node), relay(node, client))

    return await asyncio.start_server(serve, "127.0.0.1", 0)


class EsphomeServer(SimulatedServer):
    """`entities` and `states` are further messages that it lists and reports. `heard` keeps all that it was sent."""

    service_type = "_esphomelib._tcp"

    def __init__(self, lamp, key=KEY, mac="a4cf12000001", **where):
        super().__init__([lamp], **where)
        self.lamp, self.key, self.mac = lamp, key, mac
        self.entities, self.states, self.heard, self.about = [], [], [], {}
        self._server, self._tasks, self._subscribers = None, {}, []

    async def start(self):
        self._server = await asyncio.start_server(self._serve, self.host, self.port)
        self.port = self._server.sockets[0].getsockname()[1]
        if self not in self.house.faces:
            self.house.faces.append(self)

    async def stop(self):
        self._server.close()
        self.hang_up()
        await asyncio.gather(*self._tasks.values())

    def hang_up(self):
        for writer in self._tasks:
            writer.transport.abort()

    def push(self, *messages):
        for frames in () if self._ailment == "mute" else self._subscribers:
            self._send(frames, *messages)

    def fall_mute(self):
        """As in a power cut: nothing closes the connection."""
        self._ailment = "mute"

    def reported(self, device, values):
        if device is self.lamp and values.get(AVAILABLE) is False:
            self.hang_up()
        elif device is self.lamp:
            self.push(self._light())

    def _identity(self):
        return self.lamp.name, {"mac": self.mac}

    def _light(self):
        return pb.LightStateResponse(key=1, state=self.lamp.on, brightness=self.lamp.brightness / 100, color_mode=3)

    def _send(self, frames, *messages):
        for message in () if frames.writer.is_closing() else messages:
            frames.send(NUMBERS[type(message)], message.SerializeToString())

    async def _serve(self, reader, writer):
        self.requests.append(ServedRequest(self.house.now, "CONNECT", ""))
        self._tasks[writer], frames = asyncio.current_task(), Plain(reader, writer)
        try:
            with contextlib.suppress(*GONE), contextlib.closing(writer):
                if self._ailment or not self.lamp.reachable:
                    writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n" if self._ailment == "garbage" else b"")
                    await reader.read(-1 if self._ailment else 0)
                    return
                if self.key:
                    frames = await Encrypted(reader, writer).shake_hands(self.key, self.lamp.name, self.mac)
                while True:
                    number, data = await frames.receive()
                    self.heard.append(message := MESSAGE_TYPE_TO_PROTO[number].FromString(data))
                    if not self._ailment:
                        self._send(frames, *self._answers(frames, message))
        finally:
            del self._tasks[writer]
            self._subscribers = [each for each in self._subscribers if each is not frames]

    def _answers(self, frames, message):
        match message:
            case pb.HelloRequest():
                yield pb.HelloResponse(api_version_major=1, api_version_minor=14, name=self.lamp.name)
            case pb.PingRequest():
                yield pb.PingResponse()
            case pb.DeviceInfoRequest():
                mac = bytes.fromhex(self.mac).hex(":").upper()
                yield pb.DeviceInfoResponse(name=self.lamp.name, mac_address=mac, **self.about)
            case pb.ListEntitiesRequest():
                yield pb.ListEntitiesLightResponse(key=1, supported_color_modes=[3])
                yield from (*self.entities, pb.ListEntitiesDoneResponse())
            case pb.SubscribeStatesRequest():
                self._subscribers = list({*self._subscribers, frames})
                yield from (self._light(), *self.states)
            case pb.LightCommandRequest(key=1):
                level = {"brightness": message.brightness * 100} if message.has_brightness else {}
                self.lamp.command({"on": message.state, **level})
