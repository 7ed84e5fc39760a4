"""Homey's events, over as much of Socket.IO 2 as they need. They say only where to look."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import aiohttp
from yarl import URL

from integrations.wire import websocket
from integrations.wire.errors import LinkError, Unreachable, shape_errors_as_link_error
from integrations.wire.http import ANSWER_SECONDS, json_of

MANAGER = "homey:manager:devices"
DEVICE = "homey:device:"
MAX_FRAME = 4 * 2**20

_PACKET = re.compile(r"4(?P<type>\d)(?:(?P<namespace>/[^,]*),?)?(?P<id>\d*)(?P<data>.*)", re.DOTALL)
_CONNECT, _DISCONNECT, _EVENT, _ACK, _ERROR = "01234"
_HANDSHAKE = 0
_MANAGER_SUBSCRIPTION = 1


class Realtime:
    """The Socket.IO connection. It subscribes to each device, and passes the events on."""

    def __init__(self, on_open: Callable[[], None], on_event: Callable[[str, str, Any], None]) -> None:
        """`on_event` gets the subscribed URI, the kind of event and its payload."""
        self._on_open = on_open
        self._on_event = on_event
        self._devices: set[str] = set()
        self._more = asyncio.Event()

    def follow(self, device_ids: Iterable[str]) -> None:
        self._devices = set(device_ids)
        self._more.set()

    async def run(self, session: aiohttp.ClientSession, address: URL, token: str, homey_id: str | None) -> None:
        """Connect, and pass events on until the connection fails."""
        url = (address / "socket.io/").with_query(EIO="3", transport="websocket")
        async with websocket.connect(session, url, most=MAX_FRAME, heartbeat=None) as socket:
            with shape_errors_as_link_error():
                opening = json_of((await socket.receive(ANSWER_SECONDS)).removeprefix(b"0"))
                interval = min(max(opening["pingInterval"] / 1000, 1), websocket.HEARTBEAT)
                await websocket.together(_ping(socket, interval), self._talk(socket, interval, token, homey_id))

    async def _talk(self, socket: websocket.Socket, interval: float, token: str, homey_id: str | None) -> None:
        async def packet(wanted: str, namespace: str, id: int | None = None) -> Any:
            while True:
                found = _PACKET.fullmatch((await socket.receive(interval + ANSWER_SECONDS)).decode())
                if found and found["type"] in (_DISCONNECT, _ERROR):
                    raise LinkError("closed its realtime connection")
                where = found and (found["type"], found["namespace"] or "/")
                if found and where == (wanted, namespace) and (id is None or found["id"] == str(id)):
                    return json_of((found["data"] or "null").encode())

        async def hear() -> None:
            while True:
                event = await packet(_EVENT, namespace)
                if len(event) >= 3:
                    self._on_event(str(event[0]), str(event[1]), event[2])

        try:
            async with asyncio.timeout(3 * ANSWER_SECONDS):
                await packet(_CONNECT, "/")
                greeting = ["handshakeClient", {"token": token, "homeyId": homey_id}]
                await socket.send(f"4{_EVENT}{_HANDSHAKE}{json.dumps(greeting)}")
                [result] = _accepted(await packet(_ACK, "/", _HANDSHAKE))
                namespace = result["namespace"]
                await socket.send(f"4{_CONNECT}{namespace},")
                await packet(_CONNECT, namespace)
                await socket.send(_subscription(namespace, _MANAGER_SUBSCRIPTION, MANAGER))
                _accepted(await packet(_ACK, namespace, _MANAGER_SUBSCRIPTION))
        except TimeoutError:
            raise Unreachable("does not finish the realtime handshake") from None
        await websocket.together(hear(), self._subscribe(socket, namespace))

    async def _subscribe(self, socket: websocket.Socket, namespace: str) -> None:
        subscribed: set[str] = set()
        count = _MANAGER_SUBSCRIPTION
        while True:
            self._more.clear()
            devices = self._devices
            opening = count == _MANAGER_SUBSCRIPTION
            for id in devices - subscribed:
                await socket.send(_subscription(namespace, count := count + 1, DEVICE + id))
            subscribed = devices
            if opening:
                self._on_open()
            await self._more.wait()


async def _ping(socket: websocket.Socket, interval: float) -> None:
    """Ping at intervals. In this version of the protocol, a client that does not ping is dropped."""
    while True:
        await asyncio.sleep(interval)
        await socket.send("2")


def _subscription(namespace: str, id: int, uri: str) -> str:
    return f"4{_EVENT}{namespace},{id}{json.dumps(['subscribe', uri])}"


def _accepted(acknowledgement: list[Any]) -> list[Any]:
    if acknowledgement and acknowledgement[0]:
        raise LinkError("refuses realtime events; the key may lack the scope homey.system.readonly")
    return acknowledgement[1:2]
