"""Serves the operations on a Unix socket: a line of JSON in, a line of JSON out. Whoever can open it is the owner."""

import asyncio
import contextlib
import importlib
import json
import logging
import sys
from collections.abc import AsyncIterator

from engine_sdk.outside_json import parse_json
from hub.control.hub import Hub, Json
from hub.errors import Cause, Refusal
from hub.places import SOCKET_NAME, listening_socket, state_dir

MAX_REQUEST_BYTES = 4 * 2**20
MAX_CLIENTS = 64
CLIENT_SECONDS = 60.0  # to send a request, and again to take the answer
_OPERATIONS = "hub.control.operations"

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serving(hub: Hub) -> AsyncIterator[None]:
    clients: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(clients) >= MAX_CLIENTS:
            writer.close()
            return
        clients.add(client := asyncio.create_task(_converse(hub, reader, writer)))
        client.add_done_callback(clients.discard)

    folder = state_dir(hub.directory)
    server = await asyncio.start_unix_server(accept, sock=listening_socket(folder), limit=MAX_REQUEST_BYTES)
    try:
        yield
    finally:
        server.close()
        (folder / SOCKET_NAME).unlink(missing_ok=True)
        for client in clients:
            client.cancel()
        await asyncio.gather(*clients, return_exceptions=True)


async def _converse(hub: Hub, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(ConnectionError, TimeoutError):
        answer = await _answer(hub, reader)
        writer.write(json.dumps(answer, default=str).encode() + b"\n")
        async with asyncio.timeout(CLIENT_SECONDS):
            await writer.drain()


async def _answer(hub: Hub, reader: asyncio.StreamReader) -> Json:
    try:
        async with asyncio.timeout(CLIENT_SECONDS):
            request = parse_json(await reader.readline())
        name = str(request["operation"])
        arguments = dict(request["arguments"])
    except (ValueError, KeyError, TypeError, RecursionError):
        detail = f"a request is one line of JSON, of at most {MAX_REQUEST_BYTES // 2**20} MiB"
        return {"cause": Cause.INVALID_VALUE, "details": [detail]}
    try:
        if _OPERATIONS not in sys.modules:  # loaded at first use, which keeps a restart short; goals go on meanwhile
            await asyncio.to_thread(importlib.import_module, _OPERATIONS)
        from hub.control.operations import perform

        return {"result": await perform(hub, name, arguments)}
    except Refusal as refusal:
        return {"cause": refusal.cause, "details": refusal.details}
    except Exception as error:  # the owner's question must not end the hub
        log.exception("The operation %s failed", name)
        return {"crash": repr(error)}
