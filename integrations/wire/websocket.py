"""JSON over a WebSocket: calls that are answered by id, and notices in between."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Any, Literal, NamedTuple

import aiohttp
from yarl import URL

from integrations.wire.errors import LinkError, Unreachable
from integrations.wire.http import ANSWER_SECONDS, MAX_REPLY, json_of, too_large, within

HEARTBEAT = 10.0  # so that a cut cable or a power cut shows within 15 s


class CallIds(NamedTuple):
    """How a protocol numbers its calls."""

    key: str = "id"
    kind: Callable[[int], int | str] = int


_PLAIN_IDS = CallIds()


class Socket:
    """One open WebSocket. It matches each answer to its call."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse[Literal[False]], most: int, ids: CallIds) -> None:
        self._socket = socket
        self._most = most
        self._id_key = ids.key
        self._ids = map(ids.kind, itertools.count(1))
        self._calls: dict[int | str, asyncio.Future[Any]] = {}

    async def send(self, text: str) -> None:
        async with within(ANSWER_SECONDS):
            await self._socket.send_str(text)

    async def receive(self, seconds: float | None = None) -> bytes:
        """The next text message, not yet decoded: as text it can take four times the memory."""
        async with within(seconds):
            message = await self._socket.receive()
            while message.type is aiohttp.WSMsgType.BINARY:
                message = await self._socket.receive()
        if message.type is aiohttp.WSMsgType.TEXT:
            return bytes(message.data)
        if isinstance(message.data, aiohttp.WebSocketError):
            big = message.data.code == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
            raise too_large(self._most) if big else LinkError("does not keep to the WebSocket protocol")
        raise Unreachable("is no longer connected")

    async def receive_json(self, seconds: float | None = None) -> Any:
        return json_of(await self.receive(seconds))

    async def call(self, message: Mapping[str, Any], seconds: float = ANSWER_SECONDS) -> Any:
        """The message that comes back with the same id. `listen` must be running."""
        id = next(self._ids)
        self._calls[id] = answer = asyncio.get_running_loop().create_future()
        try:
            async with within(seconds):
                await self._socket.send_str(json.dumps({self._id_key: id, **message}))
                reply = await answer
        finally:
            self._calls.pop(id, None)
        if reply is None:
            raise Unreachable("was cut off before it answered")
        return reply

    async def listen(self, notice: Callable[[Any], None]) -> None:
        """Receive until the connection fails. A message that answers no call is passed to `notice`."""
        try:
            while True:
                message = await self.receive_json()
                answer = self._calls.pop(message.get(self._id_key), None)
                if answer and not answer.done():
                    answer.set_result(message)
                    await asyncio.sleep(0)  # the caller takes in its answer before anything newer is heard
                else:
                    notice(message)
        finally:
            for answer in (call for call in self._calls.values() if not call.done()):
                answer.set_result(None)


@contextlib.asynccontextmanager
async def connect(
    session: aiohttp.ClientSession,
    url: URL,
    *,
    most: int = MAX_REPLY,
    heartbeat: float | None = HEARTBEAT,
    ids: CallIds = _PLAIN_IDS,
) -> AsyncIterator[Socket]:
    async with within(ANSWER_SECONDS):
        socket = await session.ws_connect(  # aiohttp refuses a message that reaches `max_msg_size`
            url,
            heartbeat=heartbeat,
            max_msg_size=most + 1,
            timeout=aiohttp.ClientWSTimeout(ws_close=0.5),
            decode_text=False,
        )
    try:
        yield Socket(socket, most, ids)
    finally:
        await socket.close()


async def together(*work: Coroutine[Any, Any, None]) -> None:
    """Run all until the first ends, and end as it did."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    next(task for task in tasks if task in done).result()
