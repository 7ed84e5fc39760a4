"""A face of the house that is an HTTP server, with the ways in which such a server fails."""

import asyncio
import contextlib
import email.utils
import json
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

from aiohttp import web
from aiohttp.typedefs import Handler

from engine_sdk import Announcement, Value
from integrations.simulator.device import MAX_HISTORY, Device

Ailment = Literal["away", "mute", "cut_off", "garbage", "endless", "redirect"] | int
"""A number is the status of every answer."""


class ServedRequest(NamedTuple):
    at: float
    method: str
    path: str


class Peer:
    """One WebSocket. What is sent to it stays in order."""

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self.outbox = asyncio.Queue[str]()
        self.topics: set[str] = set()

    def send(self, message: object) -> None:
        self.outbox.put_nowait(message if isinstance(message, str) else json.dumps(message))

    async def deliver(self) -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                await self.socket.send_str(await self.outbox.get())


class SimulatedServer:
    """Use `start` and `stop`, or `async with`. Port 0 takes a free one."""

    service_type: ClassVar[str]

    def __init__(self, devices: Sequence[Device], host: str = "127.0.0.1", port: int = 0) -> None:
        self.devices = list(devices)
        self.house = devices[0].house
        self.host = host
        self.port = port
        self.requests: deque[ServedRequest] = deque(maxlen=MAX_HISTORY)
        self.secrets_heard = 0
        self.redirect_to = ""
        self.tls: ssl.SSLContext | None = None
        """With one, it speaks only HTTPS from its next start."""
        self.peers: list[Peer] = []
        self._ailment: Ailment | None = None
        self._epoch = time.time() - self.house.now
        self._runner: web.AppRunner | None = None

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def wall(self) -> float:
        return self._epoch + self.house.now

    @property
    def announcement(self) -> Announcement:
        name, properties = self._identity()
        return Announcement(self.address, name, self.service_type, properties)

    async def start(self) -> None:
        app = web.Application(middlewares=[self._ail])
        app.add_routes(self._routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, self.host, self.port, ssl_context=self.tls).start()
        self.port = self._runner.addresses[0][1]
        if self not in self.house.faces:
            self.house.faces.append(self)

    async def stop(self) -> None:
        """Stop serving. The server goes on following its devices, so that it can start again, here or elsewhere."""
        if self._runner:
            self.hang_up()
            await self._runner.cleanup()
            self._runner = None

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def ail(self, ailment: Ailment | None) -> None:
        self._ailment = ailment
        self.hang_up()

    def hang_up(self) -> None:
        for connection in self._runner.server.connections if self._runner and self._runner.server else ():
            if connection.transport:
                connection.transport.abort()

    # As a `Face`.

    def announced(self, device: Device) -> None: ...

    def reported(self, device: Device, values: Mapping[str, Value]) -> None: ...

    def happened(self, device: Device, values: Mapping[str, Value]) -> None: ...

    def rebooted(self, device: Device) -> None: ...

    # What a protocol fills in, and uses.

    def _identity(self) -> tuple[str, Mapping[str, str]]:
        return "", {}

    def _routes(self) -> list[web.RouteDef]:
        return []

    def _is_up(self) -> bool:
        return True

    @contextlib.asynccontextmanager
    async def _accepted(self, request: web.Request) -> AsyncIterator[Peer]:
        peer = Peer(web.WebSocketResponse(compress=False))
        await peer.socket.prepare(request)
        self.peers.append(peer)
        delivery = asyncio.create_task(peer.deliver())
        try:
            yield peer
        finally:
            self.peers.remove(peer)
            delivery.cancel()

    @web.middleware
    async def _ail(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.requests.append(ServedRequest(self.house.now, request.method, request.path))
        ailment = self._ailment if self._is_up() else "away"
        if ailment is None:
            response = await handler(request)
            if not response.prepared:
                response.headers["Date"] = email.utils.formatdate(self.wall, usegmt=True)
            return response
        if isinstance(ailment, int):
            return web.json_response({"error": "Ailing"}, status=ailment, headers={"Retry-After": "20"})
        if ailment == "redirect":
            return web.Response(status=307, headers={"Location": f"http://{self.redirect_to}{request.path_qs}"})
        if ailment == "mute":
            await asyncio.Future[Any]()
        if ailment == "endless":
            await (stream := web.StreamResponse()).prepare(request)
            with contextlib.suppress(ConnectionError):
                while True:
                    await stream.write(b" " * 2**18)
            return stream
        if ailment == "away" and request.transport:
            request.transport.abort()
        return web.Response(text='{"id": "ab' if ailment == "cut_off" else "[1, 2]", content_type="application/json")
