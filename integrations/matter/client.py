"""A connection to a Matter Server's WebSocket API. All that can go wrong with it is a `LinkError`."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from integrations.wire import websocket
from integrations.wire.errors import LinkError, RequestRefused, text_of
from integrations.wire.http import ANSWER_SECONDS

SCHEMA = 11  # the version of the API that this speaks
MAX_MESSAGE = 32 * 2**20  # the first message holds every attribute of every node

_IDS = websocket.CallIds("message_id", str)
_NOT_CARRIED_OUT = {
    1: "could not add the device",
    3: "cannot reach the device",
    5: "does not know the device",
    8: "does not understand the request",
    9: "does not understand the request",
}
"""By error code. After any other error, the device may have done what it was asked."""
_DEVICE_REFUSED = "InteractionModelError"


@dataclass(frozen=True, slots=True)
class MatterClient:
    socket: websocket.Socket
    about: Mapping[str, Any]
    """Its greeting."""

    @property
    def identity(self) -> str:
        """Return the id of the server's fabric, its network of devices.

        A server that has lost its data has a new one.
        """
        return f"{self.about['compressed_fabric_id']:016x}"

    async def ask(self, command: str, seconds: float, **arguments: Any) -> Any:
        """The socket's `listen` must be running."""
        reply = await self.socket.call({"command": command, "args": arguments}, seconds)
        if "error_code" not in reply:
            return reply.get("result")
        details = text_of(reply.get("details"))
        if said := _NOT_CARRIED_OUT.get(reply["error_code"]):
            raise RequestRefused(said)
        if _DEVICE_REFUSED in details:
            raise RequestRefused(f"says that the device refuses: {details.partition(_DEVICE_REFUSED)[2].strip(': ')}")
        raise LinkError("got no answer from the device" if "timeout" in details.lower() else f"failed: {details}")


@contextlib.asynccontextmanager
async def connected(session: aiohttp.ClientSession, address: URL) -> AsyncIterator[MatterClient]:
    async with websocket.connect(session, address / "ws", most=MAX_MESSAGE, ids=_IDS) as socket:
        about = await socket.receive_json(ANSWER_SECONDS)
        if not isinstance(about, dict) or not isinstance(about.get("compressed_fabric_id"), int):
            raise LinkError("does not answer as a Matter Server does")
        if about["schema_version"] < SCHEMA:
            raise LinkError("is too old for the hub; update it")
        if about["min_supported_schema_version"] > SCHEMA:
            raise LinkError("is too new for the hub; update the hub")
        yield MatterClient(socket, about)
