"""Shelly's JSON-RPC, with its digest login."""

import asyncio
import hashlib
import secrets
from collections.abc import Mapping
from typing import Any

from engine_sdk.outside_json import parse_json
from integrations.wire.errors import LinkError, RequestRefused, SecretRefused, text_of
from integrations.wire.websocket import Socket

USER = "admin"
MAX_CHALLENGES = 2  # the second may say only that the first one's nonce has gone stale


class Rpc:
    """Makes calls over one WebSocket, one at a time, and logs in when the device asks."""

    def __init__(self, socket: Socket, password: str | None) -> None:
        self._socket = socket
        self._password = password
        self._source = f"engine-{secrets.token_hex(4)}"  # the device pushes to each source that has called it
        self._challenge: Mapping[str, Any] | None = None
        self._count = 0
        self._turn = asyncio.Lock()  # two calls that each got a new nonce would take the other's for a refusal

    async def call(self, method: str, **parameters: Any) -> Any:
        async with self._turn:
            return await self._call(method, parameters)

    async def _call(self, method: str, parameters: Mapping[str, Any]) -> Any:
        request = {"src": self._source, "method": method} | ({"params": parameters} if parameters else {})
        for challenges in range(MAX_CHALLENGES + 1):
            reply = await self._socket.call(request | self._login())
            if "error" not in reply:
                return reply.get("result")
            code = reply["error"].get("code")
            message = reply["error"].get("message")
            if code == 429:
                raise LinkError("asks the hub to slow down", retry_after=10)
            if code != 401:
                raise RequestRefused(f"refuses {method}: {text_of(message) or text_of(str(code))}")
            if self._password is None:
                raise SecretRefused("wants a password")
            challenge = parse_json(str(message).encode())
            if challenges and not challenge.get("stale"):
                break
            self._challenge, self._count = challenge, int(challenge.get("nc", 1))
        raise SecretRefused("does not accept the password")

    def _login(self) -> dict[str, Any]:
        if self._challenge is None:
            return {}
        realm = self._challenge["realm"]
        nonce = self._challenge["nonce"]
        own_nonce = secrets.token_hex(12)
        count = self._count
        self._count = self._count + 1
        secret = _sha256(USER, realm, self._password)
        request = _sha256("dummy_method", "dummy_uri")
        proof = {
            "nc": count,
            "cnonce": own_nonce,
            "response": _sha256(secret, nonce, count, own_nonce, "auth", request),
        }
        return {"auth": {"realm": realm, "username": USER, "nonce": nonce, "algorithm": "SHA-256", **proof}}


def _sha256(*fields: object) -> str:
    return hashlib.sha256(":".join(map(str, fields)).encode()).hexdigest()
