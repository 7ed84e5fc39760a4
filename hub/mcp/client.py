"""The hub's JSON API, asked with a token and as an assistant."""

import re
from typing import Any

import aiohttp
from yarl import URL

from engine_sdk import ContractError
from engine_sdk.outside_json import parse_json
from engine_sdk.urls import check_url
from hub.errors import Cause, Refusal

Json = dict[str, Any]
CONNECT_SECONDS = 10.0
ANSWER_SECONDS = 280.0  # a replay may take four minutes
MAX_ANSWER_BYTES = 64 * 2**20


class HubError(Exception):
    """The hub refused, or could not be asked."""

    def __init__(self, cause: str, *details: str) -> None:
        super().__init__(cause, *details)
        self.cause = cause
        self.details = details


class HubClient:
    """A client of the hub's JSON API that signs in with a token, as an assistant."""

    def __init__(self, url: str, token: str) -> None:
        if not re.fullmatch(r"[!-~]{1,200}", token):
            raise Refusal(Cause.INVALID_VALUE, "this is no token; give only the line that engine token create printed")
        self.url = _checked(url)
        # With this header the hub itself holds any token to an assistant's rights.
        self._headers = {"Authorization": f"Bearer {token}", "Engine-Assistant": "1"}

    async def get(self, path: str, /, **arguments: str | int | None) -> Json:
        return await self._ask(
            "GET", path, params={key: value for key, value in arguments.items() if value is not None}
        )

    async def get_if_permitted(self, path: str) -> Json:
        """Empty if the token's role may not see it."""
        try:
            return await self.get(path)
        except HubError as error:
            if error.cause != Cause.NOT_PERMITTED.name:
                raise
            return {}

    async def post(self, path: str, /, **arguments: object) -> Json:
        """A hub from before there were drafts would ignore the header, and give the token its full rights."""
        try:
            await self.get_if_permitted("drafts")
        except HubError as error:
            if error.cause == Cause.UNKNOWN_NAME.name:
                raise HubError("NOT_PERMITTED", "this hub is too old to take commands from an assistant") from None
            raise
        return await self._ask("POST", path, json=arguments)

    async def _ask(self, method: str, path: str, **options: Any) -> Json:
        timeout = aiohttp.ClientTimeout(ANSWER_SECONDS, sock_connect=CONNECT_SECONDS)
        body = bytearray()
        try:
            async with (
                aiohttp.ClientSession(headers=self._headers, timeout=timeout) as http,
                http.request(method, self.url / "api/v1" / path, allow_redirects=False, **options) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise HubError("NO_HUB", f"the answer from {self.url} is too large")
        except aiohttp.ClientSSLError as error:
            advice = "if the hub has a certificate of its own, name that file in SSL_CERT_FILE"
            raise HubError("NO_HUB", f"no secure connection to {self.url}: {error.os_error}", advice) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise HubError("NO_HUB", f"no hub answers at {self.url}, so nothing was sent") from None
        except (aiohttp.ClientError, TimeoutError):
            doubt = "; it may have done what was asked, so look before you ask again" if method == "POST" else ""
            raise HubError("NO_ANSWER", f"the hub at {self.url} gave no answer{doubt}") from None
        return self._result(response.status, bytes(body))

    def _result(self, status: int, body: bytes) -> Json:
        try:
            answer = parse_json(bytes(body))
        except (ValueError, RecursionError):
            answer = None
        match status, answer:
            case 200, dict():
                return dict(answer)
            case 401, _:
                raise HubError("NOT_SIGNED_IN", "the hub does not know this token; it may have been revoked")
            case _, {"cause": str(cause), "details": list(details)}:
                raise HubError(cause, *map(str, details))
        said = body[:200].decode(errors="replace")
        raise HubError("NO_HUB", f"{self.url} answered with the status {status}, and not as the API does: {said}")


def _checked(typed: str) -> URL:
    """A refusal does not repeat the address, which may hold a secret."""
    typed = typed.strip().partition("#")[0]
    whole = typed if "://" in typed else f"http://{typed}"
    try:
        return URL(check_url(whole, "the hub's page", "http://engine.local:8420", path=True).geturl()).origin()
    except ContractError as error:
        raise Refusal(Cause.INVALID_VALUE, str(error)) from None
    except ValueError:
        raise Refusal(Cause.INVALID_VALUE, "the hub's address has a host name that cannot exist") from None
