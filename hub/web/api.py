"""`/api/v1`, which follows from the table of operations: `goals.pause` is `POST /api/v1/goals/pause`.

An operation is a POST, closed to read-only tokens, unless its name says that it only looks.
"""

import asyncio
import functools
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from aiohttp import web

from engine_sdk.flow_specs import OperationSpec
from engine_sdk.outside_json import parse_json
from hub.control.connections.flows import declared
from hub.control.operations import OPERATIONS, perform
from hub.control.rights import UserRole
from hub.errors import Cause, Refusal
from hub.plugins.catalog import InstalledPlugin
from hub.web import guard, openapi
from hub.web.pieces import ATTENTION
from hub.web.site import SITE

PREFIX = "/api/v1"
_LOOKING_VERBS = (
    "list", "show", "inspect", "observe", "status", "why", "not", "history", "csv", "log", "verify",
)  # fmt: skip
_WITHHELD = (
    "password",
    "tokens",
    "presence_urls",
    "users",
    "backups",
    "flows",
    "grants",
    "place",
    "plugins.set",
    "plugins.arm",
)
"""A token must not be a way to further secrets, or to the settings that say where those are sent."""


class ApiRoute(NamedTuple):
    method: str
    path: str
    operation: str
    takes_arguments: bool = True


def endpoints() -> Iterator[ApiRoute]:
    for name in OPERATIONS:
        words = name.split(".")
        path = _path(name)
        if words[0] in _WITHHELD or name in _WITHHELD:
            continue
        if OPERATIONS[name].role_to_look:
            yield ApiRoute("GET", path, name, takes_arguments=False)
        yield ApiRoute("GET" if words[-1] in _LOOKING_VERBS else "POST", path, name)


def of_plugins(catalog: Mapping[str, InstalledPlugin]) -> dict[ApiRoute, OperationSpec]:
    """Return the routes of the plugins' operations, except those whose first word the hub uses itself."""
    taken = {name.partition(".")[0] for name in OPERATIONS} | {"events", "presence"}
    return {
        ApiRoute("GET" if spec.read_only else "POST", _path(name), name): spec
        for name, (_, spec) in declared.operations(catalog).items()
        if name.partition(".")[0] not in taken
    }


def _path(operation: str) -> str:
    return f"{PREFIX}/{operation.removesuffix('.list').replace('.', '/')}"


def routes(catalog: Mapping[str, InstalledPlugin]) -> list[web.RouteDef]:
    added = (_route(endpoint, declared.role_of(spec)) for endpoint, spec in of_plugins(catalog).items())
    return [*_own_routes(), *added]


@functools.cache
def _own_routes() -> list[web.RouteDef]:
    own = (_route(endpoint, _role(endpoint)) for endpoint in endpoints())
    return [*own, web.get(f"{PREFIX}/openapi.json", _describe)]


def _role(endpoint: ApiRoute) -> UserRole:
    operation = OPERATIONS[endpoint.operation]
    return operation.role if endpoint.takes_arguments else operation.role_to_look or operation.role


def _route(endpoint: ApiRoute, role: UserRole) -> web.RouteDef:
    async def answer(request: web.Request) -> web.Response:
        return await _answer(endpoint, request)

    return web.route(endpoint.method, endpoint.path, guard.open_to(role)(answer))


async def _answer(endpoint: ApiRoute, request: web.Request) -> web.Response:
    if request.query and not (endpoint.method == "GET" and endpoint.takes_arguments):
        raise Refusal(Cause.INVALID_VALUE, "this takes no query; the arguments of a POST go in its body, as JSON")
    arguments = dict(request.query) if endpoint.method == "GET" else await _body(request)
    try:
        result = await perform(request.app[SITE].hub, endpoint.operation, arguments, guard.account_of(request))
    except OverflowError:
        raise Refusal(Cause.INVALID_VALUE, "a number is too large") from None
    if endpoint.method == "POST":
        request.app[SITE].pusher.touch((ATTENTION,))
    return web.json_response(text=json.dumps(result, default=str))


async def _body(request: web.Request) -> dict[str, object]:
    try:
        arguments = parse_json(await request.read() or b"{}")
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()  # no NaN, and no half characters
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise Refusal(Cause.INVALID_VALUE, "the body must be a JSON object")
    return arguments


@guard.open_to("guest")
async def _describe(request: web.Request) -> web.Response:
    added = [
        (endpoint.method, endpoint.path, spec)
        for endpoint, spec in of_plugins(request.app[SITE].hub.host.catalog).items()
    ]
    own = await asyncio.to_thread(openapi.description, tuple(endpoints()))  # the first time, it takes a second
    return web.json_response(openapi.with_plugins(own, added))
