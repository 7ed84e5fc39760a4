"""`/api/v1`, which follows from the table of operations: `goals.pause` is `POST /api/v1/goals/pause`.

An operation is a POST, closed to read-only tokens, unless its name says that it only looks.
"""

import functools
import json
from collections.abc import Iterator
from typing import NamedTuple

from aiohttp import web

from hub.control.operations import OPERATIONS, perform
from hub.errors import Cause, Refusal
from hub.web import guard, openapi
from hub.web.site import SITE

PREFIX = "/api/v1"
_LOOKING_VERBS = (
    "list", "show", "inspect", "observe", "status", "why", "not", "history", "csv", "log", "verify", "traffic",
)  # fmt: skip
_WITHHELD = ("password", "tokens", "presence_urls", "users", "backups", "flows")
"""A token must not be a way to further secrets."""


class Endpoint(NamedTuple):
    method: str
    path: str
    operation: str
    takes_arguments: bool = True


def endpoints() -> Iterator[Endpoint]:
    for name in OPERATIONS:
        words, path = name.split("."), f"{PREFIX}/{name.removesuffix('.list').replace('.', '/')}"
        if words[0] in _WITHHELD:
            continue
        if OPERATIONS[name].role_to_look:
            yield Endpoint("GET", path, name, takes_arguments=False)
        yield Endpoint("GET" if words[-1] in _LOOKING_VERBS else "POST", path, name)


@functools.cache
def routes() -> list[web.RouteDef]:
    return [*map(_route, endpoints()), web.get(f"{PREFIX}/openapi.json", _describe)]


def _route(endpoint: Endpoint) -> web.RouteDef:
    async def answer(request: web.Request) -> web.Response:
        return await _answer(endpoint, request)

    operation = OPERATIONS[endpoint.operation]
    role = operation.role if endpoint.takes_arguments else operation.role_to_look or operation.role
    return web.route(endpoint.method, endpoint.path, guard.open_to(role)(answer))


async def _answer(endpoint: Endpoint, request: web.Request) -> web.Response:
    if request.query and not (endpoint.method == "GET" and endpoint.takes_arguments):
        raise Refusal(Cause.INVALID_VALUE, "this takes no query; the arguments of a POST go in its body, as JSON")
    arguments = dict(request.query) if endpoint.method == "GET" else await _body(request)
    try:
        result = await perform(request.app[SITE].hub, endpoint.operation, arguments, guard.account_of(request))
    except OverflowError:
        raise Refusal(Cause.INVALID_VALUE, "a number is too large") from None
    return web.json_response(text=json.dumps(result, default=str))


async def _body(request: web.Request) -> dict[str, object]:
    try:
        arguments = json.loads(await request.read() or b"{}")
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()  # no NaN, and no half characters
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise Refusal(Cause.INVALID_VALUE, "the body must be a JSON object")
    return arguments


@guard.open_to("guest")
async def _describe(request: web.Request) -> web.Response:
    return web.json_response(openapi.description(tuple(endpoints())))
