"""JSON over HTTP to things on the LAN: within a size and a time, and never by way of a redirect."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from engine_sdk import ContractError
from engine_sdk.outside_json import JsonTooLargeError, parse_json
from engine_sdk.urls import check_url
from integrations.wire.errors import (
    LimitExceeded,
    LinkError,
    Redirected,
    RequestRefused,
    SecretRefused,
    Unreachable,
    Untrusted,
    text_of,
)

ANSWER_SECONDS = 5.0
MAX_REPLY = 2**20
LONGEST_RETRY_AFTER = 3600


@dataclass(frozen=True, slots=True)
class Reply:
    """An HTTP answer that has been read to its end."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        self.check()
        return json_of(self.body)

    def check(self) -> None:
        if self.status >= 400:
            raise _refusal(self.status, self.headers)


def json_of(data: bytes) -> Any:
    try:
        return parse_json(data)
    except JsonTooLargeError as error:
        raise LimitExceeded(f"sent {error}") from None
    except ValueError:
        raise LinkError("sent something that is not whole JSON") from None


def parse_address(typed: str, default_port: int) -> URL:
    """`host`, `host:port` or a whole URL without a path. Only a bare host gets the default port."""
    typed = typed.strip().partition("#")[0]
    example = "192.0.2.10, 192.0.2.10:8080 or https://name.example"
    checked = check_url(typed if "://" in typed else f"http://{typed}", "this", example)
    try:
        url = URL(checked.geturl())
    except ValueError:
        raise ContractError(f"the address has a host name that cannot exist; it looks like {example}") from None
    url = url if "://" in typed or url.explicit_port else url.with_port(default_port)
    return URL(str(url.origin()))


def parse_host(typed: str, default_port: int) -> URL:
    """`host` or `host:port`, for what is no web server. A host that was copied from a browser is taken too."""
    try:
        return parse_address(typed.strip().removeprefix("http://").replace("://", " "), default_port)
    except ContractError:
        raise ContractError(f"an address looks like 192.0.2.10, name.local or 192.0.2.10:{default_port}") from None


def open_session(certificate: str | None = None) -> aiohttp.ClientSession:
    """Given the SHA-256 of a certificate, HTTPS accepts that one alone, whoever signed it and whatever its dates."""
    trust = aiohttp.Fingerprint(bytes.fromhex(certificate.replace(":", ""))) if certificate else True
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=trust),  # each device holds a connection while it is there
        middlewares=[_without_redirects],
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        headers={"Accept-Encoding": "identity"},
        auto_decompress=False,
    )


async def fetch(
    session: aiohttp.ClientSession,
    url: URL,
    *,
    method: str = "GET",
    body: object = None,
    headers: Mapping[str, str] | None = None,
    most: int = MAX_REPLY,
    seconds: float = ANSWER_SECONDS,
) -> Reply:
    async with within(seconds), session.request(method, url, json=body, headers=headers) as response:
        chunks = []
        size = 0
        async for chunk in response.content.iter_any():
            chunks.append(chunk)
            if (size := size + len(chunk)) > most:
                raise too_large(most)
        return Reply(response.status, response.headers, b"".join(chunks))


@contextlib.asynccontextmanager
async def within(seconds: float | None) -> AsyncIterator[None]:
    """Turns all that the network and aiohttp can raise into `LinkError`."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Unreachable("does not answer") from None
    except aiohttp.ServerFingerprintMismatch:
        raise Untrusted("shows another certificate than the one that it was adopted with") from None
    except aiohttp.ClientSSLError:
        raise Untrusted("cannot be reached securely; check its certificate and this machine's clock") from None
    except aiohttp.WSServerHandshakeError as error:
        raise LinkError(f"does not open a WebSocket (status {error.status})") from None
    except (aiohttp.ClientPayloadError, aiohttp.ClientResponseError):
        raise LinkError("sent an answer that is cut off or not HTTP") from None
    except (aiohttp.ClientError, OSError, UnicodeError):
        raise Unreachable("cannot be reached") from None


def too_large(most: int) -> LinkError:
    return LimitExceeded(f"sent more than {most / 2**20:g} MiB at once")


async def _without_redirects(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """A WebSocket has no other way to refuse one, and its first message may be a token."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise Redirected(response.headers.get("Location", ""))
    return response


def _refusal(status: int, headers: Mapping[str, str]) -> LinkError:
    if status == 401:
        return SecretRefused("does not let the hub in")
    if status == 429:
        wait = text_of(headers.get("Retry-After"), 9)
        return LinkError("asks the hub to slow down", min(int(wait), LONGEST_RETRY_AFTER) if wait.isdecimal() else 5)
    return (RequestRefused if status < 500 else LinkError)(f"answered with status {status}")
